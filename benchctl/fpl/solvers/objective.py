"""Define tau-FPL's ranking objective (Zhang et al., AAAI 2018), and bounds that certify a fit.

    P(w) = mean_i [1 + t(w) - w'x_i]+^2 + reg/2 |w|^2

over the positives x_i, where t(w) is the mean of the k highest scores among the negatives.
"""

import math
from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.centring import Centring
from benchctl.numerics.solution import Solution


def top_count(tau: float, n_negatives: int) -> int:
    return max(1, math.ceil(tau * n_negatives - 1e-9))  # 0.07 * 100 exceeds 7 in floating point


@dataclass(frozen=True)
class Ranking:
    positives: Matrix
    negatives: Matrix
    k: int
    reg: float

    def within(self, centring: Centring) -> "Ranking":
        return Ranking(centring(self.positives), centring(self.negatives), self.k, self.reg)

    def primal(self, w: Array, u: Array, v: Array) -> float:
        """Compute P(w) from the positives' scores u and the negatives' v."""
        hinge = np.maximum(1 + np.partition(v, -self.k)[-self.k :].mean() - u, 0)
        return float(hinge @ hinge / len(u) + self.reg / 2 * (w @ w))


class Bounds:
    """This keeps the lowest primal value seen, with its w, and the highest dual value."""

    def __init__(self, n_features: int, primal_at_zero: float = 1.0) -> None:
        self.w, self.primal, self.dual = np.zeros(n_features), primal_at_zero, 0.0

    def update(self, w: Array, primal: float, dual: float) -> None:
        if primal < self.primal:
            self.w, self.primal = w, primal
        if dual > self.dual:
            self.dual = dual

    @property
    def gap(self) -> float:
        return max(self.primal - self.dual, 0.0) / self.primal

    def solution(self, n_iter: int, tol: float) -> Solution:
        return Solution(self.w, self.primal, self.gap, n_iter, self.gap <= tol)


def has_collapsed(solution: Solution, tol: float) -> bool:
    """Tell whether w = 0 is optimal within tol, so that the direction of w is only noise.

    A tol above 1e-3 counts as 1e-3, since a fit to a loose tolerance can still be a good ranker.
    """
    return solution.objective * (1 - solution.gap) >= 1 - min(tol, 1e-3) or (
        solution.converged and not solution.coef.any()
    )
