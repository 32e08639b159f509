"""The scikit-learn conventions that the three public estimators share."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from benchctl.arrays import Array, Matrix
from benchctl.domains import Domain
from benchctl.errors import InputError


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """Two classes of any label type; the second of `classes_` is the positive one."""

    _domains: dict[str, Domain]
    classes_: Array
    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags

    def _scores(self, X: Matrix) -> Array:
        raise NotImplementedError

    def _training_data(self, X: Matrix, y: Array) -> tuple[Matrix, Array]:
        """X as float64, and y as -1 and +1."""
        for name, domain in self._domains.items():
            domain.check(name, getattr(self, name))
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, order="C")
        check_classification_targets(y)
        if (kind := type_of_target(y, input_name="y")) != "binary":
            raise InputError(
                f"Only binary classification is supported. The type of the target is {kind}; "
                "wrap the estimator in OneVsRestClassifier."
            )
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise InputError("y has only one class; fitting needs rows of two")
        return _canonical(X), np.where(y == self.classes_[1], 1.0, -1.0)

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def _gamma(self, gamma: float | str, X: Matrix) -> float:
        if gamma == "scale":
            variance = X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
            return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0
        return 1 / X.shape[1] if gamma == "auto" else float(gamma)

    def decision_function(self, X: Matrix) -> Array:
        """A score for each row; above zero means `classes_[1]`."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64, order="C")
        return self._scores(_canonical(X))

    def predict(self, X: Matrix) -> Array:
        is_positive = self.decision_function(X) > 0
        return self.classes_[is_positive.astype(int)]


def _canonical(X: Matrix) -> Matrix:
    """Sparse input with 32-bit, sorted, unrepeated indices, leaving the caller's matrix alone."""
    if not sparse.issparse(X):
        return X
    X = sparse.csr_matrix((X.data, X.indices, X.indptr), shape=X.shape)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
