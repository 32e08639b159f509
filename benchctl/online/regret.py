"""Keep the running sums behind both regrets, and no history.

Nominal regret charges each node its own sample. Global regret charges a node, as a judge, with
every sample of the round, which is n^2 losses a round.
"""

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.compiled import jit_bare, jit_bare_sums
from benchctl.numerics.intrinsics import prefetch, row_times_columns
from benchctl.online.game import MAX_JUDGES
from benchctl.online.losses.steps import HINGE, SQUARED

OWN, ALL, PEAK, LATEST = range(4)  # rows of a ledger: both sums; the largest and the last |x|^2

_LANES = 40  # ten of AVX2's sixteen registers
_score = row_times_columns(_LANES, adds_hinge=False)
_add_hinge = row_times_columns(_LANES, adds_hinge=True)
_add_hinge_of_half = row_times_columns(_LANES // 2, adds_hinge=True)


def choose_judges(n_nodes: int, rng: np.random.Generator) -> Array:
    """Choose every node or, beyond MAX_JUDGES, a sample, whose worst regret is a lower bound."""
    return np.sort(rng.permutation(n_nodes)[:MAX_JUDGES])


def workspace(width: int) -> Array:
    """Make room for `charge_transposed`. Its rows start on cache lines, as split loads are slow."""
    floats = np.zeros((width + 3) * _LANES)
    start = -floats.ctypes.data % 64 // 8
    return floats[start : start + (width + 2) * _LANES].reshape(-1, _LANES)


def transposing_pays(n_judges: int, round_nnz: float, width: int) -> bool:
    return n_judges > 2 and round_nnz > width / 2


@jit_bare_sums
def _value(kind: int, score: float, b: float) -> float:
    if kind == HINGE:
        return max(1 - b * score, 0.0)
    if kind == SQUARED:
        return (score - b) ** 2 / 2
    return max(-b * score, 0.0) + np.log1p(np.exp(-abs(score)))


@jit_bare_sums
def _charge_own(
    samples: Array,
    n: int,
    indices: Array,
    values: Array,
    kind: int,
    kappa: float,
    w: Array,
    ledger: Array,
) -> None:
    for i in range(len(w)):
        upcoming = int(samples[min(i + n, len(samples) - 1), 0])  # shuffled rows miss the cache
        for offset in (0, 8, 16):
            prefetch(values, upcoming + offset)
            prefetch(indices, upcoming + offset)
        x, norm, score = w[i], 0.0, 0.0
        for k in range(len(x)):
            norm += x[k] * x[k]
        for e in range(np.uint64(samples[i, 0]), np.uint64(samples[i, 1])):
            score += values[e] * x[indices[e]]
        ledger[OWN, i] += kappa / 2 * norm + _value(kind, score, samples[i, 2])
        ledger[ALL, i] += n * kappa / 2 * norm
        if norm > ledger[PEAK, i]:
            ledger[PEAK, i] = norm


@jit_bare_sums
def charge_directly(
    samples: Array,
    at: int,
    n: int,
    first: int,
    indices: Array,
    values: Array,
    kind: int,
    kappa: float,
    w: Array,
    judges: Array,
    ledger: Array,
    space: Array,
) -> None:
    """Charge the round samples[at : at + n], judge by judge. Row 0 of w is node `first`."""
    _charge_own(samples[at + first :], n, indices, values, kind, kappa, w, ledger)
    for judge in judges:
        x = w[judge]
        for s in range(at, at + n):
            score = 0.0
            for e in range(np.uint64(samples[s, 0]), np.uint64(samples[s, 1])):
                score += values[e] * x[indices[e]]
            ledger[ALL, judge] += _value(kind, score, samples[s, 2])


@jit_bare
def _transpose(w: Array, rows: Array, columns: Array) -> None:
    last = len(rows) - 1
    for j in range(0, len(rows), 4):
        a, b = w[rows[j]], w[rows[min(j + 1, last)]]
        c, d = w[rows[min(j + 2, last)]], w[rows[min(j + 3, last)]]
        for k in range(len(a)):
            target = columns[k, j:]
            target[0], target[1], target[2], target[3] = a[k], b[k], c[k], d[k]


@jit_bare_sums
def charge_transposed(
    samples: Array,
    at: int,
    n: int,
    first: int,
    indices: Array,
    values: Array,
    kind: int,
    kappa: float,
    w: Array,
    judges: Array,
    ledger: Array,
    space: Array,
) -> None:
    """Charge the same sums as `charge_directly`, for _LANES judges at once."""
    _charge_own(samples[at + first :], n, indices, values, kind, kappa, w, ledger)
    columns, scores, totals = space[:-2], space[-2], space[-1]
    for start in range(0, len(judges), _LANES):
        group = judges[start : start + _LANES]
        _transpose(w, group, columns)
        totals[:] = 0
        for s in range(at, at + n):
            e, stop, b = int(samples[s, 0]), int(samples[s, 1]), samples[s, 2]
            if kind != HINGE:
                _score(indices, values, e, stop, columns, b, scores)
                for j in range(len(group)):
                    totals[j] += _value(kind, scores[j], b)
            elif len(group) > _LANES // 2:
                _add_hinge(indices, values, e, stop, columns, b, totals)
            else:
                _add_hinge_of_half(indices, values, e, stop, columns, b, totals)
        for j, judge in enumerate(group):
            ledger[ALL, judge] += totals[j]
