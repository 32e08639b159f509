"""Record a built-in method's `step` once, so that compiled code can repeat it.

`step` is called with the times of a whole block of rounds as `t`, with symbols for its arrays, and
with stand-ins for `loss` and `net`. So it must not change a number between rounds, and may branch
on `t` only through `loss.when`.
"""

import copy
from collections.abc import Callable
from itertools import cycle
from typing import Any, Literal

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.kernels.tiles import aligned
from benchctl.online import replay as op
from benchctl.online.losses.loss import Loss
from benchctl.online.network.compression import compressor
from benchctl.online.network.net import FLOAT_BITS, Network
from benchctl.online.network.rowwise import KINDS
from benchctl.online.traits import queries_of


class _Times(np.ndarray):
    """These are a block's rounds. Their powers are Python's, which NumPy's may miss by a bit."""

    def __pow__(self, power: Any, modulus: None = None, /) -> Any:
        return np.array([each**power for each in self.tolist()])


class Symbol:
    """A symbol is an array on the tape. Its room is used again once nothing refers to it."""

    __array_ufunc__ = None  # so that NumPy leaves `numbers * symbol` to this class

    def __init__(self, tape: "Tape", shape: tuple[int, ...]) -> None:
        self.tape, self.shape = tape, shape
        if free := tape.free.setdefault(shape, []):
            self.number = free.pop()
        else:
            self.number = len(tape.shapes)
            tape.shapes.append(shape)

    def __del__(self) -> None:
        self.tape.free[self.shape].append(self.number)

    def __add__(self, other: "Symbol") -> "Symbol":
        return self.tape.add(op.ADD, self, other)

    def __iadd__(self, other: "Symbol") -> "Symbol":
        return self.tape.add(op.ADD, self, other, into=self)

    def __sub__(self, other: "Symbol") -> "Symbol":
        return self.tape.add(op.SUBTRACT, self, other, shape=other.shape)

    def __mul__(self, other: Any) -> "Symbol":
        if isinstance(other, Symbol):
            return self.tape.add(op.MULTIPLY, self, other)
        return self.tape.add(op.SCALE, self, numbers=[other])

    __rmul__ = __mul__

    def __rtruediv__(self, number: Any) -> "Symbol":
        return self.tape.add(op.INVERT, self, numbers=[number])

    def __truediv__(self, number: Any) -> "Symbol":
        return self.tape.add(op.DIVIDE, self, numbers=[number])

    def __getitem__(self, _: Any) -> "Symbol":
        """Make a column of a value for each node, which on the tape it is already."""
        return self

    def __setitem__(self, _: slice, row: "Symbol") -> None:
        self.tape.add(op.COPY, row, into=self)

    def fill(self, _: Literal[0]) -> None:
        self.tape.add(op.ZERO, into=self)


def _swaps(before: list[Symbol], after: list[Symbol]) -> Array:
    """List the exchanges of places that bring each array's new value to where its old one was."""
    swaps, sources = [], [each.number for each in after]
    for at, old in enumerate(each.number for each in before):
        if (source := sources[at]) != old:
            swaps.append((old, source))
            sources = [source if each == old else each for each in sources]
    return np.array(swaps, int).reshape(-1, 2)


