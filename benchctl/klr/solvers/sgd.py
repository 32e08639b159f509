"""Run an epoch of the lecture's stochastic gradient descent, compiled."""

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.compiled import jit_sums


@jit_sums
def epoch(
    K: Array, beta: Array, b: float, share_positive: Array, total: float, draws: Array, t: float
) -> None:
    for i in draws:
        t += 1
        score = b
        for j in range(len(beta)):
            score += K[i, j] * beta[j]
            beta[j] *= 1 - 1 / t
        beta[i] += total / t * (share_positive[i] - 1 / (1 + np.exp(-score)))
