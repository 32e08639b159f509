"""Drive a pass: in each round, charge the loss at the points played, and let the method step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError
from benchctl.base.seeds import stream
from benchctl.online import regret
from benchctl.online.game import Game
from benchctl.online.losses import steps
from benchctl.online.losses.loss import BanditLoss, Loss
from benchctl.online.methods.schedule import UpdateRule
from benchctl.online.network.net import Network
from benchctl.online.network.transport import InProcess, Transport
from benchctl.online.tape import Tape
from benchctl.online.traits import queries_of

DIVERGED_ABOVE = 1e100  # |x|^2
_TAPED_FROM = 200  # rounds in all, which repay loading that code
_FEWEST_ROUNDS, _BLOCK_ROUNDS = 16, 2**10  # in a block; the first round is one by itself
_DRAWN_VALUES = 2**18  # of one kind, in a block

Step: TypeAlias = Callable[[int, Array, Any, Network], Array]
Charge: TypeAlias = Callable[[Array, Array], None]  # (points, ledger)


@dataclass(frozen=True)
class Checkpoint:
    round: int
    w: Array  # of this process's nodes, after the round
    nominal_loss: float  # summed over rounds and nodes
    judged_losses: Array  # summed over rounds and samples, for each judge
    floats_sent: float
    bits_sent: float


class Diverged(Exception):
    pass


def play(
    method: Any, game: Game, X: Matrix, y: Array, seed: int, transport: Transport | None = None
) -> Iterator[Checkpoint]:
    """Run `method` on the CSR rows X from w = 0, and pause at each checkpoint."""
    transport, problem, n = transport or InProcess(), game.problem, game.topology.n_nodes
    net = Network(game.topology, transport, seed, problem.dealing.n_rounds(len(y)), game.faults)
    first, n_held = net.nodes.start, net.nodes.stop - net.nodes.start
    w, ledger = np.zeros((n_held, X.shape[1])), np.zeros((4, n_held))
    loss = Loss(problem.loss, problem.kappa, X, n_held, problem.ball)
    judges = regret.choose_judges(n, stream(seed, "judges"))
    is_transposed = regret.transposing_pays(len(judges), n * X.nnz / len(y), X.shape[1])
    own_judges = judges[(first <= judges) & (judges < net.nodes.stop)] - first
    space = regret.workspace(X.shape[1] if is_transposed else 0)
    charge = _charger(loss, net, own_judges, space, is_transposed)
    is_taped = _is_taped(method, game, transport, net.rounds)
    n_block = _BLOCK_ROUNDS
    if is_taped and method.traits.draws:
        n_block = min(max(_DRAWN_VALUES // w.size, 1), n_block)
    step, queries = stepper(method, game), queries_of(method)
    if hasattr(method, "start"):
        method.start(w.copy(), net)
    if queries:
        step = _bandit(step, loss, queries, charge, ledger)
    table, shape = np.column_stack([X.indptr[:-1], X.indptr[1:], y]), w.shape
    t, checkpoints = 0, problem.dealing.checkpoints(len(y))
    for rows in problem.dealing.deal(y, seed):
        loss.samples, before = table.take(rows.ravel(), axis=0), t
        while t < before + len(rows):
            last = min(checkpoints[0], before + len(rows), t + n_block)
            loss.at = first + (t - before) * n
            if is_taped and last - t >= _FEWEST_ROUNDS and t >= method.opening_rounds:
                regrets = (own_judges, space, is_transposed)
                w, size = Tape(loss, net).play(method, w, ledger, t + 1, last, regrets)
                _check_size(size, loss)
            else:
                for number in range(t + 1, last + 1):
                    if not queries:
                        charge(w, ledger)
                    w = step(number, w, loss, net)
                    if type(w) is not np.ndarray or w.shape != shape:
                        w = _conformed(w, shape)
                    loss.at += n
            if (t := last) == checkpoints[0]:
                own, judged = _audit(checkpoints.pop(0), w, ledger, transport)
                yield Checkpoint(t, w, own.sum(), judged[judges], *net.meter.totals(transport))


def _is_taped(method: Any, game: Game, transport: Transport, n_rounds: int) -> bool:
    """Tell whether compiled code plays whole blocks of rounds. The result is the same."""
    is_plain = transport.size == 1 and not (game.faults or game.topology.is_changing)
    return is_plain and isinstance(method, UpdateRule) and n_rounds >= _TAPED_FROM


def _charger(loss: Loss, net: Network, judges: Array, space: Array, is_transposed: bool) -> Charge:
    add = regret.charge_transposed if is_transposed else regret.charge_directly
    first, n = net.nodes.start, net.n_nodes
    indices, values, kind, kappa = loss.indices, loss.values, loss.kind, loss.kappa

    def charge(points: Array, ledger: Array) -> None:
        at = loss.at - first
        add(loss.samples, at, n, first, indices, values, kind, kappa, points, judges, ledger, space)

    def charge_within(points: Array, ledger: Array) -> None:
        _check_size(steps.largest_size(loss.norm, points), loss)
        charge(points, ledger)

    return charge_within if loss.radius else charge


def _check_size(size: float, loss: Loss) -> None:
    if size > loss.radius * (1 + 1e-9):
        raise InputError(
            f"it played a point of size {size:.6g}, outside the constraint's ball; "
            "return loss.project(w), and keep queries inside too"
        )


def _bandit(step: Step, loss: Loss, queries: int, charge: Charge, ledger: Array) -> Step:
    """Wrap a bandit method's step.

    Both regrets charge the queried points, as their mean, and never the centre.
    """
    n_calls = 0

    def played(points: list[Array]) -> Array:
        nonlocal n_calls
        n_calls += 1
        if n_calls > 1:
            raise InputError("loss.value was called twice in a round; give all points in one call")
        charged = np.zeros((queries, *ledger.shape))
        for each, own_ledger in zip(points, charged):
            charge(each, own_ledger)
        ledger[...] += charged[0] if queries == 1 else (charged[0] + charged[1]) / 2
        return charged[:, regret.OWN]

    feedback = BanditLoss(loss, queries, played)

    def bandit_step(t: int, w: Array, _: Loss, net: Network) -> Array:
        nonlocal n_calls
        n_calls = 0
        following = step(t, w, feedback, net)
        if not n_calls:
            raise InputError("step did not call loss.value; a bandit method plays once a round")
        return following

    return bandit_step


def stepper(method: Any, game: Game) -> Step:
    def changing(t: int, w: Array, loss: Any, net: Network) -> Array:
        net.begin_round(t)
        return method.step(t, w, loss, net)

    def faulty(t: int, w: Array, loss: Any, net: Network) -> Array:
        """Step as usual, but let a sleeping node discard its sample."""
        following = _conformed(changing(t, w.copy(), loss, net), w.shape)
        return np.where(net.awake, following, w)

    return faulty if game.faults else changing if game.topology.is_changing else method.step


def _conformed(w: Any, shape: tuple[int, ...]) -> Array:
    if np.shape(w) != shape:
        found = "None" if w is None else f"shape {np.shape(w)}"
        raise InputError(f"step returned {found}; return the next w, of shape {shape}")
    return np.asarray(w, dtype=float)


def _audit(t: int, w: Array, ledger: Array, transport: Transport) -> tuple[Array, Array]:
    """Gather all nodes' sums.

    An overflow passes through huge values first; a stray NaN does not.
    """
    np.einsum("ij,ij->i", w, w, out=ledger[regret.LATEST])
    own, judged, peaks, norms = everyone = transport.gather(ledger.T).T
    if not everyone.max() <= DIVERGED_ABOVE:
        if (peaks > DIVERGED_ABOVE).any() or (norms > DIVERGED_ABOVE).any():
            raise Diverged(f"it diverged by round {t}")
        if np.isnan(own + norms).any():
            raise InputError(f"step returned NaN by round {t}")
    return own, judged
