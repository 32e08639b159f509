"""Do the work of an fpl trial in the workers."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.seeds import stream
from benchctl.base.timing import stopwatch
from benchctl.data.splitter import Splitter
from benchctl.experiment.trial import Fitted, JobContext
from benchctl.experiment.tuning import tuning_folds
from benchctl.fpl import thresholds
from benchctl.fpl.solvers import collapse
from benchctl.methods.baseline import baseline_sample
from benchctl.methods.method import Recipe
from benchctl.methods.users_metric import Criterion, tuning_loss
from benchctl.model.scored import Scored
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.landmarks import Landmarks
from benchctl.numerics.threads import block_threads


@dataclass(frozen=True)
class RbfFeatures:
    """These settings define the Nystrom features of the RBF kernel."""

    rank: int
    gamma: float


@dataclass(frozen=True)
class HeldScores:
    scores: Array
    y: Array


@dataclass(frozen=True)
class Round:
    fitted: Fitted
    held: HeldScores  # for the threshold
    collapsed: bool


def draw_landmarks(context: JobContext, features: RbfFeatures) -> Landmarks:
    """Draw the landmarks from the training rows. Every method gets the same ones."""
    kernel, rng = Kernel("rbf", features.gamma), stream(context.seed, "landmarks")
    return Landmarks.draw(kernel, context.split.X, features.rank, rng)


def _features_of(context: JobContext, features: RbfFeatures | None, X: Matrix) -> Matrix:
    if features is None:
        return X
    with block_threads():
        return context.shared(draw_landmarks, features).transform(X)


def _tuning_data(
    context: JobContext, features: RbfFeatures | None, n_rows: int
) -> list[tuple[Matrix, Splitter, Matrix, Array]]:
    split = context.split
    folds = tuning_folds(split.splitter, n_rows, context.seed)
    rows = np.unique(np.concatenate([part for fold in folds for part in fold]))
    X, y = _features_of(context, features, split.X[rows]), split.y

    def part(wanted: Array) -> Matrix:
        return X[np.searchsorted(rows, wanted)]

    usable = ((kept, held) for kept, held in folds if np.ptp(y[held]))
    return [(part(kept), split.splitter[kept], part(held), y[held]) for kept, held in usable]


def score_candidate(
    context: JobContext, recipe: Recipe, features: RbfFeatures | None, n_rows: int
) -> list[HeldScores | None]:
    """Find each fold's scores, which serve every tau that the fit does not depend on.

    None stands for a fit that collapsed.
    """
    found: list[HeldScores | None] = []
    for X, rows, X_held, y_held in context.shared(_tuning_data, features, n_rows):
        classifier = context.build(recipe, is_candidate=True)
        classifier.timed_fit(X, rows)
        if classifier.collapsed_:
            found.append(None)
        else:
            found.append(HeldScores(classifier.decision_function(X_held), y_held.astype(np.int8)))
    return found


def mean_loss(loss_of: Callable[[HeldScores], float], folds: list[HeldScores | None]) -> float:
    """Average the folds' losses. It is infinite if most fits collapsed, so those never win."""
    if thresholds.Pool([fold is None for fold in folds]).is_degenerate:
        return np.inf
    return float(np.mean([loss_of(fold) for fold in folds if fold]))


def judge_candidate(
    context: JobContext,
    recipe: Recipe,
    features: RbfFeatures | None,
    n_rows: int,
    tau: float,
    criterion: Criterion,
) -> float:
    """Find the folds' mean of a chosen metric. Each fold's own negatives place its threshold."""
    method = context.build(recipe)

    def loss(fold: HeldScores) -> float:
        level = thresholds.choose_threshold("oob", fold.scores, fold.y, tau, 0.0)
        level = 0.0 if method.own_rule == "bias" else level
        return tuning_loss(
            criterion, Scored(fold.y, fold.scores, level, method.link == "log-odds", tau=tau)
        )

    return mean_loss(loss, score_candidate(context, recipe, features, n_rows))


def fit_round(
    context: JobContext,
    recipe: Recipe,
    features: RbfFeatures | None,
    n_rows: int,
    number: int | None,
    keep: bool,
) -> Round:
    """Fit out-of-bootstrap round `number`, or else all rows.

    The threshold is to come from the round's other rows, else from the reserved negatives, else
    from the training rows.
    """
    split = context.split
    kept = held = np.arange(len(split.y))
    if number is not None:
        kept, held = thresholds.round_rows(split.splitter, context.seed, number)
    if n_rows < len(split.y):
        n_kept = max(n_rows * len(kept) // len(split.y), 2)
        kept = kept[baseline_sample(split.y[kept], n_kept, context.seed)]
        held = kept if number is None else held
    with stopwatch() as mapping:
        X = _features_of(context, features, split.X if len(kept) == len(split.y) else split.X[kept])
    classifier = context.build(recipe)
    seconds = classifier.timed_fit(X, split.splitter[kept])
    del X
    X_held = split.X[held] if split.X_reserved is None else split.X_reserved
    with stopwatch() as scoring:
        scores = classifier.decision_function(_features_of(context, features, X_held))
    y_held = split.y[held] if split.X_reserved is None else -np.ones(len(scores))
    fitted = Fitted.of(classifier, seconds, _features_of(context, features, split.X_test), keep)
    return Round(
        replace(fitted, seconds=mapping.seconds + seconds + scoring.seconds),
        HeldScores(scores, y_held.astype(np.int8)),
        classifier.collapsed_,
    )


def collapse_limit(context: JobContext, features: RbfFeatures | None) -> float | None:
    return collapse.collapse_limit(
        _features_of(context, features, context.split.X), context.split.y
    )
