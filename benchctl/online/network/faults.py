"""Draw which nodes sleep, and which messages are lost or late."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array
from benchctl.online.network.graphs import Graph

LOST = -1


@dataclass(frozen=True)
class Faults:
    wake: float = 1.0
    drop: float = 0.0
    delay: int = 0

    def __bool__(self) -> bool:
        return self != Faults()

    def draw(self, graph: Graph, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        """Yield for each round who is awake, and the lag of each edge's message, or LOST."""
        n_edges = len(graph.neighbours)
        while True:
            awake = rng.random(graph.n_nodes) < self.wake
            arrives = rng.random(n_edges) >= self.drop
            lags = (rng.random(n_edges) * (self.delay + 1)).astype(int)
            yield awake, np.where(arrives, lags, LOST)
