"""Minimise the hinge loss by the proximal method of multipliers (Rockafellar 1976).

Smooth the hinge around a dual point, minimise by Newton's method, move the dual point, and repeat
with less smoothing. Unlike coordinate descent, this is not slowed by a weak regulariser or by
unscaled features.
"""

from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array


@dataclass(frozen=True)
class SmoothHinge:
    """This is sum_i weights_i max_q q (1 - y_i f_i) - smoothing/2 (q - centre_i)^2, q in [0, 1].

    The maximisers q are the dual point, which we call shares. A constant is added to the value.
    """

    y: Array
    weights: Array
    centre: Array
    smoothing: float

    def __call__(self, scores: Array) -> tuple[float, Array, Array]:
        """Return the loss, and its first and second derivative in each score."""
        slack, q = 1 - self.y * scores, self.shares(scores)
        value = self.weights @ (q * (slack + self.smoothing * (self.centre - q / 2)))
        curvature = np.where((q > 0) & (q < 1), self.weights / self.smoothing, 0.0)
        return value, -self.weights * self.y * q, curvature

    def shares(self, scores: Array) -> Array:
        return np.clip(self.centre + (1 - self.y * scores) / self.smoothing, 0, 1)

    def best_intercept(self, scores: Array, start: float) -> float:
        """Find the b that minimises the loss of scores + b, by Newton's method with bisection.

        The slope is sum_i weights_i clip((b - kink_i) / smoothing, 0, 1) - the positives' weight.
        """
        is_positive = self.y > 0
        kinks = (
            self.y - scores + self.smoothing * np.where(is_positive, self.centre - 1, -self.centre)
        )
        target = self.weights @ is_positive
        low, high = kinks.min(), kinks.max() + self.smoothing
        b = min(max(start, low), high)
        for _ in range(100):
            ramps = np.clip((b - kinks) / self.smoothing, 0, 1)
            slope = self.weights @ ramps - target
            if abs(slope) <= 1e-12 * target:
                break
            low, high = (low, b) if slope > 0 else (b, high)
            curvature = self.weights @ ((ramps > 0) & (ramps < 1)) / self.smoothing
            following = b - slope / curvature if curvature else np.inf
            if following == b:
                break
            b = following if low < following < high else (low + high) / 2
        return float(b)
