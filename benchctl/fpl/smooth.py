"""mean_i [1 + t - u_i]+^2 + reg/2 |w|^2 for a smooth level t of the negatives' scores.

tau-FPL's fast solvers and Pat&Mat differ only in t.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchctl.arrays import Array, Matrix
from benchctl.numerics.descent import Lbfgs, Point
from benchctl.numerics.gram import centred_gram, inverse_of

MAX_NEWTON_WIDTH = 500


@dataclass(frozen=True)
class Level:
    """t(v), its gradient, and its Hessian in w as sum_j curvature_j (x_j - c)(x_j - c)'."""

    t: float
    weights: Array
    curvature: Array
    is_centred_by_weights: bool  # c is their mean of the negatives; otherwise curvature's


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

    def at(self, w: Array, level_of: Callable[[Array], Level]) -> Smoothed:
        u, v = self.positives @ w, self.negatives @ w
        level = level_of(v)
        hinge, centroid = np.maximum(1 + level.t - u, 0), self.negatives.T @ level.weights
        value = hinge @ hinge / len(u) + self.reg / 2 * (w @ w)
        gradient = self.reg * w + 2 / len(u) * (hinge.sum() * centroid - self.positives.T @ hinge)
        return Smoothed(w, value, gradient, hinge, level, centroid, u, v)

    def directions(self, solver: str) -> Callable[[Smoothed], Array]:
        is_narrow = self.positives.shape[1] <= MAX_NEWTON_WIDTH
        return (
            self._newton_step if solver == "newton" or (solver == "auto" and is_narrow) else Lbfgs()
        )

    def _newton_step(self, point: Smoothed) -> Array:
        hinge, level = point.hinge, point.level
        centre = point.centroid if level.is_centred_by_weights else None
        hessian = centred_gram(self.positives, 2 / len(hinge) * (hinge > 0), point.centroid)
        hessian += centred_gram(self.negatives, 2 * hinge.mean() * level.curvature, centre)
        hessian.flat[:: len(hessian) + 1] += self.reg
        return -inverse_of(hessian)(point.gradient)
