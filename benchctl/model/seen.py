"""Recognise the rows that a model was trained on, whose metrics would flatter it."""

import math
from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.matrices import row_hashes


@dataclass(frozen=True)
class SeenRows:
    hashes: Array  # of the prepared training rows, sorted
    chance: float  # the share of new rows that will equal one of them all the same
    is_rounded: bool = False  # so a row is known although its last digits were dropped

    def hashes_of(self, X: Matrix) -> Array:
        return row_hashes(X, is_rounded=self.is_rounded)

    def matches(self, hashes: Array) -> Array:
        """Mark the rows that equal a training row."""
        hashes = hashes.astype(np.uint64)
        order, places = (
            np.argsort(hashes),
            np.empty(len(hashes), int),
        )  # in order, it stays in cache
        places[order] = np.searchsorted(self.hashes, hashes[order])
        return self.hashes[np.minimum(places, len(self.hashes) - 1)] == hashes

    def is_beyond_chance(self, matches: Array) -> bool:
        expected = self.chance * len(matches)
        return bool(matches.sum() > expected + 4 * math.sqrt(expected * (1 - self.chance)))
