"""Solve KLR on the span of some landmark rows. Its optimum is never below exact KLR's."""

from dataclasses import replace

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.klr.solvers.lowrank import Features, fit_lowrank
from benchctl.klr.solvers.objective import Objective
from benchctl.klr.solvers.precision import MIN_FLOAT32_TOL, float32_suffices
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.kernels.rows import KernelRows, exact_rows, fastest_rows
from benchctl.numerics.landmarks import Landmarks
from benchctl.numerics.solution import Solution


class Nystrom:
    """This holds what does not depend on the cost, so that the fits along a path share it."""

    def __init__(
        self, kernel: Kernel, X: Matrix, rank: int, cache_bytes: int, rng: np.random.Generator
    ) -> None:
        self.landmarks = Landmarks.draw(kernel, X, rank, rng)
        self._kernel, self._X, self._cache_bytes, self._rng = kernel, X, cache_bytes, rng
        self._features = features_of(self.landmarks, fastest_rows(kernel, X), cache_bytes)
        self._last: Array | None = None

    def solve(self, objective: Objective, tol: float, max_iter: int | None) -> Solution:
        """Find the coefficients of the landmarks. The gap is that of the restricted problem."""
        left = limit = max_iter or 300
        while True:
            is_rounded = self._features.dtype == "float32"
            allowed = min(left, 40) if is_rounded else left
            solution, fit = fit_lowrank(
                self._features, objective, tol, self._rng, self._last, allowed
            )
            self._last, left = fit.w, left - solution.n_iter
            coef = self.landmarks.whitener.T @ solution.coef
            exact = Expansion(self._kernel, self.landmarks.Z, coef, 0.0)
            if not is_rounded or (
                solution.converged
                and tol >= MIN_FLOAT32_TOL
                and float32_suffices(
                    exact, self._X, fit.scores, fit.curvature, tol * fit.value, self._rng
                )
            ):
                return replace(solution, coef=coef, n_iter=limit - left)
            del self._features  # frees its blocks before the larger ones are made
            rows = exact_rows(self._kernel, self._X)
            self._features = features_of(self.landmarks, rows, self._cache_bytes)


def features_of(landmarks: Landmarks, rows: KernelRows, cache_bytes: int) -> Features:
    """Pair the rows with the landmarks. Their kernel values are kept while the bytes last."""
    columns = rows.like(landmarks.Z)
    row_bytes = len(columns) * np.dtype(rows.precision).itemsize
    n_cached = min(cache_bytes // row_bytes, len(rows))
    cache = np.empty((n_cached, len(columns)), rows.precision)
    filled: set[int] = set()

    def raw(part: slice | Array) -> Array:
        if not isinstance(part, slice) or part.stop > n_cached:
            return rows[part].block(columns)
        if part.start not in filled:
            cache[part] = rows[part].block(columns)
            filled.add(part.start)
        return cache[part]

    return Features(raw, len(rows), len(columns), rows.precision, landmarks.whitener)
