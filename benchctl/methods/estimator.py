"""The public estimators share these scikit-learn conventions."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError
from benchctl.model.scored import predicted_classes
from benchctl.numerics.classes import codes, of_codes
from benchctl.options.domains import Domain


class Estimator(ClassifierMixin, BaseEstimator):
    """This classifier takes labels of any type. Of two, `classes_[1]` is the positive one."""

    _is_multiclass = True
    _domains: dict[str, Domain]
    classes_: Array
    class_weight: dict[Any, float] | str | None
    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._is_multiclass
        tags.input_tags.sparse = True
        return tags

    def _scores(self, X: Matrix) -> Array:
        raise NotImplementedError

    def _training_data(self, X: Matrix, y: Array) -> tuple[Matrix, Array]:
        """Return X as float64, and y as solvers take it."""
        self._check_parameters()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, order="C")
        return _canonical(X), self._signs(y)

    def _check_parameters(self) -> None:
        for name, domain in self._domains.items():
            domain.check(name, getattr(self, name))

    def _signs(self, y: Array) -> Array:
        """Learn `classes_`, and turn the labels into -1 and +1, or 0 to k - 1."""
        check_classification_targets(y)
        if (kind := type_of_target(y, input_name="y")) != "binary" and not self._is_multiclass:
            raise InputError(
                f"Only binary classification is supported. The type of the target is {kind}; "
                "wrap the estimator in OneVsRestClassifier."
            )
        self.classes_, places = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class; fitting needs rows of two")
        return of_codes(places, len(self.classes_))

    def _weights(self, y: Array, sample_weight: Array | None) -> Array:
        """Multiply each row's `sample_weight` by its `class_weight`."""
        given = np.ones(len(y)) if sample_weight is None else sample_weight
        weights = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
        if weights.shape != y.shape or weights.min() < 0:
            raise InputError("sample_weight must hold one non-negative weight for each row")
        index = codes(y)
        totals = np.bincount(index, weights)
        if np.all(totals > 0) and self.class_weight == "balanced":
            weights = weights * (totals.sum() / (len(totals) * totals))[index]
        elif np.all(totals > 0):
            labels = self.classes_[index]
            by_class = compute_class_weight(self.class_weight, classes=self.classes_, y=labels)
            weights = weights * by_class[index]
        if not np.all(np.bincount(index, weights) > 0):
            raise InputError("a class has only zero weights; give every class some weight")
        return weights

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def _gamma(self, gamma: float | str, X: Matrix, weights: Array | None = None) -> float:
        if gamma == "scale":
            variance = _variance(X, np.ones(X.shape[0]) if weights is None else weights)
            # Rounded, so that a weight and a repeated row give the very same kernel.
            return float(f"{1 / (X.shape[1] * variance):.12g}") if variance > 0 else 1.0
        return 1 / X.shape[1] if gamma == "auto" else float(gamma)

    def decision_function(self, X: Matrix) -> Array:
        """Score each class; of two, only `classes_[1]`, which a score above zero means."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64, order="C")
        return self._scores(_canonical(X))

    def predict(self, X: Matrix) -> Array:
        places = predicted_classes(self.decision_function(X))
        return self.classes_[places]


def _canonical(X: Matrix) -> Matrix:
    """Give sparse input 32-bit, sorted, unrepeated indices, and leave the caller's alone."""
    if not sparse.issparse(X):
        return X
    X = sparse.csr_matrix((X.data, X.indices, X.indptr), shape=X.shape)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def _variance(X: Matrix, weights: Array) -> float:
    """Find the variance of all entries, where a row counts as often as its weight says."""
    X, shares = X[weights > 0], weights[weights > 0] / (weights.sum() * X.shape[1])
    mean = (shares @ X).sum()
    if not sparse.issparse(X):
        return float(shares @ ((X - mean) ** 2).sum(axis=1))
    counts = np.diff(X.indptr)
    stored = np.repeat(shares, counts) @ (X.data - mean) ** 2
    return float(stored + shares @ (X.shape[1] - counts) * mean**2)
