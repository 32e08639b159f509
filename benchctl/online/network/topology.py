"""A topology says who talks to whom in each round: by one fixed graph, or a sequence of them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, pairwise, repeat
from typing import TypeAlias

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.seeds import stream
from benchctl.online.network.graphs import Graph
from benchctl.online.network.transport import Route, Transport


class Wiring:
    """A wiring is one graph, as the process that holds `nodes` sees it."""

    def __init__(self, graph: Graph, transport: Transport) -> None:
        self.graph, self._transport = graph, transport
        self._bounds = np.arange(transport.size + 1) * graph.n_nodes // transport.size
        self.nodes = nodes = slice(*self._bounds[transport.rank : transport.rank + 2].tolist())
        self.edges = edges = slice(graph.indptr[nodes.start], graph.indptr[nodes.stop])
        self.indptr = graph.indptr[nodes.start : nodes.stop + 1] - edges.start
        self.n_edges, self.is_complete = len(graph.neighbours), graph.is_complete
        of_edges, own = graph.push_weights if graph.directed else graph.weights
        self.weights, self.own_weights = of_edges[edges], own[nodes]
        self.sources = graph.neighbours[edges]
        self.halo: Route | None = None  # from this process's rows to those `sources` points into
        if transport.size > 1:
            # Rows stay in the order of their nodes, so sums round alike however nodes are divided.
            seen = [
                np.union1d(graph.neighbours[graph.indptr[a] : graph.indptr[b]], np.arange(a, b))
                for a, b in pairwise(self._bounds)
            ]
            self.halo = transport.route(self._bounds, seen)
            self.sources = np.searchsorted(seen[transport.rank], self.sources)

    @cached_property
    def out_degree(self) -> Array:
        return np.bincount(self.graph.neighbours, minlength=self.graph.n_nodes)[self.nodes] * 1.0

    @cached_property
    def across(self) -> Route:
        """Return the route from a row for each edge to the row of its opposite edge."""
        bounds = self.graph.indptr[self._bounds]
        return self._transport.route(bounds, np.split(self.graph.reverse, bounds[1:-1]))


@dataclass(frozen=True)
class Fixed:
    graph: Graph

    is_changing = False

    @property
    def n_nodes(self) -> int:
        return self.graph.n_nodes

    @property
    def is_directed(self) -> bool:
        return self.graph.directed

    @property
    def n_edges(self) -> int:
        return len(self.graph.neighbours)

    def wirings(self, transport: Transport, seed: int) -> Iterator[Wiring]:
        return repeat(Wiring(self.graph, transport))

    @cached_property
    def spectral_gap(self) -> float:
        return self.graph.spectral_gap()


@dataclass(frozen=True)
class _Changing:
    """This graph changes each round, with doubly stochastic weights. Its gap is the long run's."""

    n_nodes: int

    is_changing, is_directed = True, False

    @property
    def n_edges(self) -> int:
        return self.n_nodes


class OnePeer(_Changing):
    """In round k, node i sends to i + 2^((k - 1) mod ceil(log2 n)) (Ying et al. 2021)."""

    @property
    def _hops(self) -> Array:
        return 2 ** np.arange((self.n_nodes - 1).bit_length())

    def wirings(self, transport: Transport, seed: int) -> Iterator[Wiring]:
        n, senders = self.n_nodes, np.arange(self.n_nodes)
        arcs = [np.column_stack([senders, (senders + hop) % n]) for hop in self._hops]
        return cycle(
            [Wiring(Graph.of(n, a, directed=True), transport) for a in arcs or [senders[:0]]]
        )

    @property
    def spectral_gap(self) -> float:
        """Find the gap per round from the known eigenvalues of a product of circulants."""
        n = self.n_nodes
        if n & (n - 1) == 0:
            return 1.0
        sizes = np.abs(np.cos(np.pi * np.outer(np.arange(1, n), self._hops) / n)).prod(axis=1)
        return float(1 - sizes.max() ** (1 / len(self._hops)))


class Matching(_Changing):
    """Each round pairs the nodes at random."""

    def wirings(self, transport: Transport, seed: int) -> Iterator[Wiring]:
        n, rng = self.n_nodes, stream(seed, "matching")
        while True:
            yield Wiring(Graph.of(n, rng.permutation(n)[: n - n % 2]), transport)

    @property
    def spectral_gap(self) -> float:
        n = self.n_nodes
        return 1.0 if n == 1 else 1 - math.sqrt(0.5 if n % 2 else (n - 2) / (2 * n - 2))


Topology: TypeAlias = Fixed | OnePeer | Matching
CHANGING: dict[str, type[OnePeer | Matching]] = {"one-peer": OnePeer, "matching": Matching}
