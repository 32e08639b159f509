"""Carry messages at once, or over links that lose and delay them while nodes sleep."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.compiled import jit
from benchctl.online.network.faults import LOST
from benchctl.online.network.topology import Wiring


class Reliable:
    """This channel delivers at once. Each call also returns the number of edges to charge for."""

    def broadcast(self, v: Array, wiring: Wiring) -> tuple[Array, Array, int]:
        """Send each node's row. Return the rows, and each edge's place among them."""
        return wiring.halo(v) if wiring.halo else v, wiring.sources, wiring.n_edges

    def exchange(self, messages: Array, wiring: Wiring) -> tuple[Array, Array, int]:
        """Send a row along each edge. Return each edge's row, and whether it is new."""
        return wiring.across(messages), np.ones(len(messages), bool), wiring.n_edges


@dataclass(frozen=True)
class _Sent:
    lags: Array  # of this process's edges
    n_sent: int  # on all edges, lost or not


class Faulty:
    """This channel loses and delays messages, so nodes work on the rows that they last heard.

    A broadcast counts as sent at the end of the round before, which is when a node has its new
    estimate; an exchange is sent now. So all methods meet the same faults.
    """

    def __init__(self, wiring: Wiring, fates: Iterator[tuple[Array, Array]], delay: int) -> None:
        self._wiring, self._fates, self._delay = wiring, fates, delay
        self._places = np.arange(len(wiring.sources))
        self._now = self._before = _Sent(np.zeros(len(wiring.sources), int), wiring.n_edges)
        self.n_updates = np.zeros((len(wiring.own_weights), 1))
        self.awake = np.ones(self.n_updates.shape, bool)
        self._mailboxes: dict[tuple[int, int], _Mailbox] = {}
        self._n_calls = 0

    def begin_round(self) -> None:
        (awake, lags), wiring = next(self._fates), self._wiring
        is_sent = awake[wiring.graph.neighbours]
        self._before = self._now
        self._now = _Sent(np.where(is_sent, lags, LOST)[wiring.edges], int(is_sent.sum()))
        self.awake = awake[wiring.nodes, None]
        self.n_updates += self.awake
        self._n_calls = 0

    def broadcast(self, v: Array, wiring: Wiring) -> tuple[Array, Array, int]:
        incoming = (wiring.halo(v) if wiring.halo else v)[wiring.sources]
        return self._receive(incoming, self._before)[0], self._places, self._before.n_sent

    def exchange(self, messages: Array, wiring: Wiring) -> tuple[Array, Array, int]:
        latest, is_new = self._receive(wiring.across(messages), self._now)
        return latest.copy(), is_new, self._now.n_sent

    def _receive(self, incoming: Array, sent: _Sent) -> tuple[Array, Array]:
        """Deliver by a mailbox. Each of a method's calls in a round has one of its own."""
        self._n_calls += 1
        if (key := (self._n_calls, incoming.shape[1])) not in self._mailboxes:
            self._mailboxes[key] = _Mailbox(len(incoming), incoming.shape[1], self._delay)
        return self._mailboxes[key].deliver(incoming, sent.lags)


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
