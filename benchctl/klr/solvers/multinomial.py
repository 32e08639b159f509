"""Fit multinomial logistic regression, in any space of functions.

With a function f_c and a free intercept b_c for each class, it minimises

    P = sum_c |f_c|^2 / 2 + sum_i cost_i (logsumexp(f(x_i) + b) - f_{y_i}(x_i) - b_{y_i})

The intercepts are refitted at every step. P is then 1-strongly convex in f, so |gradient|^2 / 2
bounds the gap, and a fit stops when that is at most tol P.

The method is L-BFGS (Nocedal 1980) in the space's own inner product, with a nearly exact line
search. A step costs one pass over the kernel or the features, which serves all classes.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from scipy.linalg import blas

from benchctl.base.arrays import Array
from benchctl.klr.solvers.hessians import leading_inverse
from benchctl.numerics.softmax import SoftmaxLoss

History: TypeAlias = deque[tuple[Array, Array, float]]  # steps, gradient changes, their products

MEMORY = 10
_REFACTOR_AT = (0, 2, 5, 9, 15, 24, 40, 64, 100, 160, 250, 400, 640)
_CHEAP_HESSIAN = 300  # unknowns; so small a Hessian is renewed at every step, as by Newton


class Space(Protocol):
    """A space holds functions of the rows, each in the shape (1 or 2, coefficients, classes).

    Its first layer holds coefficients. Their products with the last layer of another element sum
    to the inner product. Some orthonormal `leading` functions span most of what matters.
    """

    size: int  # the coefficients of one class
    n_leading: int

    def element(self, coef: Array) -> Array:
        """Return the function with these coefficients."""

    def scores(self, f: Array) -> Array:
        """Evaluate f on the rows."""

    def gradient(self, f: Array, slopes: Array) -> Array:
        """Return the gradient of P, from the loss's derivative in each score."""

    def stiffness(self, curvature: Array) -> Array | float:
        """Weigh the coefficients by the curvature that their rows give them, if none leads."""

    def leading(self, rows: Array) -> Array:
        """Evaluate the leading functions on these rows, as float32."""

    def coordinates(self, f: Array) -> Array:
        """Return the inner products of f with the leading functions."""

    def add_leading(self, f: Array, coordinates: Array) -> None:
        """Add that combination of the leading functions to f."""


@dataclass(frozen=True)
class Fit:
    f: Array
    b: Array
    scores: Array  # without b
    p: Array
    value: float
    gradient: Array
    n_iter: int

    @property
    def gap(self) -> float:
        return abs(_inner(self.gradient, self.gradient)) / (2 * self.value)


def _inner(one: Array, other: Array) -> float:
    return float(np.vdot(one[0], other[-1]))


def _add(f: Array, factor: float, other: Array) -> None:
    """Add a multiple in place, which takes a third of the time that NumPy's temporary would."""
    blas.daxpy(other.ravel(), f.ravel(), a=factor)


def descent(
    space: Space, loss: SoftmaxLoss, has_intercept: bool, start: Array, rng: np.random.Generator
) -> Iterator[Fit]:
    """Yield the start and then each step, until rounding allows no more progress."""

    def at(f: Array, scores: Array, b: Array, n_iter: int) -> Fit:
        b, value, p = loss.best_intercepts(scores, b) if has_intercept else (b, *loss(scores))
        gradient = space.gradient(f, loss.slopes(p))
        return Fit(f, b, scores, p, value + _inner(f, f) / 2, gradient, n_iter)

    fit = at(start, np.asfortranarray(space.scores(start)), np.zeros(start.shape[-1]), 0)
    n_flat, is_whole = 0, space.size == space.n_leading
    is_newton = is_whole and start[0].size <= _CHEAP_HESSIAN
    history: History = deque(maxlen=0 if is_newton else MEMORY)
    while n_flat < 5:
        yield fit
        if fit.n_iter in _REFACTOR_AT or is_newton:
            inverse = leading_inverse(
                space.leading, space.n_leading, is_whole, loss, fit.p, has_intercept, rng
            )
            stiffness = space.stiffness(loss.cost * np.mean(fit.p * (1 - fit.p), axis=1))
        step = _direction(space, fit.gradient, history, inverse, stiffness)
        change = np.asfortranarray(space.scores(step))  # as the loss lays out p
        shift = loss.following(fit.p, change) if has_intercept else 0 * fit.b
        length = _step_length(loss, fit, step, change + shift)
        last, step = fit, length * step
        fit = at(fit.f + step, fit.scores + length * change, fit.b + length * shift, fit.n_iter + 1)
        if (curvature := _inner(step, difference := fit.gradient - last.gradient)) > 0:
            history.append((step, difference, curvature))
        if not fit.value < last.value:  # rounding has the upper hand
            n_flat += 1
            history.clear()


def _direction(
    space: Space,
    gradient: Array,
    history: History,
    inverse: Callable[[Array], Array],
    stiffness: Array | float,
) -> Array:
    """Apply L-BFGS's two loops. Between them stands the first guess of the inverse Hessian."""
    q, alphas = np.negative(gradient, order="C"), []
    for s, y, curvature in reversed(history):
        alphas.append(_inner(s, q) / curvature)
        _add(q, -alphas[-1], y)
    exact = inverse(space.coordinates(q))
    q *= (_scale_beyond(space, *history[-1][:2], stiffness) if history else 0.2) / stiffness
    if space.n_leading:
        space.add_leading(q, exact - space.coordinates(q))
    q -= q.mean(axis=-1, keepdims=True)  # the loss ignores that mean
    for s, y, curvature in history:
        _add(q, alphas.pop() - _inner(y, q) / curvature, s)
    return q


def _scale_beyond(space: Space, s: Array, y: Array, stiffness: Array | float) -> float:
    """Estimate the inverse Hessian beyond the leading functions, from the last step."""
    s, y = s * stiffness**0.5, y / stiffness**0.5
    moved, turned = (_inner(v, v) - np.sum(space.coordinates(v) ** 2) for v in (s, y))
    return float(np.sqrt(moved / turned)) if 0 < moved < turned else 1.0


def _step_length(loss: SoftmaxLoss, fit: Fit, step: Array, change: Array) -> float:
    """Find where the slope has fallen to a twentieth, by Newton's method guarded by bisection."""
    pull, size = _inner(fit.f, step), _inner(step, step)
    p, length, low, high, first = fit.p, 0.0, 0.0, np.inf, 0.0
    for _ in range(30):
        slope, curvature = loss.along(p, change)
        slope += pull + length * size
        first = first or slope
        if not first < 0 or abs(slope) < -0.05 * first:
            break
        low, high = (length, high) if slope < 0 else (low, length)
        length -= slope / (curvature + size)
        length = length if low < length < high else (low + high) / 2
        p = loss(fit.scores + fit.b + length * change)[1]
    return length
