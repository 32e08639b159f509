"""The driver: each round, charge the loss at w, then let the method step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from benchctl.arrays import Array, Matrix
from benchctl.errors import InputError
from benchctl.online import regret
from benchctl.online.faults import Faults, FaultyNetwork
from benchctl.online.graphs import Graph
from benchctl.online.losses import Loss
from benchctl.online.network import Network
from benchctl.online.stream import Dealing
from benchctl.online.transport import InProcess, Transport
from benchctl.seeds import stream

DIVERGED_ABOVE = 1e100  # |x|^2

Step: TypeAlias = Callable[[int, Array, Loss, Any], Array]


@dataclass(frozen=True)
class Game:
    """All that the methods of one table share."""

    graph: Graph
    dealing: Dealing
    loss: str = "hinge"
    kappa: float = 0.01
    faults: Faults = Faults()  # noqa: RUF009  (it is frozen)


@dataclass(frozen=True)
class Checkpoint:
    round: int
    w: Array  # of this process's nodes, after the round
    nominal_loss: float  # summed over rounds and nodes
    judged_losses: Array  # summed over rounds and samples, for each judge
    floats_sent: int


class Diverged(Exception):
    pass


def play(
    method: Any, game: Game, X: Matrix, y: Array, seed: int, transport: Transport | None = None
) -> Iterator[Checkpoint]:
    """Run `method` on the CSR rows X from w = 0, and pause at each checkpoint."""
    transport, n = transport or InProcess(), game.graph.n_nodes
    net = connect(game, transport, seed)
    first, stop = net.nodes.start, net.nodes.stop
    w, ledger = np.zeros((stop - first, X.shape[1])), np.zeros((4, stop - first))
    loss = Loss(game.loss, game.kappa, X, len(w))
    all_judges = regret.choose_judges(n, stream(seed, "judges"))
    judges = all_judges[(first <= all_judges) & (all_judges < stop)] - first
    is_transposed = regret.transposing_pays(len(all_judges), n * X.nnz / len(y), X.shape[1])
    charge = regret.charge_transposed if is_transposed else regret.charge_directly
    space = regret.workspace(X.shape[1] * is_transposed)
    if hasattr(method, "start"):
        method.start(w.copy(), net)
    step, shape = stepper(method, net), w.shape
    indices, values, kind, kappa = loss.indices, loss.values, loss.kind, loss.kappa
    table = np.column_stack([X.indptr[:-1], X.indptr[1:], y])
    t, checkpoints = 0, set(game.dealing.checkpoints(len(y)))
    for rows in game.dealing.deal(y, seed):
        samples = loss.samples = table.take(rows.ravel(), axis=0)
        for at in range(0, len(samples), n):
            t += 1
            charge(samples, at, n, first, indices, values, kind, kappa, w, judges, ledger, space)
            loss.at = at + first
            w = step(t, w, loss, net)
            if type(w) is not np.ndarray or w.shape != shape:
                w = _conformed(w, shape)
            if t in checkpoints:
                own, judged = _audit(t, w, ledger, transport)
                yield Checkpoint(t, w, own.sum(), judged[all_judges], net.floats_sent)


def connect(game: Game, transport: Transport, seed: int) -> Network:
    if not game.faults:
        return Network(game.graph, transport)
    fates = game.faults.draw(game.graph, stream(seed, "faults"))
    return FaultyNetwork(game.graph, transport, fates, game.faults.delay)


def stepper(method: Any, net: Network) -> Step:
    if not isinstance(net, FaultyNetwork):
        return method.step

    def step(t: int, w: Array, loss: Loss, net: FaultyNetwork) -> Array:
        """A sleeping node discards its sample."""
        net.begin_round()
        return np.where(net.awake, _conformed(method.step(t, w.copy(), loss, net), w.shape), w)

    return step


def _conformed(w: Any, shape: tuple[int, ...]) -> Array:
    if np.shape(w) != shape:
        found = "None" if w is None else f"shape {np.shape(w)}"
        raise InputError(f"step returned {found}; return the next w, of shape {shape}")
    return np.asarray(w, dtype=float)


def _audit(t: int, w: Array, ledger: Array, transport: Transport) -> tuple[Array, Array]:
    """All nodes' sums. An overflow passes through huge values first, and a stray NaN does not."""
    np.einsum("ij,ij->i", w, w, out=ledger[regret.LATEST])
    own, judged, peaks, norms = everyone = transport.gather(ledger.T).T
    if not everyone.max() <= DIVERGED_ABOVE:
        if (peaks > DIVERGED_ABOVE).any() or (norms > DIVERGED_ABOVE).any():
            raise Diverged(f"it diverged by round {t}")
        if np.isnan(own + norms).any():
            raise InputError(f"step returned NaN by round {t}")
    return own, judged
