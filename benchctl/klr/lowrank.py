"""Logistic regression on many dense features that are read a block of rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchctl.arrays import Array
from benchctl.compiled import jit_sums
from benchctl.klr.objective import Objective
from benchctl.numerics.descent import Lbfgs, Point, descend
from benchctl.numerics.gram import inverse_of
from benchctl.numerics.solution import Solution
from benchctl.numerics.threads import map_blocks, slices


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
    """`w` ends with the intercept."""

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

    def block_terms(part: slice) -> Array:
        raw = features.raw(part)
        is_mixed = raw.dtype != coef.dtype
        scores[part] = _mixed_times(raw, coef) if is_mixed else raw @ coef
        value, slope, curvature[part] = objective.loss[part](scores[part] + b)
        pull = _mixed_transposed_times(raw, slope) if is_mixed else slope.astype(raw.dtype) @ raw
        return np.append(pull, [slope.sum(), value])

    total = sum(map_blocks(block_terms, features.blocks), np.zeros(features.rank + 2))
    pull = total[:-2] if whitener is None else whitener @ total[:-2]
    gradient = np.append(w + pull, total[-2] * objective.intercept)
    return Fit(w_and_b, total[-1] + w @ w / 2, gradient, scores, curvature)


@jit_sums
def _mixed_times(raw: Array, coef: Array) -> Array:
    """raw @ coef for float32 rows, in float64, four rows a sweep.

    A whitener makes large coefficients that cancel. Rounding them would shift all scores alike,
    and on many rows that noise in the gradient would keep the gap above its tolerance.
    """
    out, last = np.empty(len(raw) + 3), len(raw) - 1
    for i in range(0, len(raw), 4):
        a, b, c, d = raw[i], raw[min(i + 1, last)], raw[min(i + 2, last)], raw[min(i + 3, last)]
        p = q = r = s = 0.0
        for j in range(len(coef)):
            p, q = p + a[j] * coef[j], q + b[j] * coef[j]
            r, s = r + c[j] * coef[j], s + d[j] * coef[j]
        out[i], out[i + 1], out[i + 2], out[i + 3] = p, q, r, s
    return out[: len(raw)]


@jit_sums
def _mixed_transposed_times(raw: Array, v: Array) -> Array:
    out, whole = np.zeros(raw.shape[1]), len(raw) - len(raw) % 4
    for i in range(0, whole, 4):
        p, q, r, s = v[i], v[i + 1], v[i + 2], v[i + 3]
        for j in range(len(out)):
            out[j] += p * raw[i, j] + q * raw[i + 1, j] + r * raw[i + 2, j] + s * raw[i + 3, j]
    for i in range(whole, len(raw)):
        for j in range(len(out)):
            out[j] += v[i] * raw[i, j]
    return out


def _sampled_hessian(
    features: Features, objective: Objective, curvature: Array, rng: np.random.Generator
) -> Array:
    """An unbiased estimate from rows drawn mostly in proportion to their curvature."""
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
