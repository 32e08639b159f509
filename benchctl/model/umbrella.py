"""Set the umbrella's threshold (Tong, Feng and Li 2018), for which P(FPR > tau) <= delta."""

import math

import numpy as np
from scipy.special import bdtrc

from benchctl.base.arrays import Array


def umbrella_size(tau: float, delta: float) -> int:
    """Count the fewest held-out negatives with which the umbrella can keep its promise."""
    return max(math.ceil(math.log(delta) / math.log1p(-tau) - 1e-9), 1)


def umbrella_rank(n: int, tau: float, delta: float) -> int:
    """Find the least r for which the r-th lowest of n held-out negatives is a safe threshold.

    n is at least `umbrella_size`.
    """
    risks = bdtrc(np.arange(n - 1), n, 1 - tau)
    return int(np.count_nonzero(risks > delta)) + 1


def umbrella_threshold(scores: Array, y: Array, tau: float, delta: float) -> float:
    """Set the threshold on independent rows that took no part in training."""
    negatives = np.sort(scores[y < 0])
    return clear_of(negatives[umbrella_rank(len(negatives), tau, delta) - 1], scores)


def clear_of(score: float, scores: Array) -> float:
    """Go above one of the scores by more than rounding.

    A threshold that equals a score would let rounding, which differs between a row alone and in a
    batch, accept that row and all that are tied with it.
    """
    return float(score + rounding(np.array(score), scores))


def rounding(values: Array, scores: Array) -> Array:
    """Find how far rounding may move scores of these sizes."""
    with np.errstate(over="ignore"):
        is_single = np.array_equal(scores.astype(np.float32), scores)
    return (1e-6 if is_single else 1e-10) * np.maximum(np.abs(values), np.median(np.abs(scores)))
