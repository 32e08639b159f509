"""Multiply float32 rows by float64 vectors, in float64."""

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.compiled import jit_sums


@jit_sums
def times(raw: Array, coef: Array) -> Array:
    """Compute raw @ coef for float32 rows, in float64, four rows a sweep.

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
def transposed_times(raw: Array, v: Array) -> Array:
    out, whole = np.zeros(raw.shape[1]), len(raw) - len(raw) % 4
    for i in range(0, whole, 4):
        p, q, r, s = v[i], v[i + 1], v[i + 2], v[i + 3]
        for j in range(len(out)):
            out[j] += p * raw[i, j] + q * raw[i + 1, j] + r * raw[i + 2, j] + s * raw[i + 3, j]
    for i in range(whole, len(raw)):
        for j in range(len(out)):
            out[j] += v[i] * raw[i, j]
    return out
