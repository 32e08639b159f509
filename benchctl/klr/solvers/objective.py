"""Compute the KLR objective and its duality gap.

    P(beta, b) = beta'K beta / 2 + loss(K beta + b)

At the optimum the residual beta + slope is zero and, with an intercept, so is sum(beta).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, rel_entr

from benchctl.base.arrays import Array
from benchctl.numerics.logistic import LogisticLoss


@dataclass(frozen=True)
class Iterate:
    beta: Array
    K_beta: Array
    b: float
    value: float
    slope: Array  # of the loss, in each score
    curvature: Array


@dataclass(frozen=True)
class Objective:
    loss: LogisticLoss
    intercept: bool

    def at(self, beta: Array, K_beta: Array, b: float) -> Iterate:
        """Make the iterate with the best intercept, found from `b`."""
        b = self.loss.best_intercept(K_beta, b) if self.intercept else 0.0
        value, slope, curvature = self.loss(K_beta + b)
        return Iterate(beta, K_beta, b, value + beta @ K_beta / 2, slope, curvature)

    def at_zero(self) -> Iterate:
        zeros = np.zeros(len(self.loss.pos))
        return self.at(zeros, zeros, self.loss.log_odds)

    def gap(self, point: Iterate, quadratic_form: Callable[[Array], float]) -> float:
        """Compute (P - D) / P, with D taken at the feasible dual point c nearest to beta.

        P - D = sum_i cost_i KL(q_i, p_i) + (beta - c)'K(beta - c) / 2, where p is the model's
        probability and q = (pos - c) / cost. In this form no large numbers cancel.
        `quadratic_form(v)` may be any upper bound on v'Kv.
        """
        c = np.clip(point.beta, *self.box)
        if self.intercept and (excess := c.sum()) != 0:
            heavier = c * excess > 0
            c[heavier] *= max(1 - excess / c[heavier].sum(), 0)
        divergence = self.divergences(c, point).sum()
        return max(float(divergence + quadratic_form(point.beta - c) / 2), 0.0) / point.value

    @property
    def box(self) -> tuple[Array, Array]:
        """Return the lower and upper bounds of the dual's variables."""
        return -self.loss.neg, self.loss.pos

    def divergences(self, c: Array, point: Iterate) -> Array:
        """Compute each row's term cost_i KL(q_i, p_i) of the gap."""
        loss, scores = self.loss, point.K_beta + point.b
        p, not_p = (np.maximum(loss.cost * expit(s), 1e-300) for s in (scores, -scores))
        return rel_entr(loss.pos - c, p) + rel_entr(loss.neg + c, not_p)

    def line_search(self, point: Iterate, step: Array, K_step: Array, db: float) -> Iterate | None:
        """Backtrack along (step, db); each trial is O(N). None if rounding allows no progress."""
        slope = min((point.beta + point.slope) @ K_step, 0.0)
        for length in 0.5 ** np.arange(27):
            trial = self.at(
                point.beta + length * step, point.K_beta + length * K_step, point.b + length * db
            )
            if trial.value <= point.value * (1 + 1e-13) + 1e-4 * length * slope:
                return trial
        return None
