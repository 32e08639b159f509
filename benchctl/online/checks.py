"""Test an online method's contract. A clause returns how it is broken, or ""."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.methods.checks import UNREPEATABLE, Build, Clauses, toy_problem
from benchctl.online.game import Game, Problem
from benchctl.online.losses.balls import Ball
from benchctl.online.network.channel import Reliable
from benchctl.online.network.graphs import build_graph
from benchctl.online.network.net import Network
from benchctl.online.network.topology import Fixed, Wiring
from benchctl.online.rounds import play
from benchctl.online.stream import Dealing, design
from benchctl.online.traits import OnlineTraits

_N_NODES = 6
_WIDE, _TIGHT = Ball(2, 3.0), Ball(2, 0.8)


def _iterates(method: Any, ball: Ball | None, flipped: Any = None) -> Array:
    """Return w at each checkpoint, after changing the data of the rows `flipped`."""
    X, y = toy_problem()
    if flipped is not None:
        X[flipped] *= -2
    problem = Problem(Dealing(_N_NODES, shuffle=False), ball=ball)
    game = Game(Fixed(build_graph("line", _N_NODES, 0)), problem)
    return np.array([point.w.copy() for point in play(method, game, design(X, True), y, 0)])


class _Tape:
    """A tape records what it is shown or, given a recording, gives that back instead."""

    def __init__(self, recording: list[Array] | None = None) -> None:
        self.recording: list[Array] = []
        self._replay = iter(recording or [])

    def __call__(self, rows: Array) -> Array:
        self.recording.append(rows.copy())
        return next(self._replay, rows).copy()


class _TapedChannel(Reliable):
    def __init__(self, tape: _Tape) -> None:
        self._tape = tape

    def broadcast(self, v: Array, wiring: Wiring) -> tuple[Array, Array, int]:
        return super().broadcast(self._tape(v), wiring)

    def exchange(self, messages: Array, wiring: Wiring) -> tuple[Array, Array, int]:
        return super().exchange(self._tape(messages), wiring)


class _Watched:
    """This wrapper sees what a method does to `w`, and tapes its messages or loss values."""

    def __init__(
        self, method: Any, messages: _Tape | None = None, values: _Tape | None = None
    ) -> None:
        self._method, self._messages, self._values = method, messages, values
        self.queries = getattr(method, "queries", 0)
        self.overwrote_w = self.has_projected = False

    def start(self, w: Array, net: Network) -> None:
        if self._messages:
            net.channel = _TapedChannel(self._messages)
        if hasattr(self._method, "start"):
            self._method.start(w, net)

    def step(self, t: int, w: Array, loss: Any, net: Network) -> Any:
        if t == 1:
            loss.project = partial(self._project, loss.project)
        if (tape := self._values) and t == 1:
            value = loss.value
            loss.value = lambda *points: tape(value(*points))
        before = w.copy()
        following = self._method.step(t, w, loss, net)
        self.overwrote_w |= not np.array_equal(w, before, equal_nan=True)
        return following

    def _project(self, project: Callable[..., Array], *arguments: Any, **keywords: Any) -> Array:
        self.has_projected = True
        return project(*arguments, **keywords)


def _is_finite(build: Build, ball: Ball | None) -> str:
    return "" if np.isfinite(_iterates(build(), ball)).all() else "w is not finite"


def _repeats(build: Build, ball: Ball | None) -> str:
    return (
        "" if np.array_equal(_iterates(build(), ball), _iterates(build(), ball)) else UNREPEATABLE
    )


def _leaves_inputs(build: Build, ball: Ball | None) -> str:
    _iterates(watched := _Watched(build()), ball)
    return "step overwrote w; return a new array" if watched.overwrote_w else ""


def _is_local(build: Build, ball: Ball | None) -> str:
    """Change one node's data while the network replays its old messages: no other may notice."""
    expected = _iterates(_Watched(build(), tape := _Tape()), ball)
    if not np.array_equal(expected, _iterates(_Watched(build(), _Tape(tape.recording)), ball)):
        return "that cannot be told while two runs differ"
    for node in range(_N_NODES):
        replayed = _Watched(build(), _Tape(tape.recording))
        found = _iterates(replayed, ball, flipped=slice(node, None, _N_NODES))
        moved = np.flatnonzero(~np.isclose(found, expected, rtol=1e-9, atol=1e-12).all(axis=(0, 2)))
        if others := set(moved) - {node}:
            return f"node {min(others)} learnt of node {node}'s data without a message; use net"
    return ""


def _sees_only_values(build: Build, ball: Ball | None) -> str:
    """Change all data while the loss replays its old values: nothing may notice."""
    expected = _iterates(_Watched(build(), values=(tape := _Tape())), ball)
    found = _iterates(_Watched(build(), values=_Tape(tape.recording)), ball, flipped=slice(None))
    return "" if np.array_equal(found, expected) else "it learnt more than loss.value returned"


def _stays_inside(build: Build, ball: Ball | None) -> str:
    """Test that a method which projects plays inside the ball. Others need no constraint."""
    watched = _Watched(build())
    try:
        _iterates(watched, _TIGHT)
    except InputError as error:
        return str(error) if watched.has_projected or ball is not None else ""
    return ""


def _with_ball_if_needed(
    clause: Callable[[Build, Ball | None], str], traits: OnlineTraits, build: Build
) -> str:
    """Test a clause without a constraint, unless the method needs one."""
    try:
        return clause(build, _WIDE if traits.ball == "needed" else None)
    except InputError as error:
        if "--constraint" not in str(error):
            raise
        return clause(build, _WIDE)


def clauses_for(traits: OnlineTraits) -> Clauses:
    clauses = {
        "step returns a finite w of the same shape": _is_finite,
        "the same seed gives the same result": _repeats,
        "inputs are unchanged": _leaves_inputs,
    }
    if not traits.is_central:
        clauses["nodes talk only through the network"] = _is_local
    if traits.ball != "unsound":
        clauses["if it projects, it plays inside the constraint"] = _stays_inside
    if traits.queries:
        clauses["it learns only from the loss's values"] = _sees_only_values
    return {name: partial(_with_ball_if_needed, clause, traits) for name, clause in clauses.items()}
