"""Put a user's classifier behind the contract of the built-in ones."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import log_expit

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError, describe
from benchctl.base.timing import untimed
from benchctl.methods.contract import Classifier, Scale
from benchctl.methods.user_code import Code, dump_fitted, load_fitted
from benchctl.model import Scorer
from benchctl.numerics.classes import n_classes
from benchctl.numerics.matrices import MAX_DENSE_WIDTH
from benchctl.numerics.solution import Evidence

_SUREST = 34.538776394910684  # the log-odds of a probability of 1 - 1e-15


@dataclass
class UserClassifier(Classifier):
    """This adapter gives a user's object copies of the rows, and checks all that comes back."""

    link: Scale = "none"
    takes_weights: bool = False
    code: Code | None = field(default=None, compare=False)
    construct: Any = field(default=None, compare=False)
    model: Any = field(default=None, compare=False)
    n_classes: int = field(default=2, compare=False)
    parts: list["UserClassifier"] = field(default_factory=list, compare=False)  # one for each class

    is_costly_to_keep = True
    follows_setting = True
    is_multiclass = True

    @property
    def uses(self) -> set[str]:
        return {"weight"} if self.takes_weights else set()

    def around(self, construct: Callable[[], Any]) -> Self:
        return replace(self, construct=construct)

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> None:
        """Fit on labels of -1 and +1, or else on 0 and 1.

        Some libraries refuse -1, and some take it for "no label" and so learn one class. Many
        classes are numbered from 0. What cannot score each of those is set against the rest.
        """
        self.n_classes, self.parts = n_classes(y), []
        try:
            self.fit_as_given(X, y.astype(int), sample_weight)
            if self.n_classes > 2:
                with untimed():
                    self.decision_function(X[:4])
        except Exception as error:
            try:
                if self.n_classes == 2:
                    self.fit_as_given(X, (y > 0).astype(int), sample_weight)
                else:
                    self._fit_against_the_rest(X, y, sample_weight, describe(error))
            except Exception:
                raise error from None

    def _fit_against_the_rest(self, X: Matrix, y: Array, weights: Array | None, why: str) -> None:
        parts = [replace(self) for _ in range(self.n_classes)]
        for label, part in enumerate(parts):
            part.fit(X, np.where(y == label, 1.0, -1.0), weights)
        self.parts, self.note_ = parts, f"each class was set against the rest, after: {why}"
        self.evidence_ = min((part.evidence_ for part in parts), key=lambda each: each.converged)

    def fit_as_given(self, X: Matrix, y: Array, weights: Array | None) -> None:
        with untimed():
            self.model = self.construct()
            X = self._copy(X)
            weighted = {} if weights is None else {"sample_weight": weights.copy()}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            self.model.fit(X, y, **weighted)
        if np.size(classes := getattr(self.model, "classes_", (-1, 1))) < 2:
            raise InputError(f"it learnt only the class {classes}")
        doubt, exceptions = "", sys.modules.get("sklearn.exceptions")
        for warning in caught:
            if exceptions and isinstance(warning.message, exceptions.ConvergenceWarning):
                doubt = describe(warning.message).removeprefix("ConvergenceWarning: ")
        counts = np.ravel(getattr(self.model, "n_iter_", []))
        n_iter = int(counts.max()) if counts.dtype.kind == "i" and counts.size else None
        self.evidence_ = Evidence(not doubt, n_iter, why_stopped=doubt)

    def scorer(self) -> Scorer:
        if self.parts:
            return AgainstTheRest([part.scorer() for part in self.parts], self.link == "log-odds")
        assert self.code is not None
        pickled = np.frombuffer(dump_fitted(self.model, self.code), np.uint8)
        return PickledScorer(pickled, self.link == "log-odds", self.n_classes)

    def decision_function(self, X: Matrix) -> Array:
        if self.parts:
            scorers: list[Scorer] = [part.decision_function for part in self.parts]
            return AgainstTheRest(scorers, self.link == "log-odds")(X)
        if self.link == "log-odds":
            return self._log_odds(X)
        if not hasattr(self.model, "decision_function"):
            return self._probabilities(X)
        if self.n_classes > 2 and getattr(self.model, "decision_function_shape", "") == "ovo":
            raise InputError("decision_function scores pairs of classes")
        return self._checked(self.model.decision_function(self._copy(X)), X, "decision_function")

    def _log_odds(self, X: Matrix) -> Array:
        """Return finite log-odds, so that one sure mistake does not make the log-loss infinite.

        Surer ones are squeezed and not cut off, which keeps their order and so the AUC.
        """
        p = self._probabilities(X)
        with np.errstate(divide="ignore"):
            log_odds = np.log(np.maximum(p, 0))
            log_odds -= np.log(np.maximum(1 - p, 0)) if p.ndim == 1 else 0
        log_odds = np.clip(log_odds, -800, 800)
        kept = np.clip(log_odds, -_SUREST, _SUREST)
        return kept + 1e-9 * (log_odds - kept)

    def _probabilities(self, X: Matrix) -> Array:
        """Return each row's probability of the positive class, or of each of many."""
        p = np.asarray(self.model.predict_proba(self._copy(X)))
        if p.ndim == 2 and p.shape[1] == self.n_classes:
            if (np.abs(p.sum(axis=1) - 1) > 1e-3).any():
                raise InputError(
                    f"predict_proba returned {p.shape[1]} columns that do not sum to 1"
                )
            if self.n_classes == 2:
                p = p[:, np.argmax(getattr(self.model, "classes_", [-1, 1]))]
        elif p.ndim == 2 and len(p) > 9 and (p == 1).all():
            raise InputError("predict_proba returned one column of ones, as for a single class")
        p = self._checked(p, X, "predict_proba")
        if p.min() < -1e-9 or p.max() > 1 + 1e-9:
            raise InputError("predict_proba returned a value outside 0 to 1")
        return p

    def _checked(self, values: Any, X: Matrix, source: str) -> Array:
        scores, n_rows, k = np.asarray(values, dtype=float), X.shape[0], self.n_classes
        if scores.shape not in ([(n_rows, k)] if k > 2 else [(n_rows,), (n_rows, 1)]):
            raise InputError(f"{source} returned shape {scores.shape} for {n_rows} rows")
        if not np.isfinite(scores).all():
            raise InputError(f"{source} returned NaN or an infinite value")
        if k == 2:
            return scores.ravel()
        return scores[:, np.argsort(getattr(self.model, "classes_", range(k)))]

    def _copy(self, X: Matrix) -> Matrix:
        """Copy X, which a user's method may overwrite. It gets an array unless that is wide."""
        if sparse.issparse(X) and X.shape[1] <= MAX_DENSE_WIDTH and not _takes_sparse(self.model):
            return X.toarray()
        return X.copy()


