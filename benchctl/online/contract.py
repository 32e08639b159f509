"""The contract of an online method. A clause returns how it is broken, or ""."""

from typing import Any

import numpy as np

from benchctl.arrays import Array
from benchctl.experiment.contract import UNREPEATABLE, Build, Clauses, toy_problem
from benchctl.online.graphs import build_graph
from benchctl.online.network import Network
from benchctl.online.rounds import Game, play
from benchctl.online.stream import Dealing, design
from benchctl.online.transport import InProcess

_N_NODES = 6


def _weights(method: Any, flipped: int | None = None) -> Array:
    """w at each checkpoint; `flipped` is a node whose data are changed."""
    X, y = toy_problem()
    if flipped is not None:
        X[flipped::_N_NODES] *= -2
    game = Game(build_graph("line", _N_NODES, 0), Dealing(_N_NODES, shuffle=False))
    return np.array([point.w.copy() for point in play(method, game, design(X, True), y, 0)])


class _Watched:
    """Wraps a method, to see what it does to `w` and to stand between it and the network."""

    def __init__(self, method: Any, net: Any = None) -> None:
        self._method, self._net, self.overwrote_w = method, net, False

    def start(self, w: Array, net: Network) -> None:
        if hasattr(self._method, "start"):
            self._method.start(w, self._net or net)

    def step(self, t: int, w: Array, loss: Any, net: Network) -> Any:
        before = w.copy()
        following = self._method.step(t, w, loss, self._net or net)
        self.overwrote_w |= not np.array_equal(w, before, equal_nan=True)
        return following


class _Tape(Network):
    """A network that records what it delivers or, given a recording, delivers that instead."""

    def __init__(self, recording: list[Array] | None = None) -> None:
        super().__init__(build_graph("line", _N_NODES, 0), InProcess())
        self.recording: list[Array] = []
        self._replay = iter(recording or [])

    def _taped(self, rows: Array) -> Array:
        self.recording.append(rows.copy())
        return next(self._replay, rows).copy()

    def _broadcast(self, v: Array) -> Array:
        return self._taped(v)

    def exchange(self, messages: Array) -> tuple[Array, Array]:
        received, is_new = super().exchange(messages)
        return self._taped(received), is_new


def _steps(build: Build) -> str:
    return "" if np.isfinite(_weights(build())).all() else "w is not finite"


def _repeats(build: Build) -> str:
    return "" if np.array_equal(_weights(build()), _weights(build())) else UNREPEATABLE


def _leaves_inputs(build: Build) -> str:
    _weights(watched := _Watched(build()))
    return "step overwrote w; return a new array" if watched.overwrote_w else ""


def _is_local(build: Build) -> str:
    """Change one node's data while the network replays its old messages: no other may notice."""
    expected = _weights(_Watched(build(), tape := _Tape()))
    if not np.array_equal(expected, _weights(_Watched(build(), _Tape(tape.recording)))):
        return "that cannot be told while two runs differ"
    for node in range(_N_NODES):
        found = _weights(_Watched(build(), _Tape(tape.recording)), flipped=node)
        moved = np.flatnonzero(~np.isclose(found, expected, rtol=1e-9, atol=1e-12).all(axis=(0, 2)))
        if others := set(moved) - {node}:
            return f"node {min(others)} learnt of node {node}'s data without a message; use net"
    return ""


CLAUSES: Clauses = {
    "step returns a finite w of the same shape": _steps,
    "the same seed gives the same result": _repeats,
    "inputs are unchanged": _leaves_inputs,
}
LOCALITY: Clauses = {"nodes talk only through the network": _is_local}
