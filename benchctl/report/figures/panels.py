"""Describe what is drawn in one panel of each standard figure."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchctl.base.arrays import Array
from benchctl.report.figures.chart import Axis, Panel, Rule, Series, Style
from benchctl.report.figures.points import lines, numbers, split_by
from benchctl.report.figures.styles import BLUE, DASHED, DOTTED, GREY, LIMIT, RED
from benchctl.report.statistics.calibration import Reliability

_PROBABILITY = Axis("predicted probability", limits=(-0.02, 1.02))
_FREQUENCY = Axis("share of positives", limits=(-0.02, 1.02))
_DIAGONAL = Series("calibrated", Style(GREY, dashes=DOTTED, width=1.0), (0.0, 1.0), (0.0, 1.0))


def corp(title: str, curve: Reliability, style: Style, n_classes: int) -> Panel:
    at, low, high = map(numbers, (curve.band_probability, curve.band_low, curve.band_high))
    band = Series("", Style("black", width=0), at, at, low, high)
    line = Series(
        "",
        replace(style, dashes=(), width=1.6),
        numbers(curve.probability),
        numbers(curve.frequency),
        markers="none" if np.ptp(curve.probability) > 0.02 else "some",
    )
    x, y = _PROBABILITY, _FREQUENCY
    if n_classes > 2:
        x, y = replace(x, label="top probability"), replace(y, label="share correct")
    return Panel(title, x, y, (band, _DIAGONAL, line))


def confusion(title: str, counts: Array, names: list[str]) -> Panel:
    ticks = tuple((float(at), name) for at, name in enumerate(names))[:: len(names) // 31 + 1]
    x = Axis("predicted", limits=(-0.5, len(names) - 0.5), ticks=ticks)
    y = Axis("true class", limits=(len(names) - 0.5, -0.5), ticks=ticks)
    return Panel(title, x, y, (), counts=tuple(map(numbers, counts)))


def binned(title: str, points: pd.DataFrame, styles: dict[str, Style]) -> Panel:
    series = lines(points, "probability", "frequency", styles)
    return Panel(title, _PROBABILITY, _FREQUENCY, (*series, _DIAGONAL))


def roc(title: str, curves: pd.DataFrame, styles: dict[str, Style]) -> Panel:
    series = lines(curves, "fpr", "tpr", styles, markers="some")
    x = Axis("false-positive rate (FPR)", limits=(-0.01, 1.0))
    return Panel(title, x, Axis("true-positive rate (TPR)"), tuple(series))


def near_limit(panel: Panel, tau: float, ends: pd.DataFrame, styles: dict[str, Style]) -> Panel:
    """Narrow a panel of ROC curves, and add the limit and each method's operating point."""
    right = float(min(max([2 * tau, *(1.15 * ends["fpr"])]), 1))
    series = [_up_to(each, right) for each in panel.series]
    for label, (fpr, tpr) in split_by(ends, "line", "fpr", "tpr"):
        style = replace(styles[label], width=0, size=8.0)
        series.append(Series(label, style, numbers(fpr), numbers(tpr)))
    limit = Rule("the limit tau", LIMIT, "x", float(tau))
    x = replace(panel.x, limits=(0.0, right))
    return replace(panel, x=x, series=tuple(series), rules=(limit,))


def _up_to(series: Series, right: float) -> Series:
    n = sum(x <= right for x in series.x)
    x, y, low, high = (each[:n] for each in (series.x, series.y, series.low, series.high))
    return replace(series, x=x, y=y, low=low, high=high, markers="none")


def losses() -> Panel:
    margin = np.linspace(-3, 3, 61)
    hinge, entropy = np.maximum(1 - margin, 0), np.logaddexp(0, -margin) / np.log(2)
    series = (
        Series("0/1", Style(dashes=DOTTED), (-3.0, 0.0, 0.0, 3.0), (1.0, 1.0, 0.0, 0.0)),
        Series("hinge (SVM)", Style(RED, dashes=DASHED), numbers(margin), numbers(hinge)),
        Series("scaled cross-entropy (KLR)", Style(BLUE), numbers(margin), numbers(entropy)),
    )
    return Panel("", Axis("margin y f(x)"), Axis("loss"), series)
