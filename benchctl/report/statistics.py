"""Intervals and tests for repeats whose splits overlap."""

import numpy as np
from scipy import stats

from benchctl.arrays import Array


def standard_error(values: Array, test_ratio: float) -> float:
    """Of the mean, with Nadeau and Bengio's correction; `test_ratio` is n_test / n_train.

    Repeated splits of one data set share rows, so the usual 1/n alone is far too small.
    """
    if len(values) < 2:
        return np.nan
    return float(np.sqrt(np.var(values - values[0], ddof=1) * (1 / len(values) + test_ratio)))


def interval(values: Array, test_ratio: float) -> tuple[float, float]:
    """The 95% interval of the mean."""
    if len(values) < 2:
        return np.nan, np.nan
    reach = stats.t.ppf(0.975, len(values) - 1) * standard_error(values, test_ratio)
    return values.mean() - reach, values.mean() + reach


def paired_p_value(differences: Array, test_ratio: float) -> float:
    """Two-sided. A difference that never varies has no test, unless it is always zero."""
    error = standard_error(differences, test_ratio)
    if np.isnan(error):
        return np.nan
    if error <= 1e-12 * abs(differences.mean()):
        return np.nan if differences.any() else 1.0
    return float(2 * stats.t.sf(abs(differences.mean()) / error, len(differences) - 1))


def holm(p_values: Array) -> Array:
    """Holm's step-down adjustment. NaN is no test."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
