"""Make summary.csv, with a row for each table, method and metric, and pairs.csv."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchctl.metrics.columns import Column
from benchctl.metrics.declared import ERROR
from benchctl.metrics.intervals import (
    clopper_pearson,
    effective_rows,
    holm,
    over_repeats,
    standard_error,
)
from benchctl.metrics.metric import Metric, tested_as
from benchctl.model.scored import Scored
from benchctl.report.declared import (
    PAIRS,
    SUMMARY,
    TABLE_RULE,
    Record,
    columns_of,
    table_columns,
)
from benchctl.report.results import RULE, reference_spec, row_keys
from benchctl.report.statistics.comparison import COVERS, Trials, trials_by_table
from benchctl.report.statistics.pairs import Pair, all_pairs, among_best

FIXED_TEST_ROWS = (
    "with fixed test rows, repeats vary only order, graph and seeds, so there is no p-value over "
    "splits; pairs.csv has those over the test rows, and --resplit draws splits"
)
TIME_FOLDS = (
    "folds in time share their past and need not be alike, so the correction for overlap does not "
    "hold; take intervals and p-values as rough"
)


def summarise(
    results: pd.DataFrame, run: Record, scores: Sequence[Scored | None] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Make the summary and the pairs. Seconds stay out, so that a command's files never vary."""
    table_keys = table_columns(run)
    keys, columns = [*table_keys, "method", "spec", "name"], columns_of(run)
    about = [dict(zip(keys, row)) for row in row_keys(results, keys)]
    rows, pair_rows = [], []
    for key, design in trials_by_table(results, run, scores):
        methods = {spec: about[places.max()] for spec, places in design.positions.items()}
        reference = reference_spec(list(methods.values()), run)
        shared = {"reference": reference} | ({TABLE_RULE.name: key[RULE]} if RULE in key else {})
        found = {
            metric: all_pairs(design, metric)
            for metric in run["metrics"]
            if columns[metric].kind != "flag" and tested_as(columns[metric]) == metric
        }
        cells = {
            metric: _metric_rows(design, columns[metric], reference, found)
            for metric in run["metrics"]
            if metric == ERROR.name
            or any(not np.isnan(design.values(s, metric)).all() for s in methods)
        }
        rows += [methods[spec] | shared | of[spec] for spec in methods for of in cells.values()]
        pair_rows += [key | _pair_row(metric, pair) for metric in found for pair in found[metric]]
    declared = [columns[name] for name in keys] + SUMMARY + ([TABLE_RULE] if RULE in keys else [])
    summary = pd.DataFrame(rows, columns=[column.name for column in declared])
    return summary, pd.DataFrame(pair_rows, columns=[*table_keys, *(each.name for each in PAIRS)])


def _pair_row(metric: str, pair: Pair) -> dict[str, Any]:
    found, basis, test = pair.comparison.estimate, pair.comparison.basis, pair.comparison.test
    values = [metric, pair.first, pair.second, found.value, found.low, found.high, found.p_value]
    values += [pair.p_holm, basis, test, COVERS[basis] if test else ""]
    return {column.name: value for column, value in zip(PAIRS, values)}


def _metric_rows(
    design: Trials, column: Column, reference: str | None, pairs: dict[str, list[Pair]]
) -> dict[str, dict[str, Any]]:
    metric, tested = column.name, tested_as(column)
    marks = among_best(design, tested, pairs[tested]) if pairs.get(tested) else {}
    rows = {}
    for spec in design.positions:
        row = {"metric": metric, "among_best": marks.get(spec)} | _mean_and_spread(
            design, spec, column
        )
        if reference is not None and spec != reference:
            row |= _against_reference(design, spec, reference, metric)
        if evidence := design.evidence(spec, metric) or design.pooled(spec, metric):
            row["test_ci_low"], row["test_ci_high"] = evidence.interval()
        rows[spec] = row
    adjusted = holm(np.array([row.get("p_value", np.nan) for row in rows.values()]))
    return {spec: row | {"p_holm": p} for (spec, row), p in zip(rows.items(), adjusted)}


def _mean_and_spread(design: Trials, spec: str, column: Column) -> dict[str, Any]:
    values = design.values(spec, column.name)[design.positions[spec] >= 0]
    known, notes = values[~np.isnan(values)], []
    if design.facts["same_test_rows"] and design.has_one_test_set and len(values) > 1:
        notes.append(FIXED_TEST_ROWS)
    if design.has_time_folds:
        notes.append(TIME_FOLDS)
    if 0 < len(known) < len(values):
        notes.append(f"{len(values) - len(known)} of {len(values)} repeats gave no value")
    low, high = _interval(design, spec, column)
    return {
        "n": len(known),
        "mean": known.mean() if len(known) else np.nan,
        "std": standard_error(known, 0) * math.sqrt(len(known)),
        "ci_low": low,
        "ci_high": high,
        "note": ". ".join(notes),
    }


def _interval(design: Trials, spec: str, column: Column) -> tuple[float, float]:
    """Find the interval of the mean over repeats."""
    values = design.independent(design.values(spec, column.name))
    if len(values) < 2:
        return np.nan, np.nan
    if column.kind == "flag":
        return clopper_pearson(values.sum(), len(values))
    if design.facts["folds"] and (pooled := design.pooled(spec, column.name)):
        return pooled.interval()
    found = over_repeats(values, test_ratio := design.test_ratio(column.name))
    if isinstance(column, Metric) and column.is_rate and test_ratio:
        # A rate over splits is a count among so many effective rows.
        error, most = standard_error(values, test_ratio), _n_counted(design, column)
        n_rows = effective_rows(found.value, error, len(values) - 1, most)
        return clopper_pearson(found.value * n_rows, n_rows)
    low, high = (-np.inf if column.low is None else column.low), column.high or np.inf
    return max(found.low, low), min(found.high, high)


def _n_counted(design: Trials, rate: Metric) -> float:
    """Count the whole data set's rows of that rate, or all its rows if the record does not say."""
    fact = {-1: "n_negative", 1: "n_positive", None: "n_rows"}[rate.among]
    sizes = (design.values(s, "n_train") + design.values(s, "n_test") for s in design.positions)
    return float(design.facts[fact] or max(map(np.nanmax, sizes)))


def _against_reference(design: Trials, spec: str, reference: str, metric: str) -> dict[str, Any]:
    found = over_repeats(design.differences(spec, reference, metric), design.test_ratio(metric))
    if design.cut_down[spec] != design.cut_down[reference]:
        return {"diff": found.value}
    is_untested = design.has_one_test_set and design.declared[metric].uses_test_rows
    return {
        "diff": found.value,
        "diff_ci_low": found.low,
        "diff_ci_high": found.high,
        "p_value": np.nan if is_untested else found.p_value,
    }
