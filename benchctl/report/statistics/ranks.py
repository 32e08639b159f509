"""Test methods by their ranks, with each data set as one observation (Demšar, 2006).

SciPy's exact signed-rank test takes no ties, which error rates on small test sets often have, and
`scipy.stats` is slow to import. The tests compare these functions with it.
"""

import math
from itertools import count

import numpy as np
from scipy.special import chdtrc

from benchctl.base.arrays import Array
from benchctl.metrics.intervals import LEVEL


def midranks(values: Array) -> Array:
    """Rank from 1 for the least. Values that agree to 10 digits share the mean of their ranks."""
    rounded = np.array([float(f"{value:.9e}") for value in values])
    ordered = np.sort(rounded)
    return (ordered.searchsorted(rounded, "left") + ordered.searchsorted(rounded, "right") + 1) / 2


def signed_rank_p(differences: Array) -> float:
    """Find the two-sided p-value of Wilcoxon's test, exactly, over all patterns of signs.

    Differences of zero are dropped, as Wilcoxon did, and equal sizes share their ranks.
    """
    differences = differences[differences != 0]
    doubled = (2 * midranks(np.abs(differences))).astype(int)
    smaller = min(doubled[differences > 0].sum(), doubled[differences < 0].sum())
    chances = np.append(1.0, np.zeros(smaller))  # of each sum of doubled ranks, up to that one
    for rank in doubled:
        chances[rank:] = chances[rank:] + chances[:-rank]
        chances /= 2
    return min(2 * float(chances.sum()), 1.0)


def friedman_p(ranks: Array) -> float:
    """Find the chi-squared p-value that all columns rank alike. Each row is a data set."""
    centred = ranks - (ranks.shape[1] + 1) / 2
    if not centred.any():
        return math.nan
    freedom = ranks.shape[1] - 1
    return float(chdtrc(freedom, freedom * np.sum(centred.sum(axis=0) ** 2) / np.sum(centred**2)))


def fewest_data_sets(n_pairs: int) -> int:
    """Count the data sets below which no pair can differ, after Holm's correction."""
    return next(n for n in count(1) if n_pairs * 2 / 2**n <= LEVEL)
