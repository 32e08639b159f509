"""Fit logistic regression on many dense features that are read a block of rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from benchctl.base.arrays import Array
from benchctl.klr.solvers.objective import Objective
from benchctl.numerics.descent import Lbfgs, Point, descend
from benchctl.numerics.gram import inverse_of
from benchctl.numerics.solution import Solution
from benchctl.numerics.threads import map_blocks, slices

_Product: TypeAlias = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Features:
    """Row i's features are whitener @ raw(i). They are never formed for all rows."""

    raw: Callable[[slice | Array], Array]
    n_rows: int
    rank: int
    dtype: str
    whitener: Array | None = None

    @property
    def blocks(self) -> list[slice]:
        return slices(self.n_rows, max(256, 2**19 // self.rank))


@dataclass(frozen=True)
class Fit(Point):
    """This is an iterate, whose `w` ends with the intercept."""

    scores: Array  # without the intercept
    curvature: Array


def fit_lowrank(
    features: Features,
    objective: Objective,
    tol: float,
    rng: np.random.Generator,
    start: Array | None = None,
    max_iter: int = 300,
) -> tuple[Solution, Fit]:
    """Minimise |w|^2 / 2 + loss by L-BFGS, preconditioned by a Hessian on sampled rows.

    With the intercept refitted, |gradient|^2 / 2 bounds the gap; stops when that is at most tol P.
    """

    def evaluate(w: Array) -> Fit:
        return _evaluate(features, objective, w)

    def gap(fit: Fit) -> float:
        return float(fit.gradient @ fit.gradient / (2 * fit.value))

    # The curvature changes fast at first, so the Hessian is sampled afresh after these steps.
    stages = [10, 20, 50, 100, max_iter]
    if start is None:
        stages.insert(0, 3)
        start = np.append(np.zeros(features.rank), objective.loss.log_odds * objective.intercept)
    fit, n_iter = evaluate(start), 0
    for stage in stages:
        if gap(fit) <= tol / 2 or n_iter == max_iter:
            break
        direction = Lbfgs(inverse_of(_sampled_hessian(features, objective, fit.curvature, rng)))
        allowed = min(stage, max_iter - n_iter)
        fit, n_steps = descend(evaluate, fit, direction, lambda fit: gap(fit) <= tol / 2, allowed)
        n_iter += n_steps
        if n_steps < allowed:
            break
    if objective.intercept:
        fit = evaluate(np.append(fit.w[:-1], objective.loss.best_intercept(fit.scores, fit.w[-1])))
    solution = Solution(
        fit.w[:-1], fit.value, gap(fit), n_iter, gap(fit) <= tol, fit.w[-1], features.dtype
    )
    return solution, fit


def _evaluate(features: Features, objective: Objective, w_and_b: Array) -> Fit:
    w, b, whitener = w_and_b[:-1], w_and_b[-1], features.whitener
    coef = w.astype(features.dtype) if whitener is None else whitener.T @ w
    scores, curvature = np.empty((2, features.n_rows))
    times, transposed_times = _products(features.dtype, coef.dtype)

    def block_terms(part: slice) -> Array:
        raw = features.raw(part)
        scores[part] = times(raw, coef)
        value, slope, curvature[part] = objective.loss[part](scores[part] + b)
        return np.append(transposed_times(raw, slope), [slope.sum(), value])

    total = sum(map_blocks(block_terms, features.blocks), np.zeros(features.rank + 2))
    pull = total[:-2] if whitener is None else whitener @ total[:-2]
    gradient = np.append(w + pull, total[-2] * objective.intercept)
    return Fit(w_and_b, total[-1] + w @ w / 2, gradient, scores, curvature)


def _products(row_type: str, coef_type: Any) -> tuple[_Product, _Product]:
    """Return what computes raw @ coef and v @ raw, in the precision of the coefficients."""
    if row_type == coef_type:
        return np.matmul, lambda raw, v: v.astype(row_type) @ raw
    from benchctl.klr.solvers import mixed

    return mixed.times, mixed.transposed_times


def _sampled_hessian(
    features: Features, objective: Objective, curvature: Array, rng: np.random.Generator
) -> Array:
    """Estimate the Hessian without bias, from rows that are drawn mostly by their curvature."""
    n, k = features.n_rows, features.rank
    chance = np.minimum(1, max(4 * k, n / 50) * (0.9 * curvature / curvature.sum() + 0.1 / n))
    drawn = np.flatnonzero(rng.random(n) < chance)
    whitener = None if features.whitener is None else features.whitener.astype(features.dtype)

    def block_hessian(part: slice) -> Array:
        rows = drawn[part]
        block = np.full((len(rows), k + 1), objective.intercept, features.dtype)
        raw = features.raw(rows)
        for some in slices(k, 128):  # the whitener is lower triangular
            known = slice(some.stop)
            block[:, some] = (
                raw[:, some] if whitener is None else raw[:, known] @ whitener[some, known].T
            )
        block *= np.sqrt(curvature[rows] / chance[rows]).astype(features.dtype)[:, None]
        return block.T @ block

    prior = np.diag(np.append(np.ones(k), 1e-12 if objective.intercept else 1.0))
    hessian = sum(map_blocks(block_hessian, slices(len(drawn), 1024)), prior)
    hessian.flat[:: k + 2] *= 1 + 1e-6  # outweighs float32's rounding
    return hessian
