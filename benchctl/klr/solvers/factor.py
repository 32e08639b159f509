"""Find K ~ L L' + diag(residual) by randomly pivoted Cholesky (Chen, Epperly, Tropp, Webber)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.gram import inverse_of, weighted_gram
from benchctl.numerics.kernels.rows import KernelRows
from benchctl.numerics.landmarks import pivoted_whitener
from benchctl.numerics.threads import map_blocks, slices

_BATCH = 128
_ROWS = 2048


@dataclass(frozen=True)
class Factor:
    L: Array
    residual: Array  # the diagonal of K - L L'

    def times(self, w: Array) -> Array:
        w = w.astype(self.L.dtype)
        parts = map_blocks(lambda part: self.L[part] @ w, slices(len(self.L), 2 * _ROWS))
        return np.concatenate(list(parts), dtype=float)

    def transposed_times(self, v: Array) -> Array:
        v = v.astype(self.L.dtype)
        parts = map_blocks(lambda part: v[part] @ self.L[part], slices(len(self.L), 2 * _ROWS))
        return sum(parts, np.zeros(self.L.shape[1]))

    def quadratic_bound(self, v: Array) -> float:
        """Bound v'Kv from above without a kernel pass, as K - L L' is semi-definite."""
        low_rank = self.transposed_times(v)
        return float(low_rank @ low_rank + (np.abs(v) @ np.sqrt(self.residual)) ** 2)

    def preconditioner(self, curvature: Array) -> Callable[[Array], Array]:
        """Return v -> (1 / curvature + L L' + diag(residual))^-1 v, by Woodbury's identity."""
        D = 1 / (1 / curvature + self.residual)
        inner = inverse_of(np.eye(self.L.shape[1]) + weighted_gram(self.L, D))
        return lambda v: D * (v - self.times(inner(self.transposed_times(D * v))))


def pivoted_factor(rows: KernelRows, rank: int, dtype: str, rng: np.random.Generator) -> Factor:
    """Factor the kernel, with pivots drawn in batches in proportion to their residuals."""
    residual = rows.diagonal()
    scale = residual.max()
    L = np.zeros((len(rows), rank), dtype)
    k = 0
    while k < rank and residual.max() > 1e-4 * scale:
        draws = rng.choice(len(rows), min(_BATCH, rank - k), p=residual / residual.sum())
        drawn = np.unique(draws)
        known = L[drawn, :k].astype(float)
        schur = rows[drawn].block(rows[drawn]) - known @ known.T
        kept, whitener = pivoted_whitener(schur, 1e-5 * scale)
        if not len(kept):
            break
        _extend(L, k, residual, rows, drawn[kept], whitener.astype(dtype))
        k += len(kept)
        if rank - k < min(_BATCH, rank) // 4:  # the last few columns are not worth a pass
            break
    return Factor(L[:, : max(k, 1)], residual)


def _extend(
    L: Array, k: int, residual: Array, rows: KernelRows, pivots: Array, whitener: Array
) -> None:
    columns, known = rows[pivots], L[pivots, :k]

    def fill(part: slice) -> None:
        new = (rows[part].block(columns) - L[part, :k] @ known.T) @ whitener.T
        L[part, k : k + len(pivots)] = new
        residual[part] = np.maximum(residual[part] - np.einsum("ij,ij->i", new, new), 0)

    list(map_blocks(fill, slices(len(L), _ROWS)))
