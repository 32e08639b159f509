"""Make the figures that come from the test scores: reliability, confusion and ROC curves."""

from typing import Any

import numpy as np
import pandas as pd

from benchctl.base.arrays import Array
from benchctl.data.labels import label_text
from benchctl.model.scored import Scored
from benchctl.report.declared import table_columns
from benchctl.report.figures import panels
from benchctl.report.figures.chart import Chart
from benchctl.report.figures.points import Plot, about_intervals, mean_points, paged
from benchctl.report.figures.styles import Palette
from benchctl.report.naming import Titles, names_of
from benchctl.report.results import Key, Results, frames_by_table, rows_by_table
from benchctl.report.statistics.calibration import Reliability, reliability
from benchctl.report.statistics.confusion import MAX_FULL_CLASSES, confusion_matrix

_FPRS = np.append(0, np.geomspace(0.002, 1, 60))  # closest where a good curve bends


def _points(found: Results, frame: pd.DataFrame, step: list[str], x: str, y: str) -> pd.DataFrame:
    points = mean_points(frame, found.run, [*table_columns(found.run), "spec", *step], x, y)
    labels = points["spec"].map(names_of(found.results))
    return points.assign(name=labels, line=labels)


def _panel_title(titles: Titles, key: Key) -> str:
    return titles.short(key) if titles.varying else ""


def roc(found: Results, palette: Palette) -> Plot | None:
    has_limit = "tau" in found.run["settings"]
    curves = found.curves if has_limit else _roc_curves(found)
    if curves.empty:
        return None
    points, titles = _points(found, curves, ["fpr"], "fpr", "tpr"), Titles(found.results, found.run)
    styles = palette.styles(names_of(found.results).values())
    drawn = [
        panels.roc(_panel_title(titles, key), rows, styles)
        for key, rows in frames_by_table(points, found.run)
    ]
    caption = (
        "A line shows the share of positives that a method catches (TPR) for each share of "
        "negatives that it flags (FPR), as its threshold moves. Higher is better."
    )
    if has_limit:
        ends = _points(found, found.results, [], "fpr", "tpr")
        ends_of = {tuple(key.values()): rows for key, rows in frames_by_table(ends, found.run)}
        drawn = [
            panels.near_limit(panel, key["tau"], ends_of.get(tuple(key.values()), ends[:0]), styles)
            for panel, (key, _) in zip(drawn, rows_by_table(points, found.run))
        ]
        caption += (
            " A marker is where the threshold that it chose lands on the test rows, which should "
            "not be right of the dotted limit."
        )
        points = pd.concat([points.assign(part="curve"), ends.assign(part="marker")])
    if any(facts["classes"][2:] for facts in found.run["data"].values()):
        caption += " Among many classes, it is the mean of each class's curve against the rest."
    caption += about_intervals(drawn, found.run, points)
    return Plot("ROC curves", caption, paged(drawn, titles.shared()), points.drop(columns="line"))


def _roc_curves(found: Results) -> pd.DataFrame:
    places = [at for at, s in enumerate(found.scores) if s and s.has_classes and np.ptp(s.y)]
    trials = found.results[[*table_columns(found.run), "spec"]]
    return trials.iloc[np.repeat(np.array(places, int), len(_FPRS))].assign(
        fpr=np.tile(_FPRS, len(places)),
        tpr=np.ravel([_tprs(each) for at in places if (each := found.scores[at])]),
    )


def _tprs(scored: Scored) -> Array:
    if scored.n_classes > 2:
        return np.mean([_tprs(each) for each in scored.against_the_rest()], axis=0)
    cuts = np.unique(-scored.scores)
    fpr, tpr = (
        np.append(0, np.sort(-scored.scores[rows]).searchsorted(cuts, "right") / rows.sum())
        for rows in (scored.y <= 0, scored.y > 0)
    )
    return np.interp(_FPRS, fpr, tpr)


def calibration(found: Results, palette: Palette) -> Plot | None:
    if "frequency" not in found.curves or found.curves["frequency"].isna().all():
        return None
    return _corp(found, palette) if any(found.scores) else _binned(found, palette)


