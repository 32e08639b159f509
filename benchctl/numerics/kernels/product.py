"""Multiply by a kernel matrix that is computed a part at a time."""

from collections.abc import Iterable

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.kernels.plain import PIECE_ROWS
from benchctl.numerics.kernels.rows import KernelRows
from benchctl.numerics.threads import map_blocks, slices

STRIP = 256  # the columns of a symmetric matrix that one thread takes at a time
_BLOCK_ROWS = 4096


def kernel_product(rows: KernelRows, columns: KernelRows, v: Array) -> Array:
    """Compute K(rows, columns) v. Columns whose v is zero cost nothing."""
    if len(used := np.flatnonzero(v)) < len(v):
        columns, v = columns[used], v[used]
    out = np.zeros(len(rows))

    def fill(part: slice) -> None:
        out[part] = rows[part].sweep(columns, v, None)[0]

    if len(v):
        list(map_blocks(fill, slices(len(rows), _BLOCK_ROWS)))
    return out


def matrix_product(rows: KernelRows, columns: KernelRows, V: Array) -> Array:
    """Compute K(rows, columns) V, for a few thousand rows at most."""
    tiles = (
        rows.block(columns[some]) @ V[some].astype(rows.precision, copy=False)
        for some in slices(len(columns), STRIP)
    )
    return sum(tiles, np.zeros((len(rows), V.shape[1])))


class KernelOperator:
    """This maps a vector or matrix v to K v, from the lower triangle of the rows' own K.

    Strips are kept while `cache_bytes` lasts, which changes no digit. Some rows multiply a single
    vector faster than their strips could be read, and keep none for that.
    """

    def __init__(self, rows: KernelRows, cache_bytes: int = 0) -> None:
        self.rows = rows
        self._strips = slices(len(rows), STRIP)
        self._kept: dict[int, list[Array]] = {}
        for strip in self._strips:
            cache_bytes -= np.dtype(rows.precision).itemsize * STRIP * (len(rows) - strip.start)
            if cache_bytes >= 0:
                self._kept[strip.start] = []

    def __call__(self, v: Array) -> Array:
        out = np.zeros(v.shape)
        products = map_blocks(lambda strip: self._strip_products(strip, v), self._strips)
        for strip, (by_row, by_column) in zip(self._strips, products):
            out[strip.start :] += by_row
            out[strip] += by_column
        return out

    def _strip_products(self, strip: slice, v: Array) -> tuple[Array, Array]:
        below = v[strip.start :].copy()
        below[:STRIP] = 0  # the block on the diagonal counts once
        if v.ndim == 2:
            return self._strip_times(strip, v[strip], below)
        if strip.start not in self._kept or not self.rows.is_worth_storing:
            return self.rows[strip.start :].sweep(self.rows[strip], v[strip], below)
        # In the same pieces as `sweep_by_blocks`, so that the memory allowed changes no digit.
        pieces = slices(len(below), PIECE_ROWS)
        tiles = list(self._tiles(strip, pieces))
        own, below = v[strip].astype(self.rows.precision), below.astype(self.rows.precision)
        by_row = np.concatenate([tile @ own for tile in tiles])
        by_piece = (below[piece] @ tile for piece, tile in zip(pieces, tiles))
        return by_row, sum(by_piece, np.zeros(strip.stop - strip.start))

    def _strip_times(self, strip: slice, V: Array, below: Array) -> tuple[Array, Array]:
        precision, pieces = self.rows.precision, slices(len(below), PIECE_ROWS)
        V, below = V.astype(precision), below.astype(precision, copy=False)
        by_row, by_column = np.empty(below.shape, precision), np.zeros(V.shape)
        for piece, tile in zip(pieces, self._tiles(strip, pieces)):
            np.matmul(tile, V, out=by_row[piece])
            by_column += tile.T @ below[piece]
        return by_row, by_column

    def _tiles(self, strip: slice, pieces: list[slice]) -> Iterable[Array]:
        """Cut the strip, from the diagonal down, into these pieces."""
        if kept := self._kept.get(strip.start):
            return kept
        rows, columns = self.rows[strip.start :], self.rows[strip]
        if kept is None:
            return (rows[piece].block(columns) for piece in pieces)
        kept.extend([rows[piece].block(columns) for piece in pieces])
        return kept
