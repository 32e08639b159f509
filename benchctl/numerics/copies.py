"""Merge rows with equal features and label, to solve for one row with their total cost."""

from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.classes import codes, n_classes
from benchctl.numerics.duplicates import distinct_rows


@dataclass(frozen=True)
class Copies:
    used: Array  # the given rows of weight above 0
    place: Array  # the merged row of each of those
    first: Array  # a given row for each merged row

    @classmethod
    def of(cls, X: Matrix, y: Array, weights: Array) -> "Copies":
        """Merge the rows of weight above 0.

        The merged rows are shuffled, so that ties between them break evenly.

        Their order is set by their values alone. So neither the order of the given rows, nor
        whether a row is repeated or weighted, changes a fit.
        """
        used = np.flatnonzero(weights)
        rows = distinct_rows(X if len(used) == len(y) else X[used])[1]
        keys, inverse = np.unique(n_classes(y) * rows + codes(y[used]), return_inverse=True)
        place = np.random.default_rng(0).permutation(len(keys))[inverse]
        first = np.empty(len(keys), int)
        first[place] = used
        return cls(used, place, first)

    def total(self, values: Array) -> Array:
        """Sum a value of each given row over each merged row."""
        return np.bincount(self.place, values[self.used], len(self.first))

    def deal(self, beta: Array, is_free: Array, costs: Array) -> Array:
        """Deal beta out to the given rows.

        Copies fill up one by one, so few become support vectors.
        """
        dealt = np.zeros(len(costs))
        if len(self.first) == len(self.used):
            dealt[self.used] = beta[self.place]
            return dealt
        alpha = np.where(beta[self.place] != 0, costs[self.used], 0.0)
        shared = np.flatnonzero(is_free[self.place])
        shared = shared[np.argsort(self.place[shared], kind="stable")]
        place, room = self.place[shared], alpha[shared]
        total = np.abs(beta[place])
        room = np.minimum(room, total)
        # In shares of each total, so that a large coefficient costs a small one no digits.
        before = np.cumsum(room / total) - room / total
        left = 1 - (before - before[np.searchsorted(place, place)])
        alpha[shared] = np.where(left > 1e-10, np.minimum(left * total, room), 0.0)
        dealt[self.used] = np.sign(beta[self.place]) * alpha
        return dealt
