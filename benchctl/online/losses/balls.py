"""Define the constraint set B, the L1 or L2 ball around 0. It covers the intercept too."""

import math
from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array


@dataclass(frozen=True)
class Ball:
    """A ball is {x : |x|_norm <= radius}. Each method takes one vector, or a row for each."""

    norm: int  # 1 or 2
    radius: float

    def size(self, v: Array) -> Array:
        return np.linalg.norm(v, self.norm, axis=-1)

    def inner_radius(self, width: int) -> float:
        """Find the radius of the largest L2 ball inside this one."""
        return self.radius / math.sqrt(width) if self.norm == 1 else self.radius

    def project(self, v: Array) -> Array:
        """Find the nearest point of the ball."""
        if self.norm == 2:
            return v * (self.radius / np.maximum(self.size(v), self.radius))[..., None]
        sums = np.cumsum(-np.sort(-np.abs(v)), axis=-1)
        levels = (sums - self.radius) / np.arange(1, v.shape[-1] + 1)
        level = levels.max(axis=-1, keepdims=True, initial=0)
        return np.sign(v) * np.maximum(np.abs(v) - level, 0)

    def lmo(self, g: Array) -> Array:
        """Find the point of the ball that minimises <g, x>.

        It is 0 for g = 0, and the first of ties.
        """
        if self.norm == 2:
            size = self.size(g)[..., None]
            return -self.radius * g / np.where(size > 0, size, 1)
        is_largest = np.arange(g.shape[-1]) == np.abs(g).argmax(axis=-1)[..., None]
        return np.where(is_largest, -self.radius * np.sign(g), 0.0)

    def jacobian(self, v: Array) -> Array:
        """Differentiate `project` at one vector."""
        size = self.size(v)
        if size <= self.radius:
            return np.eye(len(v))
        if self.norm == 2:
            return self.radius / size * (np.eye(len(v)) - np.outer(v, v) / size**2)
        signs = np.sign(self.project(v))
        return np.diag(signs**2) - np.outer(signs, signs) / max(signs @ signs, 1)
