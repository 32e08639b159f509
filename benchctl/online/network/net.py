"""Nodes talk only through `net`, which is made of a topology, a channel and a meter."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.base.seeds import stream
from benchctl.online.network import rowwise
from benchctl.online.network.channel import Faulty, Reliable
from benchctl.online.network.compression import compressor
from benchctl.online.network.faults import Faults
from benchctl.online.network.randomness import NodeRandom
from benchctl.online.network.topology import Topology
from benchctl.online.network.transport import InProcess, Transport

# A mix that compiled code is left to add up: (indptr, sources, weights, own weights, rows heard).
Heard: TypeAlias = tuple[Array, Array, Array, Array, Array]

FLOAT_BITS = 64


@dataclass
class Meter:
    floats: int = 0  # by all nodes, as if nothing were compressed
    saved_bits: float = 0.0  # by compression, at this process's nodes

    def totals(self, transport: Transport) -> tuple[float, float]:
        """Return the floats sent, which are NaN once a message was compressed, and the bits."""
        saved = transport.gather(np.array([[self.saved_bits]])).sum()
        return np.nan if saved else self.floats, FLOAT_BITS * self.floats - saved


class Network:
    """This is one process's share of the nodes. Arrays have a row for each node, or edge."""

    def __init__(
        self,
        topology: Topology,
        transport: Transport | None = None,
        seed: int = 0,
        rounds: int = 1,
        faults: Faults | None = None,
    ) -> None:
        self._topology, self._transport = topology, transport or InProcess()
        self._wirings = topology.wirings(self._transport, seed)
        self.wiring = wiring = next(self._wirings)
        self.nodes, self.n_nodes, self.rounds = wiring.nodes, topology.n_nodes, rounds
        self._n_held = self.nodes.stop - self.nodes.start
        self.rng, self.meter = NodeRandom(seed, self.nodes, self.n_nodes), Meter()
        self.channel: Reliable | Faulty = Reliable()
        if faults:
            fates = faults.draw(wiring.graph, stream(seed, "faults"))
            self.channel = Faulty(wiring, fates, faults.delay)
        self.has_faults = bool(faults)
        self._can_mix = not topology.is_directed

    def begin_round(self, t: int) -> None:
        if t > 1:
            self.wiring = next(self._wirings)
        if isinstance(self.channel, Faulty):
            self.channel.begin_round()

    @property
    def spectral_gap(self) -> float:
        return self._topology.spectral_gap

    @property
    def awake(self) -> Array:
        """Tell which nodes are awake in this round, as a column."""
        channel = self.channel
        return channel.awake if isinstance(channel, Faulty) else np.ones((self._n_held, 1), bool)

    def own_time(self, t: int) -> Any:
        """Count the rounds in which a node has been awake: t or, under faults, a column."""
        return np.maximum(self.channel.n_updates, 1) if isinstance(self.channel, Faulty) else t

    def mix(self, v: Array, bits: Any = None) -> Array:
        """Give each node the Metropolis average of its own row and its neighbours'.

        `bits` is the size of each node's message, if that is not 64 a float.
        """
        if v.ndim != 2 or len(v) != self._n_held:
            return self.mix(self._as_rows(v), bits).reshape(v.shape)
        rowwise.mix(*self.hear(v), v, out := np.empty(v.shape))
        if bits is not None:
            self._count_saving(FLOAT_BITS * v.shape[1] - bits)
        return out

    def hear(self, v: Array) -> Heard:
        """Send the messages of `mix`, and leave its sums to the caller."""
        if not self._can_mix:
            raise InputError("net.mix needs two-way edges; on a directed graph use net.push")
        wiring = self.wiring
        rows, sources, n_sent = self.channel.broadcast(v, wiring)
        self.meter.floats += n_sent * v.shape[1]
        if wiring.is_complete and not self.has_faults:
            return *self.from_one_row, self._mean(rows)[None]
        return wiring.indptr, sources, wiring.weights, wiring.own_weights, rows

    def push(self, v: Array) -> Array:
        """Each node shares its row equally among itself and those it sends to, and sums its own."""
        if v.ndim != 2 or len(v) != self._n_held:
            return self.push(self._as_rows(v)).reshape(v.shape)
        if self.has_faults:
            raise InputError("net.push loses mass when a message is lost; leave the faults out")
        wiring = self.wiring
        rows, sources, n_sent = self.channel.broadcast(v, wiring)
        self.meter.floats += n_sent * v.shape[1]
        of_edges, own = wiring.graph.push_weights
        weights = of_edges[wiring.edges], own[wiring.nodes]
        rowwise.mix(wiring.indptr, sources, *weights, rows, v, out := np.empty(v.shape))
        return out

    def compress(self, v: Array, spec: str | None) -> tuple[Array, Array]:
        """Return each row compressed, and each node's bits, for `mix`. Nothing is sent."""
        method, v = compressor(spec), self._as_rows(np.ascontiguousarray(v, float))
        width = v.shape[1]
        if method.kind == "none":
            q = v.copy()
        else:
            uniforms = self.rng.uniform(width) if method.is_random else v
            kind, amount = rowwise.KINDS.index(method.kind), method.amount_for(width)
            rowwise.compress(kind, amount, v, uniforms, q := np.empty(v.shape))
        return q, np.full(len(v), method.bits(width))

    def average(self, v: Array) -> Array:
        """Return the mean row of all nodes, as only a server could. No message is counted."""
        rows = self._transport.gather(v)
        return self._mean(rows) if rows.ndim == 2 else rows.mean(axis=0)

    # The rest needs a fixed graph of two-way edges.

    @cached_property
    def degree(self) -> Array:
        if self._topology.is_changing or self._topology.is_directed:
            raise InputError(
                "net.degree, neighbour_sum and exchange need a fixed graph of two-way edges; "
                "use net.push, or net.mix on a changing graph"
            )
        return np.diff(self.wiring.indptr).astype(float)

    @cached_property
    def mean_degree(self) -> float:
        return self._topology.n_edges / self.n_nodes

    @cached_property
    def edge_owner(self) -> Array:
        return np.repeat(np.arange(self._n_held), self.degree.astype(int))

    def neighbour_sum(self, v: Array) -> Array:
        """Give each node the sum of its neighbours' rows."""
        if v.ndim != 2 or len(v) != len(self.degree):
            return self.neighbour_sum(self._as_rows(v)).reshape(v.shape)
        rowwise.sums(*self.hear_neighbours(v), out := np.empty(v.shape))
        return out

    def hear_neighbours(self, v: Array) -> tuple[Array, Array, Array]:
        """Send the messages of `neighbour_sum`, and return (indptr, sources, rows) to add up."""
        wiring = self.wiring
        rows, sources, n_sent = self.channel.broadcast(v, wiring)
        self.meter.floats += n_sent * v.shape[1]
        if wiring.is_complete and not self.has_faults:
            return np.arange(len(v) + 1), np.arange(len(v)), rows.sum(axis=0) - v
        return wiring.indptr, sources, rows

    def exchange(self, messages: Array) -> tuple[Array, Array]:
        """Send a row along each edge. Returns the row last received on each, and if it is new."""
        received, is_new, n_sent = self.channel.exchange(self._per_edge(messages), self.wiring)
        self.meter.floats += n_sent * messages.shape[1]
        return received, is_new

    def edge_sum(self, rows: Array) -> Array:
        """Give each node the sum of its edges' rows. Nothing is sent."""
        out = np.empty((self._n_held, self._per_edge(rows).shape[1]))
        rowwise.sums(self.wiring.indptr, np.arange(len(rows)), rows, out)
        return out

    @cached_property
    def from_one_row(self) -> tuple[Array, Array, Array, Array]:
        n = self._n_held
        return np.arange(n + 1), np.zeros(n, int), np.ones(n), np.zeros(n)

    @staticmethod
    def _mean(rows: Array) -> Array:
        rowwise.mean_row(rows, out := np.empty(rows.shape[1]))
        return out

    def _count_saving(self, bits: Any) -> None:
        if self.has_faults:
            raise InputError("a lost compressed message is never made up for; leave the faults out")
        degree = self.wiring.out_degree
        self.meter.saved_bits += degree @ np.ravel(bits) if np.ndim(bits) else degree.sum() * bits

    def _as_rows(self, v: Array) -> Array:
        if v.shape[:1] != (self._n_held,):
            raise InputError(f"net got shape {v.shape}; give it a row for each row of w")
        return v.reshape(len(v), -1)

    def _per_edge(self, rows: Array) -> Array:
        if rows.ndim != 2 or len(rows) != len(self.edge_owner):
            raise InputError(f"net got shape {rows.shape}; give it a row for each of edge_owner")
        return rows
