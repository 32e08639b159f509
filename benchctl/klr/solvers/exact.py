"""Solve KLR exactly by Newton's method with preconditioned conjugate gradients, never storing K."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.timing import untimed
from benchctl.klr.solvers.factor import pivoted_factor
from benchctl.klr.solvers.footprint import MAX_RANK
from benchctl.klr.solvers.lowrank import Features, fit_lowrank
from benchctl.klr.solvers.objective import Iterate, Objective
from benchctl.klr.solvers.precision import MIN_FLOAT32_TOL, float32_suffices
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.kernels.product import KernelOperator, kernel_product
from benchctl.numerics.kernels.rows import exact_rows, fastest_rows
from benchctl.numerics.solution import Solution

# Woodbury's identity cancels digits in proportion to the total cost.
_MAX_FLOAT32_COST = 5e5
_LARGE_COST, _NARROW = 16.0, 8


@dataclass(frozen=True)
class _Preconditioner:
    curvature: Array
    solve: Callable[[Array], Array]
    of_ones: Array


class TiledNewton:
    """This holds what does not depend on the cost, so that the fits along a path share it."""

    def __init__(
        self, kernel: Kernel, X: Matrix, cache_bytes: int, rng: np.random.Generator
    ) -> None:
        self._kernel, self._X, self._cache_bytes, self._rng = kernel, X, cache_bytes, rng
        self._K = KernelOperator(fastest_rows(kernel, X), cache_bytes)
        self._factor_dtype = ""
        self._preconditioner: _Preconditioner | None = None
        self._last: Iterate | None = None

    def solve(
        self, objective: Objective, tol: float, max_iter: int | None, start: Array | None
    ) -> Solution:
        """Stop at a relative gap of tol, rechecked in float64 where float32 may have faked it."""
        left = max_iter or 100
        if start is None and (found := self._at_large_cost(objective, tol, left)):
            if found.converged or found.n_iter == left:
                return found
            left -= found.n_iter
        self._prepare_factor(objective)
        point = self._start(objective, start)
        precision = self._K.rows.precision
        for attempt in range(4):
            is_rounded = self._K.rows.precision == "float32"
            point, gap, n_steps = self._newton(
                objective, point, tol, min(left, 40 if is_rounded else left)
            )
            left -= n_steps
            stalled = gap > tol
            if not is_rounded or (attempt == 0 and not stalled and self._is_certain(point, tol)):
                break
            # Refinement: correct the scores in float64, and go on with float32 products.
            precision = "float64"
            exact = KernelOperator(exact_rows(self._kernel, self._X))  # one pass: nothing to keep
            point = objective.at(point.beta, exact(point.beta), point.b)
            if (gap := self._gap(objective, point)) <= tol or left == 0:
                break
            if stalled or attempt == 2:
                self._K = KernelOperator(exact.rows, self._cache_bytes)
                self._prepare_factor(objective)
        self._last, n_iter = point, (max_iter or 100) - left
        return Solution(point.beta, point.value, gap, n_iter, gap <= tol, point.b, precision)

    def _at_large_cost(self, objective: Objective, tol: float, max_steps: int) -> Solution | None:
        """Solve by `active_set` where that is faster. Keep its last point, in case it fails."""
        rows = self._K.rows
        is_suited = (
            objective.intercept and rows.precision == "float32" and not rows.is_worth_storing
        )
        # On a few narrow rows the low-rank factor holds nearly all of K, and serves for longer.
        is_smooth = self._X.shape[1] <= _NARROW and len(rows) <= 8 * MAX_RANK
        if not is_suited or np.median(objective.loss.cost) < _LARGE_COST * (32 if is_smooth else 1):
            return None
        with untimed():
            from benchctl.klr.solvers import active_set
        if (point := active_set.svm_start(rows, objective)) is None:
            return None
        exact, precision = exact_rows(self._kernel, self._X), "float64"
        point, n_steps = active_set.descend(rows, objective, point, max(tol, 1e-4), max_steps)
        for attempt in range(3):
            # Large early steps leave rounding in the scores; the small later ones seldom do.
            if attempt > 0 and self._is_certain(point, tol):
                precision = "float32"
            else:
                K_beta = kernel_product(exact, exact, point.beta)
                point = checked = objective.at(point.beta, K_beta, point.b)
                precision = "float64"
            gap = objective.gap(point, lambda v: float(np.abs(v).sum() ** 2))  # as |k| <= 1
            if gap <= tol or n_steps == max_steps or attempt == 2:
                break
            point, n_more = active_set.descend(rows, objective, point, tol, max_steps - n_steps)
            n_steps += n_more
        # Errors e in the scores lower P by beta'e / 2. As K is symmetric, `checked` reveals that.
        value = point.value + (checked.beta @ point.K_beta - point.beta @ checked.K_beta) / 2
        self._last = point
        return Solution(point.beta, value, gap, n_steps, gap <= tol, point.b, precision)

    def _prepare_factor(self, objective: Objective) -> None:
        rows, total_cost = self._K.rows, objective.loss.cost.sum()
        dtype = rows.precision if total_cost <= _MAX_FLOAT32_COST else "float64"
        if self._factor_dtype not in (dtype, "float64"):
            # An easy problem needs few passes, and then the factor is most of the work.
            mean_cost = total_cost / len(rows)
            rank = MAX_RANK // (1 if mean_cost > 32 else 2 if mean_cost > 2 else 4)
            self._factor = pivoted_factor(rows, min(rank, len(rows) // 8 + 32), dtype, self._rng)
            self._factor_dtype, self._preconditioner = dtype, None

    def _gap(self, objective: Objective, point: Iterate) -> float:
        return objective.gap(point, self._factor.quadratic_bound)

    def _is_certain(self, point: Iterate, tol: float) -> bool:
        if tol < MIN_FLOAT32_TOL:
            return False
        exact = Expansion(self._kernel, self._X, point.beta, 0.0)
        allowance = tol * point.value
        return float32_suffices(exact, self._X, point.K_beta, point.curvature, allowance, self._rng)

    def _start(self, objective: Objective, beta: Array | None) -> Iterate:
        """Take the given beta, else the last solution on this path, else the low-rank model's."""
        if beta is None and self._last is not None:
            guess = objective.at(self._last.beta, self._last.K_beta, self._last.b)
        else:
            beta = self._low_rank_start(objective) if beta is None else beta
            guess = objective.at(beta, self._K(beta), objective.loss.log_odds)
        return min(objective.at_zero(), guess, key=lambda point: point.value)

    def _low_rank_start(self, objective: Objective) -> Array:
        """Fit on the features L, then take one Newton step for the kernel L L' + diag(residual)."""
        factor = self._factor
        features = Features(
            factor.L.__getitem__, len(factor.L), factor.L.shape[1], self._factor_dtype
        )
        solution, fit = fit_lowrank(features, objective, 1e-3, self._rng, max_iter=40)
        beta = -objective.loss(fit.scores + solution.intercept)[1]
        misfit = factor.times(solution.coef - factor.transposed_times(beta))
        preconditioner = self._preconditioner_for(fit.curvature)
        beta += preconditioner.solve(misfit - factor.residual * beta)
        if objective.intercept:
            beta -= preconditioner.of_ones * beta.sum() / preconditioner.of_ones.sum()
        return beta

    def _preconditioner_for(self, curvature: Array) -> _Preconditioner:
        known = self._preconditioner
        if known is None or np.abs(np.log(curvature / known.curvature)).max() > 1:
            solve = self._factor.preconditioner(curvature)
            known = _Preconditioner(curvature, solve, solve(np.ones(len(curvature))))
        self._preconditioner = known
        return known

    def _newton(
        self, objective: Objective, point: Iterate, tol: float, max_steps: int
    ) -> tuple[Iterate, float, int]:
        """Run Newton's method. Return the last point, its gap, and the steps taken."""
        n_steps = 0
        while (gap := self._gap(objective, point)) > tol and n_steps < max_steps:
            following = objective.line_search(point, *self._newton_step(objective, point, tol))
            if following is None:
                break
            point, n_steps = following, n_steps + 1
        return point, gap, n_steps

    def _newton_step(
        self, objective: Objective, point: Iterate, tol: float
    ) -> tuple[Array, Array, float]:
        """Find (s, K s, db) with (1/W + K) s + db ~ -residual / W, keeping sum(beta) at zero.

        Each round is one kernel pass; nothing else touches K. What the quadratic model could still
        gain is at most W'rho^2 / 2. At a large cost a small residual rho can still be uphill, so
        that must also be small beside the gain so far.
        """
        W = point.curvature
        preconditioner = self._preconditioner_for(W)
        rho = -(point.beta + point.slope) / W
        target, floor = 0.01 * (W @ rho**2), 0.5 * tol * point.value
        step, K_step, db = np.zeros_like(W), np.zeros_like(W), 0.0
        p = A_p = None
        for _ in range(200):
            z = preconditioner.solve(rho)
            if objective.intercept:
                shift = z.sum() / preconditioner.of_ones.sum()
                z, rho, db = z - shift * preconditioner.of_ones, rho - shift, db + shift
            if p is not None and A_p is not None:
                gain = -(point.beta + point.slope + step / 2) @ K_step - W @ (K_step + db) ** 2 / 2
                if W @ rho**2 <= max(min(target, gain), floor):
                    break
                z -= (z @ A_p) / (p @ A_p) * p
            p, K_p = z, self._K(z)
            A_p = p / W + K_p
            if not p @ A_p > 0:
                break
            length = (rho @ p) / (p @ A_p)
            step, K_step, rho = step + length * p, K_step + length * K_p, rho - length * A_p
        return step, K_step, db
