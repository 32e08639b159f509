"""These compiled loops over rows involve no sample: they sum over edges, or compress."""

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.compiled import jit_bare, jit_bare_sums

KINDS = ("top", "rand", "qsgd", "sign")
_TOP, _RAND, _QSGD = range(3)


@jit_bare
def sums(indptr: Array, sources: Array, rows: Array, out: Array) -> None:
    for i in range(len(out)):
        total = out[i]
        total[:] = 0
        for source in sources[indptr[i] : indptr[i + 1]]:
            a = rows[source]
            for k in range(len(total)):
                total[k] += a[k]


@jit_bare
def mix(
    indptr: Array, sources: Array, weights: Array, own: Array, heard: Array, v: Array, out: Array
) -> None:
    for i in range(len(out)):
        total, row, weight, first = out[i], v[i], own[i], indptr[i]
        if indptr[i + 1] - first == 2:  # a ring or a line, in one sweep
            left, right = heard[sources[first]], heard[sources[first + 1]]
            on_left, on_right = weights[first], weights[first + 1]
            for k in range(len(total)):
                total[k] = weight * row[k] + on_left * left[k] + on_right * right[k]
            continue
        for k in range(len(total)):
            total[k] = weight * row[k]
        for e in range(first, indptr[i + 1]):
            row, weight = heard[sources[e]], weights[e]
            for k in range(len(total)):
                total[k] += weight * row[k]


@jit_bare
def mean_row(rows: Array, out: Array) -> None:
    out[:] = 0
    for i in range(len(rows)):
        row = rows[i]
        for k in range(len(out)):
            out[k] += row[k]
    for k in range(len(out)):
        out[k] /= len(rows)


@jit_bare_sums
def stretch(rows: Array, length: float) -> None:
    """Scale each row to that length."""
    for i in range(len(rows)):
        row, squares = rows[i], 0.0
        for k in range(len(row)):
            squares += row[k] * row[k]
        factor = length / np.sqrt(squares)
        for k in range(len(row)):
            row[k] *= factor


@jit_bare
def compress(kind: int, amount: float, v: Array, uniforms: Array, out: Array) -> None:
    """Compress each row by the kind at that place in `KINDS`. `amount` counts entries or levels."""
    if kind in (_TOP, _RAND):
        keep_largest(v, v if kind == _TOP else uniforms, int(amount), out)
    elif kind == _QSGD:
        quantise(v, uniforms, amount, out)
    else:
        signs(v, out)


@jit_bare
def keep_largest(v: Array, keys: Array, n_kept: int, out: Array) -> None:
    """Keep v where its key is among the row's `n_kept` largest in size; ties go to the first."""
    for i in range(len(v)):
        sizes = out[i]  # as scratch, until the level is known
        for k in range(len(sizes)):
            sizes[k] = abs(keys[i, k])
        level = _kth_largest(sizes, n_kept)
        room = n_kept
        for k in range(len(sizes)):
            room -= abs(keys[i, k]) > level
        for k in range(len(sizes)):
            size = abs(keys[i, k])
            is_kept = not size <= level or (size == level and room > 0)  # NaN stays, to be noticed
            out[i, k] = v[i, k] if is_kept else 0.0
            room -= is_kept and size == level


@jit_bare
def _kth_largest(values: Array, k: int) -> float:
    """Find the k-th largest by quickselect without branches. It overwrites `values`."""
    n = len(values)
    while True:
        pivot, n_above, n_equal = values[n // 2], 0, 0
        for j in range(n):
            n_above += values[j] > pivot
            n_equal += values[j] == pivot
        if n_above < k <= n_above + n_equal or n_equal == 0:
            return pivot
        side, n_left = (1.0 if k <= n_above else -1.0), 0
        k -= 0 if k <= n_above else n_above + n_equal
        for j in range(n):
            values[n_left] = value = values[j]
            n_left += side * value > side * pivot
        if n_left == 0:
            return pivot
        n = n_left


@jit_bare_sums
def quantise(v: Array, uniforms: Array, levels: float, out: Array) -> None:
    """Quantise each row by QSGD (Alistarh et al. 2017), shrunk so that it contracts."""
    width = v.shape[1]
    shrink = 1 + min(width / levels**2, np.sqrt(width) / levels)
    for i in range(len(v)):
        squares = 0.0
        for k in range(width):
            squares += v[i, k] * v[i, k]
        norm = np.sqrt(squares)
        per_unit, per_level = levels / max(norm, 1e-300), norm / (levels * shrink)
        for k in range(width):
            level = np.floor(abs(v[i, k]) * per_unit + uniforms[i, k])
            out[i, k] = np.copysign(level * per_level, v[i, k])


@jit_bare_sums
def signs(v: Array, out: Array) -> None:
    for i in range(len(v)):
        total = 0.0
        for k in range(v.shape[1]):
            total += abs(v[i, k])
        for k in range(v.shape[1]):
            out[i, k] = (total if v[i, k] >= 0 else -total) / v.shape[1]
