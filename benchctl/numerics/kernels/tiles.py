"""These compiled loops compute the RBF kernel, for float32 and float64 alike.

The kernel matrix T is cut into panels of 64 float32 or 32 float64 columns. One row of a panel fits
in vector registers, where its exponents are summed, raised and multiplied into both T v and T' u.
Nothing is stored in between.
"""

from typing import Any, TypeAlias

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.compiled import jit, jit_bare
from benchctl.numerics.intrinsics import LANE_BYTES, add, add_times, dot, exp2, load, store

# Each row's start, stop and offset; then the column indices and values, which subsets share.
SparseRows: TypeAlias = tuple[Array, Array, Array, Array, Array]
# v, padded to whole panels; u, or nothing; T v; T' u; and T' u's latest terms, not yet in float64.
Sums: TypeAlias = tuple[Array, Array, Array, Array, Array]

# The rows of a sparse panel. The first is zero, and stands for every feature that it lacks.
_OFFSETS, _SPARE, FIRST_FEATURE = 1, 2, 3
DENSE_TILE = 256
_RUN = 256  # float32 sums stay short: they move into float64 after this many rows


def lanes_of(precision: Any) -> int:
    return LANE_BYTES // np.dtype(precision).itemsize


def aligned(size: int, precision: Any) -> Array:
    """Make an empty array that starts on a cache line, since a load across two is slow."""
    space = np.empty(size + 16, precision)
    start = -space.ctypes.data % 64 // space.itemsize
    return space[start : start + size]


def new_sums(n_rows: int, v: Array, u: Array | None, precision: str) -> Sums:
    n_lanes = lanes_of(precision)
    padded, latest = aligned(len(v) + -len(v) % n_lanes, precision), aligned(n_lanes, precision)
    padded[: len(v)], padded[len(v) :], latest[:] = v, 0, 0
    u = np.empty(0, precision) if u is None else u.astype(precision)
    return padded, u, np.zeros(n_rows), np.zeros(len(padded)), latest


def products(sums: Sums, n_columns: int) -> tuple[Array, Array]:
    return sums[2], sums[3][:n_columns]


@jit_bare
def _flush(latest: Array, by_column: Array, first: int) -> None:
    for j in range(len(latest)):
        by_column[first + j] += latest[j]
        latest[j] = 0


@jit_bare
def _fill_panel(columns: SparseRows, first: int, places: Array, panel: Array) -> None:
    """Write the panel from column `first` on as features x lanes, for the features that it uses.

    `places` gets the start of each feature's row in the panel.
    """
    starts, stops, offsets, indices, values = columns
    n_lanes = LANE_BYTES // panel.itemsize
    end = FIRST_FEATURE * n_lanes
    for at in range(end):
        panel[at] = 0
    zeros = load(panel, 0)
    for j in range(min(n_lanes, len(starts) - first)):
        panel[_OFFSETS * n_lanes + j] = offsets[first + j]
        for entry in range(starts[first + j], stops[first + j]):
            if places[indices[entry]] == 0:
                places[indices[entry]] = end
                store(panel, end, zeros)
                end += n_lanes
            panel[places[indices[entry]] + j] += values[entry]


@jit_bare
def _forget_places(columns: SparseRows, first: int, places: Array) -> None:
    starts, stops, _, indices, values = columns
    for j in range(first, min(first + LANE_BYTES // values.itemsize, len(starts))):
        for entry in range(starts[j], stops[j]):
            places[indices[entry]] = 0


@jit_bare
def sparse_sweep(
    rows: SparseRows, columns: SparseRows, places: Array, panel: Array, sums: Sums
) -> None:
    starts, stops, offsets, indices, values = rows
    v, u, by_row, by_column, latest = sums
    n_lanes = len(latest)
    for first in range(0, len(v), n_lanes):
        _fill_panel(columns, first, places, panel)
        for run in range(0, len(starts), _RUN):
            for i in range(np.uint64(run), np.uint64(min(run + _RUN, len(starts)))):
                exponents = add(load(panel, _OFFSETS * n_lanes), offsets[i])
                for entry in range(starts[i], stops[i]):
                    feature = load(panel, places[indices[entry]])
                    exponents = add_times(exponents, values[entry], feature)
                k = exp2(exponents)
                by_row[i] += dot(k, load(v, first))
                if len(u):
                    store(latest, 0, add_times(load(latest, 0), u[i], k))
            _flush(latest, by_column, first)
        _forget_places(columns, first, places)


@jit_bare
def sparse_block(
    rows: SparseRows, columns: SparseRows, places: Array, panel: Array, out: Array
) -> None:
    starts, stops, offsets, indices, values = rows
    n_lanes, width = LANE_BYTES // panel.itemsize, out.shape[1]
    # The last panel comes first. What it writes past the end of a row is overwritten later.
    for first in range((width - 1) // n_lanes * n_lanes, -1, -n_lanes):
        _fill_panel(columns, first, places, panel)
        for i in range(len(starts)):
            exponents = add(load(panel, _OFFSETS * n_lanes), offsets[i])
            for entry in range(starts[i], stops[i]):
                feature = load(panel, places[indices[entry]])
                exponents = add_times(exponents, values[entry], feature)
            k = exp2(exponents)
            if i * width + first + n_lanes <= out.size:
                store(out, i * width + first, k)
            else:
                store(panel, _SPARE * n_lanes, k)
                for j in range(width - first):
                    out[i, first + j] = panel[_SPARE * n_lanes + j]
        _forget_places(columns, first, places)


@jit
def dense_sweep(rows: Array, columns: Array, space: Array, sums: Sums) -> None:
    """Add to the sums, with exponents from matrix products in tiles that stay in the cache."""
    v, u, by_row, by_column, latest = sums
    for left in range(0, len(columns), DENSE_TILE):
        some = columns[left : left + DENSE_TILE]
        for top in range(0, len(rows), DENSE_TILE):
            part = rows[top : top + DENSE_TILE]
            tile = space[: len(part) * len(some)].reshape(len(part), len(some))
            np.dot(part, some.T, tile)
            for first in range(0, len(some), len(latest)):
                for i in range(len(part)):
                    k = exp2(load(tile, i * len(some) + first))
                    by_row[top + i] += dot(k, load(v, left + first))
                    if len(u):
                        store(latest, 0, add_times(load(latest, 0), u[top + i], k))
                _flush(latest, by_column, left + first)


@jit_bare
def exp2_in_place(values: Array, spare: Array) -> None:
    """Raise 2 to each value. `spare` is one set of lanes, for the values that are left over."""
    whole = len(values) - len(values) % len(spare)
    for first in range(0, whole, len(spare)):
        store(values, first, exp2(load(values, first)))
    for j in range(len(spare)):
        spare[j] = values[whole + j] if whole + j < len(values) else 0
    store(spare, 0, exp2(load(spare, 0)))
    for j in range(len(values) - whole):
        values[whole + j] = spare[j]
