"""Solve KLR on a stored float64 kernel matrix, by Newton-Cholesky or the lecture's GD and SGD."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import linalg

from benchctl.base.arrays import Array
from benchctl.klr.solvers.objective import Iterate, Objective
from benchctl.numerics.solution import Solution

MAX_ITER = {"cholesky": 100, "gd": 2000, "sgd": 100}


def solve_stored(
    K: Array,
    objective: Objective,
    solver: str,
    tol: float,
    max_iter: int | None,
    start: Array | None,
    rng: np.random.Generator,
) -> Solution:
    """Run `solver` until the relative gap is at most tol. An iteration of `sgd` is an epoch."""
    point = objective.at_zero()
    if start is not None:
        point = min(point, objective.at(start, K @ start, 0.0), key=lambda p: p.value)
    methods: dict[str, Callable[[], Iterator[Iterate]]] = {
        "cholesky": lambda: _newton(K, objective, point),
        "gd": lambda: _gradient_descent(K, objective, point),
        "sgd": lambda: _stochastic_descent(K, objective, point, rng),
    }
    iterates = methods[solver]()
    for n_iter in range((max_iter or MAX_ITER[solver]) + 1):
        gap = objective.gap(point, lambda v: v @ K @ v)
        if gap <= tol or n_iter == (max_iter or MAX_ITER[solver]):
            break
        if (following := next(iterates, None)) is None:
            break
        point = following
    return Solution(point.beta, point.value, gap, n_iter, gap <= tol, point.b)


def _newton(K: Array, objective: Objective, point: Iterate) -> Iterator[Iterate]:
    """Take Newton steps (1/W + K) s + db = -residual / W, through I + h K h with h = sqrt(W).

    That matrix's eigenvalues are at least 1, so it needs no jitter.
    """
    while True:
        h = np.sqrt(point.curvature)
        M = K * h
        M *= h[:, None]
        M.flat[:: len(h) + 1] += 1
        try:
            factor = linalg.cho_factor(M.T, lower=True, overwrite_a=True, check_finite=False)
        except linalg.LinAlgError:  # K is so large that its rounding error outweighs I
            return
        sides = np.column_stack([-(point.beta + point.slope) / h, h])
        u, v = linalg.cho_solve(factor, sides, check_finite=False).T
        del M, factor
        db = (h @ u + point.beta.sum()) / (h @ v) if objective.intercept else 0.0
        step = h * (u - db * v)
        if (following := objective.line_search(point, step, K @ step, db)) is None:
            return
        yield (point := following)


def _gradient_descent(K: Array, objective: Objective, point: Iterate) -> Iterator[Iterate]:
    """Descend the gradient in w = sum beta_i phi(x_i), by steps of 1 / (a bound on the curvature).

    The lecture gives no step size. Its descent on beta itself multiplies this direction by K
    once more, and needs thousands of times the steps.
    """
    step_size = 1 / (1 + (np.abs(K) @ objective.loss.cost).max() / 4)
    while True:
        beta = point.beta - step_size * (point.beta + point.slope)
        yield (point := objective.at(beta, K @ beta, point.b))


def _stochastic_descent(
    K: Array, objective: Objective, point: Iterate, rng: np.random.Generator
) -> Iterator[Iterate]:
    """Run SGD on w with step 1 / (t + total cost * max K_ii / 4), drawing rows by their cost."""
    from benchctl.klr.solvers.sgd import epoch

    cost = objective.loss.cost
    share_positive, total = objective.loss.pos / cost, cost.sum()
    t = total * K.diagonal().max() / 4
    while True:
        beta, draws = point.beta.copy(), rng.choice(len(K), len(K), p=cost / total)
        epoch(K, beta, point.b, share_positive, total, draws, t)
        t += len(K)
        yield (point := objective.at(beta, K @ beta, point.b))
