"""Fit Platt's (1999) p = sigmoid(A score + B) on the scores of held-out rows.

Other calibrators take the sigmoid's place. The commands and `PlattSVM` both call these functions.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.data.splitter import has_two
from benchctl.klr.held_out import HeldOut, level_of
from benchctl.model import Scorer, Sigmoid
from benchctl.model.links import Coupled, EachColumn, Link, Linked
from benchctl.numerics.descent import Point, descend
from benchctl.numerics.logistic import LogisticLoss
from benchctl.numerics.pairs import Pairs

Calibrator: TypeAlias = Callable[[Array, Array, Array | None], Link]  # of scores, y and weights

INVERTED = "Platt's A is not positive, so the probabilities run against the scores"

_NEGLIGIBLE_SHIFT = 0.25  # of the scores' standard deviation
_UNFITTED_SLOPE = 2.0  # a margin of 1 gives 88%


def pooled(
    parts: Sequence[HeldOut], level: Any, y: Array, weights: Array | None
) -> tuple[Array, Array, Array | None]:
    """Join the folds' scores, labels and weights, for the model of all rows, which has `level`.

    At a small cost, an SVM's bias jumps with the class counts, and the folds' unlike biases would
    swamp their scores once pooled. Each fold's scores are then moved to the model's own level.
    """
    parts = [part for part in parts if len(part.rows)]
    shifts = np.array([np.atleast_1d(level - part.level) for part in parts])
    spread = np.concatenate([part.scores - part.scores.mean(axis=0) for part in parts]).std(axis=0)
    shifts = shifts * (np.abs(shifts).max(axis=0) > _NEGLIGIBLE_SHIFT * spread)
    rows = np.concatenate([part.rows for part in parts])
    scores = np.concatenate([part.scores + shift for part, shift in zip(parts, shifts)])
    return scores, y[rows], None if weights is None else weights[rows]


def calibrated(
    scorer: Scorer,
    parts: Sequence[Any],
    X: Matrix,
    y: Array,
    weights: Array | None,
    calibrator: Calibrator,
) -> Linked | Coupled:
    """Give an SVM a two-class calibrator from its folds; among many classes, one for each pair."""
    if not isinstance(scorer, Pairs):
        return Linked(scorer, calibrator(*class_scores(scorer, parts, X, y, weights)))
    links = []
    for number, (a, b) in enumerate(combinations(range(len(scorer.counts)), 2)):
        own = [part.of_pair(number, a, b, y) for part in parts]
        # A class that is too rare to be held out leaves nothing to fit.
        if has_two(y[np.concatenate([part.rows for part in own])]):
            scores, labels, own_weights = pooled(own, 0.0, y, weights)
            links.append(calibrator(scores, np.where(labels == a, 1.0, -1.0), own_weights))
        else:
            links.append(Sigmoid(_UNFITTED_SLOPE))
    return Coupled(scorer, EachColumn(links))


def class_scores(
    scorer: Scorer, parts: Sequence[Any], X: Matrix, y: Array, weights: Array | None
) -> tuple[Array, Array, Array | None]:
    """Pool an SVM's held-out scores: one for each row, or among many classes one for each class."""
    if isinstance(scorer, Pairs):
        return pooled([part.votes(scorer, X, y) for part in parts], 0.0, y, weights)
    return pooled(parts, level_of(scorer, X), y, weights)


def fit_link(scores: Array, y: Array, weights: Array | None = None) -> Link:
    """Fit a sigmoid; among many classes, one for each against the rest."""
    if scores.ndim == 1:
        return fit_sigmoid(scores, y, weights)
    signs = (np.where(y == label, 1.0, -1.0) for label in range(scores.shape[1]))
    return EachColumn([fit_sigmoid(column, own, weights) for column, own in zip(scores.T, signs)])


def smoothed_loss(y: Array, weights: Array | None) -> LogisticLoss:
    weights = np.ones(len(y)) if weights is None else weights
    n_pos, n_neg = weights[y > 0].sum(), weights[y <= 0].sum()
    targets = np.where(y > 0, (n_pos + 1) / (n_pos + 2), 1 / (n_neg + 2))
    return LogisticLoss(weights * targets, weights * (1 - targets))


@dataclass(frozen=True)
class _Newton(Point):
    step: Array


def fit_sigmoid(scores: Array, y: Array, weights: Array | None = None) -> Sigmoid:
    """Maximise the likelihood of Platt's smoothed targets, which keep A and B finite.

    Newton's method stops when its next step would gain nothing but rounding.
    The signs are the lecture's: LIBSVM stores probA = -A and probB = -B.
    """
    loss = smoothed_loss(y, weights)
    centre, spread = scores.mean(), np.ptp(scores)
    if spread <= 1e-12 * abs(centre):
        return Sigmoid(0.0, loss.log_odds)
    design = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])

    def evaluate(w: Array) -> _Newton:
        value, slope, curvature = loss(design @ w)
        gradient, hessian = slope @ design, design.T * curvature @ design + 1e-12 * np.eye(2)
        return _Newton(w, value, gradient, -np.linalg.solve(hessian, gradient))

    def is_done(point: _Newton) -> bool:
        return bool(-point.gradient @ point.step <= 1e-22 * point.value)

    start = evaluate(np.array([0.0, loss.log_odds]))
    slope, offset = descend(evaluate, start, lambda point: point.step, is_done, 200)[0].w
    return Sigmoid(float(slope / spread), float(offset - slope / spread * centre))


def described(link: Link) -> tuple[dict[str, float], str]:
    """Return a lone sigmoid's columns of results.csv, and its note."""
    if not isinstance(link, Sigmoid):
        return {}, ""
    return {"platt_a": link.slope, "platt_b": link.offset}, INVERTED if link.slope <= 0 else ""
