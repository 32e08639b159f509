"""Solve two rivals of tau-FPL. u holds the m positives' scores, and v the n negatives'."""

from dataclasses import replace

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.fpl.solvers.objective import Ranking
from benchctl.fpl.solvers.planes import Plane, minimise
from benchctl.fpl.solvers.smooth import weighted_sum
from benchctl.numerics.centring import Centring
from benchctl.numerics.solution import Solution


def solve_pauc(problem: Ranking, tol: float, max_iter: int | None = None) -> Solution:
    """Fit the tight structural SVM for partial AUC (Narasimhan and Agarwal 2013), with no bias:

        P(w) = mean over i, and the k highest v_j, of [1 + v_j - u_i]+  +  reg/2 |w|^2

    Unlike the authors, we keep k whole. `planes` has the stopping rule.
    """
    centring = Centring.of(problem.positives, problem.negatives)
    problem, k = problem.within(centring), problem.k

    def plane_at(w: Array) -> Plane:
        u, v = problem.positives @ w, problem.negatives @ w
        top = np.argpartition(v, -k)[-k:]
        reach = 1 + v[top]  # both counts of the active pairs compare these same rounded numbers
        of_positives = k - np.searchsorted(np.sort(reach), u, side="right")
        of_negatives = np.zeros(len(v))
        of_negatives[top] = np.searchsorted(np.sort(u), reach, side="left")
        pull = weighted_sum(problem.negatives, of_negatives)
        pull -= weighted_sum(problem.positives, of_positives.astype(float))
        return pull / (len(u) * k), float(of_negatives.sum() / (len(u) * k))

    return centring.restore(minimise(plane_at, len(centring.columns), problem.reg, tol, max_iter))


def solve_lagrangian(
    positives: Matrix, negatives: Matrix, tau: float, reg: float, tol: float, max_iter: int | None
) -> Solution:
    """Fit a Neyman-Pearson classifier with hinge surrogates (after Rigollet and Tong 2011):

        minimise mean_i [1 + b - u_i]+ + reg/2 |w|^2   subject to   mean_j [1 + v_j - b]+ <= tau

    The least feasible b has a closed form, so no search for the multiplier is needed. The
    solution's intercept is -b. `planes` has the stopping rule.
    """
    centring = Centring.of(positives, negatives)
    positives, negatives = centring(positives), centring(negatives)
    budget = tau * negatives.shape[0]

    def plane_at(w: Array) -> Plane:
        u, v = positives @ w, negatives @ w
        b, top = _least_bias(v, budget)
        is_short = u < 1 + b
        share, of_negatives = float(is_short.mean()), np.zeros(len(v))
        of_negatives[top] = share / len(top)
        pull = weighted_sum(negatives, of_negatives) - weighted_sum(positives, is_short / len(u))
        return pull, share * (2 - budget / len(top))

    solution = minimise(plane_at, len(centring.columns), reg, tol, max_iter)
    b, _ = _least_bias(negatives @ solution.coef, budget)
    return centring.restore(replace(solution, intercept=-b), has_intercept=True)


def _least_bias(v: Array, budget: float) -> tuple[float, Array]:
    """Return b = 1 + max over r of (the sum of the r highest v - budget) / r, and those rows."""
    order = np.argsort(-v)
    levels = (np.cumsum(v[order]) - budget) / np.arange(1, len(v) + 1)
    last = int(levels.argmax())
    return 1 + float(levels[last]), order[: last + 1]
