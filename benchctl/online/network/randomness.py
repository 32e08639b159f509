"""Give each node a random stream of its own, so that MPI ranks draw what a simulation draws."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.seeds import stream
from benchctl.online.network import rowwise

_BUFFERED_VALUES = 2**18  # of all nodes


class NodeRandom:
    """This is `net.rng`. Each call takes a width, or w's shape, and gives a row for each node."""

    def __init__(self, seed: int, nodes: slice, n_nodes: int) -> None:
        self._seed, self._nodes, self._n_nodes = seed, nodes, n_nodes
        self._supplies: dict[tuple[str, int], Iterator[Array]] = {}

    def uniform(self, size: int | tuple[int, ...]) -> Array:
        """Draw numbers uniformly from [0, 1)."""
        return self._next("random", size)

    def normal(self, size: int | tuple[int, ...]) -> Array:
        return self._next("standard_normal", size)

    def on_sphere(self, size: int | tuple[int, ...], radius: float) -> Array:
        """Draw a point of that length for each node, in a uniform direction."""
        rowwise.stretch(points := self.normal(size), float(radius))
        return points

    @cached_property
    def _streams(self) -> list[np.random.Generator]:
        return [stream(self._seed, "node", i) for i in range(self._nodes.start, self._nodes.stop)]

    def _next(self, kind: str, size: int | tuple[int, ...]) -> Array:
        return next(self.supply(kind, size[-1] if isinstance(size, tuple) else size)).copy()

    def supply(self, kind: str, width: int) -> Iterator[Array]:
        """Yield each round's draws of that `Generator` method, as views that are soon reused."""
        if (kind, width) not in self._supplies:
            self._supplies[kind, width] = self._supply(kind, width)
        return self._supplies[kind, width]

    def _supply(self, kind: str, width: int) -> Iterator[Array]:
        """Yield each round's rows. Several are drawn at once, since a call for each is slow."""
        n_rounds = min(max(_BUFFERED_VALUES // (self._n_nodes * width), 1), 64)
        block = np.empty((len(self._streams), n_rounds, width))
        while True:
            for rng, rows in zip(self._streams, block):
                getattr(rng, kind)(out=rows)
            yield from block.swapaxes(0, 1)