@dataclass(frozen=True)
class PickledScorer:
    """This scorer is a user's fitted classifier. Calling it runs whatever the pickle holds."""

    pickled: Array  # bytes
    is_log_odds: bool
    n_classes: int = 2

    @cached_property
    def _classifier(self) -> UserClassifier:
        model, link = load_fitted(self.pickled.tobytes()), self.is_log_odds
        return UserClassifier("log-odds" if link else "none", model=model, n_classes=self.n_classes)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the loaded classifier out, since its modules cannot go to another process."""
        return {name: value for name, value in vars(self).items() if name != "_classifier"}

    def __call__(self, X: Matrix) -> Array:
        return self._classifier.decision_function(X)


@dataclass(frozen=True)
class AgainstTheRest:
    """This joins a two-class scorer for each class. Their probabilities are made to sum to 1."""

    scorers: list[Scorer]
    is_log_odds: bool

    def __call__(self, X: Matrix) -> Array:
        scores = np.column_stack([scorer(X) for scorer in self.scorers])
        return log_expit(scores) if self.is_log_odds else scores


def _takes_sparse(model: Any) -> bool:
    if not (hasattr(model, "get_params") and hasattr(model, "__sklearn_tags__")):
        return False
    return bool(model.__sklearn_tags__().input_tags.sparse)
