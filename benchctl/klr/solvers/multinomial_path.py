"""Solve one KLR problem of more than two classes, at one cost or along a path of costs."""

from itertools import islice

import numpy as np

from benchctl.base.arrays import Array
from benchctl.klr.solvers.multinomial import Fit, Space, descent
from benchctl.klr.solvers.nystrom import features_of
from benchctl.klr.solvers.precision import MIN_FLOAT32_TOL, float32_suffices
from benchctl.klr.solvers.problem import KlrFit, KlrProblem
from benchctl.klr.solvers.spaces import KernelSpace, LandmarkSpace, RowSpace, linear_space
from benchctl.numerics.centring import Centring
from benchctl.numerics.classes import codes, n_classes
from benchctl.numerics.copies import Copies
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels.rows import KernelRows, exact_rows, fastest_rows
from benchctl.numerics.landmarks import Landmarks
from benchctl.numerics.matrices import stored_per_row
from benchctl.numerics.softmax import SoftmaxLoss
from benchctl.numerics.solution import Solution
from benchctl.numerics.threads import block_threads

_MAX_ITER = 2000
_LONG_ROW = 40  # values; of longer rows, kernel values cost more than their product, and are kept
_FLOAT32_ITER = 40  # steps between checks that float32 is still good enough


class MultinomialPath:
    """It starts in float32 where the kernel allows that, and goes on in float64 if it must."""

    def __init__(self, problem: KlrProblem, cache_bytes: int, rng: np.random.Generator) -> None:
        X, y, kernel, rank = problem.X, problem.y, problem.kernel, problem.rank
        copies, self._n_classes = Copies.of(X, y, problem.weights), n_classes(y)
        self._X, self._y = X[copies.first], codes(y[copies.first])
        self._weights, self._n_rows = copies.total(problem.weights), len(copies.used)
        self._kernel, self._intercept, self._rng = kernel, problem.intercept, rng
        self._cache_bytes, self._precision = cache_bytes, "float64"
        self._centring = self._landmarks = None
        with block_threads():
            if kernel.is_linear:
                self._centring = Centring.of(self._X) if problem.intercept else None
                self._X = self._centring(self._X) if self._centring else self._X
                self._space: Space = linear_space(self._X, self._n_classes)
            else:
                self._landmarks = Landmarks.draw(kernel, self._X, rank, rng) if rank else None
                self._use(fastest_rows(kernel, self._X))
        self._f = self._space.element(np.zeros((self._space.size, self._n_classes)))

    def _use(self, rows: KernelRows) -> None:
        if not np.isfinite(rows.diagonal()).all():
            raise FloatingPointError("the kernel overflowed; scale the features or lower gamma")
        self._precision = rows.precision
        if self._landmarks:
            features = features_of(self._landmarks, rows, self._cache_bytes)
            self._space = LandmarkSpace(features, self._n_classes)
        else:
            is_costly = stored_per_row(self._X) > _LONG_ROW
            self._space = KernelSpace(
                rows, self._n_classes, self._cache_bytes * is_costly, self._rng
            )

    def fit(self, cost: float, tol: float, max_iter: int | None = None) -> KlrFit:
        loss, limit, n_iter = SoftmaxLoss(self._y, cost * self._weights), max_iter or _MAX_ITER, 0

        def is_spoilt(fit: Fit) -> bool:
            is_due = fit.gap <= tol or fit.n_iter % _FLOAT32_ITER == _FLOAT32_ITER - 1
            if self._precision == "float64" or not is_due:
                return False
            curvature = loss.cost[:, None] * (fit.p * (1 - fit.p) + 1e-12)
            exact, allowance = self._model(fit.f[0], 0 * fit.b), max(tol, fit.gap) * fit.value
            return tol < MIN_FLOAT32_TOL or not float32_suffices(
                exact, self._X, fit.scores, curvature, allowance, self._rng
            )

        with block_threads():
            while True:
                problem = (self._space, loss, self._intercept, self._f)
                for fit in islice(descent(*problem, self._rng), limit - n_iter + 1):
                    if (is_rounded := is_spoilt(fit)) or fit.gap <= tol:
                        break
                self._f, n_iter = fit.f, n_iter + fit.n_iter
                is_done = (fit.gap <= tol and not is_rounded) or n_iter >= limit
                if is_done or self._precision == "float64":
                    break
                del self._space, problem  # frees its blocks before the larger ones are made
                self._use(exact_rows(self._kernel, self._X))
                self._f = self._space.element(fit.f[0])
        model, converged = self._model(fit.f[0], fit.b), fit.gap <= tol and not is_rounded
        solution = Solution(
            model.coef, fit.value, fit.gap, n_iter, converged, model.intercept, self._precision
        )
        return KlrFit(model, solution, self._space.size if self._landmarks else self._n_rows)

    def _model(self, coef: Array, b: Array) -> Expansion:
        if self._landmarks:
            return Expansion(self._kernel, self._landmarks.Z, self._landmarks.whitener.T @ coef, b)
        if not self._kernel.is_linear:
            return Expansion(self._kernel, self._X, coef, b)
        w = self._X.T @ coef if isinstance(self._space, RowSpace) else coef
        if self._centring:
            w, b = self._centring.widened(w), b - self._centring.origin @ w
        return Expansion(self._kernel, None, w, b)
