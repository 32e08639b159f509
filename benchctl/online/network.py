"""`net`: the only way for nodes to talk. It counts the floats that they send."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from benchctl.arrays import Array
from benchctl.compiled import jit_bare
from benchctl.errors import InputError
from benchctl.online.graphs import Graph
from benchctl.online.transport import Route, Transport


class Network:
    """This process's share of the nodes. Arrays have a row for each of its nodes, or edges."""

    def __init__(self, graph: Graph, transport: Transport) -> None:
        self._graph, self._transport = graph, transport
        self._bounds = np.arange(transport.size + 1) * graph.n_nodes // transport.size
        self.nodes = slice(*self._bounds[transport.rank : transport.rank + 2].tolist())
        self._edges = slice(graph.indptr[self.nodes.start], graph.indptr[self.nodes.stop])
        self.n_nodes, self._n_edges = graph.n_nodes, len(graph.neighbours)
        self.degree = graph.degree[self.nodes].astype(float)
        self.mean_degree = self._n_edges / graph.n_nodes
        self.edge_owner = graph.owners[self._edges] - self.nodes.start
        self.floats_sent = 0  # by all nodes
        self._indptr = graph.indptr[self.nodes.start : self.nodes.stop + 1] - self._edges.start
        self._edge_weights = graph.weights[0][self._edges]
        self._own_weights = graph.weights[1][self.nodes]
        # Rows stay in the order of their nodes, so sums round alike however nodes are divided.
        seen = [
            np.union1d(graph.neighbours[graph.indptr[a] : graph.indptr[b]], np.arange(a, b))
            for a, b in pairwise(self._bounds)
        ]
        self._halo = transport.route(self._bounds, seen) if transport.size > 1 else None
        self._sources = np.searchsorted(seen[transport.rank], graph.neighbours[self._edges])
        self._is_complete = graph.is_complete

    def neighbour_sum(self, v: Array) -> Array:
        """For each node, the sum of its neighbours' rows."""
        if v.ndim != 2 or len(v) != len(self.degree):
            return self.neighbour_sum(self._as_rows(v)).reshape(v.shape)
        _sums(*self.hear(v), out := np.empty(v.shape))
        return out

    def hear(self, v: Array) -> tuple[Array, Array, Array]:
        """`neighbour_sum`, left for compiled code to add up: (indptr, sources, rows)."""
        heard = self._broadcast(v)
        if self._is_complete:
            return np.arange(len(v) + 1), np.arange(len(v)), heard.sum(axis=0) - v
        return self._indptr, self._sources, heard

    def mix(self, v: Array) -> Array:
        """For each node, the Metropolis average of its own row and its neighbours'."""
        if v.ndim != 2 or len(v) != len(self.degree):
            return self.mix(self._as_rows(v)).reshape(v.shape)
        heard = self._broadcast(v)
        if self._is_complete:
            return np.tile(heard.mean(axis=0), (len(v), 1))
        out = np.empty(v.shape)
        _mix(self._indptr, self._sources, self._edge_weights, self._own_weights, v, heard, out)
        return out

    def exchange(self, messages: Array) -> tuple[Array, Array]:
        """Send a row along each edge. Returns the row last received on each, and if it is new."""
        self.floats_sent += self._n_edges * messages.shape[1]
        return self._across(self._per_edge(messages)), np.ones(len(messages), bool)

    def edge_sum(self, rows: Array) -> Array:
        """For each node, the sum of its edges' rows. Nothing is sent."""
        out = np.empty((len(self.degree), self._per_edge(rows).shape[1]))
        _sums(self._indptr, np.arange(len(rows)), rows, out)
        return out

    def own_time(self, t: int) -> int | Array:
        """The rounds in which a node has been awake: t or, under faults, a column."""
        return t

    def average(self, v: Array) -> Array:
        """The mean row of all nodes, as only a central server could have it. Not counted."""
        return self._transport.gather(v).mean(axis=0)

    def _broadcast(self, v: Array) -> Array:
        """The rows that `_sources` points into."""
        self.floats_sent += self._n_edges * v.shape[1]
        return self._halo(v) if self._halo else v

    @cached_property
    def _across(self) -> Route:
        bounds = self._graph.indptr[self._bounds]
        return self._transport.route(bounds, np.split(self._graph.reverse, bounds[1:-1]))

    def _as_rows(self, v: Array) -> Array:
        if v.shape[:1] != self.degree.shape:
            raise InputError(f"net got shape {v.shape}; give it a row for each row of w")
        return v.reshape(len(v), -1)

    def _per_edge(self, rows: Array) -> Array:
        if rows.ndim != 2 or len(rows) != len(self.edge_owner):
            raise InputError(f"net got shape {rows.shape}; give it a row for each of edge_owner")
        return rows


@jit_bare
def _sums(indptr: Array, sources: Array, rows: Array, out: Array) -> None:
    for i in range(len(out)):
        total = out[i]
        total[:] = 0
        for source in sources[indptr[i] : indptr[i + 1]]:
            a = rows[source]
            for k in range(len(total)):
                total[k] += a[k]


@jit_bare
def _mix(
    indptr: Array, sources: Array, weights: Array, own: Array, v: Array, heard: Array, out: Array
) -> None:
    for i in range(len(out)):
        total, row, weight = out[i], v[i], own[i]
        for k in range(len(total)):
            total[k] = weight * row[k]
        for e in range(indptr[i], indptr[i + 1]):
            row, weight = heard[sources[e]], weights[e]
            for k in range(len(total)):
                total[k] += weight * row[k]
