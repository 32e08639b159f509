"""Make a figure of one column against another, as the user's figures and most of ours are."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from benchctl.base.errors import InputError
from benchctl.metrics.columns import Column
from benchctl.report.declared import columns_of
from benchctl.report.figures.chart import Axis, Panel, Rule, Series, Style
from benchctl.report.figures.layout import Layout
from benchctl.report.figures.points import (
    Plot,
    about_intervals,
    lines,
    numbers,
    paged,
    scale_for,
    split_by,
)
from benchctl.report.figures.source import is_number, is_of_curves, points_of
from benchctl.report.figures.styles import LIMIT, Palette
from benchctl.report.naming import Titles, head_of, key_text, names_of, parts_of
from benchctl.report.results import NO_RESULT, Results, row_keys
from benchctl.report.views import FigureView

_PLACE = "_place"  # along the x axis
_MOST_TAGS = 12  # in a panel


def against(found: Results, view: FigureView, palette: Palette) -> Plot:
    x, y, columns = str(view.x), str(view.y), columns_of(found.run)
    points = _trim_diverged(points_of(found, view), found, y)
    is_curve = is_of_curves(found, view)
    if points[x].isna().all():
        raise InputError(f"no method has both {x} and {y} in every repeat; give other columns")
    layout = Layout.of(found, view, is_curve)
    points["line"] = layout.labels(points, x)
    points[_PLACE], x_axis = _x_axis(points[x], columns.get(x, Column(x)), view)
    y_title = columns.get(y, Column(y)).title
    y_axis = Axis(y_title if view.ylabel is None else view.ylabel, _y_scale(points, view))
    has_slopes = x_axis.scale == "log" and y_axis.scale != "linear" and not layout.joins_sweeps
    styles, panels = palette.styles(points["line"]), []
    groups = points.groupby(layout.panels, sort=False, dropna=False) if layout.panels else ()
    for rows in [rows for _, rows in groups] or [points]:
        panel = _panel(rows, y, styles, layout, is_curve, (x_axis, y_axis))
        panel = _with_limit(panel, rows, columns.get(y))
        if has_slopes:
            slopes = {each.label: _slope(each) for each in panel.series}
            points.loc[rows.index, "slope"] = rows["line"].map(slopes)
            panel = replace(panel, notes=_slope_notes(slopes, styles))
        panels.append(panel)
    title = f"{y_title} against {columns.get(x, Column(x)).title}"
    caption = _remarks(found, panels, points) + about_intervals(panels, found.run, points)
    shared = Titles(found.results, found.run).shared()
    return Plot(title, caption, paged(panels, shared), points.drop(columns=_PLACE))


def _trim_diverged(points: pd.DataFrame, found: Results, y: str) -> pd.DataFrame:
    """End a diverging line far above the others, before it squashes them."""
    is_failed = points["spec"].isin(_failed(found))
    is_far = points[y] > 1000 * points.loc[~is_failed, y].abs().max()
    return points[~(is_failed & is_far)].copy()


def _failed(found: Results) -> list[str]:
    return list(found.results.loc[found.results["status"].isin(NO_RESULT), "spec"].unique())


def _x_axis(values: pd.Series, column: Column, view: FigureView) -> tuple[pd.Series, Axis]:
    """Find each point's place, and the axis. Text gets a place for each of its values."""
    label = column.title if view.xlabel is None else view.xlabel
    if not is_number(values):
        codes, distinct = pd.factorize(values)
        ticks = tuple((float(place), str(value)) for place, value in enumerate(distinct))
        places = pd.Series(codes, values.index, float).where(codes >= 0)
        return places, Axis(label, limits=(-0.4, len(ticks) - 0.6), ticks=ticks)
    places = values.astype(float)
    scale: Any = view.xscale or scale_for(places.dropna(), 10)
    places = places.where(places > 0) if scale == "log" else places
    own = np.unique(places.dropna())
    gaps = np.diff(np.log(own) if scale == "log" else own)
    is_few = 1 < len(own) <= 6 and column.direction is None and gaps.min() > gaps.sum() / 9
    ticks = tuple((float(each), f"{each:,.6g}") for each in own) if is_few else ()
    return places, Axis(label, scale, ticks=ticks if all(len(t) < 8 for _, t in ticks) else ())


def _y_scale(points: pd.DataFrame, view: FigureView) -> Any:
    """Choose the scale. A log scale would hide a line that ends at zero or below."""
    values = points[view.y]
    if view.yscale != "log":
        return view.yscale or scale_for(values, 100)
    is_late = ~(points[_PLACE] < points[_PLACE].max() / 10) | ("round" not in points)
    return "log" if (values[is_late] > 0).all() else "symlog"


