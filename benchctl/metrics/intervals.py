"""Compute 95% intervals and two-sided tests, from numbers alone."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, betaincinv, ndtr, ndtri, stdtr, stdtrit

from benchctl.base.arrays import Array

LEVEL = 0.05
Z = float(ndtri(1 - LEVEL / 2))


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan  # that the true value is 0


def critical(freedom: float, level: float = LEVEL) -> float:
    return float(ndtri(1 - level / 2) if math.isinf(freedom) else stdtrit(freedom, 1 - level / 2))


def from_error(value: float, error: float, freedom: float = math.inf) -> Estimate:
    """Apply Student's t. What never varies has no interval, and no test unless it is 0."""
    if not error > 1e-12 * abs(value):
        return Estimate(value, p_value=1.0 if value == 0 and error == 0 else math.nan)
    reach, size = critical(freedom) * error, abs(value) / error
    tail = ndtr(-size) if math.isinf(freedom) else stdtr(freedom, -size)
    return Estimate(value, value - reach, value + reach, float(2 * tail))


def standard_error(values: Array, test_ratio: float) -> float:
    """Find the mean's standard error by Nadeau and Bengio; `test_ratio` is n_test / n_train.

    Repeated splits of one data set share rows, so the usual 1/n alone is far too small.
    """
    if len(values) < 2 or not np.isfinite(values).all():
        return math.nan
    centred = values - values[0]
    centred -= centred.sum() / len(values)
    return math.sqrt(centred @ centred / (len(values) - 1) * (1 / len(values) + test_ratio))


def over_repeats(values: Array, test_ratio: float) -> Estimate:
    """Estimate the mean. Values that never vary are their own interval."""
    mean = float(values.mean()) if len(values) else math.nan
    error = standard_error(values, test_ratio)
    found = from_error(mean, error, len(values) - 1)
    return Estimate(mean, mean, mean, found.p_value) if error <= 1e-12 * abs(mean) else found


def subtract(ours: Array, theirs: Array) -> Array:
    """Subtract, with zero for a rounding error, which a test would otherwise take for evidence."""
    with np.errstate(invalid="ignore"):
        found = ours - theirs
    return np.where(np.abs(found) < 1e-12 * np.abs(ours), 0.0, found)


def clopper_pearson(count: float, total: float, level: float = LEVEL) -> tuple[float, float]:
    """Find the exact interval for `count` of `total`, which need not be whole."""
    low = betaincinv(count, total - count + 1, level / 2) if count > 0 else 0.0
    high = betaincinv(count + 1, total - count, 1 - level / 2) if count < total else 1.0
    return float(low), float(high)


def effective_rows(rate: float, error: float, freedom: float, n_rows: float) -> float:
    """Count the independent rows that would give this standard error (Korn and Graubard 1998)."""
    if not error > 0:
        return n_rows
    return min(n_rows, (Z / critical(freedom)) ** 2 * rate * (1 - rate) / error**2)


def mcnemar(only_first: int, only_second: int, n_rows: int) -> Estimate:
    """Compare two rates on the same rows, by the exact test and Bonett and Price's interval."""
    p_value = min(1.0, 2 * bdtr(min(only_first, only_second), only_first + only_second, 0.5))
    first, second = (only_first + 1) / (n_rows + 2), (only_second + 1) / (n_rows + 2)
    reach = Z * math.sqrt((first + second - (first - second) ** 2) / (n_rows + 2))
    low, high = max(first - second - reach, -1.0), min(first - second + reach, 1.0)
    return Estimate((only_first - only_second) / n_rows, low, high, float(p_value))


def effective_groups(shares: Array) -> float:
    """Count groups with these shares of the rows as so many equal ones, for a t distribution.

    This is Satterthwaite's number for groups whose rows are all alike, which is the worst case.
    """
    weights = shares**2
    return max(float(weights.sum() ** 2 / (weights @ weights)), 2.0)


def clustered_error(influence: Array, weights: Array, groups: Array) -> tuple[float, float]:
    """Find the standard error of a sum of rows' centred terms, and its degrees of freedom.

    The rows' `weights` sum to 1. A large group pulls the centre towards itself, which shrinks its
    own sum; that is undone as by Bell and McCaffrey (2002).
    """
    is_present = np.bincount(groups) > 0
    sums, shares = (np.bincount(groups, each)[is_present] for each in (influence, weights))
    if len(sums) < 2:
        return math.nan, math.nan
    return math.sqrt(np.sum(sums**2 / (1 - shares))), effective_groups(shares) - 1


def holm(p_values: Array) -> Array:
    """Apply Holm's step-down adjustment. NaN is no test."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
