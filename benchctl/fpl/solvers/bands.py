"""Make the projection's passes over whole vectors, in loops that vectorise."""

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.compiled import jit_bare_sums
from benchctl.numerics.intrinsics import trailing_zeros


def band(x: Array, low: float, high: float) -> tuple[int, float, Array]:
    """Return the count and the sum of the entries at or above `high`, and those in [low, high)."""
    inside = np.empty(len(x))  # pages that are not reached are never touched
    n_above, total, n_inside = _band(x, low, high, inside)
    return n_above, total, inside[:n_inside]


@jit_bare_sums
def _band(x: Array, low: float, high: float, inside: Array) -> tuple[int, float, int]:
    """Do the work of `band`. Few entries are inside, so each run of 64 first becomes a bit mask."""
    n_above, total, n_inside = 0, 0.0, 0
    for start in range(0, len(x), 64):
        run, mask = x[start : start + 64], np.uint64(0)
        for j in range(len(run)):
            n_above += run[j] >= high
            total += run[j] if run[j] >= high else 0.0
            mask |= np.uint64((run[j] >= low) & (run[j] < high)) << np.uint64(j)
        while mask:
            inside[n_inside] = run[trailing_zeros(mask)]
            n_inside += 1
            mask &= mask - np.uint64(1)
    return n_above, total, n_inside


@jit_bare_sums
def clip_shifted(x: Array, shift: float, cap: float, out: Array) -> float:
    """Set `out` to clip(x - shift, 0, cap), and return its sum."""
    total = 0.0
    for j in range(len(x)):
        out[j] = clipped = min(max(x[j] - shift, 0.0), cap)
        total += clipped
    return total
