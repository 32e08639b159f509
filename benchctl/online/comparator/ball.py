"""Find the least total loss of a fixed model in a ball B, with a certificate.

    F* = min over x in B of sum_s counts_s l(<a_s, x>, b_s) + reg/2 |x|^2

It is the proximal method of multipliers (Rockafellar 1976), with one multiplier for the hinge's
kinks and one for B. Any point of B bounds F* from above. Any slopes lambda_s, with
v = sum_s lambda_s a_s, bound it from below by the tangents of l plus min over B of
<v, x> + reg/2 |x|^2. It stops when the two are within `gap_per_sample` for each sample.
"""

from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.descent import Point, descend
from benchctl.numerics.gram import inverse_of, weighted_gram
from benchctl.numerics.hinge import SmoothHinge
from benchctl.numerics.linear import Loss
from benchctl.online.losses.balls import Ball

_MAX_ROUNDS, _MAX_STEPS = 100, 100


@dataclass
class Multipliers:
    """These say where a solve starts, and where it ended."""

    x: Array
    of_ball: Array  # for each sample seen
    shares: Array  # the hinge's, for each row
    smoothing: float = 1.0


@dataclass(frozen=True)
class _Iterate(Point):
    scores: Array
    curvature: Array


@dataclass(frozen=True)
class InBall:
    A: Matrix
    b: Array
    counts: Array
    smooth_loss: Loss | None  # None for the hinge
    reg: float
    ball: Ball

    def solve(self, state: Multipliers, gap_per_sample: float) -> tuple[Array, float, float]:
        """Return the best point found, its loss, and how far above F* that can be."""
        m, upper, lower, best = self.counts.sum(), np.inf, 0.0, state.x
        smoothing = state.smoothing
        for _ in range(_MAX_ROUNDS):
            sigma = 0.01 * m / smoothing
            hinge = SmoothHinge(self.b, self.counts, state.shares, smoothing)
            offset, allowed = m * state.of_ball / sigma, max(1e-9 * m, 1e-3 * min(upper - lower, m))
            found = self._minimise(
                self.smooth_loss or hinge, state.x, offset, sigma, 1e-4 * m * smoothing, allowed
            )
            z = found.w + offset
            state.x, state.of_ball = found.w, sigma / m * (z - self.ball.project(z))
            state.shares = hinge.shares(found.scores)
            if (value := self._value(inside := self.ball.project(found.w))) < upper:
                best, upper = inside, value
            lower = max(lower, self._bound(found.scores, state.shares))
            if upper - lower <= gap_per_sample * m:
                break
            smoothing = max(0.3 * smoothing, 1e-5)
        return best, float(upper), float(max(upper - lower, 0))

    def _minimise(
        self, loss: Loss, start: Array, offset: Array, sigma: float, pull: float, allowed: float
    ) -> _Iterate:
        """Minimise loss + reg/2 |x|^2 + sigma/2 dist(x + offset, B)^2 + pull/2 |x - start|^2."""
        transposed = self.A.T

        def evaluate(x: Array) -> _Iterate:
            value, slope, curvature = loss(scores := self.A @ x)
            outside, moved = x + offset - self.ball.project(x + offset), x - start
            value += (self.reg * (x @ x) + sigma * (outside @ outside) + pull * (moved @ moved)) / 2
            gradient = transposed @ slope + self.reg * x + sigma * outside + pull * moved
            return _Iterate(x, value, gradient, scores, curvature)

        def direction(at: _Iterate) -> Array:
            hessian = weighted_gram(self.A, at.curvature) + (self.reg + pull) * np.eye(len(start))
            hessian += sigma * (np.eye(len(start)) - self.ball.jacobian(at.w + offset))
            return -inverse_of(hessian)(at.gradient)

        def is_done(at: _Iterate) -> bool:
            return bool(self.ball.radius * np.linalg.norm(at.gradient) <= allowed)

        return descend(evaluate, evaluate(start), direction, is_done, _MAX_STEPS)[0]

    def _value(self, x: Array) -> float:
        scores = self.A @ x
        if self.smooth_loss:
            return float(self.smooth_loss(scores)[0] + self.reg / 2 * (x @ x))
        return float(self.counts @ np.maximum(1 - self.b * scores, 0) + self.reg / 2 * (x @ x))

    def _bound(self, scores: Array, shares: Array) -> float:
        if self.smooth_loss:
            value, slopes, _ = self.smooth_loss(scores)
            intercepts = value - slopes @ scores
        else:
            slopes, intercepts = -self.counts * self.b * shares, self.counts @ shares
        v = self.A.T @ slopes
        x = self.ball.project(-v / self.reg) if self.reg else self.ball.lmo(v)
        return float(intercepts + v @ x + self.reg / 2 * (x @ x))
