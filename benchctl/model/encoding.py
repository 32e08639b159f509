"""Turn a table's cells into numbers: fill in and mark the gaps, and one-hot encode the text."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.model.cells import Cells
from benchctl.numerics.matrices import map_rows


@dataclass(frozen=True)
class Encoding:
    """Encoded rows hold the numeric columns, a mark for each of `gapped`, then the categories."""

    fill: Array  # each numeric column's mean, which stands in for a gap
    gapped: Array  # the numeric columns that had a gap
    categories: list[list[str]]  # of each text column

    @classmethod
    def of_numbers(cls, X: Matrix) -> "Encoding":
        return cls(np.asarray(X.sum(axis=0)).ravel() / X.shape[0], np.empty(0, int), [])

    @classmethod
    def of_cells(cls, cells: Cells, rows: Array) -> "Encoding":
        width, sizes = cells.numbers.shape[1], [*map(len, cells.categories)]

        def sums(block: slice) -> list[Array]:
            numbers, codes = (each.take(rows[block], 0) for each in (cells.numbers, cells.codes))
            numbers.ravel()[gaps := np.flatnonzero(np.isnan(numbers))] = 0
            counts = (np.bincount(own, minlength=size) for own, size in zip(codes.T, sizes))
            return [
                np.einsum("ij->j", numbers),
                np.bincount(gaps % max(width, 1), None, width),
                *counts,
            ]

        blocks = map_rows(sums, len(rows), width + len(sizes))
        total, n_gaps, *counts = (np.sum(each, axis=0) for each in zip(*blocks))
        categories = [
            [names[code] for code in np.flatnonzero(own)]
            for names, own in zip(cells.categories, counts)
        ]
        return cls(total / np.maximum(len(rows) - n_gaps, 1), np.flatnonzero(n_gaps), categories)

    @property
    def width(self) -> int:
        return len(self.fill) + len(self.gapped) + sum(map(len, self.categories))

    def fill_gaps(self, numbers: Array) -> Array:
        """Fill in the gaps of these rows, and mark where they were."""
        gaps = np.flatnonzero(is_gap := np.isnan(numbers))
        numbers.ravel()[gaps] = self.fill[gaps % max(len(self.fill), 1)]
        return is_gap

    def encoder(self, cells: Cells) -> Callable[[Array], tuple[Array, Array]]:
        """Return what encodes some rows of these cells.

        It gives their numbers with the gaps filled in, and the columns in which each row has a 1,
        in rising order, with -1 for none.
        """
        n_numeric, n_gapped = len(self.fill), len(self.gapped)
        start, columns = n_numeric + n_gapped, []
        marks = np.arange(n_numeric, start, dtype=np.int32)
        for known, written in zip(self.categories, cells.categories):
            column_of = {name: column for column, name in enumerate(known, start)}
            columns.append(np.array([column_of.get(name, -1) for name in written], np.int32))
            start += len(known)

        def encode(rows: Array) -> tuple[Array, Array]:
            numbers, codes = cells.numbers.take(rows, axis=0), cells.codes.take(rows, axis=0)
            ones = np.empty((n_gapped + len(columns), len(rows)), np.int32)
            is_gap = self.fill_gaps(numbers)
            ones[:n_gapped] = np.where(is_gap.T[self.gapped], marks[:, None], -1)
            for own, written, into in zip(columns, codes.T, ones[n_gapped:]):
                into[:] = own.take(written)
            return numbers, ones.T

        return encode


def joined_dense(numbers: Array, ones: Array, width: int) -> Array:
    X = np.zeros((len(numbers), width))
    X[:, : numbers.shape[1]] = numbers
    for columns in ones.T:
        rows = np.flatnonzero(columns >= 0)
        X[rows, columns[rows]] = 1
    return X
