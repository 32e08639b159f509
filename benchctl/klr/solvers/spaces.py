"""Multinomial KLR is solved in one of these spaces: of a kernel, of landmarks, or of columns."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.klr.solvers.footprint import MAX_STORED_BYTES, n_landmarks, n_leading
from benchctl.klr.solvers.lowrank import Features
from benchctl.numerics.gram import cautious_diagonal
from benchctl.numerics.kernels.product import KernelOperator
from benchctl.numerics.kernels.rows import KernelRows
from benchctl.numerics.landmarks import pivoted_whitener
from benchctl.numerics.matrices import dense
from benchctl.numerics.threads import map_blocks, slices


class RowSpace:
    """This holds f = sum_i B_i k(x_i, .) as the layers B and K B. `times` multiplies by K."""

    n_leading = 0

    def __init__(self, n_rows: int, times: Callable[[Array], Array]) -> None:
        self.size, self._times = n_rows, times

    def element(self, coef: Array) -> Array:
        return np.stack([coef, self._times(coef) if coef.any() else coef])

    def scores(self, f: Array) -> Array:
        return f[1]

    def gradient(self, f: Array, slopes: Array) -> Array:
        return self.element(f[0] + slopes)

    def stiffness(self, curvature: Array) -> Array | float:
        return 1.0

    def leading(self, rows: Array) -> Array:
        raise NotImplementedError

    def coordinates(self, f: Array) -> Array:
        return f[1, :0]

    def add_leading(self, f: Array, coordinates: Array) -> None:
        raise NotImplementedError


class KernelSpace(RowSpace):
    """This is a kernel's space, whose leading functions come from landmarks.

    A small K is stored.
    """

    def __init__(
        self, rows: KernelRows, n_classes: int, cache_bytes: int, rng: np.random.Generator
    ) -> None:
        is_small = np.dtype(rows.precision).itemsize * len(rows) ** 2 <= MAX_STORED_BYTES
        if is_small:
            whole = rows.block(rows)
            super().__init__(len(rows), lambda B: whole @ B.astype(whole.dtype))
        else:
            super().__init__(len(rows), KernelOperator(rows, cache_bytes))
        size = n_landmarks(len(rows), n_classes)
        drawn = rng.choice(len(rows), size, replace=False)
        among = rows[drawn].block(rows[drawn]).astype(float)
        least = 1e-4 if rows.precision == "float32" else 1e-8
        kept, self._whitener = pivoted_whitener(among, least * among.diagonal().max())
        self._landmarks, self.n_leading = drawn[kept], len(kept)
        self._columns = rows.block(rows[self._landmarks]).astype(float)
        self._leading = np.empty(self._columns.shape, np.float32)
        for part in slices(len(rows), 4096):
            self._leading[part] = self._columns[part] @ self._whitener.T

    def leading(self, rows: Array) -> Array:
        return self._leading[rows]

    def coordinates(self, f: Array) -> Array:
        return self._whitener @ f[1, self._landmarks]

    def add_leading(self, f: Array, coordinates: Array) -> None:
        coef = self._whitener.T @ coordinates
        f[0, self._landmarks] += coef
        f[1] += self._columns @ coef


class _Weights:
    """f is a weight for each feature and class, and the first features are the leading ones."""

    n_leading: int

    def element(self, coef: Array) -> Array:
        return coef[None]

    def stiffness(self, curvature: Array) -> Array | float:
        return 1.0

    def coordinates(self, f: Array) -> Array:
        return f[0, : self.n_leading]

    def add_leading(self, f: Array, coordinates: Array) -> None:
        f[0, : self.n_leading] += coordinates


class ColumnSpace(_Weights):
    """The features are the columns of X. All of them lead, or none: a part slows wide text."""

    def __init__(self, X: Matrix, n_classes: int) -> None:
        self._X, self.size = X, X.shape[1]
        self.n_leading = self.size if n_leading(self.size, n_classes) == self.size else 0

    def scores(self, f: Array) -> Array:
        return self._X @ f[0]

    def gradient(self, f: Array, slopes: Array) -> Array:
        return f + self._X.T @ slopes

    def stiffness(self, curvature: Array) -> Array | float:
        if self.n_leading:
            return 1.0
        return cautious_diagonal(self._X, curvature, 1.0)[:, None]

    def leading(self, rows: Array) -> Array:
        return dense(self._X[rows]).astype(np.float32)


def linear_space(X: Matrix, n_classes: int) -> ColumnSpace | RowSpace:
    """Choose the shorter of two ways to hold a linear function."""
    columns = ColumnSpace(X, n_classes)
    if columns.n_leading or X.shape[1] < 2 * X.shape[0]:
        return columns
    transposed = X.T.tocsr() if sparse.issparse(X) else X.T
    return RowSpace(X.shape[0], lambda B: X @ (transposed @ B))


class LandmarkSpace(_Weights):
    """The features are Nystrom's, which are made a block of rows at a time."""

    def __init__(self, features: Features, n_classes: int) -> None:
        assert features.whitener is not None
        self._raw, self._blocks, self._whitener = features.raw, features.blocks, features.whitener
        self.size = features.rank
        self.n_leading = min(self.size, n_landmarks(features.n_rows, n_classes))
        first = slice(self.n_leading)  # the whitener is lower triangular
        self._leading = np.empty((features.n_rows, self.n_leading), np.float32)
        for part in self._blocks:
            self._leading[part] = self._raw(part)[:, first] @ self._whitener[first, first].T

    def scores(self, f: Array) -> Array:
        coef = self._whitener.T @ f[0]
        return np.vstack(list(map_blocks(lambda part: self._raw(part) @ coef, self._blocks)))

    def gradient(self, f: Array, slopes: Array) -> Array:
        pulls = map_blocks(lambda part: self._raw(part).T @ slopes[part], self._blocks)
        return f + self._whitener @ sum(pulls, np.zeros_like(f[0]))

    def leading(self, rows: Array) -> Array:
        return self._leading[rows]
