"""Measure and score a classifier under a limit tau on the false-positive rate.

The positive class is `pos_label`, or else the larger of the two labels.
"""

from typing import Any

import numpy as np
from sklearn.metrics import make_scorer
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.numerics.roc import area_up_to, best_tpr, np_of_rates
from benchctl.options.domains import SHARE_OR_ALL


def np_score(y_true: Any, y_pred: Any, tau: float = 0.05, *, pos_label: Any = None) -> float:
    """Return max(FPR / tau, 1) - TPR of predicted labels. Lower is better; rejecting all is 1."""
    is_positive, label = _classes(y_true, y_pred, tau, pos_label)
    if not np.isin(y_pred, y_true).all():
        raise InputError("y_pred holds a value that is not a label; give labels, not scores")
    accepted = np.ravel(y_pred) == label
    return np_of_rates(accepted[~is_positive].mean(), accepted[is_positive].mean(), tau)


def tpr_at_tau(y_true: Any, y_score: Any, tau: float = 0.05, *, pos_label: Any = None) -> float:
    """Return the best TPR of any threshold whose FPR here is at most tau. Higher is better."""
    return best_tpr(_classes(y_true, y_score, tau, pos_label)[0], _scores(y_score), tau)


def partial_auc(y_true: Any, y_score: Any, tau: float = 0.05, *, pos_label: Any = None) -> float:
    """Return the area under the ROC curve from FPR 0 to tau, divided by tau. Higher is better.

    Unlike scikit-learn's `max_fpr`, it is not rescaled so that chance gives 1/2.
    """
    return area_up_to(_classes(y_true, y_score, tau, pos_label)[0], _scores(y_score), tau)


def _classes(y_true: Any, other: Any, tau: float, pos_label: Any) -> tuple[Array, Any]:

    SHARE_OR_ALL.check("tau", tau)
    check_consistent_length(y_true, other)
    y = column_or_1d(y_true)
    labels = np.unique(y)
    label = labels[-1] if pos_label is None else pos_label
    if len(labels) != 2 or label not in labels:
        raise InputError(f"y_true has the labels {labels[:5]}; it needs the positive and one other")
    return y == label, label


def _scores(y_score: Any) -> Array:

    return column_or_1d(check_array(y_score, ensure_2d=False, dtype=float, input_name="y_score"))


_SCORES = ("decision_function", "predict_proba")


def np_scorer(tau: float = 0.05, *, pos_label: Any = None) -> Any:
    """Make a scorer of minus the NP-score of `predict`, since scikit-learn maximises."""
    return make_scorer(np_score, greater_is_better=False, tau=tau, pos_label=pos_label)


def tpr_at_tau_scorer(tau: float = 0.05, *, pos_label: Any = None) -> Any:
    """Make a scorer that takes `tpr_at_tau` of an estimator's scores."""
    return make_scorer(tpr_at_tau, response_method=_SCORES, tau=tau, pos_label=pos_label)


def partial_auc_scorer(tau: float = 0.05, *, pos_label: Any = None) -> Any:
    """Make a scorer that takes `partial_auc` of an estimator's scores."""
    return make_scorer(partial_auc, response_method=_SCORES, tau=tau, pos_label=pos_label)
