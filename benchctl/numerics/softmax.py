"""Compute the weighted loss of multinomial logistic regression."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchctl.base.arrays import Array


def log_softmax(scores: Array) -> Array:
    """Turn each row of scores into the logarithms of probabilities."""
    scores = scores - scores.max(axis=1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class SoftmaxLoss:
    """This is sum_i cost_i (logsumexp(F_i) - F_i[y_i]), for scores F with a column a class."""

    y: Array  # whole numbers from 0
    cost: Array

    def __call__(self, scores: Array) -> tuple[float, Array]:
        """Return the loss and the probabilities, laid out by columns: NumPy is slow along few."""
        p = np.array(scores, order="F")
        p -= p.max(axis=1, keepdims=True)
        own = self._own(p)
        total = np.exp(np.maximum(p, -200, out=p), out=p).sum(axis=1)
        p /= total[:, None]
        return float(self.cost @ (np.log(total) - own)), p

    @cached_property
    def _places(self) -> Array:
        return self.y * len(self.y) + np.arange(len(self.y))

    def _own(self, values: Array) -> Array:
        """Take each row's value for its own class."""
        return values.ravel("F").take(self._places)

    def slopes(self, p: Array) -> Array:
        """Return the loss's derivative in each score."""
        slopes = np.ascontiguousarray(p * self.cost[:, None])
        slopes[np.arange(len(p)), self.y] -= self.cost
        return slopes

    def along(self, p: Array, change: Array) -> tuple[float, float]:
        """Return the first and second derivative as the scores move by `change`."""
        mean = np.einsum("ij,ij->i", p, change)
        variance = np.einsum("ij,ij,ij->i", p, change, change) - mean**2
        slope = self.cost @ (mean - self._own(change))
        return float(slope), float(self.cost @ np.maximum(variance, 0))

    def following(self, p: Array, change: Array) -> Array:
        """Return how the best intercepts move as the scores move by `change`, to first order."""
        return self._newton_step(
            p, self.cost @ (p * change) - (self.cost * np.einsum("ij,ij->i", p, change)) @ p
        )

    def _newton_step(self, p: Array, slope: Array) -> Array:
        """Solve for the intercepts. The damping outweighs rounding where a class has no chance."""
        weighted = p * self.cost[:, None]
        hessian = np.diag(self.cost @ p + 1e-12 * self.cost.sum()) - weighted.T @ p
        return -np.linalg.solve(hessian + hessian.diagonal().mean() / len(slope), slope)

    def best_intercepts(self, scores: Array, start: Array) -> tuple[Array, float, Array]:
        """Minimise the loss of scores + b by Newton's method. Return b, the loss and p."""
        b, totals = start, np.bincount(self.y, self.cost)
        value, p = self(scores + b)
        for _ in range(100):
            step = self._newton_step(p, slope := self.cost @ p - totals)
            if -slope @ step <= 1e-15 * value:
                break
            step /= max(np.abs(step).max() / 8, 1)
            while (trial := self(scores + (b + step)))[0] > value * (1 + 1e-13):
                step /= 2
            b, (value, p) = b + step, trial
            if np.abs(step).max() < 1e-6:  # the error left is of the order of step^2
                break
        return b, value, p
