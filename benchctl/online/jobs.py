"""The work of an online trial, as the workers do it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from benchctl import baseline
from benchctl.arrays import Array, Matrix
from benchctl.compiled import stopwatch
from benchctl.experiment.method import Recipe
from benchctl.experiment.trial import Bench, Result
from benchctl.experiment.tuning import Search
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.threads import slices
from benchctl.online.comparator import best_in_hindsight
from benchctl.online.graphs import Graph
from benchctl.online.mpi import Ranks
from benchctl.online.rounds import Checkpoint, Diverged, Game, play
from benchctl.online.stream import Dealing, design
from benchctl.online.transport import InProcess, Transport
from benchctl.seeds import derive

_SCORES_AT_ONCE = 2**21


def _transport(network: str) -> Transport:
    return Ranks() if network == "mpi" else InProcess()


def tune(
    bench: Bench, recipe: Recipe, search: Search, game: Game, intercept: bool, network: str
) -> Result:
    """On global regret, over another order and other faults. F* is the same for all candidates."""
    X, seed = design(bench.split.X, intercept), derive(bench.seed, "tuning")
    game = replace(game, dealing=replace(game.dealing, shuffle=True))

    def worst_total(params: dict[str, Any]) -> float:
        method, total = recipe.having(**params).build(derive(seed, "method")), math.inf
        try:
            for checkpoint in play(method, game, X, bench.split.y, seed, _transport(network)):
                total = checkpoint.judged_losses.max()
        except Diverged:
            return math.inf
        return total

    # A rank that passed over an error alone would fall out of step with the others.
    return search.run(worst_total, tolerant=network != "mpi")


def run_pass(bench: Bench, recipe: Recipe, game: Game, intercept: bool, network: str) -> Result:
    split, transport = bench.split, _transport(network)
    X, X_test = design(split.X, intercept), design(split.X_test, intercept)
    method = recipe.build(derive(bench.seed, "method"))
    checkpoints = play(method, game, X, split.y, bench.seed, transport)
    points: list[Result] = []
    seconds, divergence = 0.0, ""
    while True:
        with stopwatch() as elapsed:
            try:
                checkpoint = next(checkpoints, None)
            except Diverged as error:
                checkpoint, divergence = None, str(error)
        seconds += elapsed.seconds
        if checkpoint is None:
            return {"points": points, "fit_seconds": seconds, "divergence": divergence}
        points.append(_measure(checkpoint, X_test, split.y_test, transport))


def _measure(checkpoint: Checkpoint, X: Matrix, y: Array, transport: Transport) -> Result:
    w = checkpoint.w
    parts = slices(len(w), max(_SCORES_AT_ONCE // max(X.shape), 1))
    errors, squares = transport.gather(np.vstack([_tested(X @ w[p].T, y) for p in parts])).T
    return {
        "round": checkpoint.round,
        "nominal_loss": checkpoint.nominal_loss,
        "global_loss": checkpoint.judged_losses.max(),
        "error": errors.mean(),
        "worst_error": errors.max(),
        "mse": squares.mean(),
        "consensus_error": transport.gather(w).var(axis=0).sum(),
        "floats_sent": checkpoint.floats_sent,
    }


def _tested(scores: Array, y: Array) -> Array:
    """The error and the mean squared error of each column of scores."""
    errors = np.count_nonzero((scores > 0) != (y > 0)[:, None], axis=0) / len(y)
    scores -= y[:, None]
    return np.column_stack([errors, np.einsum("ij,ij->j", scores, scores) / len(y)])


def compare(bench: Bench, dealing: Dealing, loss: str, kappa: float, intercept: bool) -> Result:
    X = design(bench.split.X, intercept)
    values, gaps = best_in_hindsight(X, bench.split.y, dealing, bench.seed, loss, kappa)
    return {"losses": values, "gaps": gaps}


def measure_graph(bench: Bench, graph: Graph) -> Result:
    return {"spectral_gap": graph.spectral_gap()}


def fit_baseline(bench: Bench, cost: float, n_rows: int, regression: bool) -> Result:
    split = bench.split
    rows = baseline.baseline_sample(split.y, n_rows, bench.seed, regression)
    with stopwatch() as elapsed:
        svm = baseline.fit_svm(
            split.X[rows], split.y[rows], Kernel("linear"), cost, regression=regression
        )
    [[error, mse]] = _tested(svm.model(split.X_test)[:, None], split.y_test)
    measures = {"mse": mse} if regression else {"error": error, "worst_error": error}
    return measures | svm.verdict | {"n_iter": svm.n_iter, "fit_seconds": elapsed.seconds}
