"""Compute tests and intervals over one set of test rows, for models that are taken as fitted.

A metric is first cut into what each row adds to it. Two methods' pieces are then compared.
"""

import math
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from scipy.special import expit, logit, ndtr

from benchctl.base.arrays import Array
from benchctl.metrics.intervals import (
    LEVEL,
    Estimate,
    clopper_pearson,
    clustered_error,
    critical,
    effective_groups,
    effective_rows,
    from_error,
    mcnemar,
    subtract,
)
from benchctl.model.scored import Scored

Interval: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class RowMean:
    """This holds a value for each row, whose mean is the metric. Booleans make that a rate."""

    values: Array
    groups: Array | None
    is_rate: bool
    highest: float = math.inf

    def _error(self, values: Array) -> tuple[float, float]:
        n_rows, centred = len(values), values - values.mean()
        if self.groups is not None:
            return clustered_error(centred / n_rows, np.full(n_rows, 1 / n_rows), self.groups)
        if n_rows < 2:
            return math.nan, math.nan
        return math.sqrt(centred @ centred / (n_rows - 1) / n_rows), n_rows - 1

    def interval(self, level: float = LEVEL) -> Interval:
        mean, n_rows = float(self.values.mean()), float(len(self.values))
        if not self.is_rate:
            found = from_error(mean, *self._error(self.values))
            return max(found.low, 0.0), min(found.high, self.highest)
        if self.groups is not None:
            error, freedom = self._error(self.values.astype(float))
            # With no event at all, nothing shows that a group is worth more than one row.
            n_rows = n_rows if error > 0 else len(np.unique(self.groups))
            n_rows = effective_rows(mean, error, freedom, n_rows)
        return clopper_pearson(mean * n_rows, n_rows, level)

    def less(self, other: Self) -> tuple[Estimate, str]:
        ours, theirs = self.values, other.values
        if ours.dtype == theirs.dtype == bool and self.groups is None:
            counts = int(np.sum(ours & ~theirs)), int(np.sum(theirs & ~ours))
            return mcnemar(*counts, len(ours)), "exact McNemar"
        differences = subtract(ours.astype(float), theirs)
        return from_error(float(differences.mean()), *self._error(differences)), "paired t"


@dataclass(frozen=True)
class Placements:
    """A row's placement is the share of the other class that it is ranked rightly against.

    The AUC is their mean, and DeLong's test compares them.
    """

    values: Array
    is_positive: Array
    groups: Array | None

    @classmethod
    def of(cls, scored: Scored) -> Self:
        is_positive, values = scored.y > 0, np.empty(len(scored.y))
        order = np.argsort(scored.scores)  # searches in order stay in the cache
        for ranked, sign in ((order, 1), (order[::-1], -1)):
            is_own = is_positive[ranked] == (sign > 0)
            rows = ranked[is_own]
            others, own = sign * scored.scores[ranked[~is_own]], sign * scored.scores[rows]
            below = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
            values[rows] = below / (2 * len(others))
        return cls(values, is_positive, scored.groups)

    def _estimate(self, values: Array) -> tuple[float, float, float]:
        """Return the mean, its standard error and the degrees of freedom."""
        classes = [values[self.is_positive], values[~self.is_positive]]
        mean, (m, n) = float(classes[0].mean()), map(len, classes)
        if self.groups is not None:  # after Obuchowski (1997)
            weights = _class_weights(self.is_positive)
            return mean, *clustered_error(2 * (values - mean) * weights, weights, self.groups)
        if min(m, n) < 2:
            return mean, math.nan, math.inf
        return mean, math.sqrt(sum(part.var(ddof=1) / len(part) for part in classes)), math.inf

    def interval(self, level: float = LEVEL) -> Interval:
        area, error, freedom = self._estimate(self.values)
        if not (error > 0 and 0 < area < 1):
            return math.nan, math.nan
        reach = critical(freedom, level) * error / (area * (1 - area))
        return float(expit(logit(area) - reach)), float(expit(logit(area) + reach))

    def less(self, other: Self) -> tuple[Estimate, str]:
        return from_error(*self._estimate(self.values - other.values)), "DeLong"


def class_balanced(values: Array, classes: Array) -> Array:
    """Return terms whose mean, and its standard error, are those of the mean of class means."""
    _, place, counts = np.unique(classes, return_inverse=True, return_counts=True)
    means = np.bincount(place, values) / counts
    return means.mean() + (values - means[place]) * len(values) / (len(counts) * counts[place])


def _class_weights(is_positive: Array) -> Array:
    """Weigh the rows so that each class has half of the whole."""
    return 0.5 / np.where(is_positive, is_positive.sum(), np.sum(~is_positive))


@dataclass(frozen=True)
class Resampled:
    """This holds a metric's bootstrap draws. Few groups make them vary too little; t mends that."""

    observed: float
    draws: Array
    n_groups: float  # their effective number; infinite for independent rows
    bounds: Interval | None = None  # where percentiles fail

    @classmethod
    def of(cls, values: Array, scored: Scored) -> Self:
        """Make the evidence from the observed value, followed by the draws."""
        n_groups = math.inf
        if scored.groups is not None:
            n_groups = effective_groups(np.bincount(scored.groups, _class_weights(scored.y > 0)))
        return cls(float(values[0]), values[1:], n_groups)

    @property
    def _inflation(self) -> float:
        return math.sqrt(1 + 1 / (self.n_groups - 1))

    def interval(self, level: float = LEVEL) -> Interval:
        tail = ndtr(-self._inflation * critical(self.n_groups - 1, level))
        low, high = self.bounds or np.quantile(self.draws, [tail, 1 - tail])
        return (float(low), float(high)) if low < high else (math.nan, math.nan)

    def less(self, other: Self) -> tuple[Estimate, str]:
        error = self._inflation * float((self.draws - other.draws).std(ddof=1))
        found = from_error(self.observed - other.observed, error, self.n_groups - 1)
        return found, "paired bootstrap"


RowEvidence: TypeAlias = RowMean | Placements | Resampled
