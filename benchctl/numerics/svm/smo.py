"""Run sequential minimal optimisation on a block of the kernel matrix that is held in memory.

The pair is chosen by second-order gain, as in LIBSVM (Fan, Chen and Lin 2005, "Working set
selection using second order information for training support vector machines").

A step is two loops over the block, written so that they vectorise. A bound is not tested but
added, as a barrier of 0 or infinity. An argmax is an integer maximum: floats that are not
negative order as their bits do, and the lowest bits make way for the row's number.
"""

from typing import Any

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.compiled import jit_bare
from benchctl.numerics.svm import MAX_BLOCK_ROWS
from benchctl.numerics.svm.dual import SNAP, Dual

_ROW_BITS = MAX_BLOCK_ROWS - 1


def smo(block: Array, dual: Dual, tol: float, max_steps: int) -> int:
    """Improve `dual` in place until its violation is below `tol`, and count the steps."""
    assert len(block) <= MAX_BLOCK_ROWS  # the bits of a row's number
    # Curvature below the block's own rounding error says nothing.
    diagonal = block.diagonal().astype(float)
    least_curvature = float(np.finfo(block.dtype).eps)
    no_rise = np.where(dual.beta < dual.high, 0.0, np.inf)
    no_fall = np.where(dual.beta > dual.low, 0.0, np.inf)
    state = (dual.beta, dual.gradient, dual.low, dual.high, no_rise, no_fall)
    first = int(np.argmax(dual.gradient - no_rise))
    return _steps(block, diagonal, least_curvature, *state, first, float(tol), int(max_steps))


@jit_bare
def _steps(
    block: Array,
    diagonal: Array,
    least_curvature: float,
    beta: Array,
    gradient: Array,
    low: Array,
    high: Array,
    no_rise: Array,
    no_fall: Array,
    i: int,
    tol: float,
    max_steps: int,
) -> int:
    for n_steps in range(max_steps):
        row_i, top, own = block[i], gradient[i], diagonal[i]
        floor = least_curvature * own + 1e-300
        best: Any = 0
        widest: Any = 0
        for t in range(len(beta)):
            slope = top - gradient[t] - no_fall[t]
            curvature = max(own + diagonal[t] - 2.0 * row_i[t], floor)
            gain = np.float64(slope * abs(slope) / curvature).view(np.int64)
            best = max(best, gain & ~_ROW_BITS | t)
            widest = max(widest, np.float64(slope).view(np.int64))
        violation = np.int64(widest).view(np.float64)
        if not violation >= tol:
            return n_steps

        j = best & _ROW_BITS
        curvature = max(own + diagonal[j] - 2.0 * row_i[j], floor)
        step = min((top - gradient[j]) / curvature, high[i] - beta[i], beta[j] - low[j])
        near = SNAP * max(abs(beta[i]), abs(beta[j]), step)
        beta[i] = high[i] if beta[i] + step >= high[i] - near else beta[i] + step
        beta[j] = low[j] if beta[j] - step <= low[j] + near else beta[j] - step
        for t in (i, j):
            no_rise[t] = 0.0 if beta[t] < high[t] else np.inf
            no_fall[t] = 0.0 if beta[t] > low[t] else np.inf

        # j can rise now, so the next i is no lower than j, and heights above it are enough.
        row_j = block[j]
        level = gradient[j] - step * (np.float64(row_i[j]) - row_j[j])
        best = j
        for t in range(len(beta)):
            gradient[t] -= step * (np.float64(row_i[t]) - row_j[t])
            height = np.float64(gradient[t] - level - no_rise[t]).view(np.int64)
            best = max(best, height & ~_ROW_BITS | t)
        i = best & _ROW_BITS
    return max_steps
