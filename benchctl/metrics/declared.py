"""Declare the built-in metrics."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from benchctl.base.arrays import Array
from benchctl.cache.memoize import remembered
from benchctl.metrics import bootstrap
from benchctl.metrics.intervals import LEVEL
from benchctl.metrics.metric import Metric, declare
from benchctl.metrics.test_rows import Placements, Resampled, RowMean, class_balanced
from benchctl.model.scored import Scored, probabilities
from benchctl.numerics import roc
from benchctl.numerics.softmax import log_softmax

N_BINS = 15

_loss = partial(Metric, direction="lower", low=0)
_rate = partial(Metric, direction="lower", low=0, high=1)


def floored_log10(error: Array | float, n_test: int) -> Array:
    """Take the logarithm of an error, with a floor that keeps a perfect score finite."""
    return np.log10(np.maximum(error, 0.5 / n_test))


def reliability_bins(scored: Scored) -> dict[str, Array]:
    """For each bin that has rows, find their mean probability and the share that came true."""
    log_odds, came_true = scored.forecast
    p = expit(log_odds)
    # A probability on an edge, such as 7/15, belongs to the upper bin however it was rounded.
    numbers = np.minimum(p * N_BINS + 1e-9, N_BINS - 1).astype(int)
    bins, place, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    return {
        "bin": bins,
        "count": counts,
        "probability": np.bincount(place, p) / counts,
        "frequency": np.bincount(place, came_true) / counts,
    }


def _calibration_error(scored: Scored) -> float:
    bins = reliability_bins(scored)
    return float(bins["count"] @ np.abs(bins["probability"] - bins["frequency"]) / len(scored.y))


def _cross_entropy(scored: Scored) -> Array:
    if scored.n_classes > 2:
        return -log_softmax(scored.scores)[np.arange(len(scored.y)), scored.actual]
    return np.logaddexp(0, -scored.y * scored.scores)  # exp overflows for margins below -709


def _squared_miss(scored: Scored) -> Array:
    if scored.n_classes == 2:
        return (expit(scored.scores) - (scored.y > 0)) ** 2
    misses = probabilities(scored.scores)
    misses[np.arange(len(misses)), scored.actual] -= 1
    return (misses**2).sum(axis=1) / 2


def _balanced_errors(scored: Scored) -> RowMean:
    is_wrong = scored.predicted != scored.actual
    return RowMean(class_balanced(is_wrong, scored.actual), scored.groups, False, 1.0)


def _auc(scored: Scored) -> float:
    views = scored.against_the_rest() if scored.n_classes > 2 else [scored]
    return float(np.mean([roc.auc(each.y > 0, each.scores) for each in views]))


def _auc_evidence(scored: Scored) -> Placements | RowMean:
    """Find each row's part in the AUC. DeLong's terms are linear, so classes' are averaged."""
    if scored.n_classes == 2:
        return Placements.of(scored)
    parts = [Placements.of(each) for each in scored.against_the_rest()]
    terms = sum(class_balanced(each.values, each.is_positive) for each in parts) / len(parts)
    return RowMean(2 * terms - np.mean(terms), scored.groups, False, 1.0)


def _near_tau(row: int, scored: Scored) -> Resampled:
    given = (scored.y > 0, scored.groups, scored.scores, scored.threshold, scored.tau)
    return Resampled.of(remembered(bootstrap.draws_near_tau, *given)[row], scored)


def _np_evidence(scored: Scored) -> Resampled:
    """Bound the NP-score by two rates' 97.5% intervals, since thresholds aim at its kink."""
    fpr, tpr = (rate.evidence_of([scored]).interval(LEVEL / 2) for rate in (FPR, TPR))
    low, high = (roc.np_of_rates(*rates, scored.tau) for rates in zip(fpr, tpr[::-1]))
    return replace(_near_tau(2, scored), bounds=(low, high))


