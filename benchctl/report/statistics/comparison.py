"""Arrange one table's trials by method, and make the comparisons that its splits allow."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from benchctl.base.arrays import Array
from benchctl.metrics.columns import Column
from benchctl.metrics.intervals import Estimate, over_repeats, subtract
from benchctl.metrics.metric import Metric
from benchctl.metrics.test_rows import RowEvidence, RowMean
from benchctl.model.scored import Scored
from benchctl.report.declared import Columns, Record, columns_of, unit_columns
from benchctl.report.results import Key, row_keys, rows_by_table

SPLITS, TEST_ROWS, ORDERS = "splits", "test rows", "orders"
UNEQUAL = "unequal work"  # one of the two was cut down, so there is no test
COVERS = {
    TEST_ROWS: "the draw of the test rows; not the training rows, tuning or seeds",
    SPLITS: "the draw of the split, with tuning and seeds; not other data",
    ORDERS: "sample order, graph and seeds; not other data",
}


def test_ratio(facts: dict[str, Any], column: Column) -> float:
    """Return n_test / n_train, as far as it makes the repeats of that column depend."""
    is_drawn = column.uses_test_rows and not facts["same_test_rows"]
    share = (facts["test_size"] or 0) if is_drawn else 0
    return share / (1 - share)


@dataclass(frozen=True)
class Comparison:
    estimate: Estimate
    basis: str
    test: str


@dataclass
class Trials:
    """This holds one table's trials, by method and unit.

    A unit is a repeat, or a repeat's fold. A method may lack some, or have failed in them.
    """

    facts: dict[str, Any]  # of the data set, from run.json
    declared: Columns
    units: list[tuple[Any, ...]]
    positions: dict[str, Array]  # each method's row of the results for each unit, or -1
    columns: dict[str, Array]  # of all results, each with a NaN at the end
    scores: dict[str, list[Scored]]  # of each method's units that have any
    cut_down: dict[str, str]  # how each method had less to work with than the others, or ""
    _evidence: dict[tuple[str, str], RowEvidence | None] = field(default_factory=dict)

    def test_ratio(self, metric: str) -> float:
        return test_ratio(self.facts, self.declared[metric])

    @property
    def has_time_folds(self) -> bool:
        return bool(self.facts["folds"]) and self.facts["split"] == "time"

    @cached_property
    def has_one_test_set(self) -> bool:
        """Tell whether all units test the same rows. A generated stream's differ in labels."""
        if len(self.units) == 1 or not self.facts["same_test_rows"]:
            return len(self.units) == 1
        every = [each for repeats in self.scores.values() for each in repeats]
        return all(np.array_equal(each.y, every[0].y) for each in every)

    def values(self, spec: str, metric: str) -> Array:
        return self.columns[metric][self.positions[spec]]

    def independent(self, values: Array) -> Array:
        """Take the values that exist. Folds in time recur in every repeat, and count once."""
        known = ~np.isnan(values)
        if not self.has_time_folds:
            return values[known]
        folds = np.unique([unit[-1] for unit in self.units], return_inverse=True)[1][known]
        sizes = np.bincount(folds)
        return np.bincount(folds, values[known])[sizes > 0] / sizes[sizes > 0]

    def differences(self, first: str, second: str, metric: str) -> Array:
        return self.independent(subtract(self.values(first, metric), self.values(second, metric)))

    def evidence(self, spec: str, name: str) -> RowEvidence | None:
        """Return what each test row adds to the metric, if all units share their test rows."""
        if (spec, name) not in self._evidence:
            metric = self._testable(spec, name) if self.has_one_test_set else None
            self._evidence[spec, name] = metric.evidence_of(self.scores[spec]) if metric else None
        return self._evidence[spec, name]

    def pooled(self, spec: str, name: str) -> RowMean | None:
        """Return what each test row adds to a rate, over the test rows of all splits."""
        metric = self._testable(spec, name) if self.test_ratio(name) else None
        return metric.pooled(self.scores[spec]) if metric and metric.is_rate else None

    def _testable(self, spec: str, name: str) -> Metric | None:
        metric = self.declared[name]
        has_values = self.scores[spec] and np.isfinite(self.values(spec, name)).any()
        is_testable = isinstance(metric, Metric) and metric.is_tested and not metric.tested_as
        return cast(Metric, metric) if is_testable and has_values else None

    def compare(self, first: str, second: str, metric: str) -> Comparison:
        differences = self.differences(first, second, metric)
        found = over_repeats(differences, self.test_ratio(metric))
        if self.cut_down[first] != self.cut_down[second]:
            return Comparison(Estimate(found.value), UNEQUAL, "")
        ours, theirs = self.evidence(first, metric), self.evidence(second, metric)
        if ours and theirs:
            estimate, test = ours.less(theirs)  # type: ignore[arg-type]  # one metric, one kind
            is_grouped = self.scores[first][0].groups is not None
            return Comparison(estimate, TEST_ROWS, f"{test}, by group" if is_grouped else test)
        if not self.declared[metric].uses_test_rows:
            return Comparison(found, ORDERS, "paired t" if len(differences) > 1 else "")
        if self.has_one_test_set:
            return Comparison(Estimate(found.value), TEST_ROWS, "")
        test = "paired t, Nadeau-Bengio" if self.test_ratio(metric) else "paired t"
        return Comparison(found, SPLITS, test)


def trials_by_table(
    results: pd.DataFrame, run: Record, scores: Sequence[Scored | None]
) -> Iterator[tuple[Key, Trials]]:
    """Yield each data set and setting with the trials of its table."""
    names = [*run["metrics"], "n_train", "n_test"]
    columns = {n: np.append(results[n].to_numpy(float, na_value=np.nan), np.nan) for n in names}
    # Splits by group differ a little in size, so only the words are compared.
    cuts = [re.sub(r"of [\d,]+ rows", "", text) for text in results["cut_down"]]
    units, specs = row_keys(results, unit_columns(run)), results["spec"].tolist()
    declared = columns_of(run)
    for key, rows in rows_by_table(results, run):
        places = {unit: place for place, unit in enumerate(dict.fromkeys(units[at] for at in rows))}
        positions = {specs[at]: np.full(len(places), -1) for at in rows}
        scored: dict[str, list[Scored]] = {spec: [] for spec in positions}
        for at in rows:
            positions[specs[at]][places[units[at]]] = at
            if scores and (each := scores[at]):
                scored[specs[at]].append(replace(each, tau=key.get("tau", 0.0)))
        cut_down = {spec: max(cuts[at] for at in own[own >= 0]) for spec, own in positions.items()}
        facts = run["data"][key["dataset"]]
        yield key, Trials(facts, declared, list(places), positions, columns, scored, cut_down)
