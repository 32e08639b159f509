"""Minimise mean_i [1 + t - u_i]+^2 + reg/2 |w|^2, for a smooth level t of the negatives' scores v.

u holds the positives' scores. tau-FPL's fast solvers and Pat&Mat differ only in t.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.descent import Lbfgs, Point
from benchctl.numerics.gram import inverse_of, weighted_gram

MAX_NEWTON_WIDTH = 500

_FLAT_ENOUGH = 0.1  # the share of its first slope at which a line search ends
_MAX_TRIALS, _MAX_FLAT_STEPS = 60, 10


@dataclass(frozen=True)
class Level:
    """A level is t(v), its gradient, and its Hessian in w, sum_j curvature_j (x_j-c)(x_j-c)'."""

    t: float
    weights: Array
    curvature: Array
    is_centred_by_weights: bool  # c is their mean of the negatives; otherwise curvature's


class _Scored(NamedTuple):
    """This holds what is known of a w without a pass over the features."""

    w: Array
    u: Array
    v: Array
    level: Level
    hinge: Array
    value: float


@dataclass(frozen=True)
class Smoothed(Point):
    hinge: Array
    level: Level
    centroid: Array
    u: Array
    v: Array


@dataclass(frozen=True)
class SmoothRanking:
    positives: Matrix
    negatives: Matrix
    reg: float
    level_of: Callable[[Array], Level]

    def minimise(
        self, start: Array, solver: str, is_done: Callable[[Smoothed], bool], max_steps: int
    ) -> tuple[Smoothed, int]:
        """Take Newton or L-BFGS steps until done, out of steps, or stalled by rounding."""
        is_narrow = len(start) <= MAX_NEWTON_WIDTH
        is_newton = solver == "newton" or (solver == "auto" and is_narrow)
        direction = self._newton_step if is_newton else Lbfgs()
        first = self._scored(start, self.positives @ start, self.negatives @ start)
        point, n_steps, n_flat = self._with_gradient(first), 0, 0
        while not is_done(point) and n_steps < max_steps and n_flat < _MAX_FLAT_STEPS:
            found = self._search(point, direction(point))
            if found is None:
                break
            n_flat = n_flat + 1 if found.value >= point.value else 0
            point, n_steps = self._with_gradient(found), n_steps + 1
        return point, n_steps

    def _scored(self, w: Array, u: Array, v: Array) -> _Scored:
        level = self.level_of(v)
        hinge = np.maximum(1 + level.t - u, 0)
        return _Scored(w, u, v, level, hinge, hinge @ hinge / len(u) + self.reg / 2 * (w @ w))

    def _with_gradient(self, at: _Scored) -> Smoothed:
        centroid = weighted_sum(self.negatives, at.level.weights)
        pull = at.hinge.sum() * centroid - weighted_sum(self.positives, at.hinge)
        gradient = self.reg * at.w + 2 / len(at.u) * pull
        return Smoothed(at.w, at.value, gradient, at.hinge, at.level, centroid, at.u, at.v)

    def _search(self, point: Smoothed, step: Array) -> _Scored | None:
        """Find a flat slope along `step` by guarded secants. The scores move linearly with it."""
        first = point.gradient @ step
        if not first < 0:
            return None
        du, dv = self.positives @ step, self.negatives @ step
        low, high, low_slope, high_slope, length, best = 0.0, np.inf, first, np.inf, 1.0, None
        for _ in range(_MAX_TRIALS):
            at = self._scored(point.w + length * step, point.u + length * du, point.v + length * dv)
            rise = at.hinge.sum() * (at.level.weights @ dv) - at.hinge @ du
            slope = self.reg * (at.w @ step) + 2 / len(du) * rise
            # By convexity a slope that is still downhill proves a decrease that rounding may hide.
            if abs(slope) <= -_FLAT_ENOUGH * first and (slope <= 0 or at.value <= point.value):
                return at
            if slope < 0:
                low, low_slope, best = length, slope, at
            else:
                high, high_slope = length, slope
            if high == np.inf:
                length *= min(first / min(first - slope, -1e-300), 4)
            else:
                share = low_slope / (low_slope - high_slope) if high_slope < np.inf else 0.0
                length = low + (high - low) * min(max(share, 0.1), 0.9)
        return best

    def _newton_step(self, point: Smoothed) -> Array:
        """Find Newton's step. One correction centres both classes' Gram matrices."""
        level, centroid = point.level, point.centroid
        on_positives = np.where(point.hinge > 0, 2 / len(point.hinge), 0.0)
        on_negatives = 2 * point.hinge.mean() * level.curvature
        totals = np.array([on_positives.sum(), on_negatives.sum()])
        moments = np.array(
            [weighted_sum(self.positives, on_positives), weighted_sum(self.negatives, on_negatives)]
        )
        own_centre = moments[1] / max(totals[1], 1e-300)
        centres = np.array([centroid, centroid if level.is_centred_by_weights else own_centre])
        moments -= totals[:, None] / 2 * centres
        hessian = weighted_gram(self.positives, on_positives)
        hessian += weighted_gram(self.negatives, on_negatives)
        hessian -= np.vstack([moments, centres]).T @ np.vstack([centres, moments])
        hessian.flat[:: len(hessian) + 1] += self.reg
        return -inverse_of(hessian)(point.gradient)


def weighted_sum(X: Matrix, weights: Array) -> Array:
    """Return X' weights. Where few rows have a weight, only those are read."""
    if len(weights) > 2000 and len(rows := np.flatnonzero(weights != 0)) < len(weights) / 5:
        X, weights = X[rows], weights[rows]
    return X.T @ weights
