"""Trace the ROC curve: the true-positive against the false-positive rate, over all thresholds."""

import math
from typing import Any

import numpy as np

from benchctl.base.arrays import Array


def roc_curve(is_positive: Array, scores: Array) -> tuple[Array, Array, Array]:
    """Return FPR, TPR and the lowest accepted score, from accepting no row to accepting all."""
    order = np.argsort(-scores)
    ranked = scores[order]
    last_of_ties = np.append(np.flatnonzero(np.diff(ranked)), len(ranked) - 1)
    true = np.append(0, np.cumsum(is_positive[order])[last_of_ties])
    false = np.append(0, last_of_ties + 1) - true
    return false / false[-1], true / true[-1], np.append(np.inf, ranked[last_of_ties])


def auc(is_positive: Array, scores: Array) -> float:
    fpr, tpr, _ = roc_curve(is_positive, scores)
    return float(np.trapezoid(tpr, fpr))


def best_tpr(is_positive: Array, scores: Array, tau: float) -> float:
    """Find the best TPR of any threshold whose FPR is at most tau."""
    return float(np.mean(scores[is_positive] > hard_threshold(scores[~is_positive], tau)))


def area_up_to(is_positive: Array, scores: Array, tau: float) -> float:
    """Find the area under the curve from FPR 0 to tau, divided by tau."""
    fpr, tpr, _ = roc_curve(is_positive, scores)
    inside = fpr < tau
    end = np.count_nonzero(inside)
    at_tau = np.interp(tau, fpr[end - 1 : end + 1], tpr[end - 1 : end + 1])
    return float(np.trapezoid(np.append(tpr[inside], at_tau), np.append(fpr[inside], tau)) / tau)


def np_of_rates(fpr: Any, tpr: Any, tau: float) -> Any:
    return np.maximum(fpr / tau, 1) - tpr


def hard_threshold(negative_scores: Array, tau: float) -> float:
    """Find the lowest threshold that at most a share tau of these scores is strictly above."""
    n_allowed = math.floor(tau * len(negative_scores) + 1e-9)
    if n_allowed >= len(negative_scores):
        return float(np.nextafter(negative_scores.min(), -np.inf)) if tau < 1 else -np.inf
    return float(np.partition(negative_scores, -n_allowed - 1)[-n_allowed - 1])
