"""Compute the weighted logistic loss."""

from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.threads import map_blocks, slices

_BLOCK_ROWS = 2**16


@dataclass(frozen=True)
class LogisticLoss:
    """This is sum_i pos_i ln(1 + exp(-f_i)) + neg_i ln(1 + exp(f_i)), for scores f.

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
        """Return the loss, and its first and second derivative in each score."""
        p, q, small = _probabilities(scores)
        cost = self.cost
        linear = self.neg @ np.maximum(scores, 0) - self.pos @ np.minimum(scores, 0)
        curvature = cost * np.maximum(p * q, 1e-12)  # solvers divide by it
        return float(cost @ np.log1p(small) + linear), self.neg * p - self.pos * q, curvature

    @property
    def cost(self) -> Array:
        return self.pos + self.neg

    @property
    def log_odds(self) -> float:
        """Find the best constant score."""
        return float(np.log(self.pos.sum() / self.neg.sum()))

    def best_intercept(self, scores: Array, start: float) -> float:
        """Find the b that minimises the loss of scores + b, by Newton's method with bisection."""
        b, low, high, reach = start, -np.inf, np.inf, 1.0

        def derivatives(rows: slice) -> Array:
            part, (p, q, _) = self[rows], _probabilities(scores[rows] + b)
            return np.array([part.neg @ p - part.pos @ q, part.cost @ (p * q)])

        blocks = slices(len(scores), _BLOCK_ROWS)
        for _ in range(200):
            slope, curvature = sum(map_blocks(derivatives, blocks), np.zeros(2)).tolist()
            low, high = (low, b) if slope > 0 else (b, high)
            step = -slope / max(curvature, 1e-300, abs(slope) / reach)
            if abs(step) < 1e-7:  # the error left is of the order of step^2
                return b + step
            b = b + step if low < b + step < high else (low + high) / 2
            reach *= 2
        return b


def _probabilities(scores: Array) -> tuple[Array, Array, Array]:
    """Compute sigmoid(f), sigmoid(-f) and exp(-|f|), each to full relative precision."""
    small = np.exp(-np.abs(scores))
    total = 1 + small
    return np.maximum(small, scores >= 0) / total, np.maximum(small, scores <= 0) / total, small
