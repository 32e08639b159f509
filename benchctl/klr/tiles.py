"""Products with a symmetric kernel matrix, computed panel by panel from its lower triangle."""

import numpy as np

from benchctl.arrays import Array
from benchctl.numerics.kernels import PANEL, KernelRows
from benchctl.numerics.threads import map_blocks, slices


class KernelOperator:
    """v -> K v. float64 panels are kept while `cache_bytes` lasts.

    float32 panels are not: computing one costs about as much as first writing it to memory.
    """

    def __init__(self, rows: KernelRows, cache_bytes: int = 0) -> None:
        self.rows = rows
        self._panels = slices(len(rows), PANEL)
        self._cache: dict[int, Array | None] = {}
        for part in self._panels if rows.precision == "float64" else []:
            cache_bytes -= 8 * PANEL * (len(rows) - part.start)
            if cache_bytes >= 0:
                self._cache[part.start] = None

    def __call__(self, v: Array) -> Array:
        out = np.zeros(len(v))
        products = map_blocks(lambda part: self._panel_products(part, v), self._panels)
        for part, (by_row, by_column) in zip(self._panels, products):
            out[part.start :] += by_row
            out[part] += by_column
        return out

    def _panel_products(self, part: slice, v: Array) -> tuple[Array, Array]:
        below = v[part.start :].copy()
        below[:PANEL] = 0  # the block on the diagonal counts once
        if part.start not in self._cache:
            return self.rows.sweep(self.rows[part], part.start, v[part], below)
        tile = self._cache[part.start]
        if tile is None:
            tile = self._cache[part.start] = self.rows[part.start :].block(self.rows[part])
        # In the same pieces as `sweep`, so that the memory allowed changes no digit.
        pieces = slices(len(tile), 1024)
        by_row = np.concatenate([tile[piece] @ v[part] for piece in pieces])
        return by_row, sum(
            (below[piece] @ tile[piece] for piece in pieces), np.zeros(tile.shape[1])
        )
