"""Solve one KLR problem, at one cost or along a warm-started path of costs."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError
from benchctl.base.memory import format_size
from benchctl.klr.solvers import footprint
from benchctl.klr.solvers.dense import solve_stored
from benchctl.klr.solvers.duplicates import merge_rows
from benchctl.klr.solvers.exact import TiledNewton
from benchctl.klr.solvers.multinomial_path import MultinomialPath
from benchctl.klr.solvers.nystrom import Nystrom
from benchctl.klr.solvers.objective import Objective
from benchctl.klr.solvers.problem import KlrFit, KlrProblem
from benchctl.numerics.centring import Centring
from benchctl.numerics.classes import n_classes
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.kernels.rows import exact_rows
from benchctl.numerics.linear import fit_linear
from benchctl.numerics.logistic import LogisticLoss
from benchctl.numerics.solution import Solution
from benchctl.numerics.threads import block_threads

_STRIDE, _FEWEST_SAMPLED = 16, 3000  # a sample has every 16th row, and so many of each class


def why_unbounded(kernel: Kernel) -> str | None:
    reason = kernel.why_indefinite()
    return reason and (
        f"{reason}, so the KLR objective has no minimum; use rbf, linear or poly with "
        "coef0 >= 0, or an SVM-based method such as platt"
    )


def cost_path(
    problem: KlrProblem, max_bytes: int, rng: np.random.Generator
) -> "CostPath | MultinomialPath":
    """Pick the solver and check its memory."""
    X, y, kernel, solver, rank = problem.X, problem.y, problem.kernel, problem.solver, problem.rank
    if reason := why_unbounded(kernel):
        raise InputError(reason)
    if (k := n_classes(y)) > 2 and solver != "auto":
        raise InputError(f"the solver {solver} is for two classes; leave it at auto")
    solver = footprint.choose_solver(solver, kernel.name, rank, len(y))
    X_bytes = 12 * X.nnz if sparse.issparse(X) else X.nbytes
    required = footprint.required_bytes(solver, len(y), X.shape[1], X_bytes, rank, k)
    if required > max_bytes:
        raise InputError(
            f"KLR on {len(y):,} rows needs {format_size(required)}, over the "
            f"{format_size(max_bytes)} allowed; {footprint.ALTERNATIVES[solver]}"
        )
    path = MultinomialPath if k > 2 else CostPath
    return path(replace(problem, solver=solver), max_bytes - required, rng)


class CostPath:
    """This solves the problem of two classes, and keeps its state from one cost to the next."""

    def __init__(self, problem: KlrProblem, cache_bytes: int, rng: np.random.Generator) -> None:
        X, y, weights, kernel = problem.X, problem.y, problem.weights, problem.kernel
        self._kernel, self._intercept, self._solver = kernel, problem.intercept, problem.solver
        self._rng = rng
        kept, self._place, self._loss = merge_rows(X, LogisticLoss.of_labels(y, weights))
        self._X = X if len(kept) == len(y) else X[kept]
        self._n_weighted = np.bincount(self._place[weights > 0])
        self._last: Array | None = None
        with block_threads():
            if self._solver == "nystrom":
                self._nystrom = Nystrom(kernel, self._X, problem.rank or 0, cache_bytes, rng)
            elif self._solver == "pcg":
                self._tiled = TiledNewton(kernel, self._X, cache_bytes, rng)

    def fit(
        self, cost: float, tol: float, max_iter: int | None = None, start: Array | None = None
    ) -> KlrFit:
        """Solve at `cost`. `start` is a first beta for the exact solvers, one per row of X."""
        loss = LogisticLoss(cost * self._loss.pos, cost * self._loss.neg)
        objective = Objective(loss, self._intercept)
        if start is not None:
            start = np.bincount(self._place + 1, start)[1:]
        if self._solver == "primal":
            return self._fit_primal(loss, tol, max_iter, start)
        if self._solver == "nystrom":
            with block_threads():
                solution = self._nystrom.solve(objective, tol, max_iter)
            return self._fitted(self._nystrom.landmarks.Z, solution, len(solution.coef))
        if self._solver == "pcg":
            with block_threads():
                solution = self._tiled.solve(objective, tol, max_iter, start)
        else:
            start = self._last if start is None else start
            solution = solve_stored(
                self._whole, objective, self._solver, tol, max_iter, start, self._rng
            )
            self._last = solution.coef if self._solver == "cholesky" else None
        return self._fitted(self._X, solution, int(self._n_weighted[solution.coef != 0].sum()))

    @cached_property
    def _whole(self) -> Array:
        rows = exact_rows(self._kernel, self._X)
        return rows.block(rows)

    @cached_property
    def _centred(self) -> tuple[Centring | None, Matrix]:
        with block_threads():
            centring = Centring.of(self._X) if self._intercept else None
        return centring, centring(self._X) if centring else self._X

    def _fit_primal(
        self, loss: LogisticLoss, tol: float, max_iter: int | None, beta: Array | None
    ) -> KlrFit:
        centring, X = self._centred
        start = self._last if beta is None else X.T @ beta
        best_intercept = loss.best_intercept if self._intercept else None
        with block_threads():
            start = self._start_from_sample(X, loss) if start is None else start
            solution = fit_linear(X, loss, 1.0, tol, start, best_intercept, max_iter or 200)
        self._last = solution.coef
        solution = centring.restore(solution, has_intercept=True) if centring else solution
        return self._fitted(None, solution, int(self._n_weighted.sum()))

    def _start_from_sample(self, X: Matrix, loss: LogisticLoss) -> Array | None:
        """Solve very many rows roughly on a part of them, which saves most of Newton's steps."""
        rows = np.arange(0, X.shape[0], _STRIDE)
        part = LogisticLoss(_STRIDE * loss.pos[rows], _STRIDE * loss.neg[rows])
        if min(map(np.count_nonzero, (part.pos, part.neg))) < max(30 * X.shape[1], _FEWEST_SAMPLED):
            return None
        best_intercept = part.best_intercept if self._intercept else None
        return fit_linear(X[rows], part, 1.0, 1e-2, None, best_intercept, 20).coef

    def _fitted(self, basis: Matrix | None, solution: Solution, n_basis: int) -> KlrFit:
        if not np.isfinite(solution.objective):
            raise FloatingPointError("the kernel overflowed; scale the features or lower gamma")
        model = Expansion(self._kernel, basis, solution.coef, solution.intercept)
        return KlrFit(model, solution, n_basis)
