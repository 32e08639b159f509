"""Choose the figures that a run gets, and make each kind with its caption."""

from dataclasses import replace
from typing import Any

import pandas as pd

from benchctl.base.errors import InputError
from benchctl.report.declared import table_columns
from benchctl.report.figures import of_scores, panels
from benchctl.report.figures.against import against
from benchctl.report.figures.chart import Axis, Chart
from benchctl.report.figures.points import PANELS_A_CHART, Plot, paged
from benchctl.report.figures.ranks import ranks
from benchctl.report.figures.styles import Palette
from benchctl.report.naming import names_of
from benchctl.report.results import Results, rows_by_table
from benchctl.report.selection import narrowed
from benchctl.report.views import FigureView

_FEW_TABLES = 4  # beyond, a chart for each table is drawn only on request

# The options and the caption of each kind that shows one column against another.
_PRESETS: dict[str, tuple[dict[str, Any], str]] = {
    "regret": (
        {"x": "round", "y": "regret_global", "xscale": "log", "yscale": "log"},
        "Regret is the loss that a method has suffered so far, less that of the best fixed model "
        "in hindsight. Lower is better.",
    ),
    "regret_bits": (
        {"x": "bits_sent", "y": "regret_global", "final": True, "xscale": "log"},
        "The regret at the last round, against the bits that all nodes sent in the whole run. "
        "Lower and further left is better.",
    ),
    "regret_dynamic": (
        {"x": "round", "y": "regret_dynamic", "xscale": "linear"},
        "The loss suffered so far, less that of the best model of each window of rounds. Lower is "
        "better; a line that keeps rising steeply does not follow the drift.",
    ),
    "log_error": (
        {"x": "round", "y": "log10_error", "xscale": "log"},
        "The nodes' mean test error as they learn, as a power of ten: -1 is 0.1, and -2 is 0.01. "
        "Lower is better.",
    ),
    "mse": (  # in place of log_error, where the targets are real numbers
        {"x": "round", "y": "mse", "xscale": "log", "yscale": "log"},
        "The nodes' mean test MSE as they learn. Lower is better.",
    ),
    "learning": (  # its y is the run's metric
        {"x": "train_rows", "xscale": "log", "xlabel": "training rows"},
        "Each method is tuned and trained on nested subsets, and tested on the same rows.",
    ),
}
_LOSSES_CAPTION = (
    "What the methods minimise, whatever the data. A row is misclassified where its margin is "
    "negative. The hinge ignores rows past a margin of 1; the cross-entropy never quite does, "
    "which is why it yields probabilities."
)


def _has(frame: pd.DataFrame, *names: str) -> bool:
    return all(name in frame and frame[name].notna().any() for name in names)


def usual_views(found: Results) -> list[FigureView]:
    """List the figures that are drawn unasked, where the run has their columns."""
    results, n_tables = found.results, len(rows_by_table(found.results, found.run))
    is_paged, is_few = n_tables <= PANELS_A_CHART, n_tables <= _FEW_TABLES
    has_limit, has_probabilities = _has(results, "tau"), "brier" in results
    wanted = {
        "ranks": results["dataset"].nunique() > 1,
        "learning": "train_rows" in results and results["train_rows"].nunique() > 1,
        "regret": is_paged,
        "regret_bits": is_paged and _has(results, "bits_sent") and _traffic_differs(found),
        "regret_dynamic": is_paged,
        "log_error": is_paged,
        "reliability": is_few,
        "confusion": is_few and has_probabilities,
        "roc": is_paged if has_limit else is_few and has_probabilities,
    }
    return [FigureView(kind=kind) for kind, is_wanted in wanted.items() if is_wanted]


def _traffic_differs(found: Results) -> bool:
    """Tell whether some table's methods differ in their traffic, which is then worth a figure."""
    groups = found.results.groupby([*table_columns(found.run), "repeat"], dropna=False)
    return bool(groups["bits_sent"].nunique().max() > 1)


def plot_of(found: Results, view: FigureView, is_named: bool) -> Plot | None:
    """Make the figure. One that the run has no columns for is None, or refused if it is named."""
    palette = Palette([*names_of(found.results).values(), *found.run.get("company", ())])
    found = narrowed(found, view.where, view.y or found.run["metric"])
    plot = _make(found, view, palette)
    if plot is None and is_named:
        raise InputError(f"--kind {view.kind}: this run has nothing to draw in it; leave it out")
    if plot is None:
        return None
    shared = plot.charts[0].title if len({chart.title for chart in plot.charts}) == 1 else ""
    caption = f"{shared}. {plot.caption}" if shared and is_named else plot.caption
    charts = [_with_view_options(chart, view, is_named and bool(shared)) for chart in plot.charts]
    title = plot.title[0].upper() + plot.title[1:]
    return Plot(title, " ".join(caption.split()), charts, plot.points, view.stem, is_named)


def _with_view_options(chart: Chart, view: FigureView, is_for_print: bool) -> Chart:
    """Apply the view's labels and width. In print, the caption takes the title's place."""

    def axis(own: Axis, label: str | None) -> Axis:
        return own if label is None else replace(own, label=label)

    drawn = (replace(p, x=axis(p.x, view.xlabel), y=axis(p.y, view.ylabel)) for p in chart.panels)
    title = "" if is_for_print else chart.title
    return replace(chart, panels=tuple(drawn), title=title, width=view.width)


def _make(found: Results, view: FigureView, palette: Palette) -> Plot | None:
    match view.kind:
        case None:
            return _users_plot(found, view, palette)
        case "reliability":
            return of_scores.calibration(found, palette)
        case "confusion":
            return of_scores.confusion(found)
        case "roc":
            return of_scores.roc(found, palette)
        case "ranks":
            return ranks(found, view.y or found.run["metric"], palette)
        case "losses":
            charts = paged([panels.losses()])
            return Plot("Two convex bounds on the 0/1 loss", _LOSSES_CAPTION, charts)
    return _preset_plot(found, view, palette)


def _users_plot(found: Results, view: FigureView, palette: Palette) -> Plot:
    plot = against(found, view, palette)
    direction = found.run["metrics"].get(view.y)
    way = f" {direction.capitalize()} is better." if direction else ""
    shown = f"The figure shows {plot.title}{', at the end of each run' * view.final}."
    return replace(plot, caption=shown + way + plot.caption)


def _preset_plot(found: Results, view: FigureView, palette: Palette) -> Plot | None:
    """Make a figure of x and y, with its kind's values wherever the view gives none."""
    is_regression = view.kind == "log_error" and not _has(found.curves, "log10_error")
    usual, caption = _PRESETS["mse" if is_regression else str(view.kind)]
    given = {key: value for key, value in view.recorded().items() if key not in ("kind", "name")}
    view = FigureView(**{"y": found.run["metric"]} | usual | given)
    frames = (found.results, found.curves)
    if not all(any(_has(frame, str(name)) for frame in frames) for name in (view.x, view.y)):
        return None
    plot = against(found, view, palette)
    return replace(plot, caption=caption + plot.caption)
