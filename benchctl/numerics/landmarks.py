"""Nystrom features: x -> R^-1 k(Z, x), where K(Z, Z) = R R' on landmark rows Z."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from benchctl.arrays import Array, Matrix
from benchctl.numerics.kernels import Kernel, Rows64
from benchctl.numerics.threads import map_blocks, slices


def pivoted_whitener(K: Array, tolerance: float) -> tuple[Array, Array]:
    """Pivots p that span K up to `tolerance`, and the lower-triangular R^-1 with K[p, p] = R R'."""
    if not K.diagonal().max() > tolerance:
        return np.empty(0, int), np.empty((0, 0))
    factor, pivots, rank, _ = lapack.dpstrf(K, tol=tolerance, lower=True)
    inverse, _ = lapack.dtrtri(factor[:rank, :rank], lower=True)
    return pivots[:rank] - 1, np.tril(inverse)


@dataclass(frozen=True)
class Landmarks:
    kernel: Kernel
    Z: Matrix
    whitener: Array  # R^-1

    @classmethod
    def draw(cls, kernel: Kernel, X: Matrix, rank: int, rng: np.random.Generator) -> "Landmarks":
        """At most `rank` rows, drawn uniformly, less those that the others already span."""
        Z = X[np.sort(rng.choice(X.shape[0], min(rank, X.shape[0]), replace=False))]
        rows = Rows64.of(kernel, Z)
        K = rows.block(rows)
        kept, whitener = pivoted_whitener(K, 1e-5 * K.diagonal().max())
        if not len(kept):  # every drawn row is zero, so the only feature is too
            return cls(kernel, Z[:1], np.zeros((1, 1)))
        return cls(kernel, Z[kept], whitener)

    def transform(self, X: Matrix) -> Array:
        landmarks = Rows64.of(self.kernel, self.Z)
        features = np.empty((X.shape[0], len(landmarks)))

        def fill(part: slice) -> None:
            features[part] = landmarks.like(X[part]).block(landmarks) @ self.whitener.T

        list(map_blocks(fill, slices(X.shape[0], 2048)))
        return features
