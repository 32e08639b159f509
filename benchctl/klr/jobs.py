"""The workers do a klr trial's work in these jobs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.seeds import stream
from benchctl.base.timing import stopwatch
from benchctl.data.splitter import Division, Splitter
from benchctl.experiment.trial import Candidate, Fitted, JobContext
from benchctl.experiment.tuning import INNER_FOLDS, Search, tuning_folds
from benchctl.klr import platt
from benchctl.klr.calibrated import FittedSvm, with_folds
from benchctl.klr.held_out import HeldOut, level_of
from benchctl.klr.path_search import search_paths
from benchctl.methods.baseline import baseline_sample
from benchctl.methods.method import Recipe
from benchctl.methods.users_metric import Criterion, metric_of, tuning_loss
from benchctl.metrics.declared import LOG_LOSS
from benchctl.model.scored import Scored
from benchctl.numerics.classes import codes


@dataclass(frozen=True)
class Training:
    """This says how many of the training rows a job uses, and with what weights."""

    n_rows: int
    class_weights: tuple[float, ...] | None

    def rows(self, y: Array, seed: int) -> Array:
        return baseline_sample(y, self.n_rows, seed)

    def weights(self, y: Array) -> Array | None:
        return np.take(self.class_weights, codes(y)) if self.class_weights else None

    def data(self, context: JobContext) -> tuple[Matrix, Splitter, Array | None]:
        X, splitter = context.split.X, context.split.splitter
        if self.n_rows < len(splitter):
            rows = self.rows(splitter.y, context.seed)
            X, splitter = X[rows], splitter[rows]
        return X, splitter, self.weights(splitter.y)

    def scored(self, y: Array, folds: list[Division], scores: list[Array]) -> Scored:
        """Pool the scores of the folds' held-out rows."""
        y_held = np.concatenate([y[held] for _, held in folds])
        return Scored(y_held, np.concatenate(scores), weights=self.weights(y_held))

    def platt_folds(self, splitter: Splitter, n_folds: int, seed: int) -> list[Division]:
        return splitter[self.rows(splitter.y, seed)].inner_folds(n_folds, stream(seed, "platt"))


@dataclass(frozen=True)
class FinalFit:
    fitted: Fitted
    level: Any = 0.0  # for Platt's sigmoid
    beta: Array | None = None  # of an SVM


@dataclass(frozen=True)
class Fold:
    part: HeldOut
    seconds: float


def score_candidate(
    context: JobContext, recipe: Recipe, training: Training, criterion: Criterion
) -> float:
    X, y = context.split.X, context.split.y
    folds, parts = tuning_folds(context.split.splitter, training.n_rows, context.seed), []
    for kept, held in folds:
        classifier = context.build(recipe, is_candidate=True)
        classifier.timed_fit(X[kept], context.split.splitter[kept], training.weights(y[kept]))
        parts.append(classifier.decision_function(X[held]))
    return _loss(criterion, training.scored(y, folds, parts), classifier.link == "log-odds")


def _loss(criterion: Criterion, scored: Scored, is_log_odds: bool) -> float:
    """Judge held-out scores. Where probabilities are needed, Platt's sigmoid supplies them."""
    calibrated = replace(scored, is_log_odds=True)
    if not is_log_odds:
        sigmoid = platt.fit_link(scored.scores, scored.y, scored.weights)
        calibrated = replace(calibrated, scores=sigmoid(scored.scores))
    if metric_of(criterion).needs == "probabilities":
        return tuning_loss(criterion, calibrated)
    # Errors tie often, above all where every row is called negative; log-loss shows the way.
    return tuning_loss(criterion, calibrated if is_log_odds else scored) + 1e-6 * LOG_LOSS(
        calibrated
    )


def search_along_path(
    context: JobContext, recipe: Recipe, training: Training, search: Search, criterion: Criterion
) -> list[Candidate]:
    X, y = context.split.X, context.split.y
    folds = tuning_folds(context.split.splitter, training.n_rows, context.seed)
    context = replace(context, max_bytes=context.max_bytes // INNER_FOLDS)
    return search_paths(
        lambda params: context.build(recipe.having(**params)),
        (X, y, training.weights(y)),
        folds,
        search,
        lambda scores: _loss(criterion, training.scored(y, folds, scores), is_log_odds=True),
    )


def fit(context: JobContext, recipe: Recipe, training: Training, keep: bool) -> FinalFit:
    X, rows, weights = training.data(context)
    classifier = context.build(recipe)
    seconds = classifier.timed_fit(X, rows, weights)
    fitted = Fitted.of(classifier, seconds, context.split.X_test, keep)
    level = level_of(classifier.decision_function, X) if classifier.link == "platt" else 0.0
    return FinalFit(fitted, level, classifier.beta_)


def svm_folds(
    context: JobContext, recipe: Recipe, training: Training, n_folds: int, final: FinalFit
) -> FittedSvm:
    X, rows, weights = training.data(context)
    svm: Any = context.build(recipe)
    svm.scorer_, svm.beta_, svm.evidence_ = final.fitted.scorer, final.beta, final.fitted.evidence
    folds = training.platt_folds(context.split.splitter, n_folds, context.seed)
    return with_folds(svm, X, rows.y, weights, folds, context.max_bytes)


def one_fold(
    context: JobContext, recipe: Recipe, training: Training, n_folds: int, fold: int
) -> Fold:
    """Fit without that fold and score it. With no folds, score the rows of the fit itself."""
    X, rows, _ = training.data(context)
    kept = held = np.arange(len(rows))
    if n_folds:
        kept, held = training.platt_folds(context.split.splitter, n_folds, context.seed)[fold]
    classifier = context.build(recipe)
    seconds = classifier.timed_fit(X[kept], rows[kept], training.weights(rows.y[kept]))
    with stopwatch() as elapsed:
        part = HeldOut.of(classifier.decision_function, classifier.evidence_, X, held)
    return Fold(part, seconds + elapsed.seconds)