class Tape:
    """It stands in for `loss`, `net` and `net.rng`, on a fixed graph without faults."""

    has_faults = False

    def __init__(self, loss: Loss, net: Network) -> None:
        self._loss, self._net, self._wiring = loss, net, net.wiring
        self.kappa, self.rounds, self.mean_degree = loss.kappa, net.rounds, net.mean_degree
        self.inner_radius = loss.inner_radius
        self.shapes: list[tuple[int, ...]] = []
        self.free: dict[tuple[int, ...], list[int]] = {}
        self._operations: list[list[int]] = []
        self._numbers: list[Any] = []
        self._floats = self._saved_bits = 0  # in a round
        self._draws: list[tuple[int, Any]] = []  # the column of each one's number, and its source
        self._edges = (
            net.wiring.indptr,
            net.wiring.sources,
            net.wiring.weights,
            net.wiring.own_weights,
        )

    def add(
        self,
        code: int,
        *arrays: Symbol,
        numbers: Any = (),
        shape: Any = None,
        into: Symbol | None = None,
    ) -> Symbol:
        result = into or Symbol(self, shape or arrays[0].shape)
        named = [each.number for each in (result, *arrays)]
        self._operations.append([code, *named, *[0] * (5 - len(named)), len(self._numbers)])
        self._numbers += numbers
        return result

    def play(
        self, method: Any, w: Array, ledger: Array, first: int, last: int, regret: Any
    ) -> tuple[Array, float]:
        """Play the rounds from `first` to `last`. Return w, and the largest size in a ball."""
        arrays: list[Array] = []
        before: list[Symbol] = []

        def symbol(value: Any) -> Any:
            is_pair = isinstance(value, tuple)  # as `exchange` returns
            if not isinstance(array := value[0] if is_pair else value, np.ndarray):
                return value
            arrays.append(array)
            before.append(Symbol(self, array.shape))
            return (before[-1], None) if is_pair else before[-1]

        traced, start = copy.copy(method), symbol(w)
        self._ledger = symbol(ledger)
        if not queries_of(method):
            self.add(op.CHARGE, start, into=self._ledger)
        vars(traced).update({name: symbol(each) for name, each in vars(method).items()})
        times = np.arange(first, last + 1).view(_Times)
        ends = [traced.step(times, start, self, self), self._ledger, *vars(traced).values()]
        ends = [each[0] if isinstance(each, tuple) else each for each in ends]
        del self._ledger  # it refers back, and the cycle would wait for the collector
        swaps = _swaps(before, [each for each in ends if isinstance(each, Symbol)])

        sizes = [-(-n_rows * width // 8) * 8 for n_rows, width in self.shapes]
        n_drawn = len(times) * len(self._draws)
        pool = aligned(sum(sizes) + n_drawn * w.size + 1, float)
        places = np.column_stack([np.cumsum(sizes) - sizes, self.shapes])

        def view(number: int) -> Array:
            return pool[places[number, 0] :][: arrays[number].size].reshape(arrays[number].shape)

        for number, each in enumerate(arrays):
            view(number)[:] = each
        numbers = np.zeros((len(times), len(self._numbers) + 1))
        for column, each in enumerate(self._numbers):
            numbers[:, column] = each
        drawn = pool[sum(sizes) : -1].reshape(n_drawn, *w.shape)
        for at, (into, (column, draw)) in enumerate(zip(drawn, cycle(self._draws))):
            into[:] = next(draw)
            numbers[at // len(self._draws), column] = sum(sizes) + at * w.size
        loss, graph = self._loss, self._wiring.graph
        reverse = self._wiring.sources if graph.directed else graph.reverse
        largest = op.replay(
            (np.array(self._operations), numbers, swaps),
            pool,
            places,
            (loss.samples, loss.at, loss.indices, loss.values),
            (loss.kind, loss.kappa, loss.norm, loss.radius),
            (*self._edges, np.diff(graph.indptr) * 1.0, reverse, np.ones(len(reverse), bool)),
            regret,
        )
        self._net.meter.floats += self._floats * len(times)
        self._net.meter.saved_bits += self._saved_bits * len(times)
        for number, each in enumerate(arrays[1:], 1):
            each[:] = view(number)
        return view(0).copy(), largest

    # As in `Loss`.

    def project(self, v: Symbol, shrink: float = 1.0) -> Symbol:
        if not self._loss.radius:
            return v
        return self.add(op.PROJECT, into=self.add(op.COPY, v), numbers=[shrink])

    def lmo(self, g: Symbol) -> Symbol:
        return self.add(op.LMO, g)

    def subgradient(self, w: Symbol, regularised: bool = True) -> Symbol:
        return self.add(op.SUBGRADIENT, w, numbers=[self.kappa * regularised])

    def when(self, holds: Array, step: Callable[[], Symbol], otherwise: Symbol) -> Symbol:
        column = len(self._numbers)
        self.add(op.SKIP, numbers=[0], into=otherwise)
        otherwise[:] = step()
        self._numbers[column] = np.where(holds, 0, len(self._operations))
        return otherwise

    def moved(self, v: Symbol, w: Symbol, scale: Any, regularised: bool = True) -> Symbol:
        return self.add(op.MOVE, v, w, numbers=[scale, self.kappa * regularised])

    def mixed(self, _: Any, v: Symbol, w: Symbol, scale: Any, regularised: bool = True) -> Symbol:
        return self.add(
            op.MIX_AND_MOVE, v, w, self._heard(v), numbers=[scale, self.kappa * regularised]
        )

    def dom_round(
        self, _: Any, last_rho: Any, rho: Any, eta: Any, w: Symbol, alpha: Symbol
    ) -> Symbol:
        heard, n_nodes = self._sent(w), w.shape[0]
        if self._wiring.is_complete:
            heard = self._sum(w) - w
            self._edges = (np.arange(n_nodes + 1), np.arange(n_nodes), *self._edges[2:])
        return self.add(op.DOM_ROUND, w, alpha, heard, numbers=[last_rho, rho, eta])

    def edge_round(
        self, _: Any, rho: float, eta: Any, w: Symbol, z: Symbol, inbox: tuple[Symbol, Any]
    ) -> tuple[Symbol, Symbol]:
        messages = Symbol(self, z.shape)
        return self.add(op.EDGE_ROUND, w, z, inbox[0], messages, numbers=[rho, eta]), messages

    def value(self, *points: Symbol) -> Any:
        shape, ledger = self._ledger.shape, self._ledger
        charged = [self.add(op.CHARGE, x, into=self.add(op.ZERO, shape=shape)) for x in points]
        self.add(
            op.ADD,
            ledger,
            (charged[0] + charged[1]) / 2 if charged[1:] else charged[0],
            into=ledger,
        )
        values = [self.add(op.FIRST_ROW, each, shape=(shape[1], 1)) for each in charged]
        return values if values[1:] else values[0]

    # As in `NodeRandom`.

    @property
    def rng(self) -> "Tape":
        return self

    def on_sphere(self, shape: tuple[int, ...], radius: float) -> Symbol:
        return self.add(op.SPHERE, into=self._drawn("standard_normal", shape), numbers=[radius])

    def _drawn(self, kind: str, shape: tuple[int, ...]) -> Symbol:
        self._draws.append((len(self._numbers), self._net.rng.supply(kind, shape[1])))
        return self.add(op.FEED, numbers=[0], shape=shape)

    # As in `Network`.

    def compress(self, v: Symbol, spec: str) -> tuple[Symbol, int]:
        method, width = compressor(spec), v.shape[1]
        uniforms = self._drawn("random", v.shape) if method.is_random else v
        numbers = [KINDS.index(method.kind), method.amount_for(width)]
        return self.add(op.COMPRESS, v, uniforms, numbers=numbers), method.bits(width)

    def own_time(self, t: Any) -> Any:
        return t

    def mix(self, v: Symbol, bits: int | None = None) -> Symbol:
        if bits is not None:
            self._saved_bits += self._wiring.n_edges * (FLOAT_BITS * v.shape[1] - bits)
        return self.add(op.MIX, v, self._heard(v))

    def push(self, v: Symbol) -> Symbol:
        self._edges = (*self._edges[:2], *self._wiring.graph.push_weights)
        return self.add(op.MIX, v, self._sent(v))

    def average(self, v: Symbol) -> Symbol:
        return self.add(op.DIVIDE, self._sum(v), numbers=[v.shape[0]])

    def exchange(self, messages: Symbol) -> tuple[Symbol, None]:
        return self._sent(messages), None  # `edge_round` has put each where it is received

    def _sum(self, v: Symbol) -> Symbol:
        return self.add(op.SUM, v, shape=(1, v.shape[1]))

    def _sent(self, v: Symbol) -> Symbol:
        self._floats += self._wiring.n_edges * v.shape[1]
        return v

    def _heard(self, v: Symbol) -> Symbol:
        if not self._wiring.is_complete:
            return self._sent(v)
        self._edges = self._net.from_one_row
        return self.average(self._sent(v))
