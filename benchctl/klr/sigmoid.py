"""Platt's second level: p = sigmoid(A score + B)."""

import numpy as np

from benchctl.arrays import Array
from benchctl.numerics.linear import fit_linear
from benchctl.numerics.logistic import LogisticLoss

INVERTED = "Platt's A is not positive, so the probabilities run against the scores"


def fit_sigmoid(scores: Array, y: Array, weights: Array | None = None) -> tuple[float, float]:
    """(A, B) by maximum likelihood on Platt's smoothed targets, which keep both finite.

    The signs are the lecture's: LIBSVM stores probA = -A and probB = -B.
    """
    weights = np.ones(len(y)) if weights is None else weights
    n_pos, n_neg = weights[y > 0].sum(), weights[y <= 0].sum()
    targets = np.where(y > 0, (n_pos + 1) / (n_pos + 2), 1 / (n_neg + 2))
    loss = LogisticLoss(weights * targets, weights * (1 - targets))
    centre, spread = scores.mean(), np.ptp(scores)
    if spread <= 1e-12 * abs(centre):
        return 0.0, loss.log_odds
    standard = ((scores - centre) / spread)[:, None]
    fit = fit_linear(standard, loss, reg=1e-12, tol=1e-10, best_intercept=loss.best_intercept)
    slope = float(fit.coef[0] / spread)
    return slope, float(fit.intercept - slope * centre)
