"""Scale features by their training rows alone. No column's unit changes the scaled rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.matrices import column_extremes, dense

DENSIFYING = ("standard", "minmax")

_ROUNDING = 128 * np.finfo(float).eps  # a column that varies by less, for its size, is constant
_SMALLEST = 1e-300  # below this, a reciprocal could overflow


@dataclass(frozen=True)
class Spread:
    """A spread is what a scaling needs to know of each column, in one block of rows."""

    n_rows: int
    low: Array
    high: Array
    moments: tuple[Array, Array] | None  # the mean and the standard deviation

    @classmethod
    def of(cls, X: Matrix, kind: str) -> "Spread":
        """Measure a block. The moments, for `standard`, come from the corrected two-pass sum."""
        low, high = column_extremes(X)
        if kind != "standard":
            return cls(X.shape[0], low, high, None)
        size = _power_of_two(np.maximum(high, -low))
        rows, n = dense(X) / size, X.shape[0]
        mean = np.einsum("ij->j", rows) / n
        rows -= mean
        squares = np.einsum("ij,ij->j", rows, rows) - np.einsum("ij->j", rows) ** 2 / n
        return cls(n, low, high, (mean * size, np.sqrt(np.maximum(squares / n, 0)) * size))


@dataclass(frozen=True)
class Scaling:
    """This maps x to (x - origin) / unit, which `minmax` then takes from [0, 1] to [-1, 1].

    A column that shows no unit in the training rows has an infinite one, and becomes 0.
    """

    kind: str
    origin: Array
    unit: Array

    @classmethod
    def fit(cls, kind: str, blocks: Sequence[Spread]) -> "Scaling":
        """Learn it from the spread of each block of training rows."""
        if kind == "none":
            return cls(kind, np.empty(0), np.empty(0))
        low, high = np.min([b.low for b in blocks], 0), np.max([b.high for b in blocks], 0)
        peak = np.maximum(high, -low)
        if kind == "maxabs":
            return cls(kind, np.empty(0), np.where(peak > _SMALLEST, peak, np.inf))
        origin, unit = (low, high - low) if kind == "minmax" else _pooled(blocks, peak)
        varies = high - low > np.maximum(_ROUNDING * peak, _SMALLEST)
        return cls(kind, origin, np.where(varies, unit, np.inf))

    def __call__(self, rows: Matrix) -> Matrix:
        """Scale the rows, which may overwrite them."""
        if self.kind == "none":
            return rows
        if self.kind == "maxabs" and sparse.issparse(rows):
            rows.data *= (1 / self.unit)[rows.indices]
            rows.eliminate_zeros()
            return rows
        rows = dense(rows)
        if self.kind != "maxabs":
            rows -= self.origin
        if self.kind == "minmax":
            rows *= 2 / self.unit
            rows -= np.where(np.isfinite(self.unit), 1.0, 0.0)
        else:
            rows /= self.unit
        return rows


def _pooled(blocks: Sequence[Spread], peak: Array) -> tuple[Array, Array]:
    """Find each column's mean and standard deviation over all blocks."""
    size, counts = _power_of_two(peak), np.array([block.n_rows for block in blocks])
    means, deviations = np.array([block.moments for block in blocks]).swapaxes(0, 1) / size
    mean = means[0] + np.average(means - means[0], 0, counts)
    variance = np.average(deviations**2 + (means - mean) ** 2, 0, counts)
    return mean * size, np.sqrt(variance) * size


def _power_of_two(peak: Array) -> Array:
    """Round up to a power of two.

    Dividing by it is exact, and keeps tiny squares from vanishing.
    """
    return np.ldexp(1.0, np.frexp(np.maximum(peak, _SMALLEST))[1])
