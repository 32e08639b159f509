"""Summarise the columns of a model's training rows, to tell later whether they have moved."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import chdtri

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.matrices import dense, take_columns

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
        places = np.quantile(np.arange(len(rows)), LEVELS, method="inverted_cdf")
        for values in each_column(X, columns):
            ordered = np.sort(values)
            cuts.append(own := ordered[places])
            shares.append(shares_below(ordered, own))
            likeness.append(1.0 if groups is None else _likeness(values, own, groups))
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
    X = X.tocsc() if sparse.issparse(X) else X
    return (dense(X[:, at : at + 1]).ravel() for at in range(len(columns)))


def shares_below(ordered: Array, cuts: Array) -> Array:
    """Find the share of the sorted values below each cut, and then at or below each."""
    counts = np.searchsorted(ordered, cuts, "left"), np.searchsorted(ordered, cuts, "right")
    return np.concatenate(counts) / len(ordered)


def group_size(groups: Array | None) -> float:
    if groups is None:
        return 1.0
    sizes = np.unique(groups, return_counts=True)[1]
    return float(sizes @ sizes / len(groups))


def _likeness(values: Array, cuts: Array, groups: Array) -> float:
    """Bound the correlation between two rows of a group.

    Groups multiply a share's variance by 1 + (size - 1) likeness (Kish's design effect).
    """
    size, effect = group_size(groups), 0.0
    if size == 1 or (freedom := len(groups) / size - 1) < 1:
        return 1.0
    for cut in np.unique(cuts)[:-1]:
        centred = (values <= cut) - np.mean(values <= cut)
        effect = max(effect, np.sum(np.bincount(groups, centred) ** 2) / (centred @ centred))
    highest = effect * (freedom + 1) / chdtri(freedom, 0.95)
    return float(np.clip((highest - 1) / (size - 1), 0, 1))
