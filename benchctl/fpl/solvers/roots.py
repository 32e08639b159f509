"""Find the root of q(E), which `projection` defines, in either of two exact ways.

Both take the three lists with their counts and sums, and return (E, x1, x2, x3). If q(0) <= 0,
E is 0. A list with nothing in it has the threshold -inf.
"""

from typing import TypeAlias

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.compiled import jit, jit_sums

Root: TypeAlias = tuple[float, float, float, float]
Lists: TypeAlias = tuple[Array, ...]


@jit
def _linear_root(counts: Array, sums: Array, k: int, z: float) -> float:
    """Find the root of the linear piece of q on which exactly these entries are active."""
    if min(counts[0], counts[1], counts[2]) == 0:
        return 0.0
    offset = z + sums[0] / counts[0] + sums[1] / counts[1] + sums[2] / counts[2]
    return max(offset / (1 / counts[0] + 1 / counts[1] + (1 / counts[2] - 1 / k)), 0.0)


@jit
def _threshold(count: float, total: float, E: float) -> float:
    return (total - E) / count if count > 0 else -np.inf


@jit
def _root_at(c: Array, s: Array, E: float) -> Root:
    return E, _threshold(c[0], s[0], E), _threshold(c[1], s[1], E), _threshold(c[2], s[2], E)


@jit
def root_of_sorted(lists: Lists, counts: Array, sums: Array, k: int, z: float) -> Root:
    """Run Newton's method from E = 0 on ascending lists. q is convex, so E rises to the root."""
    tails = (_tail_sums(lists[0]), _tail_sums(lists[1]), _tail_sums(lists[2]))
    c, s, E = np.empty(3), np.empty(3), 0.0
    while True:
        for i in range(3):
            entries, low, high = lists[i], 0, len(lists[i])
            while low < high:  # the most entries from the top whose last has a mass of at most E
                p = (low + high + 1) // 2
                mass = sums[i] + tails[i][p] - (counts[i] + p) * entries[len(entries) - p]
                low, high = (p, high) if mass <= E else (low, p - 1)
            c[i], s[i] = counts[i] + low, sums[i] + tails[i][low]
        following = _linear_root(c, s, k, z)
        if not following > E:
            return _root_at(c, s, E)
        E = following


@jit
def _tail_sums(ascending: Array) -> Array:
    tails, total = np.empty(len(ascending) + 1), 0.0
    tails[0] = 0
    for p in range(len(ascending)):
        total += ascending[len(ascending) - 1 - p]
        tails[p + 1] = total
    return tails


@jit
def root_by_selection(lists: Lists, counts: Array, sums: Array, k: int, z: float) -> Root:
    """Try a pivot of the longest list; the sign of q there decides a share of its entries.

    The expected time is linear. The lists, counts and sums are overwritten.
    """
    sizes = np.array([len(lists[0]), len(lists[1]), len(lists[2])])
    x, scratch = np.empty(3), np.empty(sizes.max())
    for i in range(3):
        x[i] = _threshold_at(lists[i], counts[i], sums[i], 0.0, scratch)
    flat = (0.0, x[0], x[1], x[2])
    if x.sum() + z <= 0:
        return flat
    while sizes.max() > 0:
        longest = sizes.argmax()
        pivot = _pivot(lists[longest][: sizes[longest]])
        count, total = _at_least(lists[longest][: sizes[longest]], pivot)
        E = sums[longest] + total - (counts[longest] + count) * pivot
        for i in range(3):
            x[i] = pivot if i == longest else np.inf
            if i != longest and E > 0:
                x[i] = _threshold_at(lists[i][: sizes[i]], counts[i], sums[i], E, scratch)
        is_below_root = E <= 0 or x.sum() + z + E / k >= 0
        for i in range(3):
            entries = lists[i][: sizes[i]]
            if is_below_root:
                count, total = _at_least(entries, x[i])
                counts[i], sums[i] = counts[i] + count, sums[i] + total
            sizes[i] = _keep(entries, x[i], is_below_root, entries)
    E = _linear_root(counts, sums, k, z)
    return _root_at(counts, sums, E) if E > 0 else flat


@jit
def _threshold_at(entries: Array, c: float, s: float, E: float, scratch: Array) -> float:
    """Find the x at which one list's mass is E."""
    while len(entries):
        pivot = _pivot(entries)
        count, total = _at_least(entries, pivot)
        # The largest entry of a list with none active has mass 0, whatever rounding says.
        is_active = s + total - (c + count) * pivot <= E or (c == 0 and pivot == entries.max())
        if is_active:
            c, s = c + count, s + total
        entries = scratch[: _keep(entries, pivot, is_active, scratch)]
    return _threshold(c, s, E)


@jit
def _pivot(entries: Array) -> float:
    """Return the median of three entries, picked by a hash so that no input order is slow."""
    n = len(entries)
    at = n * 2654435761 % 4294967291
    p, q, r = entries[at % n], entries[(at + n // 3) % n], entries[(at + 2 * n // 3) % n]
    return max(min(p, q), min(max(p, q), r))


@jit_sums
def _at_least(entries: Array, x: float) -> tuple[int, float]:
    count, total = 0, 0.0
    for j in range(len(entries)):
        count += entries[j] >= x
        total += entries[j] if entries[j] >= x else 0.0
    return count, total


@jit
def _keep(entries: Array, x: float, below: bool, out: Array) -> int:
    """Move the entries strictly below x, or strictly above, to the front of `out`."""
    n_kept = 0
    for entry in entries:
        out[n_kept] = entry
        n_kept += entry < x if below else entry > x
    return n_kept
