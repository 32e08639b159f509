"""Draw the critical-difference diagram with matplotlib."""

import math
from typing import Any

from matplotlib.figure import Figure

from benchctl.report.figures.chart import Chart, Ranking

# In inches.
_LETTER, _ROW, _BAR, _ABOVE, _GAP = 0.072, 0.2, 0.085, 0.62, 0.12


def draw_rankings(chart: Chart) -> Figure:
    longest = max(len(name) + 7 for each in chart.rankings for name in each.names)
    margin = _LETTER * longest + 2 * _GAP
    width = max(chart.width or 0, 2 * margin + (1.5 if chart.width else 3.4))
    depths = [_depth(each) for each in chart.rankings]
    height = top = sum(depths) + _ABOVE * len(depths)
    figure = Figure((width, height))
    for ranking, depth in zip(chart.rankings, depths):
        top -= _ABOVE + depth
        axes = figure.add_axes(
            (margin / width, top / height, 1 - 2 * margin / width, depth / height)
        )
        _draw(axes, ranking, depth, _GAP * (len(ranking.names) - 1) / (width - 2 * margin))
    return figure


def _depth(ranking: Ranking) -> float:
    return (
        _BAR * len(ranking.bars + ranking.links) + _ROW * math.ceil(len(ranking.names) / 2) + 0.22
    )


def _draw(axes: Any, ranking: Ranking, depth: float, gap: float) -> None:
    """Hang each name from its rank: the better half to the left, and the rest to the right."""
    n_methods, ranks = len(ranking.names), ranking.ranks
    axes.set(xlim=(1, n_methods), ylim=(depth, 0), yticks=[])
    axes.set_xticks(range(1, n_methods + 1, n_methods // 16 + 1))
    axes.xaxis.tick_top()
    axes.grid(False)
    for side, spine in axes.spines.items():
        spine.set_visible(side == "top")
    axes.set_title(f"Mean rank: {ranking.title}", pad=22)
    for at, (name, rank, colour) in enumerate(zip(ranking.names, ranks, ranking.colours)):
        is_left = at < n_methods / 2
        row = 1 + (at if is_left else n_methods - 1 - at)
        level = _BAR * len(ranking.bars + ranking.links) + _ROW * row
        end, side = (1 - gap, -1) if is_left else (n_methods + gap, 1)
        axes.plot([rank, rank, end], [0, level, level], color=colour, linewidth=1.3, clip_on=False)
        text = f"{name} ({rank:.2f})"
        axes.text(end + side * gap / 2, level, text, ha="right" if is_left else "left", va="center")
    for at, (first, last) in enumerate(ranking.bars, 1):
        ends = [ranks[first] - gap / 4, ranks[last] + gap / 4]
        axes.plot(ends, [_BAR * at] * 2, color="black", linewidth=3, clip_on=False)
    for at, pair in enumerate(ranking.links, len(ranking.bars) + 1):
        ends = [ranks[each] for each in pair]
        axes.plot(ends, [_BAR * at] * 2, "k:o", linewidth=1, markersize=3.5, clip_on=False)
