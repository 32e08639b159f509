"""Read gaps and categories back from prepared rows, for methods that take them as they are."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.model.preparation import Preparation
from benchctl.numerics.matrices import dense


@dataclass(frozen=True)
class Layout:
    """Prepared rows hold numbers, a mark for each of `gapped`, and then the categories."""

    gapped: Array
    sizes: Array  # the number of categories of each text column
    cuts: Array  # of the marks and categories: above it, scaled or not, a value stands for 1

    @classmethod
    def of(cls, preparation: Preparation) -> "Layout | None":
        encoding, n_numbers = preparation.encoding, len(preparation.encoding.fill)
        if encoding.width == n_numbers:
            return None
        halves = np.full((1, encoding.width), 0.5)
        halves = preparation.scaling(halves) if preparation.scales_indicators else halves
        sizes = np.array([*map(len, encoding.categories)], int)
        return cls(encoding.gapped, sizes, halves[0, n_numbers:])

    def __call__(self, X: Matrix) -> Array:
        """Return the numbers with NaN for a gap, then a code for each text, or NaN if it is new."""
        n_numbers, n_marks = X.shape[1] - len(self.cuts), len(self.gapped)
        cells = np.full((X.shape[0], n_numbers + len(self.sizes)), np.nan)
        cells[:, :n_numbers] = dense(X[:, :n_numbers])
        ones = X[:, n_numbers:]
        rows, columns = np.nonzero(ones if sparse.issparse(X) else ones > self.cuts)
        is_mark = columns < n_marks
        cells[rows[is_mark], self.gapped[columns[is_mark]]] = np.nan
        starts = n_marks + np.cumsum(self.sizes) - self.sizes
        text = np.searchsorted(starts, columns[~is_mark], side="right") - 1
        cells[rows[~is_mark], n_numbers + text] = columns[~is_mark] - starts[text]
        return cells
