"""Write in ONNX the models that set each class against each other one, as `numerics.pairs` does."""

import numpy as np

from benchctl.numerics.pairs import SUREST, Pairs
from benchctl.saved.export.graph import Value
from benchctl.saved.export.kernels import kernel_matrix


def pair_scores(pairs: Pairs, X: Value) -> Value:
    k, ends = len(pairs.counts), np.cumsum(pairs.counts).tolist()
    X.graph.holds(k * (k + 1))
    K, (a, b) = kernel_matrix(pairs.kernel, pairs.basis, X - pairs.origin), np.triu_indices(k, 1)
    spans = zip([0, *ends], ends)
    pulls = X.graph.joined([K.span(start, end) @ pairs.alpha[start:end] for start, end in spans])
    return pulls.take(a * k + b) - pulls.take(b * k + a) + pairs.intercepts


def _square(values: Value, mirrored: Value, k: int) -> Value:
    (a, b), places = np.triu_indices(k, 1), np.zeros((k, k), int)
    places[a, b], places[b, a] = np.arange(len(a)), np.arange(len(a)) + len(a)
    return values.graph.joined([values, mirrored]).take(places) * (1 - np.eye(k))


def votes(scores: Value, k: int) -> Value:
    is_won = (scores > 0.0).cast()
    wins = _square(is_won, 1.0 - is_won, k).sum(2, keep=False)
    sums = _square(scores, scores * -1.0, k).sum(2, keep=False)
    found, winner = wins + sums / ((sums.op("Abs") + 1.0) * 3.0), wins.op("ArgMax", axis=1)
    is_tied = found.op("ArgMax", axis=1).op("Equal", winner).op("Not")
    is_raised = winner.op("Equal", np.arange(k)).op("And", is_tied)
    return is_raised.choose(found.op("ReduceMax", [1]) + 1e-9, found)


def couple(chances: Value, k: int) -> Value:
    """Turn the pairs' chances into the classes'. The system is definite, so needs no pivoting."""
    chances = chances.op("Clip", SUREST, 1 - SUREST)
    r = _square(chances, 1.0 - chances, k)
    Q = (r * r).sum() * np.eye(k) - r * r.op("Transpose", perm=[0, 2, 1])
    system = Q.op("Pad", [0, 0, 0, 0, 0, 1]) + 1.0  # its last column is the right-hand side
    for pivot in range(k):
        row = system.span(pivot, pivot + 1)
        factors = system.span(pivot, pivot + 1, axis=2) - np.eye(k)[:, [pivot]]
        system = system - factors * (row / row.span(pivot, pivot + 1, axis=2))
    p = system.take(k, axis=2).op("Max", 1e-15)
    return p / p.sum()
