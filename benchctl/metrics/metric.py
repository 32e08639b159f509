"""Define `Metric`, the one object that results, tuning, `predict`, gates and the page all read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from benchctl.base.arrays import Array
from benchctl.metrics import bootstrap
from benchctl.metrics.columns import Column
from benchctl.metrics.test_rows import Resampled, RowEvidence, RowMean
from benchctl.model.scored import Scored

METRICS: dict[str, "Metric"] = {}


@dataclass(frozen=True, kw_only=True)
class Metric(Column):
    """A metric measures a `Scored`. It is the mean of `per_row`, or else it is `value`.

    With `per_row` it gets the paired test, and without it the paired bootstrap, unless it brings
    its own `evidence`.
    """

    needs: Literal["labels", "scores", "probabilities", "estimates"]
    reported_by: tuple[str, ...]  # the families, and perhaps `predict`
    on_request_by: tuple[str, ...] = ()  # those that test it only if --metric names it
    value: Callable[[Scored], float] | None = None
    per_row: Callable[[Scored], Array] | None = None
    evidence: Callable[[Scored], RowEvidence] | None = None
    among: int | None = None  # only the rows of this class count
    needs_tau: bool = False
    needs_two_classes: bool = False
    is_ranking: bool = False  # it needs rows of both classes
    is_tested: bool = True
    tested_as: str | None = None  # the metric of which it is a rising function
    is_marked: bool = True  # False if a method is easily best at another metric's expense
    limit: str | None = None  # the setting that it should not pass

    @property
    def is_rate(self) -> bool:
        """Tell whether the metric is a share of single predictions."""
        return self.needs == "labels" and self.per_row is not None

    def applies_to(self, scored: Scored) -> bool:
        if self.needs == "estimates":
            return scored.estimates_y
        return (
            scored.has_classes
            and (scored.is_log_odds or self.needs != "probabilities")
            and (scored.n_classes == 2 or not self.needs_two_classes)
            and (scored.tau > 0 or not self.needs_tau)
            and (self.among is None or bool((scored.y == self.among).any()))
            and (bool(np.ptp(scored.y)) or not self.is_ranking)
        )

    def __call__(self, scored: Scored) -> float:
        if self.value:
            return self.value(scored)
        rows = self._rows(scored)
        weights = None if scored.weights is None else scored.weights[rows]
        return float(np.average(self._terms(scored)[rows], weights=weights))

    def loss(self, scored: Scored) -> float:
        """Return the value with the sign that makes lower better."""
        return self.sign * self(scored)

    def evidence_of(self, repeats: Sequence[Scored]) -> RowEvidence:
        """Find what each test row adds to the metric: its mean over repeats, or the first's."""
        first = repeats[0]
        if self.evidence:
            return self.evidence(first)
        if not self.per_row:
            return Resampled.of(bootstrap.draws_of(self, first), first)
        terms, rows = [*map(self._terms, repeats)], self._rows(first)
        values = np.mean(terms, axis=0) if terms[1:] else terms[0]
        groups = None if first.groups is None else first.groups[rows]
        return RowMean(values[rows], groups, self.is_rate)

    def pooled(self, repeats: Sequence[Scored]) -> RowMean:
        """Pool the test rows of several splits. A row that recurs counts once, by its mean."""

        def joined(of: Callable[[Scored], Array | None]) -> Array:
            return np.concatenate([np.asarray(of(each))[self._rows(each)] for each in repeats])

        _, first, row = np.unique(joined(lambda s: s.rows), return_index=True, return_inverse=True)
        values = np.bincount(row, joined(self._terms)) / np.bincount(row)
        is_grouped = all(each.groups is not None for each in repeats)
        groups = joined(lambda s: s.groups)[first] if is_grouped else None
        return RowMean(values, groups, self.is_rate)

    def _terms(self, scored: Scored) -> Array:
        assert self.per_row is not None
        own = scored.row_losses.get(self.name)
        return self.per_row(scored) if own is None else own

    def _rows(self, scored: Scored) -> Array | slice:
        return slice(None) if self.among is None else scored.y == self.among


def declare(metric: Metric) -> Metric:
    """Have the metric computed, tested and written wherever it says that it is reported."""
    METRICS[metric.name] = metric
    return metric


def metrics_of(reporter: str) -> list[Metric]:
    return [metric for metric in METRICS.values() if reporter in metric.reported_by]


def measure(metrics: Iterable[Metric], scored: Scored) -> dict[str, float]:
    """Compute those of the metrics that apply."""
    return {metric.name: metric(scored) for metric in metrics if metric.applies_to(scored)}


def tested_as(column: Column) -> str:
    """Name the metric whose test serves for this column."""
    return (isinstance(column, Metric) and column.tested_as) or column.name
