"""What the family reports of test scores. Labels are -1 and +1; a score above 0 predicts +1."""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from benchctl.arrays import Array

N_BINS = 15


def error(y: Array, scores: Array) -> float:
    return float(np.mean((scores > 0) != (y > 0)))


def log_loss(y: Array, log_odds: Array) -> float:
    return float(np.logaddexp(0, -y * log_odds).mean())  # exp overflows for margins below -709


def of_scores(y: Array, scores: Array) -> dict[str, float]:
    return {
        "error": error(y, scores),
        "auc": roc_auc_score(y, scores) if np.ptp(y) else np.nan,
        "hinge_loss": float(np.maximum(1 - y * scores, 0).mean()),
        "scaled_cross_entropy": log_loss(y, scores) / np.log(2),
    }


def of_probabilities(y: Array, log_odds: Array) -> dict[str, float]:
    bins = reliability(y, log_odds)
    return {
        "log_loss": log_loss(y, log_odds),
        "brier": float(np.mean((expit(log_odds) - (y > 0)) ** 2)),
        "ece": float(bins["count"] @ np.abs(bins["probability"] - bins["frequency"]) / len(y)),
    }


def reliability(y: Array, log_odds: Array) -> dict[str, Any]:
    """For each bin that has rows: their mean probability, and the share that are positive."""
    p = expit(log_odds)
    bins, place, counts = np.unique(
        np.minimum(p * N_BINS, N_BINS - 1).astype(int), return_inverse=True, return_counts=True
    )
    return {
        "bin": bins,
        "count": counts,
        "probability": np.bincount(place, p) / counts,
        "frequency": np.bincount(place, y > 0) / counts,
    }