def _panel(
    rows: pd.DataFrame,
    y: str,
    styles: dict[str, Style],
    layout: Layout,
    is_curve: bool,
    axes: tuple[Axis, Axis],
) -> Panel:
    placed = rows[rows[_PLACE].notna()]
    how = {"markers": "some"} if is_curve else {"spread": "bars"}
    series = lines(placed, _PLACE, y, styles, **how)
    if axes[0].limits:  # categories have no order, so their points stand side by side, unjoined
        series = [_shifted(each, (at + 0.5) / len(series) - 0.5) for at, each in enumerate(series)]
    if layout.joins_sweeps and len(placed) <= _MOST_TAGS:
        series = [replace(each, tags=_tags(placed, each.label)) for each in series]
    unplaced = rows[~rows["line"].isin(placed["line"].unique())]
    levels = tuple(
        Rule(label, replace(styles[label], marker=""), "y", float(values[-1]))
        for label, (values,) in split_by(unplaced, "line", y)
    )
    key = dict(zip(layout.panels, *row_keys(rows[:1], layout.panels)))
    title = ", ".join(filter(None, [key.pop("name", ""), key_text(key)]))
    return Panel(title, *axes, tuple(series), levels)


def _shifted(series: Series, shift: float) -> Series:
    x = tuple(place + 0.5 * shift for place in series.x)
    return replace(series, x=x, style=replace(series.style, width=0))


def _tags(placed: pd.DataFrame, label: str) -> tuple[str, ...]:
    """Write beside each point of a sweep the value that it has."""
    names = placed[placed["line"] == label].sort_values(_PLACE, kind="stable")["name"]
    parts = [parts_of(name) for name in names]
    swept = {k for own in parts for k in own if any(each.get(k) != own[k] for each in parts)}
    return tuple(" ".join(v for k, v in own.items() if k in swept) for own in parts) * bool(swept)


def _with_limit(panel: Panel, rows: pd.DataFrame, column: Column | None) -> Panel:
    """Mark the setting that y should not pass. For a rate of violations, that is delta."""
    name = getattr(column, "limit", None) or (column and column.kind == "flag" and "delta")
    if not name or name not in rows:
        return panel
    limits = rows.dropna(subset=_PLACE).drop_duplicates([_PLACE, name]).sort_values(_PLACE)
    if limits[name].nunique() > 1 and limits[_PLACE].is_unique:
        line = Series(name, LIMIT, numbers(limits[_PLACE]), numbers(limits[name]))
        return replace(panel, series=(*panel.series, line))
    rules = (Rule(f"{name} = {at:g}", LIMIT, "y", float(at)) for at in limits[name].unique())
    return replace(panel, rules=(*panel.rules, *rules))


def _slope(series: Series) -> float:
    """Fit log y to log x by least squares, over the last tenfold of x."""
    x, y = np.array([series.x, series.y])
    is_late = x >= x.max() / 10
    if len(set(x[is_late])) < 3 or not (y[is_late] > 0).all():
        return np.nan
    return float(np.polyfit(np.log(x[is_late]), np.log(y[is_late]), 1)[0])


def _slope_notes(slopes: dict[str, float], styles: dict[str, Style]) -> tuple[tuple[str, str], ...]:
    known = {label: slope for label, slope in slopes.items() if not np.isnan(slope)}
    is_plain = len(set(map(head_of, known))) == len(known)
    notes = [
        (f"{slope:.2f} {head_of(label) if is_plain else label}", styles[label].colour)
        for label, slope in known.items()
    ]
    return (("slope", "black"), *notes) if 0 < len(notes) <= 8 else ()


def _remarks(found: Results, panels: list[Panel], points: pd.DataFrame) -> str:
    """Write the sentences of the caption that only some figures need."""
    text = ""
    if any(panel.notes for panel in panels):
        text += " A slope is fitted over the last tenfold of x: 1 is linear, 0.5 a square root."
    if panels[0].y.scale == "symlog":
        text += " The y axis is logarithmic away from zero, and linear near it."
    if any(rule.label in set(points["line"]) for panel in panels for rule in panel.rules):
        text += " A level line is a method that has no place on the x axis."
    if any(series.tags for panel in panels for series in panel.series):
        text += " A line joins the rows of a sweep, each marked with its value."
    if failed := _failed(found):
        names = ", ".join(map(names_of(found.results).__getitem__, failed))
        text += f" Points are missing where a repeat failed or diverged: {names}."
    return text
