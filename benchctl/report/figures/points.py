"""Average points over repeats, join them into lines, and deal panels into charts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from benchctl.metrics.columns import Column
from benchctl.metrics.intervals import LEVEL
from benchctl.metrics.metric import METRICS
from benchctl.report.declared import Record, columns_of
from benchctl.report.figures.chart import Chart, Numbers, Panel, Scale, Series, Style
from benchctl.report.statistics.comparison import test_ratio

PANELS_A_CHART = 16
N_VALUES = "n_values"


@dataclass(frozen=True)
class Plot:
    """A plot is a figure, in as many charts as its panels need, with the points of STEM.csv."""

    title: str
    caption: str  # how to read it
    charts: Sequence[Chart]
    points: pd.DataFrame | None = None
    stem: str = ""
    is_named: bool = False  # the user asked for it

    def charts_by_stem(self) -> dict[str, Chart]:
        return {
            self.stem if number == 1 else f"{self.stem}_{number}": chart
            for number, chart in enumerate(self.charts, 1)
        }


def paged(panels: Sequence[Panel], title: str = "", is_compact: bool = False) -> list[Chart]:
    return [
        Chart(tuple(panels[start : start + PANELS_A_CHART]), title, is_compact)
        for start in range(0, len(panels), PANELS_A_CHART)
    ]


def numbers(values: Iterable[Any]) -> Numbers:
    return tuple(np.asarray(values, float).tolist())


def mean_points(frame: pd.DataFrame, run: Record, by: list[str], x: str, y: str) -> pd.DataFrame:
    """Average x and y in each group that has both, and give y's range and 95% interval."""
    averaged = [name for name in (x, y) if name not in by]
    frame = frame[by].assign(**{name: frame[name].astype(float) for name in averaged})
    frame[averaged] = frame[averaged].where(np.isfinite(frame[averaged]))
    groups = frame.dropna(subset=[x, y]).groupby(by, sort=False, dropna=False)
    values = groups[y]
    columns = {name: groups[name].mean() for name in averaged}
    columns |= {f"{y}_min": values.min(), f"{y}_max": values.max(), N_VALUES: values.size()}
    points = pd.DataFrame(columns).reset_index()
    column = columns_of(run).get(y) or METRICS.get(y) or Column(y)
    reach = values.std().to_numpy() * _half_widths(points, run, column)
    low, high = (points[y] + side * reach for side in (-1, 1))
    return points.assign(
        ci_low=low.clip(column.low, column.high), ci_high=high.clip(column.low, column.high)
    )


def _half_widths(points: pd.DataFrame, run: Record, column: Column) -> Any:
    """Find each interval's half-width in standard deviations, with Nadeau and Bengio's variance."""
    data = run["data"]
    ratio = points["dataset"].map({name: test_ratio(data[name], column) for name in data})
    # Folds in time recur in every repeat, and count once.
    most = {name: (f["split"] == "time" and f["folds"]) or np.inf for name, f in data.items()}
    n = np.minimum(points[N_VALUES], points["dataset"].map(most)).to_numpy(float)
    return stdtrit(n - 1, 1 - LEVEL / 2) * np.sqrt(1 / n + ratio.to_numpy(float))


def split_by(points: pd.DataFrame, key: str, *names: str) -> Iterator[tuple[str, list[Any]]]:
    """Yield each value of `key` with its part of these columns, as arrays, which are cheap."""
    codes, values = pd.factorize(points[key])
    columns = [points[name].to_numpy(float, na_value=np.nan) for name in names]
    return ((value, [each[codes == code] for each in columns]) for code, value in enumerate(values))


def lines(
    points: pd.DataFrame, x: str, y: str, styles: dict[str, Style], **how: Any
) -> list[Series]:
    """Make a series for each value of the column `line`, with intervals where there are any.

    Two repeats get no band: it would reach over twelve standard errors, and cover the panel.
    """
    found = []
    for label, columns in split_by(points, "line", x, y, "ci_low", "ci_high", N_VALUES):
        order = np.argsort(columns[0], kind="stable")
        at, mean, low, high, counts = (column[order] for column in columns)
        is_shown = (low < high).any() and (how.get("spread") == "bars" or counts.max() > 2)
        ends = map(numbers, (low, high)) if is_shown else ((), ())
        found.append(Series(label, styles[label], numbers(at), numbers(mean), *ends, **how))
    return found


def about_intervals(panels: Sequence[Panel], run: Record, points: pd.DataFrame) -> str:
    """Say in a caption what the bands or bars are."""
    spreads = {series.spread for panel in panels for series in panel.series if series.low}
    n_units = int(points[N_VALUES].max()) if len(points) else 0
    if n_units < 2:
        return " A bar is the 95% interval over the test rows." if spreads else ""
    units = "folds" if any(facts["folds"] for facts in run["data"].values()) else "repeats"
    marks = "bands" if "band" in spreads else "bars"
    intervals = f", and the {marks} are their 95% confidence intervals" if spreads else ""
    return f" Values are means over {n_units} {units}{intervals}."


def scale_for(values: Iterable[float], ratio: float) -> Scale:
    """Choose a log scale if all are positive, and the largest is `ratio` times the least."""
    values = list(values)
    return "log" if values and 0 < ratio * min(values) <= max(values) else "linear"
