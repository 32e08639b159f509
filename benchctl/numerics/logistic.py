"""The weighted logistic loss."""

from dataclasses import dataclass

import numpy as np

from benchctl.arrays import Array
from benchctl.compiled import jit


@dataclass(frozen=True)
class LogisticLoss:
    """sum_i pos_i ln(1 + exp(-f_i)) + neg_i ln(1 + exp(f_i)), for scores f.

    A row with label +1 and cost C has pos = C and neg = 0. Both are non-zero where equal rows
    with unlike labels were merged, or for Platt's soft targets.
    """

    pos: Array
    neg: Array

    @classmethod
    def of_labels(cls, y: Array, cost: Array | float) -> "LogisticLoss":
        return cls(np.where(y > 0, cost, 0.0), np.where(y > 0, 0.0, cost))

    def __getitem__(self, rows: slice | Array) -> "LogisticLoss":
        return LogisticLoss(self.pos[rows], self.neg[rows])

    def __call__(self, scores: Array) -> tuple[float, Array, Array]:
        """The loss, and its first and second derivative in each score."""
        return _terms(scores, self.pos, self.neg)

    @property
    def cost(self) -> Array:
        return self.pos + self.neg

    @property
    def log_odds(self) -> float:
        """The best constant score."""
        return float(np.log(self.pos.sum() / self.neg.sum()))

    def best_intercept(self, scores: Array, start: float) -> float:
        """The b that minimises the loss of scores + b: Newton's method, guarded by bisection."""
        b, low, high, reach = start, -np.inf, np.inf, 1.0
        for _ in range(200):
            slope, curvature = _intercept_terms(scores, b, self.pos, self.neg)
            low, high = (low, b) if slope > 0 else (b, high)
            step = -slope / max(curvature, 1e-300, abs(slope) / reach)
            if abs(step) < 1e-7:  # the error left is of the order of step^2
                return b + step
            b = b + step if low < b + step < high else (low + high) / 2
            reach *= 2
        return b


@jit
def _probabilities(f: float) -> tuple[float, float, float]:
    """sigmoid(f), sigmoid(-f) and exp(-|f|), each to full relative precision."""
    small = np.exp(-abs(f))
    large = 1 / (1 + small)
    return (large, small * large, small) if f > 0 else (small * large, large, small)


@jit
def _terms(scores: Array, pos: Array, neg: Array) -> tuple[float, Array, Array]:
    value, slope, curvature = 0.0, np.empty(len(scores)), np.empty(len(scores))
    for i, f in enumerate(scores):
        p, q, small = _probabilities(f)
        value += (pos[i] + neg[i]) * np.log1p(small) + f * (neg[i] if f > 0 else -pos[i])
        slope[i] = neg[i] * p - pos[i] * q
        curvature[i] = (pos[i] + neg[i]) * max(p * q, 1e-12)  # solvers divide by it
    return value, slope, curvature


@jit
def _intercept_terms(scores: Array, b: float, pos: Array, neg: Array) -> tuple[float, float]:
    slope = curvature = 0.0
    for i, f in enumerate(scores):
        p, q, _ = _probabilities(f + b)
        slope += neg[i] * p - pos[i] * q
        curvature += (pos[i] + neg[i]) * p * q
    return slope, curvature
