"""Merge equal rows, so that a kernel pass visits each once."""

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.duplicates import distinct_rows, may_have_copies
from benchctl.numerics.logistic import LogisticLoss


def merge_rows(X: Matrix, loss: LogisticLoss) -> tuple[Array, Array, LogisticLoss]:
    """Pose the same problem on distinct rows of non-zero cost.

    Returns their sorted positions, each original row's place among them (-1 if dropped), and
    their summed loss.
    """
    if loss.cost.all() and not may_have_copies(X):
        return np.arange(X.shape[0]), np.arange(X.shape[0]), loss
    first, inverse = distinct_rows(X)
    merged = LogisticLoss(np.bincount(inverse, loss.pos), np.bincount(inverse, loss.neg))
    kept = np.flatnonzero(merged.cost > 0)
    kept = kept[np.argsort(first[kept])]
    place = np.full(len(first), -1)
    place[kept] = np.arange(len(kept))
    return first[kept], place[inverse], merged[kept]
