"""Summarise the columns of a model's training rows, to tell later whether they have moved."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.special import chdtri

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.matrices import take_columns

MAX_COLUMNS, MAX_ROWS = 1000, 100_000
LEVELS = np.array([0, 2, 5, *range(10, 100, 10), 95, 98, 100]) / 100


@dataclass(frozen=True)
class Summary:
    """This holds quantiles of the prepared columns. Each array has a row for each of `columns`."""

    columns: Array  # all of them, or the most used ones of wide data
    cuts: Array  # the quantiles at `LEVELS`, each of which is some row's own value
    shares: Array  # of the rows below each cut, and then of those at or below each
    likeness: Array  # a bound on the correlation between two rows of a group
    n_rows: int
    group_size: float  # that of a row's group, on average

    @classmethod
    def of(cls, X: Matrix, groups: Array | None) -> "Summary":
        rows = sampled_rows(X.shape[0], MAX_ROWS)
        X, groups = X[rows], None if groups is None else groups[rows]
        columns, cuts, shares, likeness = most_used(X, MAX_COLUMNS), [], [], []
        likeness_of = _likeness_within(np.arange(len(rows)) if groups is None else groups)
        places = np.quantile(np.arange(len(rows)), LEVELS, method="inverted_cdf")
        for values in each_column(X, columns):
            ordered = np.sort(values)
            cuts.append(own := ordered[places])
            shares.append(shares_below(ordered, own))
            likeness.append(likeness_of(values, own))
        arrays = np.array(cuts), np.array(shares), np.array(likeness)
        return cls(columns, *arrays, len(rows), group_size(groups))


def sampled_rows(n_rows: int, most: int) -> Array:
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, most), replace=False))


def most_used(X: Matrix, most: int) -> Array:
    """List the columns that are non-zero in most rows, in their own order."""
    counts = X.getnnz(axis=0) if sparse.issparse(X) else np.count_nonzero(X, axis=0)
    return np.sort(np.argsort(-counts, kind="stable")[:most])


def each_column(X: Matrix, columns: Array) -> Iterator[Array]:
    X = take_columns(X, columns)
    if not sparse.issparse(X):
        return iter(X.T)
    X = X.tocsc()
    return (np.bincount(X.indices[a:b], X.data[a:b], X.shape[0]) for a, b in pairwise(X.indptr))


def shares_below(ordered: Array, cuts: Array) -> Array:
    """Find the share of the sorted values below each cut, and then at or below each."""
    counts = np.searchsorted(ordered, cuts, "left"), np.searchsorted(ordered, cuts, "right")
    return np.concatenate(counts) / len(ordered)


def group_size(groups: Array | None) -> float:
    if groups is None:
        return 1.0
    sizes = np.unique(groups, return_counts=True)[1]
    return float(sizes @ sizes / len(groups))


def _likeness_within(groups: Array) -> Callable[[Array, Array], float]:
    """Make what bounds the correlation between two rows of a group, from a column and its cuts.

    Groups multiply a share's variance by 1 + (size - 1) likeness (Kish's design effect).
    """
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    size = group_size(groups)
    freedom = len(groups) / size - 1

    def likeness(values: Array, cuts: Array) -> float:
        if size == 1 or freedom < 1:
            return 1.0
        effect = 0.0
        for cut in np.unique(cuts)[:-1]:
            above = codes[values > cut]
            share = len(above) / len(codes)
            excess = np.bincount(above, minlength=len(sizes)) - share * sizes
            effect = max(effect, excess @ excess / (len(above) * (1 - share)))
        highest = effect * (freedom + 1) / chdtri(freedom, 0.95)
        return float(np.clip((highest - 1) / (size - 1), 0, 1))

    return likeness
