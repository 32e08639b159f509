"""Fit the rivals of Platt's sigmoid to held-out scores. Two classes come as -1 and +1."""

import numpy as np
from scipy.special import log_expit, logit

from benchctl.base.arrays import Array
from benchctl.base.timing import untimed
from benchctl.klr.platt import smoothed_loss
from benchctl.model import Sigmoid
from benchctl.model.calibrators import Beta, Interpolated, Steps
from benchctl.numerics.classes import codes
from benchctl.numerics.linear import fit_linear
from benchctl.numerics.softmax import log_softmax


def _by_score(scores: Array, y: Array, weights: Array | None) -> tuple[Array, Array, Array]:
    """Return the distinct scores, each one's weight and that of its positives. A row averages 1."""
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    knots, place = np.unique(scores, return_inverse=True)
    return knots, np.bincount(place, weights), np.bincount(place, weights * (y > 0))


def fit_isotonic(scores: Array, y: Array, weights: Array | None) -> Interpolated:
    """Find the rising function of least squared error (Zadrozny and Elkan 2002).

    It can reach 0 and 1, so a share 1 / (n + 1) of even odds is mixed in.
    """
    knots, totals, positives = _by_score(scores, y, weights)
    with untimed():
        from scipy import optimize
    fit = optimize.isotonic_regression(positives / totals, weights=totals)
    ends = np.union1d(fit.blocks[:-1], fit.blocks[1:] - 1)
    return Interpolated(knots[ends], (len(y) * fit.x[ends] + 0.5) / (len(y) + 1))


def fit_beta(scores: Array, y: Array, weights: Array | None) -> Beta:
    """Maximise the likelihood under a, b >= 0 (Kull, Silva Filho and Flach 2017).

    The targets are smoothed as Platt's are. The problem is convex, so its optimum is the best of
    the free fits on both, one or none of the two features that keeps to the bounds.
    """
    loss = smoothed_loss(y, weights)
    features = np.column_stack([log_expit(scores), -log_expit(-scores)])
    centre, spread = features.mean(axis=0), np.maximum(np.ptp(features, axis=0), 1e-9)
    fits = [Beta(0.0, 0.0, loss.log_odds)]
    for is_used in ([1, 1], [1, 0], [0, 1]):
        standard = (features - centre) / spread * is_used
        fit = fit_linear(standard, loss, reg=1e-9, tol=1e-10, best_intercept=loss.best_intercept)
        if (coef := fit.coef / spread * is_used).min() >= 0:
            fits.append(Beta(float(coef[0]), float(coef[1]), float(fit.intercept - coef @ centre)))
    return min(fits, key=lambda link: loss(link(scores))[0])


def fit_venn_abers(scores: Array, y: Array, weights: Array | None) -> Steps:
    """Report p1 / (1 - p0 + p1) (Vovk, Petej and Fedorova 2015).

    p0 and p1 are the isotonic fits at the new score, once that is added with the label 0 or 1.
    """
    knots, totals, positives = _by_score(scores, y, weights)
    p1 = np.append(_with_a_positive(totals, positives), 1.0)
    p0 = np.append(0.0, 1 - _with_a_positive(totals[::-1], (totals - positives)[::-1])[::-1])
    # In turn below a knot, and on it.
    p0, p1 = np.repeat(p0, 2)[1:], np.repeat(p1, 2)[:-1]
    edges = np.column_stack([knots, np.nextafter(knots, np.inf)]).ravel()
    log_odds = logit(p1 / (1 - p0 + p1))
    changes = np.flatnonzero(np.diff(log_odds))
    return Steps(edges[changes], log_odds[np.append(0, changes + 1)])


def _with_a_positive(totals: Array, positives: Array) -> Array:
    """Find the isotonic fit at each knot if one more positive stood there, in linear time.

    A fit is a slope of the lower hull of the running sums. The added row starts before the first
    knot, and passes one knot at a time, which moves one point of the sums.
    """
    points = np.append(0, np.cumsum(totals + 1j * positives)).tolist()
    added = 1 + 1j

    def turn(a: complex, b: complex, c: complex) -> float:
        return ((b - a).conjugate() * (c - b)).imag

    hull: list[complex] = []  # from right to left
    for point in [*points[::-1], -added]:
        while hull[1:] and turn(point, hull[-1], hull[-2]) <= 0:
            hull.pop()
        hull.append(point)
    slopes = []
    for point in points[1:]:
        slopes.append((hull[-2] - hull[-1]).imag / (hull[-2] - hull[-1]).real)
        if turn(hull[-1], hull[-2], moved := point - added) < 0:
            hull.pop()
            while hull[1:] and turn(moved, hull[-1], hull[-2]) <= 0:
                hull.pop()
            hull.append(moved)
    return np.array(slopes)


def fit_temperature(scores: Array, y: Array, weights: Array | None) -> Sigmoid:
    """Find the factor on the scores whose softmax has the least log-loss (Guo and others 2017).

    A share 1 / (n + 1) of each target is spread over the classes, which keeps the factor finite.
    """
    columns = scores if scores.ndim == 2 else np.column_stack([0 * scores, scores])
    n_rows, k = columns.shape
    targets = (n_rows * (codes(y)[:, None] == np.arange(k)) + 1 / k) / (n_rows + 1)
    unit = float(np.ptp(columns, axis=1).mean()) or 1.0

    def loss(log_factor: float) -> float:
        by_row = (targets * log_softmax(columns * np.exp(log_factor) / unit)).sum(axis=1)
        return -np.average(by_row, weights=weights)

    with untimed():
        from scipy import optimize
    best = optimize.minimize_scalar(loss, bounds=(-10, 10), options={"xatol": 1e-9})
    return Sigmoid(float(np.exp(best.x) / unit))
