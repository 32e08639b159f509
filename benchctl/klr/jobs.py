"""The work of a klr trial, as the workers do it."""

from typing import Any

import numpy as np

from benchctl.arrays import Array, Matrix
from benchctl.baseline import baseline_sample
from benchctl.compiled import stopwatch
from benchctl.data.splits import stratified_folds
from benchctl.experiment.classifier import INNER_FOLDS, Classifier, inner_folds
from benchctl.experiment.method import Recipe
from benchctl.experiment.trial import Bench, Result
from benchctl.experiment.tuning import Search
from benchctl.klr import metrics
from benchctl.klr.methods import Klr, Svm
from benchctl.klr.path import CostPath
from benchctl.klr.sigmoid import fit_sigmoid
from benchctl.seeds import stream

_TUNING_TOL, _TUNING_RANK = 1e-5, 512


def tune(bench: Bench, recipe: Recipe, search: Search, n_rows: int) -> Result:
    """On held-out log-loss; a built-in method without probabilities, on held-out error."""
    X, y = bench.split.X, bench.split.y
    folds = inner_folds(bench, n_rows)
    if recipe.code is None and "rank" in recipe.arguments:
        recipe = recipe.having(rank=min(recipe.arguments["rank"], _TUNING_RANK))
    y_held = np.concatenate([y[held] for _, held in folds])
    paths: dict[tuple[int, float], CostPath] = {}

    def held_out(candidate: Recipe, fold: int) -> tuple[Classifier, Array]:
        (kept, held), classifier = folds[fold], Classifier.build(candidate, bench)
        if not isinstance(model := classifier.model, Klr):
            classifier.fit(X[kept], y[kept])
            return classifier, _scores(classifier, X[held])
        # Each fold walks from cost to cost, keeping its solution and its kernel's factors.
        if (fold, model.gamma) not in paths:
            paths.pop(next((key for key in paths if key[0] == fold), (-1, 0)), None)
            model.max_memory = bench.max_bytes // INNER_FOLDS
            paths[fold, model.gamma] = model.path(X[kept], y[kept])
        fit = paths[fold, model.gamma].fit(model.cost, max(model.tol, _TUNING_TOL), model.max_iter)
        return classifier, fit.model(X[held])

    def loss(params: dict[str, Any]) -> float:
        classifiers, parts = zip(*(held_out(recipe.having(**params), k) for k in range(len(folds))))
        scores = np.concatenate(parts)
        if classifiers[0].gives_probabilities:
            return metrics.log_loss(y_held, scores)
        slope, offset = fit_sigmoid(scores, y_held)
        calibrated = metrics.log_loss(y_held, slope * scores + offset)
        # Errors tie often, above all where every row is called negative; log-loss shows the way.
        return (
            metrics.error(y_held, scores) + 1e-6 * calibrated if recipe.code is None else calibrated
        )

    return search.run(loss)


def _scores(classifier: Classifier, X: Matrix) -> Array:
    return classifier.log_odds(X) if classifier.gives_probabilities else classifier.scores(X)


def _training_rows(bench: Bench, n_rows: int) -> tuple[Matrix, Array]:
    X, y = bench.split.X, bench.split.y
    if n_rows >= len(y):
        return X, y
    rows = baseline_sample(y, n_rows, bench.seed)
    return X[rows], y[rows]


def fit(bench: Bench, recipe: Recipe, n_rows: int) -> Result:
    X, y = _training_rows(bench, n_rows)
    classifier = Classifier.build(recipe, bench)
    result = classifier.fit(X, y)
    if isinstance(classifier.model, Svm):
        result |= _audit_svm(classifier.model, X, y)
    scores = _scores(classifier, bench.split.X_test)
    return result | {"scores": scores, "is_log_odds": classifier.gives_probabilities}


def _audit_svm(svm: Svm, X: Matrix, y: Array) -> Result:
    """LIBSVM reports neither its primal objective nor a gap, so both are computed here."""
    scores, beta = svm.decision_function(X), svm.svm_.beta(len(y))
    result: Result = {"training_scores": scores, "beta": beta}
    if svm.kernel_.why_indefinite():
        return result
    half_norm = beta @ (scores - svm.model_.intercept) / 2
    primal = half_norm + svm.cost * np.maximum(1 - y * scores, 0).sum()
    gap = max(primal - (np.abs(beta).sum() - half_norm), 0) / primal
    return result | {"objective": primal, "gap": gap, "gap_precision": "float64"}


def refine(bench: Bench, recipe: Recipe, n_rows: int, beta: Array) -> Result:
    """svm-warm, from the fit that it shares with the baseline."""
    model = Classifier.build(recipe, bench).model
    with stopwatch() as elapsed:
        model.fit(*_training_rows(bench, n_rows), beta)
    scores = model.decision_function(bench.split.X_test)
    return model.facts_ | {"scores": scores, "fit_seconds": elapsed.seconds}


def score_fold(bench: Bench, recipe: Recipe, n_rows: int, n_folds: int, fold: int) -> Result:
    """Scores for Platt's sigmoid, on rows that the model has not seen; in-sample with 0 folds."""
    X, y = _training_rows(bench, n_rows)
    kept = held = np.arange(len(y))
    if n_folds:
        kept, held = stratified_folds(y, n_folds, stream(bench.seed, "platt"))[fold]
    classifier = Classifier.build(recipe, bench)
    result = classifier.fit(X[kept], y[kept])
    with stopwatch() as elapsed:
        scores = classifier.scores(X[held])
    result["fit_seconds"] += elapsed.seconds
    return result | {"scores": scores, "y": y[held]}
