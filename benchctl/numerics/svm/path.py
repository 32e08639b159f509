"""Fit one SVM problem at one cost after another, or without some of its rows."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError
from benchctl.base.memory import format_size
from benchctl.numerics.copies import Copies
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.svm import required_bytes, why_no_svm
from benchctl.numerics.svm.dual import Dual
from benchctl.numerics.svm.problem import Problem
from benchctl.numerics.threads import block_threads


@dataclass(frozen=True)
class SvmFit:
    model: Expansion
    beta: Array  # y_i alpha_i for each given row
    scores: Array  # the model's, for each given row, to about 1e-4
    n_iter: int
    converged: bool
    objective: float  # the primal
    gap: float  # primal less dual, as a share of the primal


class SvmPath:
    """Minimise |w|^2 / 2 + cost sum_i weights_i max(0, 1 - y_i (w'phi(x_i) + b)), y = -1 or +1.

    It stops by LIBSVM's rule (Chang and Lin 2011, "LIBSVM: a library for support vector
    machines"): no pair of rows violates the optimality conditions by `tol`. Unlike LIBSVM, it
    checks that in float64. `max_bytes` decides whether it runs, and changes no result.
    """

    def __init__(self, X: Matrix, y: Array, weights: Array, kernel: Kernel, max_bytes: int) -> None:
        check_problem(X, kernel, max_bytes)
        require_two_classes(y, weights)
        self._y, self._weights = np.asarray(y, float), np.asarray(weights, float)
        self._copies = Copies.of(X, self._y, self._weights)
        first = self._copies.first
        self._problem = Problem(X[first], self._y[first], kernel)
        self._weightless = X[np.flatnonzero(self._weights == 0)]
        self._cost = 1.0
        self._known = Dual.at_zero(self._problem.y, self._copies.total(self._weights))

    def fit(
        self,
        cost: float,
        tol: float = 1e-3,
        start: Array | None = None,
        max_iter: int | None = None,
    ) -> SvmFit:
        """Fit from `start`, a beta of all rows, or else from the last fit scaled to this cost."""
        with block_threads():
            self._rescale(cost) if start is None else self._adopt(cost, start)
            self._known, fit = self._solve(cost * self._weights, tol, max_iter)
        return fit

    def fit_without(self, held: Array, cost: float, start: Array, tol: float = 1e-3) -> SvmFit:
        """Fit with a weight of 0 for the rows `held`, from `start`, a beta of all rows.

        Its scores cover the held rows too. Further folds from the same `start` share its scores.
        """
        costs = cost * self._weights
        costs[held] = 0.0
        require_two_classes(self._y, costs)
        with block_threads():
            self._adopt(cost, start)
            return self._solve(costs, tol, None)[1]

    def _rescale(self, cost: float) -> None:
        factor, known, y = cost / self._cost, self._known, self._problem.y
        known.beta, known.gradient = factor * known.beta, y - factor * (y - known.gradient)
        self._cost = cost

    def _adopt(self, cost: float, start: Array) -> None:
        self._problem.move(self._known, _but_for_rounding(self._copies.total(start), self._known))
        self._cost = cost

    def _solve(self, costs: Array, tol: float, max_iter: int | None) -> tuple[Dual, SvmFit]:
        merged = self._copies.total(costs)
        dual, n_iter = self._problem.solve_from(self._known, merged, tol, max_iter)
        return dual, self._report(dual, costs, n_iter, dual.violation() < tol)

    def _report(self, dual: Dual, costs: Array, n_iter: int, converged: bool) -> SvmFit:
        copies, y, bias = self._copies, self._problem.y, dual.bias()
        model = self._problem.model(dual.beta, bias)
        scores = np.empty(len(costs))
        scores[copies.used] = (y - dual.gradient + bias)[copies.place]
        if self._weightless.shape[0]:
            scores[self._weights == 0] = model(self._weightless)
        beta = copies.deal(dual.beta, dual.is_free(), costs)
        return SvmFit(model, beta, scores, n_iter, converged, *dual.objectives(y))


def _but_for_rounding(beta: Array, known: Dual) -> Array:
    """Return beta, with the known value wherever the two differ only by rounding."""
    return np.where(np.isclose(beta, known.beta, rtol=1e-9, atol=0), known.beta, beta)


def check_problem(X: Matrix, kernel: Kernel, max_bytes: int) -> None:
    """Refuse a kernel that the solver cannot take, or rows that would not fit in memory."""
    if reason := why_no_svm(kernel):
        raise InputError(reason)
    X_bytes = 12 * X.nnz if sparse.issparse(X) else X.nbytes
    if (required := required_bytes(kernel.name, X.shape[0], X.shape[1], X_bytes)) > max_bytes:
        raise InputError(
            f"the SVM on {X.shape[0]:,} rows needs about {format_size(required)}, and the limit "
            f"is {format_size(max_bytes)}; raise --max-memory or use fewer rows"
        )


def require_two_classes(y: Array, weights: Array) -> None:
    if not (weights[y > 0].any() and weights[y < 0].any()):
        raise InputError("a class has no rows of weight above 0; an SVM needs two classes")