def _corp(found: Results, palette: Palette) -> Plot | None:
    charts, names = list[Chart](), names_of(found.results)
    parts, specs, titles = [], found.results["spec"].tolist(), Titles(found.results, found.run)
    styles = palette.styles(names.values())
    for key, positions in rows_by_table(found.results, found.run):
        curves: dict[str, Reliability] = {}
        for at in positions:
            if specs[at] not in curves and (curve := reliability(found.scores[at])):
                curves[specs[at]] = curve
        k = len(found.run["data"][key["dataset"]]["classes"])
        drawn = [
            panels.corp(_corp_title(names[spec], curve), curve, styles[names[spec]], k)
            for spec, curve in curves.items()
        ]
        charts += paged(drawn, titles(key), is_compact=True)
        for spec, curve in curves.items():
            parts += _corp_points(key | {"spec": spec, "name": names[spec]}, curve)
    caption = (
        "Each line shows how often rows that got a probability were in fact positive, fitted by "
        "isotonic regression (a CORP diagram) on the test rows of the first repeat. Probabilities "
        "that can be trusted follow the diagonal. At each point, the line of a calibrated model "
        "lies in the grey band 90% of the time, so short excursions are normal; p tests the whole "
        "line, and below 0.05 speaks against calibration. MCB is the part of the Brier score that "
        "recalibrating would save. Rows in groups get no band and no p."
    )
    if any(facts["classes"][2:] for facts in found.run["data"].values()):
        caption += " Among many classes, the line shows how often the predicted class was right."
    return Plot("Reliability", caption, charts, pd.concat(parts)) if charts else None


def _corp_title(label: str, curve: Reliability) -> str:
    mcb, p = curve.columns["brier_mcb"], curve.columns["calibration_p"]
    return f"{label}\nMCB {mcb:.4f}" + ("" if np.isnan(p) else f", p={p:.3f}".replace("=0", "="))


def _corp_points(method: Key, curve: Reliability) -> list[pd.DataFrame]:
    parts = {
        "curve": (curve.probability, curve.frequency),
        "band_low": (curve.band_probability, curve.band_low),
        "band_high": (curve.band_probability, curve.band_high),
    }
    return [
        pd.DataFrame(method | {"part": part, "probability": x, "frequency": y})
        for part, (x, y) in parts.items()
        if len(x)
    ]


def _binned(found: Results, palette: Palette) -> Plot:
    points = _points(found, found.curves, ["bin"], "probability", "frequency")
    styles, titles = palette.styles(points["line"]), Titles(found.results, found.run)
    drawn = [
        panels.binned(_panel_title(titles, key), rows, styles)
        for key, rows in frames_by_table(points, found.run)
    ]
    caption = (
        "Test rows are put in bins by their predicted probability, and each marker shows the share "
        "of a bin's rows that were positive. Probabilities that can be trusted follow the "
        "diagonal; a bin with few rows strays from it by chance."
    ) + about_intervals(drawn, found.run, points)
    return Plot("Reliability", caption, paged(drawn, titles.shared()), points.drop(columns="line"))


def confusion(found: Results) -> Plot | None:
    charts, titles, specs = [], Titles(found.results, found.run), found.results["spec"].tolist()
    names = names_of(found.results)
    for key, positions in rows_by_table(found.results, found.run) if found.scores else ():
        classes, counts = found.run["data"][key["dataset"]]["classes"], dict[str, Any]()
        for at in positions:
            if (scored := found.scores[at]) and 0 < len(classes) <= MAX_FULL_CLASSES:
                counts[specs[at]] = counts.get(specs[at], 0) + confusion_matrix(scored)
        labels = list(map(label_text, classes))
        drawn = [panels.confusion(names[spec], each, labels) for spec, each in counts.items()]
        charts += paged(drawn, titles(key), is_compact=True)
    caption = (
        "How many test rows of each class got each prediction, summed over the repeats. Those on "
        "the diagonal are correct. The darker a cell, the larger its share of that class's rows."
    )
    return Plot("Confusion matrices", caption, charts) if charts else None
