"""Find the points of a figure of one column against another, in the results or the curves."""

import numpy as np
import pandas as pd

from benchctl.report.declared import columns_of, identity, table_columns
from benchctl.report.figures.points import N_VALUES, mean_points
from benchctl.report.naming import names_of
from benchctl.report.results import NO_RESULT, Results, frames_by_table, row_keys
from benchctl.report.selection import parameters
from benchctl.report.tables.facts import shown_interval
from benchctl.report.views import FigureView

_STEPS = ("round", "bin", "fpr")  # what a curve runs along, in each family


def is_of_curves(found: Results, view: FigureView) -> bool:
    """Tell whether the lines follow each trial. A column of both tables does, where y can too."""
    along, asked = set(found.curves) - {*identity(found.run), "method", "name"}, {view.x, view.y}
    is_curves_only = bool(asked & along - set(found.results))
    is_followed = is_curves_only or (asked <= along and "round" in along)
    return len(found.curves) > 0 and is_followed and not view.final


def points_of(found: Results, view: FigureView) -> pd.DataFrame:
    """Average the repeats. A method that has a y and no x gets a point whose x is empty."""
    x, y, run = str(view.x), str(view.y), found.run
    results = found.results.join(parameters(found.results))
    results["name"] = results["spec"].map(names_of(found.results))
    by = [*table_columns(run), "spec", "name", *view.lines, *view.panels]
    by = list(dict.fromkeys(by + [x] * (x in results and not is_number(results[x]))))
    if is_of_curves(found, view):
        step = next(name for name in _STEPS if name in found.curves)
        curves = _until_failure(_with_columns(found, results, [*by, x, y]), results, found, step)
        points = mean_points(curves, run, list(dict.fromkeys([*by, step])), x, y)
        rest = results[~results["spec"].isin(curves["spec"].unique())]
    else:
        if missing := [name for name in (x, y) if name not in results]:
            ends = found.curves.drop_duplicates(keys := identity(run), keep="last")
            results = results.merge(ends[[*keys, *missing]], how="left", on=keys)
        points = _with_table_intervals(
            mean_points(_complete(results, by, y), run, by, x, y), found, y
        )
        rest = results[results[x].isna()]
    if len(rest) and y in rest:
        level = _complete(rest.assign(**{x: 0.0}), by, y)
        points = pd.concat([points, mean_points(level, run, by, x, y).assign(**{x: None})])
    parts = [rows.assign(**key) for key, rows in frames_by_table(points, run)]
    return pd.concat(parts, ignore_index=True) if parts else points


def is_number(values: pd.Series) -> bool:
    return pd.api.types.infer_dtype(values) in ("floating", "integer", "mixed-integer-float")


def _with_columns(found: Results, results: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    curves, keys = found.curves.drop(columns="name"), identity(found.run)
    added = dict.fromkeys(name for name in names if name not in curves)
    return curves.merge(results[[*keys, *added]], on=keys)


def _complete(results: pd.DataFrame, by: list[str], y: str) -> pd.DataFrame:
    """Drop the groups in which a repeat has no value, as the mean of the others would flatter."""
    is_known = np.isfinite(results[y].astype(float)) & ~results["status"].isin(NO_RESULT)
    return results[is_known.groupby([results[n] for n in by], dropna=False).transform("all")]


def _until_failure(
    curves: pd.DataFrame, results: pd.DataFrame, found: Results, step: str
) -> pd.DataFrame:
    """End each method's curves where the first of its repeats diverged."""
    keys = identity(found.run)
    failed = curves.merge(results.loc[results["status"].isin(NO_RESULT), keys], on=keys)
    if failed.empty:
        return curves
    method = [*table_columns(found.run), "spec"]
    ends = failed.drop_duplicates(keys, keep="last").sort_values(step).drop_duplicates(method)
    last = curves[method].merge(ends[[*method, step]], how="left", on=method)[step]
    return curves[~(curves[step].to_numpy(float) > last.to_numpy(float))]


def _with_table_intervals(points: pd.DataFrame, found: Results, y: str) -> pd.DataFrame:
    """Take the intervals that the tables show, which for a rate are exact."""
    keys, run = [*table_columns(found.run), "spec"], found.run
    rows, columns = found.summary[found.summary["metric"] == y], columns_of(run)
    ends = {
        key: shown_interval(row, columns[y], run["data"][row["dataset"]])
        for key, row in zip(row_keys(rows, [*keys, "n"]), rows.to_dict("records"))
    }
    own = points[["ci_low", "ci_high"]].to_numpy(float)
    taken = [ends.get(key, mine) for key, mine in zip(row_keys(points, [*keys, N_VALUES]), own)]
    low, high = np.reshape(taken, (-1, 2)).T
    return points.assign(ci_low=low, ci_high=high)
