"""Make Nystrom features R^-1 k(Z, x), where K(Z, Z) = R R' on landmark rows Z."""

from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.kernels.plain import Rows64
from benchctl.numerics.kernels.rows import exact_rows
from benchctl.numerics.threads import map_blocks, slices

TOLERANCE = 1e-5
_ROUNDING = 1e-13


def pivoted_whitener(K: Array, tolerance: float) -> tuple[Array, Array]:
    """Find pivots p that span K up to `tolerance`, and the triangular R^-1 with K[p, p] = R R'."""
    from scipy.linalg import lapack

    if not K.diagonal().max() > tolerance:
        return np.empty(0, int), np.empty((0, 0))
    factor, pivots, rank, _ = lapack.dpstrf(K, tol=tolerance, lower=True)
    inverse, _ = lapack.dtrtri(factor[:rank, :rank], lower=True)
    return pivots[:rank] - 1, np.tril(inverse)


def draw_rows(X: Matrix, rank: int, rng: np.random.Generator) -> Matrix:
    """Draw `rank` rows uniformly, or take all of them."""
    return X[np.sort(rng.choice(X.shape[0], min(rank, X.shape[0]), replace=False))]


@dataclass(frozen=True)
class Landmarks:
    kernel: Kernel
    Z: Matrix
    whitener: Array  # R^-1

    @classmethod
    def draw(cls, kernel: Kernel, X: Matrix, rank: int, rng: np.random.Generator) -> "Landmarks":
        """Draw at most `rank` rows uniformly, and drop those that the others already span."""
        return cls.spanning(kernel, draw_rows(X, rank, rng))

    @classmethod
    def spanning(cls, kernel: Kernel, Z: Matrix, tolerance: float = TOLERANCE) -> "Landmarks":
        """Copy enough rows of Z to give its kernel matrix up to a relative `tolerance`."""
        rows = Rows64.of(kernel, Z)
        K = rows.block(rows)
        largest = K.diagonal().max()
        if not np.isfinite(largest):
            raise FloatingPointError("the kernel overflowed; scale the features or lower gamma")
        if not largest > 0:  # every row is zero, so the only feature is too
            return cls(kernel, Z[[0]], np.zeros((1, 1)))
        # One row may span nearly all of K, at a tiny gamma or if it is far out. What tells the rows
        # apart is then the little that it leaves, and the tolerance follows that.
        left = np.median(K.diagonal() - (K[K.diagonal().argmax()] / np.sqrt(largest)) ** 2)
        absolute = max(tolerance * min(largest, 100 * left), _ROUNDING * largest)
        kept, whitener = pivoted_whitener(K, absolute)
        return cls(kernel, Z[kept], whitener)

    def transform(self, X: Matrix) -> Array:
        """Compute each row's features in float64, whatever the other rows."""
        landmarks = exact_rows(self.kernel, self.Z, X.shape[0])
        features = np.empty((X.shape[0], len(landmarks)))

        def fill(part: slice) -> None:
            features[part] = landmarks.like(X[part]).block(landmarks) @ self.whitener.T

        list(map_blocks(fill, slices(X.shape[0], 2048)))
        return features
