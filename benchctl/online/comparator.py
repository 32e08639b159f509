"""F*: the least total loss of any fixed model on the samples seen, with a certificate.

LibSVM cannot serve here, because it always fits an unpenalised bias.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import linalg

from benchctl.arrays import Array, Matrix
from benchctl.numerics.linear import fit_linear
from benchctl.numerics.logistic import LogisticLoss
from benchctl.online.stream import Dealing

GAP_PER_SAMPLE = 1e-7


def best_in_hindsight(
    X: Matrix, y: Array, dealing: Dealing, seed: int, loss: str, kappa: float
) -> tuple[Array, Array]:
    """At each checkpoint: the loss of the best model found, and how far above F* it can be."""
    w, shares, found = np.zeros(X.shape[1]), np.zeros(len(y)), []
    for counts in _counts_seen(y, dealing, seed):
        rows = np.flatnonzero(counts)
        A, b, counts, reg = X[rows], y[rows], counts[rows], kappa * counts.sum()
        if loss == "hinge":
            w, shares[rows], value, gap = _best_hinge(A, b, counts, reg, w, shares[rows])
        elif reg == 0:
            value, gap = _least_squares(A, b, counts), 0.0
        else:
            terms = (
                LogisticLoss.of_labels(b, counts)
                if loss == "logistic"
                else partial(_squared, b, counts)
            )
            fit = fit_linear(A, terms, reg, 1e-12, w)
            w, value, gap = fit.coef, fit.objective, fit.gap * fit.objective
        found.append((value, gap))
    values, gaps = np.transpose(found)
    return values, gaps


def _counts_seen(y: Array, dealing: Dealing, seed: int) -> Iterator[Array]:
    """How often each row has been dealt, at each checkpoint."""
    checkpoints, counts, start = dealing.checkpoints(len(y)), np.zeros(len(y)), 0
    for rows in dealing.deal(y, seed):
        for stop in (t - start for t in checkpoints if start < t <= start + len(rows)):
            yield counts + np.bincount(rows[:stop].ravel(), minlength=len(y))
        counts[rows] += 1
        start += len(rows)


def _squared(y: Array, counts: Array, scores: Array) -> tuple[float, Array, Array]:
    slope = counts * (scores - y)
    return slope @ (scores - y) / 2, slope, counts


def _least_squares(X: Matrix, y: Array, counts: Array) -> float:
    A, b = X.toarray() * np.sqrt(counts)[:, None], y * np.sqrt(counts)
    A /= np.maximum(np.abs(A).max(axis=0), 1e-300)  # so that no column counts as rounding error
    residual = A @ linalg.lstsq(A, b, cond=1e-12)[0] - b
    return float(residual @ residual / 2)


def _best_hinge(
    X: Matrix, y: Array, counts: Array, reg: float, w: Array, shares: Array
) -> tuple[Array, Array, float, float]:
    """The proximal method of multipliers: smooth the hinge around dual `shares`, and repeat.

    Any shares q in [0, 1] bound F* from below by counts'q - |X'(counts y q)|^2 / (2 reg). Unlike
    coordinate descent, Newton's method is not slowed by a small kappa or by unscaled features.
    """
    upper, lower, smoothing = np.inf, 0.0, 1.0
    for _ in range(100):
        terms = partial(_smooth_hinge, y, counts, shares, smoothing)
        tol = np.clip(0.01 * (1 - lower / upper), 1e-12, 1e-4)
        w = fit_linear(X, terms, reg, tol, w, max_iter=100).coef
        slack = 1 - y * (X @ w)
        shares = np.clip(shares + slack / smoothing, 0, 1)
        pull = X.T @ (counts * y * shares)
        upper = min(upper, counts @ np.maximum(slack, 0) + reg / 2 * (w @ w))
        lower = max(lower, counts @ shares - pull @ pull / (2 * reg))
        if upper - lower <= GAP_PER_SAMPLE * counts.sum():
            break
        smoothing = max(0.3 * smoothing, 1e-5)
    return w, shares, float(upper), float(max(upper - lower, 0))


def _smooth_hinge(
    y: Array, counts: Array, centre: Array, smoothing: float, scores: Array
) -> tuple[float, Array, Array]:
    """max over q in [0, 1] of q (1 - y score) - smoothing/2 (q - centre)^2, plus a constant."""
    slack = 1 - y * scores
    q = np.clip(centre + slack / smoothing, 0, 1)
    value = counts @ (q * slack + smoothing * q * (centre - q / 2))
    return value, -counts * y * q, counts * ((q > 0) & (q < 1)) / smoothing
