"""The workers do an online trial's work in these jobs. Only they load the compiled driver."""

import math
from dataclasses import dataclass, replace

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.seeds import derive
from benchctl.base.timing import stopwatch, untimed
from benchctl.data.catalogue.synthetic import Drift
from benchctl.data.splitter import Splitter
from benchctl.experiment.trial import Fitted, JobContext
from benchctl.methods import baseline
from benchctl.methods.method import Recipe
from benchctl.numerics.expansion import Expansion
from benchctl.online.comparator.hindsight import Hindsight, best_in_hindsight, best_in_windows
from benchctl.online.game import Game, Problem
from benchctl.online.network.mpi import Ranks
from benchctl.online.network.topology import Topology
from benchctl.online.network.transport import InProcess, Transport
from benchctl.online.stream import Dealing, design


@dataclass(frozen=True)
class MeanModel:
    """This holds the nodes' last mean, and what the nodes made of each test row."""

    scorer: Expansion
    test_scores: Array
    row_errors: Array  # the share of the nodes that err
    row_squares: Array


@dataclass(frozen=True)
class Pass:
    curve: dict[str, Array]  # at each checkpoint that it reached
    seconds: float
    divergence: str
    mean_model: MeanModel | None


def _transport(network: str) -> Transport:
    return Ranks() if network == "mpi" else InProcess()


def _stream(context: JobContext, intercept: bool, drift: Drift | None) -> tuple[Matrix, Array]:
    X, y = drift.train() if drift else (context.split.X, context.split.y)
    return design(X, intercept), y


def _dealt(
    context: JobContext, intercept: bool, drift: Drift | None, dealing: Dealing, seed: int
) -> tuple[Matrix, Array]:
    """Copy a short stream's samples in their order, once for all candidates."""
    X, y = context.shared(_stream, intercept, drift)
    [rows] = dealing.deal(y, seed)
    return X[rows.ravel()], y[rows.ravel()]


def _test_rows(
    context: JobContext, intercept: bool, drift: Drift | None, t: int
) -> tuple[Matrix, Array]:
    X, y = drift.test(t) if drift else (context.split.X_test, context.split.y_test)
    return design(X, intercept), y


def score_candidate(
    context: JobContext, recipe: Recipe, game: Game, network: str, most_samples: int
) -> float:
    """Find global regret plus F*, which all share, over another order and other faults."""
    with untimed():
        from benchctl.online.rounds import Diverged, play
    problem, seed = game.problem, derive(context.seed, "tuning")
    drift = problem.drift and problem.drift.redrawn()
    X, y = context.shared(_stream, problem.intercept, drift)
    dealing = problem.dealing.for_tuning(len(y), most_samples)
    if 2 * dealing.n_nodes * dealing.n_rounds(len(y)) < len(y):
        X, y = context.shared(_dealt, problem.intercept, drift, dealing, seed)
        dealing = Dealing(dealing.n_nodes, shuffle=False)
    game = replace(game, problem=replace(problem, dealing=dealing))
    method, total = recipe.build(derive(seed, "method")), math.inf
    try:
        for checkpoint in play(method, game, X, y, seed, _transport(network)):
            total = checkpoint.judged_losses.max()
    except Diverged:
        return math.inf
    return float(total)


def run_pass(context: JobContext, recipe: Recipe, game: Game, network: str) -> Pass:
    with untimed():
        from benchctl.online.rounds import Diverged, play
    problem, transport = game.problem, _transport(network)
    X, y = context.shared(_stream, problem.intercept, problem.drift)
    checkpoints = play(
        recipe.build(derive(context.seed, "method")), game, X, y, context.seed, transport
    )
    points, seconds, divergence = [], 0.0, ""
    while True:
        with stopwatch() as elapsed:
            try:
                at = next(checkpoints, None)
            except Diverged as error:
                at, divergence = None, str(error)
        seconds += elapsed.seconds
        if at is None:
            break
        test = context.shared(
            _test_rows, problem.intercept, problem.drift, at.round if problem.drift else 0
        )
        everyone = transport.gather(at.w)
        sums = {
            "round": at.round,
            "nominal_loss": at.nominal_loss,
            "global_loss": at.judged_losses.max(),
        }
        traffic = {"floats_sent": at.floats_sent, "bits_sent": at.bits_sent}
        points.append(sums | traffic | _measure(at.w, everyone, *test, transport))
    curve = {name: np.array([point[name] for point in points]) for name in (points or [{}])[0]}
    mean_model = None if divergence else _mean_model(everyone, *test, problem.intercept)
    return Pass(curve, seconds, divergence, mean_model)


def _measure(
    w: Array, everyone: Array, X: Matrix, y: Array, transport: Transport
) -> dict[str, float]:
    from benchctl.online.node_errors import errors_and_squares

    errors, squares = transport.gather(errors_and_squares(w, X, y)[0] / len(y)).T
    return {
        "error": errors.mean(),
        "worst_error": errors.max(),
        "mse": squares.mean(),
        "consensus_error": everyone.var(axis=0).sum(),
    }


def _mean_model(w: Array, X: Matrix, y: Array, intercept: bool) -> MeanModel:
    from benchctl.online.node_errors import errors_and_squares

    errors, squares = errors_and_squares(w, X, y)[1]
    mean = w.mean(axis=0)
    scorer = Expansion.linear(mean[:-1], mean[-1]) if intercept else Expansion.linear(mean)
    return MeanModel(scorer, X @ mean, errors / len(w), squares / len(w))


def compare(context: JobContext, problem: Problem) -> Hindsight:
    X, y = context.shared(_stream, problem.intercept, problem.drift)
    return best_in_hindsight(X, y, problem, context.seed)


def compare_in_windows(context: JobContext, problem: Problem) -> Hindsight:
    X, y = context.shared(_stream, problem.intercept, problem.drift)
    return best_in_windows(X, y, problem, context.seed)


def measure_graph(context: JobContext, topology: Topology) -> float:
    return topology.spectral_gap


def fit_batch(context: JobContext, recipe: Recipe, n_rows: int, drift: Drift | None) -> Fitted:
    X, y = drift.train() if drift else (context.split.X, context.split.y)
    X_test = drift.test(drift.rounds)[0] if drift else context.split.X_test
    is_regression = recipe.arguments.get("regression", False)
    rows = baseline.baseline_sample(y, n_rows, context.seed, is_regression)
    classifier = context.build(recipe)
    return Fitted.of(
        classifier, classifier.timed_fit(X[rows], Splitter(y[rows])), X_test, keep=True
    )
