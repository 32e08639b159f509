"""Descend a smooth convex function by line searches along Newton or L-BFGS directions."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from benchctl.base.arrays import Array


@dataclass(frozen=True)
class Point:
    w: Array
    value: float
    gradient: Array


P = TypeVar("P", bound=Point)


def descend(
    evaluate: Callable[[Array], P],
    point: P,
    direction: Callable[[P], Array],
    done: Callable[[P], bool],
    max_steps: int,
) -> tuple[P, int]:
    """Step from `point` until done, out of steps, or stalled by rounding."""
    n_flat = 0
    for n_steps in range(max_steps):
        if done(point) or n_flat == 10:
            return point, n_steps
        following = _backtrack(evaluate, point, direction(point))
        if following is None:
            return point, n_steps
        n_flat = n_flat + 1 if following.value >= point.value else 0
        point = following
    return point, max_steps


def _backtrack(evaluate: Callable[[Array], P], point: P, step: Array) -> P | None:
    slope = point.gradient @ step
    if not slope < 0:
        return None
    length = 1.0
    for _ in range(60):
        trial = evaluate(point.w + length * step)
        # By convexity a slope that is still downhill proves a decrease that rounding may hide.
        if trial.value <= point.value + 1e-4 * length * slope or trial.gradient @ step <= 0:
            return trial
        length /= 2
    return None


class Lbfgs:
    """This gives L-BFGS directions (Nocedal 1980), from the points that it is called with.

    `inverse` is the initial inverse Hessian; without one it is the usual multiple of I.
    """

    def __init__(self, inverse: Callable[[Array], Array] | None = None, memory: int = 20) -> None:
        self._inverse = inverse
        self._pairs: deque[tuple[Array, Array, float]] = deque(maxlen=memory)
        self._last: Point | None = None

    def __call__(self, point: Point) -> Array:
        if self._last is not None:
            s, y = point.w - self._last.w, point.gradient - self._last.gradient
            if (curvature := s @ y) > 0:
                self._pairs.append((s, y, curvature))
        self._last = point
        q, alphas = -point.gradient, []
        for s, y, curvature in reversed(self._pairs):
            alphas.append(s @ q / curvature)
            q -= alphas[-1] * y
        if self._inverse:
            q = self._inverse(q)
        elif self._pairs:
            _, y, curvature = self._pairs[-1]
            q *= curvature / (y @ y)
        for s, y, curvature in self._pairs:
            q += (alphas.pop() - y @ q / curvature) * s
        return q
