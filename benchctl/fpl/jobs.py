"""The work of an fpl trial, as the workers do it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from benchctl.arrays import Array, Matrix
from benchctl.baseline import baseline_sample
from benchctl.compiled import stopwatch
from benchctl.experiment.classifier import Classifier, inner_folds
from benchctl.experiment.method import Recipe
from benchctl.experiment.trial import Bench, Result
from benchctl.experiment.tuning import Search
from benchctl.fpl import collapse, metrics, thresholds
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.landmarks import Landmarks
from benchctl.numerics.threads import block_threads
from benchctl.seeds import stream


@dataclass(frozen=True)
class Features:
    """Nystrom features of the RBF kernel. Without a gamma here, it is among the tuned arguments."""

    rank: int
    gamma: float | None

    def settled(self, recipe: Recipe) -> tuple["Features", Recipe]:
        if self.gamma is not None:
            return self, recipe
        arguments = dict(recipe.arguments)
        return replace(self, gamma=arguments.pop("gamma")), replace(recipe, arguments=arguments)


def _feature_map(bench: Bench, features: Features | None) -> Callable[[Matrix], Matrix]:
    """Every method gets the same landmarks, drawn from the training rows."""
    if features is None:
        return lambda X: X
    kernel, rng = Kernel("rbf", features.gamma or 0), stream(bench.seed, "landmarks")
    landmarks = Landmarks.draw(kernel, bench.split.X, features.rank, rng)

    def transform(X: Matrix) -> Matrix:
        with block_threads():
            return landmarks.transform(X)

    return transform


def _loss(criterion: str, y: Array, scores: Array, tau: float) -> float:
    if criterion == "auc":
        return -roc_auc_score(y, scores)
    if criterion == "np_score":
        return metrics.np_score(y, np.where(scores > 0, 1, -1), tau)
    return -metrics.tpr_at_tau(y, scores, tau) - 1e-6 * metrics.partial_auc(y, scores, tau)


def tune(
    bench: Bench,
    recipe: Recipe,
    search: Search,
    features: Features | None,
    n_rows: int,
    tau: float,
    criterion: str,
) -> Result:
    """On the folds' mean criterion. A candidate that collapses in most folds is never chosen."""
    y, folds = bench.split.y, inner_folds(bench, n_rows)
    rows = np.union1d(*folds[0])

    @lru_cache(1)
    def mapped(features: Features | None) -> Matrix:
        return _feature_map(bench, features)(bench.split.X[rows])

    def loss(params: dict[str, Any]) -> float:
        candidate, losses = recipe.having(**params), []
        settled, candidate = features.settled(candidate) if features else (None, candidate)
        for kept, held in folds:
            classifier, X = Classifier.build(candidate, bench), mapped(settled)
            if not classifier.fit(X[np.searchsorted(rows, kept)], y[kept]).get("collapsed"):
                scores = classifier.scores(X[np.searchsorted(rows, held)])
                losses.append(_loss(criterion, y[held], scores, tau))
        is_degenerate = thresholds.is_degenerate(len(folds) - len(losses), len(folds))
        return math.inf if is_degenerate else float(np.mean(losses))

    return search.run(loss)


def fit_round(
    bench: Bench, recipe: Recipe, features: Features | None, n_rows: int, number: int | None
) -> Result:
    """Out-of-bootstrap round `number`, or one fit on all rows.

    Returns the test `scores`, and `held_scores` and `held_y` for the threshold: of the round's
    other rows, else of the reserved negatives, else of the training rows.
    """
    split, rows = bench.split, np.arange(len(bench.split.y))
    kept, held = (
        (rows, rows) if number is None else thresholds.round_rows(split.y, bench.seed, number)
    )
    if n_rows < len(rows):
        kept = kept[
            baseline_sample(split.y[kept], max(n_rows * len(kept) // len(rows), 2), bench.seed)
        ]
        held = kept if number is None else held
    with stopwatch() as mapping:
        transform = _feature_map(bench, features)
        X = transform(split.X if len(kept) == len(rows) else split.X[kept])
    classifier = Classifier.build(recipe, bench)
    result = classifier.fit(X, split.y[kept])
    del X
    X_held = split.X[held] if split.X_reserved is None else split.X_reserved
    with stopwatch() as scoring:
        held_scores = classifier.scores(transform(X_held))
    return result | {
        "fit_seconds": mapping.seconds + result["fit_seconds"] + scoring.seconds,
        "held_scores": held_scores,
        "held_y": (
            split.y[held] if split.X_reserved is None else -np.ones(len(held_scores))
        ).astype(np.int8),
        "scores": classifier.scores(transform(split.X_test)),
    }


def collapse_limit(bench: Bench, features: Features | None) -> Result:
    X = _feature_map(bench, features)(bench.split.X)
    return {"limit": collapse.collapse_limit(X, bench.split.y)}
