"""Fitting and scoring any classifier, ours or a user's, for the `klr` and `fpl` families."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import get_tags

from benchctl.arrays import Array, Matrix
from benchctl.compiled import stopwatch
from benchctl.data.scaling import MAX_DENSE_WIDTH
from benchctl.data.splits import class_counts, smallest_class, stratified_folds, stratified_sample
from benchctl.errors import InputError, describe
from benchctl.experiment.method import Recipe
from benchctl.experiment.trial import Bench, Result
from benchctl.seeds import derive, stream

INNER_FOLDS = 3
THREADED_ABOVE = 10_000  # rows
_PROBABILITY_FLOOR = 1e-15


@dataclass(frozen=True)
class Classifier:
    """A built-in model may leave columns for its row in `facts_`."""

    model: Any
    is_builtin: bool

    @classmethod
    def build(cls, recipe: Recipe, bench: Bench) -> "Classifier":
        model = recipe.build(derive(bench.seed, "method"), max_memory=bench.max_bytes)
        return cls(model, recipe.code is None)

    def fit(self, X: Matrix, y: Array) -> Result:
        """Fit, and return `fit_seconds`, `status` and whatever else the model tells."""
        X, y = self._own_copy(X), y if self.is_builtin else y.astype(int)
        with warnings.catch_warnings(record=True) as caught, stopwatch() as elapsed:
            warnings.simplefilter("always", ConvergenceWarning)
            self.model.fit(X, y)
        facts = {"fit_seconds": elapsed.seconds, "status": "ok", "message": ""}
        for warning in caught:
            if isinstance(warning.message, ConvergenceWarning):
                message = describe(warning.message).removeprefix("ConvergenceWarning: ")
                facts |= {"status": "not_converged", "message": message}
        if self.is_builtin:
            return facts | self.model.facts_
        n_iter = np.ravel(getattr(self.model, "n_iter_", []))
        return facts | ({"n_iter": int(n_iter.max())} if n_iter.dtype.kind == "i" else {})

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.model, "predict_proba")

    def scores(self, X: Matrix) -> Array:
        """Higher means more positive."""
        if not hasattr(self.model, "decision_function"):
            return self._probabilities(X)
        return _checked(self.model.decision_function(self._own_copy(X)), X, "decision_function")

    def log_odds(self, X: Matrix) -> Array:
        if self.is_builtin:  # their scores are the log-odds, which need no clipping
            return self.scores(X)
        return logit(np.clip(self._probabilities(X), _PROBABILITY_FLOOR, 1 - _PROBABILITY_FLOOR))

    def _probabilities(self, X: Matrix) -> Array:
        p = np.asarray(self.model.predict_proba(self._own_copy(X)))
        if p.ndim == 2 and p.shape[1] == 2:
            if (np.abs(p.sum(axis=1) - 1) > 1e-3).any():
                raise InputError("predict_proba returned two columns that do not sum to 1")
            p = p[:, np.argmax(getattr(self.model, "classes_", [-1, 1]))]
        p = _checked(p, X, "predict_proba")
        if p.min() < -1e-9 or p.max() > 1 + 1e-9:
            raise InputError("predict_proba returned a value outside 0 to 1")
        return p

    def _own_copy(self, X: Matrix) -> Matrix:
        """A user's method may overwrite its input. It gets an array unless that would be wide."""
        if self.is_builtin:
            return X
        if sparse.issparse(X) and X.shape[1] <= MAX_DENSE_WIDTH and not _takes_sparse(self.model):
            return X.toarray()
        return X.copy()


def _takes_sparse(model: Any) -> bool:
    return (
        hasattr(model, "get_params")
        and hasattr(model, "__sklearn_tags__")
        and get_tags(model).input_tags.sparse
    )


def _checked(values: Any, X: Matrix, source: str) -> Array:
    scores = np.asarray(values, dtype=float)
    if scores.shape not in ((X.shape[0],), (X.shape[0], 1)):
        raise InputError(f"{source} returned shape {scores.shape} for {X.shape[0]} rows")
    if not np.isfinite(scores).all():
        raise InputError(f"{source} returned NaN or an infinite value")
    return scores.ravel()


def inner_folds(bench: Bench, n_rows: int) -> list[tuple[Array, Array]]:
    """The (kept, held-out) training rows on which every method is tuned."""
    y = bench.split.y
    rows = stratified_sample(y, n_rows, stream(bench.seed, "tuning rows"))
    folds = stratified_folds(y[rows], INNER_FOLDS, stream(bench.seed, "tuning folds"))
    return [(rows[kept], rows[held]) for kept, held in folds]


def why_no_folds(y: Array) -> str:
    if smallest_class(y) >= 2:
        return ""
    return f"cross-validation needs two rows of each class, but {class_counts(y)}"


def worst_verdict(fits: list[Result]) -> tuple[str, str]:
    """The status and message for a row that is made of several fits."""
    worst = max(fits, key=lambda fit: (fit["status"] != "ok", fit.get("gap", 0)))
    return worst["status"], worst["message"]
