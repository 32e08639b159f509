"""Put our threshold rules around any scikit-learn classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.data.part import is_frame
from benchctl.fpl.limited import LimitedClassifier
from benchctl.fpl.thresholds import Pool
from benchctl.numerics.matrices import copy_codes, row_hashes


@dataclass(frozen=True)
class _Scorer:
    """Calling this gives a fitted estimator's score for the positive class."""

    estimator: Any
    sign: int  # +1 if that is its second class

    def __call__(self, X: Any) -> Array:
        if hasattr(self.estimator, "decision_function"):
            return self.sign * np.asarray(self.estimator.decision_function(X), float).ravel()
        return np.asarray(self.estimator.predict_proba(X), float)[:, int(self.sign > 0)]


class NeymanPearson(MetaEstimatorMixin, LimitedClassifier):
    """Give any classifier a threshold that aims at a false-positive rate of `tau`.

    `estimator` needs `decision_function` or `predict_proba`. It gets the rows and labels as given,
    so it may be a pipeline that starts from a DataFrame or from text. `pos_label` is the class to
    detect, by default `classes_[1]`. Only threshold_rule="umbrella" is a guarantee: for independent
    rows, P(FPR > tau) <= `delta`, also with tied scores. "oob" and "oob-hard" average ten fits, in
    `n_jobs` processes, and "train" sets the threshold on the rows of the fit.

    After fitting: `estimators_`, and `threshold_` on their mean score for the positive class.
    `decision_function` is that score less the threshold, with scikit-learn's sign.
    """

    def __init__(
        self,
        estimator: Any,
        tau: float = 0.05,
        threshold_rule: str = "umbrella",
        delta: float = 0.05,
        pos_label: Any = None,
        *,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator, self.tau, self.threshold_rule = estimator, tau, threshold_rule
        self.delta, self.pos_label = delta, pos_label
        self.n_jobs, self.random_state = n_jobs, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        self._check_parameters()
        scoring = ("decision_function", "predict_proba")
        if not any(hasattr(self.estimator, name) for name in scoring):
            raise InputError(
                "estimator: it has no decision_function or predict_proba; give another"
            )
        if y is None:
            raise InputError("NeymanPearson requires y to be passed, but the target y is None")
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        X, y = indexable(X, y)
        signs, rng = self._towards_positive(self._signs(y)), self._rng()
        rounds = self._rounds(signs, _copy_codes(X), rng)
        seeded = _seeded(clone(self.estimator), int(rng.integers(2**31)))

        def fit_round(kept: Array, held: Array) -> tuple[_Scorer, float]:
            estimator = clone(seeded)
            estimator.fit(_safe_indexing(X, kept), y[kept])
            scorer = _Scorer(estimator, self._sign)
            return scorer, self._threshold(scorer(_safe_indexing(X, held)), signs[held])

        scorers, levels = zip(*self._fit_rounds(fit_round, rounds, "processes"))
        self._model = Pool([False] * len(rounds)).model(scorers, levels)
        self.estimators_ = [scorer.estimator for scorer in scorers]
        self.threshold_ = self._model.threshold
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimators_[0], name):
                setattr(self, name, getattr(self.estimators_[0], name))
        return self

    def decision_function(self, X: Any) -> Array:
        """Score each row; above zero means `classes_[1]`."""
        check_is_fitted(self, "estimators_")
        return self._towards_second_class(self._model.scores(X) - self.threshold_)


def _seeded(estimator: Any, seed: int) -> Any:
    names = [name for name, value in estimator.get_params().items() if value is None]
    return estimator.set_params(**{name: seed for name in names if name.endswith("random_state")})


def _copy_codes(X: Any) -> Array | None:
    """Number the rows so that equal ones share a number."""
    if sparse.issparse(X):
        return copy_codes(row_hashes(sparse.csr_matrix(X, dtype=float).sorted_indices()))
    rows = np.asarray(X, dtype=None if is_frame(X) or isinstance(X, np.ndarray) else object)
    if rows.ndim == 2 and rows.dtype.kind in "biuf":
        return copy_codes(row_hashes(rows.astype(float)))
    return copy_codes(np.unique([*map(repr, rows.tolist())], return_inverse=True)[1])
