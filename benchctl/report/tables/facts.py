"""Gather what is known of one data set and setting, and make its cells for a metric."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from benchctl.metrics.columns import Column
from benchctl.metrics.metric import Metric, tested_as
from benchctl.report.declared import Columns, Record, columns_of, table_columns
from benchctl.report.naming import names_of
from benchctl.report.results import NO_RESULT, Key, Results, rows_by_table
from benchctl.report.tables.cells import Cell, interval, number

Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Facts:
    key: Key
    run: Record
    columns: Columns
    trials: dict[str, list[Row]]  # each method's rows of results.csv, by SPEC
    summary: dict[tuple[str, str], Row]  # by SPEC and metric
    pairs: dict[tuple[str, str, str], Row]  # by metric, first and second
    names: dict[str, str]
    reference: str | None
    has_scores: bool

    @property
    def data(self) -> Record:
        return self.run["data"][self.key["dataset"]]

    @property
    def n_units(self) -> int:
        return max(map(len, self.trials.values()))

    @property
    def units(self) -> str:
        return "folds" if self.data["folds"] else "repeats"

    @property
    def own(self) -> str | None:
        """Return the SPEC of the method that the family is about, if the table has it."""
        wanted = self.run["own_method"]
        return next((s for s, rows in self.trials.items() if rows[0]["method"] == wanted), None)

    @cached_property
    def incomplete(self) -> set[str]:
        """Return the methods that failed in some repeat."""
        return {s for s, ts in self.trials.items() if any(t["status"] in NO_RESULT for t in ts)}

    @cached_property
    def untuned(self) -> set[str]:
        return {s for s, ts in self.trials.items() if any(t["untuned"] is True for t in ts)}

    @cached_property
    def cut_down(self) -> set[str]:
        """Return the methods that had fewer rows or rounds than the others."""
        return {s for s, ts in self.trials.items() if any(t["cut_down"] for t in ts)}

    def status(self, spec: str) -> str:
        statuses = (trial["status"] for trial in self.trials[spec] if trial["status"] != "ok")
        return "/".join(dict.fromkeys(statuses))

    def mean(self, spec: str, name: str) -> float:
        if row := self.summary.get((spec, name)):
            return float(row["mean"])
        values = [v for t in self.trials[spec] if not math.isnan(v := t.get(name, math.nan))]
        return float(np.mean(values)) if values else math.nan

    def ranking(self, metric: str) -> list[str]:
        """List the methods that have a value in every repeat, the best first."""
        sign = self.columns[metric].sign
        known = [spec for spec in self.names if not math.isnan(self.mean(spec, metric))]
        return sorted(
            (spec for spec in known if spec not in self.incomplete),
            key=lambda spec: (spec in self.cut_down, sign * self.mean(spec, metric)),
        )

    def is_tested(self, name: str) -> bool:
        marks = (self.summary.get((spec, name), {}).get("among_best") for spec in self.names)
        return any(isinstance(mark, bool) for mark in marks)

    def cells(self, name: str) -> dict[str, Cell]:
        """Make each method's cell of that column."""
        column, best = self.columns[name], math.nan
        is_marked = bool(column.direction) and getattr(column, "is_marked", True)
        if is_marked and len(ranking := self.ranking(name)) > 1:
            best = self.mean(ranking[0], name)
        cells = {}
        for spec in self.names:
            row, mean = self.summary.get((spec, name)), self.mean(spec, name)
            low = high = math.nan
            if row and tested_as(column) == name:
                low, high = shown_interval(row, column, self.data)
            is_best = math.isclose(mean, best, rel_tol=1e-12) and spec not in self.incomplete
            is_close = is_marked and not is_best and bool(row and row["among_best"] is True)
            limit = isinstance(column, Metric) and column.limit and self.key[column.limit]
            is_over = bool(limit) and (mean if math.isnan(low) else low) > float(limit or 0) + 1e-12
            texts = number(mean, column.decimals), interval(low, high, column.decimals)
            cells[spec] = Cell(*texts, is_best, is_close, "!" * is_over)
        return cells


def shown_interval(row: Row, column: Column, data: Record) -> tuple[float, float]:
    """Choose the interval to show: over the test rows if all repeats share them, or for a limit."""
    prefers_rows = data["same_test_rows"] or getattr(column, "limit", None)
    has_rows, has_repeats = (not math.isnan(row[each]) for each in ("test_ci_low", "ci_low"))
    prefix = "test_ci" if has_rows and (prefers_rows or not has_repeats) else "ci"
    return row[f"{prefix}_low"], row[f"{prefix}_high"]


def names_in(every: list[Facts]) -> dict[str, str]:
    """Map the SPEC of each method in any of these tables to its name."""
    return {spec: name for facts in every for spec, name in facts.names.items()}


def facts_by_table(found: Results) -> Iterator[Facts]:
    run, names, columns = found.run, names_of(found.results), columns_of(found.run)
    summaries, pairs = (_by_table(frame, run) for frame in (found.summary, found.pairs))
    for values, rows in _by_table(found.results, run).items():
        trials: dict[str, list[Row]] = {}
        for row in rows:
            trials.setdefault(row["spec"], []).append(row)
        summary = summaries.get(values, [])
        yield Facts(
            key=dict(zip(table_columns(run), values)),
            run=run,
            columns=columns,
            trials=trials,
            summary={(row["spec"], row["metric"]): row for row in summary},
            pairs={(r["metric"], r["first"], r["second"]): r for r in pairs.get(values, [])},
            names={spec: names[spec] for spec in trials},
            reference=(summary[0]["reference"] or None) if summary else None,
            has_scores=any(found.scores),
        )


def _by_table(frame: pd.DataFrame, run: Record) -> dict[tuple[Any, ...], list[Row]]:
    if frame.empty:
        return {}
    columns = [frame[name].to_numpy(object, na_value=math.nan).tolist() for name in frame]
    rows = [dict(zip(frame.columns, values)) for values in zip(*columns)]
    is_pairs = "spec" not in frame  # each of its rows names its table already
    tables = rows_by_table(frame, run, shares_own_rule=not is_pairs)
    return {tuple(key.values()): [rows[at] for at in places] for key, places in tables}
