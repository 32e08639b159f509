"""Fit KLR that learns its columns' scales and weights, and whose kernel is tuned."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.memory import parse_size
from benchctl.base.timing import untimed
from benchctl.cache.keys import key_of
from benchctl.klr.methods import Klr, NystromKlr
from benchctl.klr.solvers import footprint
from benchctl.klr.solvers.path import cost_path
from benchctl.klr.solvers.problem import KlrFit, KlrProblem
from benchctl.methods.contract import Need, Shape
from benchctl.model.warp import Warp, Warped
from benchctl.numerics.copies import Copies
from benchctl.numerics.kernels import DISTANCES, Kernel
from benchctl.numerics.matrices import columns_in_use, dense, row_blocks
from benchctl.options.domains import POSITIVE, one_of

KERNELS = ["rbf", "laplace-l1", "laplace"]
MAX_EXACT_ROWS, RANK = 20_000, 2048
_MAX_USUAL_WIDTH = 1000
_WARP_ROWS = 3000  # from which the columns' scales and weights are learnt
_REMEMBERED = 8
_warps: dict[str, Warp] = {}  # by the rows, since all candidates of a fold learn the same one


@dataclass
class AdaptiveKlr(Klr):
    """The kernel is exp(-decay d / mean d). The Laplace kernels measure d on warped columns.

    `rbf` takes the columns as they come, so that plain KLR is among the candidates.
    """

    cost: float = 10.0
    kernel: str = "laplace-l1"
    decay: float = 1.0

    domains = Klr.domains | {"kernel": one_of(*KERNELS), "decay": POSITIVE}
    grid = {
        "cost": [float(f"{digit}e{k}") for k in range(-2, 6) for digit in (1, 3)],
        "kernel": KERNELS,
        "decay": [0.025, 0.06, 0.16, 0.4, 1.0, 2.5, 6.0, 16.0, 40.0],
    }
    tuning_tol = 1e-3
    free_parameter = "cost"

    @property
    def uses(self) -> set[str]:
        return super().uses - {"gamma"}

    def is_too_slow(self, shape: Shape) -> bool:
        return shape.width > _MAX_USUAL_WIDTH or NystromKlr().is_too_slow(shape)

    def required_bytes(self, shape: Shape) -> Need:
        rank = self._rank(shape.n_rows)
        need = Klr(rank=rank).required_bytes(shape)
        sample = 24 * min(shape.n_rows, _WARP_ROWS) * min(shape.width, shape.X_bytes // 8)
        return Need(
            need.n_bytes + shape.X_bytes + sample,
            footprint.ALTERNATIVES["nystrom" if rank else "primal"],
        )

    def _rank(self, n_rows: int) -> int | None:
        usual = RANK if n_rows <= 10 * MAX_EXACT_ROWS else RANK // 2
        return self.rank or (usual if n_rows > MAX_EXACT_ROWS else None)

    def path(self, X: Matrix, y: Array, weights: Array | None) -> Any:
        weights = np.ones(len(y)) if weights is None else weights

        sample = Copies.of(X, y, weights).first[:_WARP_ROWS]
        warp = None if self.kernel == "rbf" else learn_warp(X[sample], y[sample])
        Z = warp(X) if warp else X
        kernel = Kernel(self.kernel, self.decay / _mean_distance(Z[sample], self.kernel))
        problem = KlrProblem(Z, y, weights, kernel, self.intercept, "auto", self._rank(len(y)))
        path = cost_path(problem, parse_size(self.max_bytes), np.random.default_rng(self.seed))
        return _WarpedPath(warp, path) if warp else path


@dataclass(frozen=True)
class _WarpedPath:
    warp: Warp
    path: Any

    def fit(self, cost: float, tol: float, max_iter: int | None = None) -> KlrFit:
        fit = self.path.fit(cost, tol, max_iter)
        return replace(fit, model=Warped(self.warp, fit.model))


def learn_warp(X: Matrix, y: Array) -> Warp:
    """Tame each column's tails, and then weigh it."""
    with untimed():
        from benchctl.klr.solvers.relevance import column_weights

    if (warp := _warps.get(key := key_of(X, y))) is None:
        parts = [_tamed(dense(X[:, part])) for part in row_blocks(X.shape[1], X.shape[0])]
        warp = Warp(*map(np.concatenate, zip(*parts)))
        Z = warp(X)
        weights = column_weights(Z, y, _mean_distance(Z, "laplace-l1")) if warp.weight.any() else 1
        if len(_warps) == _REMEMBERED:
            _warps.clear()
        warp = _warps[key] = replace(warp, weight=warp.weight * weights)
    return warp


def _tamed(X: Array) -> tuple[Array, Array, Array]:
    """Find each column's median, its typical distance from that, and what standardises it then.

    A column of two values spans 1 instead, so that a rare category is not blown up.
    """
    ordered = np.sort(X, axis=0)
    centre = ordered[len(X) // 2]
    distances = np.sort(np.abs(X - centre), axis=0)
    n_apart = np.count_nonzero(distances, axis=0)
    unit = distances[np.minimum(len(X) - (n_apart + 1) // 2, len(X) - 1), np.arange(X.shape[1])]
    unit[n_apart == 0] = 1
    Z = np.arcsinh((X - centre) / unit)
    has_two = np.count_nonzero(np.diff(ordered, axis=0), axis=0) < 2
    size = np.where(has_two, np.ptp(Z, axis=0), Z.std(axis=0))
    return centre, unit, 1 / np.where(n_apart > 0, size, np.inf)


def _mean_distance(Z: Matrix, kernel: str) -> float:
    with untimed():
        from scipy.spatial.distance import pdist
    some = Z[:300]
    distances = pdist(dense(some[:, columns_in_use(some)]), DISTANCES[kernel])
    return float(distances.mean()) if distances.any() else 1.0
