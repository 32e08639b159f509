"""Draw a chart as a matplotlib figure. Only a drawing process imports this module.

Margins are worked out from the lengths of the texts: matplotlib's own layout would draw each
figure three times.
"""

import math
import re
import textwrap
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.scale import LogTransform, SymmetricalLogTransform
from matplotlib.transforms import IdentityTransform

from benchctl.report.figures.chart import Axis, Chart, Panel, Series, Style
from benchctl.report.figures.drawing_ranks import draw_rankings

_MARKERS_A_CURVE = 6
# In inches.
_LETTER, _LINE = 0.075, 0.165
_LEFT, _RIGHT, _BELOW, _LEGEND_KEY = 0.75, 0.24, 0.5, 0.62
_TICK_LETTERS = 14
_MINUS, _RAISED = "\N{MINUS SIGN}", str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def draw(chart: Chart) -> Figure:
    if chart.rankings:
        return draw_rankings(chart)
    longest = max((len(_shortened(text)) for p in chart.panels for _, text in p.y.ticks), default=0)
    margin = max(_LEFT, 0.4 + _LETTER * longest)
    n_columns, width, height = _grid(chart, margin)
    n_rows, step_x = math.ceil(len(chart.panels) / n_columns), width + _RIGHT
    total = margin + n_columns * step_x
    titles = [_wrapped(panel.title, step_x) for panel in chart.panels]
    heading = _wrapped(chart.title, total)
    below = _BELOW + max(_room_for_ticks(panel.x, width) for panel in chart.panels)
    step_y = below + height + max(map(_height, titles)) + 0.13
    keys = {} if chart.is_compact else _legend_keys(chart, total)
    n_key_columns, legend_height = _legend_shape(list(keys), total)
    size = (total, legend_height + n_rows * step_y + 1.4 * _height(heading))
    linear_part = _linear_part(chart)
    figure, y = Figure(size), _shared_axis(chart, linear_part)
    for at, (panel, title) in enumerate(zip(chart.panels, titles)):
        left = margin + at % n_columns * step_x
        bottom = legend_height + (n_rows - 1 - at // n_columns) * step_y + below
        axes = figure.add_axes((left / total, bottom / size[1], width / total, height / size[1]))
        _draw_panel(axes, replace(panel, y=y, title=title), width, linear_part)
        if at % n_columns:
            axes.tick_params("y", labelleft=False)
            axes.set_ylabel("")
    figure.text(0.5, 1 - 0.08 / size[1], heading, ha="center", va="top")
    if keys:
        _draw_legend(figure, keys, n_key_columns)
    return figure


def _grid(chart: Chart, margin: float) -> tuple[int, float, float]:
    """Choose the number of columns, and each panel's width and height."""
    n_panels = len(chart.panels)
    if chart.is_compact:
        width = min(max(0.16 * len(chart.panels[0].counts), 1.9), 4.0)
        most = int(9 // width)
    elif n_panels == 1:
        width, most = 5.3, 1
    else:
        width, most = 3.0, 2 if n_panels == 4 else 3 + (n_panels > 9)
    if chart.width:
        most = max(int((chart.width - margin) / ((1.15 if chart.is_compact else 1.6) + _RIGHT)), 1)
    n_columns = math.ceil(n_panels / math.ceil(n_panels / most))
    if chart.width:
        width = max((chart.width - margin) / n_columns - _RIGHT, 0.5)
    return n_columns, width, width if chart.is_compact else min(0.9 + 0.46 * width, width)


def _y_values(chart: Chart) -> tuple[Any, Any]:
    """Return the finite values of all panels, and the ends of their intervals."""
    series = [each for panel in chart.panels for each in panel.series]
    values = [y for each in series for y in each.y]
    values += [rule.at for panel in chart.panels for rule in panel.rules if rule.axis == "y"]
    ends = [y for each in series for y in each.low + each.high]
    return np.array(values)[np.isfinite(values)], np.array(ends)[np.isfinite(ends)]


def _linear_part(chart: Chart) -> float:
    """Find where a symlog scale turns logarithmic: a decade below the median size."""
    sizes = np.abs(_y_values(chart)[0])
    return float(10 ** np.floor(np.log10(np.median(sizes[sizes > 0])) - 1)) if sizes.any() else 1.0


def _shared_axis(chart: Chart, linear_part: float) -> Axis:
    """Set limits that hold all values. A wide interval may run off, so as not to squash them."""
    axis, (values, ends) = chart.panels[0].y, _y_values(chart)
    if axis.scale == "log":
        values, ends = values[values > 0], ends[ends > 0]
    if axis.limits or not len(values):
        return axis
    scale = {"log": LogTransform(10), "symlog": SymmetricalLogTransform(10, linear_part, 1)}
    transform = scale.get(axis.scale, IdentityTransform())
    values, ends = (transform.transform(each) for each in (values, ends))
    low, high = values.min(), values.max()
    reach = (high - low) * (1 if axis.scale == "linear" else 0.15) or math.inf
    low, high = max(ends.min(initial=low), low - reach), min(ends.max(initial=high), high + reach)
    pad = 0.05 * (high - low) or 0.05 * abs(high) or 0.05
    low, high = transform.inverted().transform(np.array([low - pad, high + pad]))
    return replace(axis, limits=(low, high))


def _wrapped(text: str, inches: float) -> str:
    width = int(inches / _LETTER)
    parts = (
        textwrap.fill(part, width, max_lines=5, placeholder=" ...") for part in text.split("\n")
    )
    return "\n".join(parts)


def _height(text: str) -> float:
    return _LINE * len(text.splitlines())


def _is_crowded(axis: Axis, width: float) -> bool:
    longest = max((len(text) for _, text in axis.ticks), default=0)
    return len(axis.ticks) * (longest + 1) * _LETTER > width


def _room_for_ticks(axis: Axis, width: float) -> float:
    if not _is_crowded(axis, width):
        return 0.0
    return _LETTER * min(max(len(text) for _, text in axis.ticks), 2 * _TICK_LETTERS)


def _legend_keys(chart: Chart, inches: float) -> dict[str, Style]:
    keys: dict[str, Style] = {}
    labelled = [(each.label, each.style) for panel in chart.panels for each in panel.series]
    labelled += [(each.label, each.style) for panel in chart.panels for each in panel.rules]
    for label, style in labelled:
        if label:
            keys.setdefault(textwrap.fill(label, int((inches - _LEGEND_KEY) / _LETTER)), style)
    return keys


def _legend_shape(labels: list[str], inches: float) -> tuple[int, float]:
    """Choose the legend's number of columns, and find its height."""
    if not labels:
        return 1, 0.0
    longest = max(len(line) for label in labels for line in label.splitlines())
    n_columns = max(int(inches / (longest * _LETTER + _LEGEND_KEY)), 1)
    n_rows = math.ceil(len(labels) / n_columns)
    height = n_rows * (max(map(_height, labels)) + 0.03) + 0.15
    return math.ceil(len(labels) / n_rows), height


def _draw_legend(figure: Figure, keys: dict[str, Style], n_columns: int) -> None:
    handles = [Line2D([], [], **_properties(style)) for style in keys.values()]
    legend = figure.legend(
        handles,
        ["-"] * len(keys),
        loc="lower center",
        ncols=n_columns,
        frameon=False,
        handlelength=3.2,
        columnspacing=1.4,
    )
    for text, label in zip(legend.get_texts(), keys):  # legend() would drop a leading underscore
        text.set_text(label)


def _properties(style: Style) -> dict[str, Any]:
    line = (0, style.dashes) if style.dashes else "solid"
    return {
        "color": style.colour,
        "linestyle": line if style.width else "none",
        "linewidth": style.width,
        "marker": style.marker,
        "markersize": style.size * (1.4 if style.marker == "*" else 1),
        "markeredgewidth": 0.9,
        "fillstyle": style.fill,
        "markerfacecoloralt": "white",
    }


def _draw_panel(axes: Any, panel: Panel, width: float, linear_part: float) -> None:
    _set_scale(axes.set_xscale, panel.x, 1.0)
    _set_scale(axes.set_yscale, panel.y, linear_part)
    for at, series in enumerate(panel.series):
        _draw_series(axes, series, at / len(panel.series))
    if panel.counts:
        _draw_counts(axes, np.array(panel.counts))
    for rule in panel.rules:
        across = axes.axvline if rule.axis == "x" else axes.axhline
        across(rule.at, **_properties(rule.style))
    if panel.x.limits:
        axes.set_xlim(panel.x.limits)
    if panel.y.limits:
        axes.set_ylim(panel.y.limits)
    _set_ticks(axes.xaxis, panel.x, max(int(1.7 * width), 4))
    _set_ticks(axes.yaxis, panel.y, 4 if panel.y.limits == panel.x.limits else 6)
    if _is_crowded(panel.x, width):
        axes.tick_params("x", labelrotation=90)
    _draw_notes(axes, panel)
    axes.set(title=panel.title, xlabel=panel.x.label, ylabel=panel.y.label)


def _draw_counts(axes: Any, counts: Any) -> None:
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    # The root makes small shares visible, and they are the errors.
    axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.grid(False)
    size = min(9, 150 / len(counts) / len(f"{counts.max():.0f}"))
    for row, column in np.argwhere(counts >= (len(counts) > 4)) if size >= 4.5 else ():
        colour = "white" if shares[row, column] > 0.4 else "black"
        text = f"{counts[row, column]:.0f}"
        axes.text(column, row, text, color=colour, ha="center", va="center", size=size)


def _set_scale(set_scale: Any, axis: Axis, linear_part: float) -> None:
    if axis.scale != "linear":
        set_scale(axis.scale, **({"linthresh": linear_part} if axis.scale == "symlog" else {}))


def _draw_notes(axes: Any, panel: Panel) -> None:
    """Write a panel's notes in its upper left corner, or in the lower left if the lines fall."""
    is_falling = sum(each.y[:1] > each.y[-1:] for each in panel.series) > len(panel.series) / 2
    for at, (text, colour) in enumerate(panel.notes):
        place = (5, 8.5 * (len(panel.notes) - at) - 4) if is_falling else (5, -8.5 * (at + 1))
        corner = (0, 0 if is_falling else 1)
        axes.annotate(text, corner, place, "axes fraction", "offset points", color=colour, size=7.5)


def _draw_series(axes: Any, series: Series, phase: float) -> None:
    """Draw one line. `phase` staggers the markers, so that curves that coincide are seen."""
    properties = _properties(series.style)
    if series.markers == "none":
        properties["marker"] = ""
    elif series.markers == "some" and len(series.x) > _MARKERS_A_CURVE:
        places = (np.arange(_MARKERS_A_CURVE) + phase) / _MARKERS_A_CURVE
        properties["markevery"] = [int(place * len(series.x)) for place in places]
    is_whole = bool(series.style.width)  # a lone marker may stand on the edge
    axes.plot(series.x, series.y, **properties, clip_on=is_whole, zorder=2 if is_whole else 3)
    colour = series.style.colour
    for tag, *point in zip(series.tags, series.x, series.y):
        axes.annotate(tag, point, (4, 4), textcoords="offset points", color=colour, size=7)
    if not series.low:
        return
    if series.spread == "band":
        axes.fill_between(series.x, series.low, series.high, color=colour, alpha=0.13, linewidth=0)
    else:
        axes.vlines(series.x, series.low, series.high, color=colour, linewidth=0.8)


def _set_ticks(drawn: Any, axis: Axis, at_most: int) -> None:
    """Set few ticks and no minor ones, as they are most of what a panel costs."""
    drawn.set_minor_locator(ticker.NullLocator())
    if axis.ticks:
        places, texts = zip(*axis.ticks)
        drawn.set_ticks(places, [_shortened(text) for text in texts])
        return
    drawn.set_major_formatter(ticker.FuncFormatter(_tick_text))
    low, high = drawn.get_view_interval()
    if axis.scale == "linear" or (axis.scale == "log" and high < 8 * low):
        drawn.set_major_locator(ticker.MaxNLocator(at_most, steps=[1, 2, 2.5, 5, 10]))
    elif axis.scale == "log" and high < 10 ** (at_most / 2.5) * low:
        drawn.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    elif axis.scale == "log" and high < 150 * low:
        drawn.set_major_locator(ticker.LogLocator(subs=(1, 3)))
    elif axis.scale == "log":
        drawn.set_major_locator(ticker.LogLocator(numticks=at_most + 3))
    elif axis.scale == "symlog":  # a power of ten within the linear part would sit on the zero
        linear = drawn.get_transform().linthresh
        outside = [p for p in drawn.get_majorticklocs() if not 0 < abs(p) < linear]
        drawn.set_major_locator(ticker.FixedLocator(outside))


def _shortened(text: str) -> str:
    if len(text) <= 2 * _TICK_LETTERS:
        return text
    return f"{text[: _TICK_LETTERS - 2]}...{text[1 - _TICK_LETTERS :]}"


def _tick_text(value: float, _place: int) -> str:
    if value and not 1e-3 <= abs(value) < 1e5:
        digits, exponent = f"{value:.4e}".split("e")
        power = "10" + str(int(exponent)).translate(_RAISED)
        text = f"{float(digits):g}\N{MULTIPLICATION SIGN}{power}"
        return re.sub(r"^(-?)1\N{MULTIPLICATION SIGN}", r"\1", text).replace("-", _MINUS)
    return f"{value:g}".replace("-", _MINUS)
