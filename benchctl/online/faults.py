"""A network whose nodes sleep and whose messages are lost or late."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchctl.arrays import Array
from benchctl.compiled import jit
from benchctl.online.graphs import Graph
from benchctl.online.network import Network
from benchctl.online.transport import Transport

LOST = -1


@dataclass(frozen=True)
class Faults:
    wake: float = 1.0
    drop: float = 0.0
    delay: int = 0

    def __bool__(self) -> bool:
        return self != Faults()

    def draw(self, graph: Graph, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        """Each round: who is awake, and the lag of the message on each edge, or LOST."""
        n_edges = len(graph.neighbours)
        while True:
            awake = rng.random(graph.n_nodes) < self.wake
            arrives = rng.random(n_edges) >= self.drop
            lags = (rng.random(n_edges) * (self.delay + 1)).astype(int)
            yield awake, np.where(arrives, lags, LOST)


class FaultyNetwork(Network):
    """`mix` and `neighbour_sum` work on last-heard rows.

    What they are given counts as sent at the end of the round before, which is when a node has
    its new estimate; what `exchange` is given is sent now. So all methods meet the same faults.
    """

    def __init__(
        self, graph: Graph, transport: Transport, fates: Iterator[tuple[Array, Array]], delay: int
    ) -> None:
        super().__init__(graph, transport)
        self._fates, self._delay = fates, delay
        self._senders, self._sources = self._sources, np.arange(len(self.edge_owner))
        self._is_complete = False
        self._now = self._before = _Post(np.zeros(len(self.edge_owner), int), self._n_edges)
        self._n_updates = np.zeros((len(self.degree), 1))
        self._mailboxes: dict[tuple[int, int], _Mailbox] = {}
        self._n_calls = 0

    def begin_round(self) -> None:
        awake, lags = next(self._fates)
        is_sent = awake[self._graph.neighbours]
        self._before = self._now
        self._now = _Post(np.where(is_sent, lags, LOST)[self._edges], int(is_sent.sum()))
        self.awake = awake[self.nodes, None]
        self._n_updates += self.awake
        self._n_calls = 0

    def own_time(self, t: int) -> Array:
        return np.maximum(self._n_updates, 1)

    def exchange(self, messages: Array) -> tuple[Array, Array]:
        latest, is_new = self._receive(self._across(self._per_edge(messages)), self._now)
        return latest.copy(), is_new

    def _broadcast(self, v: Array) -> Array:
        return self._receive((self._halo(v) if self._halo else v)[self._senders], self._before)[0]

    def _receive(self, incoming: Array, post: "_Post") -> tuple[Array, Array]:
        """A method's first call of a round has one mailbox, its second another."""
        width = incoming.shape[1]
        self._n_calls += 1
        self.floats_sent += post.n_sent * width
        if (key := (self._n_calls, width)) not in self._mailboxes:
            self._mailboxes[key] = _Mailbox(len(incoming), width, self._delay)
        return self._mailboxes[key].deliver(incoming, post.lags)


@dataclass(frozen=True)
class _Post:
    lags: Array  # of this process's edges
    n_sent: int  # on all edges, lost or not


class _Mailbox:
    def __init__(self, n_edges: int, width: int, delay: int) -> None:
        # A slot for each round to come, and a last one for the newest message that has arrived.
        self._slots = np.zeros((delay + 2, n_edges, width))
        self._stamps = np.zeros((delay + 2, n_edges), int)
        self._time = 0

    def deliver(self, incoming: Array, lags: Array) -> tuple[Array, Array]:
        self._time += 1
        return self._slots[-1], _deliver(incoming, lags, self._time, self._slots, self._stamps)


@jit
def _deliver(incoming: Array, lags: Array, time: int, slots: Array, stamps: Array) -> Array:
    is_new, now = np.zeros(len(lags), np.bool_), time % (len(slots) - 1)
    for e, lag in enumerate(lags):
        if lag != LOST:
            due = (time + lag) % (len(slots) - 1)
            stamps[due, e] = time
            for k in range(incoming.shape[1]):
                slots[due, e, k] = incoming[e, k]
        if stamps[now, e] > stamps[-1, e]:
            stamps[-1, e], is_new[e] = stamps[now, e], True
            for k in range(incoming.shape[1]):
                slots[-1, e, k] = slots[now, e, k]
    return is_new