ERROR = declare(
    _rate(
        "error",
        meaning="the share of test rows that are misclassified",
        needs="labels",
        reported_by=("online", "klr", "fpl", "predict"),
        per_row=lambda s: s.predicted != s.actual,
    )
)
declare(
    _rate(
        "balanced_error",
        heading="balanced error",
        meaning="the mean over the classes of the share of their rows that are misclassified",
        needs="labels",
        reported_by=("klr", "fpl", "predict"),
        value=lambda s: float(_balanced_errors(s).values.mean()),
        evidence=_balanced_errors,
    )
)
LOG10_ERROR = declare(
    Metric(
        "log10_error",
        direction="lower",
        heading="log10 error",
        decimals=3,
        meaning="the error as a power of ten",
        needs="labels",
        reported_by=("online", "klr", "fpl"),
        value=lambda s: float(floored_log10(ERROR(s), len(s.y))),
        tested_as=ERROR.name,
    )
)
MSE = declare(
    _loss(
        "mse",
        heading="MSE",
        meaning="the mean squared error on the test rows",
        needs="estimates",
        reported_by=("online", "predict"),
        per_row=lambda s: (s.scores - s.y) ** 2,
    )
)
for _of_nodes in (ERROR, MSE):  # online's are the nodes' means, and these are their mean model's
    declare(
        replace(_of_nodes, name=f"mean_model_{_of_nodes.name}", heading="", reported_by=("online",))
    )

LOG_LOSS = declare(
    _loss(
        "log_loss",
        heading="log-loss",
        meaning="the mean of minus the logarithm of the probability given to the true class",
        needs="probabilities",
        reported_by=("klr", "predict"),
        per_row=_cross_entropy,
    )
)
declare(
    _rate(
        "brier",
        heading="Brier score",
        meaning="the mean squared error of the probabilities",
        needs="probabilities",
        reported_by=("klr", "predict"),
        per_row=_squared_miss,
    )
)
declare(
    _rate(
        "ece",
        heading="ECE",
        meaning=f"the mean gap between probability and frequency, in {N_BINS} bins",
        needs="probabilities",
        reported_by=("klr",),
        value=_calibration_error,
        is_tested=False,  # resampling biases it
    )
)
AUC = declare(
    _rate(
        "auc",
        direction="higher",
        heading="AUC",
        meaning="the chance that a row of a class scores above a row of another, for that class",
        needs="scores",
        reported_by=("klr",),
        is_ranking=True,
        value=_auc,
        evidence=_auc_evidence,
    )
)
declare(
    _loss(
        "hinge_loss",
        meaning="the SVM's loss, max(0, 1 - margin)",
        needs="scores",
        reported_by=("klr",),
        needs_two_classes=True,
        per_row=lambda s: np.maximum(1 - s.y * s.scores, 0),
    )
)
declare(
    _loss(
        "scaled_cross_entropy",
        meaning="the log-loss in bits, with the scores taken for log-odds",
        needs="scores",
        reported_by=("klr",),
        needs_two_classes=True,
        per_row=lambda s: _cross_entropy(s) / math.log(2),
    )
)

_accepted = partial(
    _rate,
    needs="labels",
    reported_by=("fpl", "predict"),
    needs_two_classes=True,
    per_row=lambda s: s.accepted,
    is_marked=False,
)
_within_tau = partial(_rate, reported_by=("fpl",), needs_tau=True, is_ranking=True)
FPR = declare(
    _accepted("fpr", heading="FPR", meaning="the share of negatives flagged", among=-1, limit="tau")
)
TPR = declare(
    _accepted(
        "tpr", direction="higher", heading="TPR", meaning="the share of positives caught", among=1
    )
)
NP_SCORE = declare(
    _within_tau(
        "np_score",
        low=None,
        high=None,
        heading="NP-score",
        meaning="the share of positives missed, plus a penalty for false positives beyond tau",
        needs="labels",
        reported_by=("fpl", "predict"),
        value=lambda s: float(roc.np_of_rates(FPR(s), TPR(s), s.tau)),
        evidence=_np_evidence,
    )
)
declare(
    _within_tau(
        "over_limit",
        kind="flag",
        meaning="whether the test FPR passes tau",
        needs="labels",
        among=-1,
        is_ranking=False,
        value=lambda s: bool(FPR(s) > s.tau + 1e-12),
        is_tested=False,
    )
)
TPR_AT_TAU = declare(
    _within_tau(
        "tpr_at_tau",
        direction="higher",
        heading="TPR@tau",
        meaning="the best TPR of any threshold whose test FPR is at most tau",
        needs="scores",
        value=lambda s: roc.best_tpr(s.y > 0, s.scores, s.tau),
        evidence=partial(_near_tau, 1),
    )
)
PARTIAL_AUC = declare(
    _within_tau(
        "partial_auc",
        direction="higher",
        heading="pAUC",
        meaning="the mean TPR over the false-positive rates from 0 to tau",
        needs="scores",
        value=lambda s: roc.area_up_to(s.y > 0, s.scores, s.tau),
        evidence=partial(_near_tau, 0),
    )
)
