"""What is drawn in one panel. Over repeats, a line is the mean and its band is the range."""

from collections.abc import Callable
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from benchctl.report.results import BASELINE

Styles: TypeAlias = dict[str, dict[str, Any]]  # by SPEC; `gid` is the label for the legend
Panel: TypeAlias = Callable[[Any, pd.DataFrame, pd.DataFrame, Styles], None]

# Okabe and Ito's colours for colour-blind readers, then four of Paul Tol's. Markers differ too.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
_COLOURS += ["#332288", "#999933", "#882255", "#777777"]
_MARKERS = "os^DvP<X>hp"
_PLAIN_POWERS = "{x:g}"


def styles(labels: dict[str, str]) -> Styles:
    looks = zip(cycle(_COLOURS), cycle(_MARKERS))
    found = {}
    for spec, label in labels.items():
        colour, marker = ("black", "*") if spec == BASELINE else next(looks)
        found[spec] = {
            "color": colour,
            "marker": marker,
            "gid": label,
            "markersize": 3.5,
            "linewidth": 1.3,
        }
    return found


def _curves(
    axes: Any, curves: pd.DataFrame, by: str, x: str, y: str, styles: Styles, **look: Any
) -> None:
    for spec, points in curves.dropna(subset=y).groupby("spec", sort=False):
        groups = points.groupby(by)
        at = groups[x].mean()
        axes.plot(at, groups[y].mean(), **styles[spec] | look)
        if points["repeat"].nunique() > 1:
            low, high = groups[y].min(), groups[y].max()
            axes.fill_between(at, low, high, color=styles[spec]["color"], alpha=0.15, linewidth=0)


def _rounds_axis(axes: Any) -> None:
    axes.set(xlabel="round", xscale="log")
    axes.xaxis.set_major_formatter(_PLAIN_POWERS)
    axes.xaxis.set_minor_formatter("")


def regret(axes: Any, rows: pd.DataFrame, curves: pd.DataFrame, styles: Styles) -> None:
    """Regret can be negative, so the scale is logarithmic only away from zero."""
    _curves(axes, curves, "round", "round", "regret_global", styles)
    unlabelled = {spec: style | {"gid": None, "marker": ""} for spec, style in styles.items()}
    _curves(axes, curves, "round", "round", "regret_nominal", unlabelled, linestyle=":")
    _rounds_axis(axes)
    regrets = curves[["regret_global", "regret_nominal"]].to_numpy()
    if regrets.min() > 0:
        axes.set_yscale("log")
        if regrets.max() < 300 * regrets.min():
            axes.locator_params("y", subs=(1, 2, 5))
        axes.yaxis.set_minor_formatter("")
    else:
        axes.set_yscale(
            "symlog", linthresh=10 ** np.floor(np.log10(max(np.median(abs(regrets)), 1)))
        )
    axes.yaxis.set_major_formatter(_PLAIN_POWERS)
    axes.set_ylabel("regret: global (solid), nominal (dotted)")


def log_error(axes: Any, rows: pd.DataFrame, curves: pd.DataFrame, styles: Styles) -> None:
    column, label = "log10_error", "log10 test error"
    if curves[column].isna().all():
        label = "log10 test MSE"
        rows, curves = (
            frame.assign(log10_error=np.log10(frame["mse"])) for frame in (rows, curves)
        )
    _curves(axes, curves, "round", "round", column, styles)
    line = rows.loc[rows["method"] == BASELINE, column].dropna()
    if len(line):
        axes.axhline(line.mean(), color="black", linestyle="--", linewidth=1, gid=BASELINE)
        axes.axhspan(line.min(), line.max(), color="black", alpha=0.08, linewidth=0)
    _rounds_axis(axes)
    axes.set_ylabel(label)


def reliability(axes: Any, rows: pd.DataFrame, curves: pd.DataFrame, styles: Styles) -> None:
    axes.plot([0, 1], [0, 1], color="black", linestyle="--", linewidth=0.8, gid="calibrated")
    _curves(axes, curves, "bin", "probability", "frequency", styles)
    axes.set(xlabel="predicted probability", ylabel="share of positives")


def losses(axes: Any) -> None:
    margin = np.linspace(-3, 3, 601)
    for label, loss, colour, dashes in (
        ("0/1", margin <= 0, "black", "-"),
        ("hinge (SVM)", np.maximum(1 - margin, 0), _COLOURS[0], "--"),
        ("scaled cross-entropy (KLR)", np.logaddexp(0, -margin) / np.log(2), _COLOURS[1], "-"),
    ):
        axes.plot(margin, loss, color=colour, linestyle=dashes, label=label)
    axes.set(xlabel="margin y f(x)", ylabel="loss", title="Two convex bounds on the 0/1 loss")
    axes.legend(frameon=False)


def roc(axes: Any, rows: pd.DataFrame, curves: pd.DataFrame, styles: Styles) -> None:
    tau, points = (
        rows["tau"].iloc[0],
        rows.groupby("spec", sort=False)[["fpr", "tpr"]].mean().dropna(),
    )
    right = min(max(2 * tau, 1.15 * points["fpr"].max()), 1)
    _curves(axes, curves[curves["fpr"] <= right], "fpr", "fpr", "tpr", styles, markevery=[])
    for spec, (fpr, tpr) in points.iterrows():
        look = {"gid": None, "markersize": 8, "markeredgecolor": "white", "markeredgewidth": 0.6}
        axes.plot(fpr, tpr, **styles[spec] | look, zorder=3, clip_on=False)
    axes.axvline(tau, color="black", linestyle=":", linewidth=1, gid="tau")
    axes.set(
        xlim=(0, right),
        xlabel="false-positive rate (markers: operating points)",
        ylabel="true-positive rate",
    )
