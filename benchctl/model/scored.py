"""Hold what a model made of each test row, which is the evidence behind its metrics."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import expit, logsumexp

from benchctl.base.arrays import Array
from benchctl.numerics.classes import codes
from benchctl.numerics.softmax import log_softmax


@dataclass(frozen=True)
class Scored:
    y: Array  # -1 and +1, 0 to k - 1, or real targets
    scores: Array  # for more than two classes, with a column for each
    threshold: float = 0.0  # a row is predicted positive where its score is above this
    is_log_odds: bool = False  # with many columns: their softmax gives the probabilities
    has_classes: bool = True
    estimates_y: bool = False  # the scores were fitted to y by least squares
    tau: float = 0.0  # the limit on the false-positive rate, if there is one
    weights: Array | None = None  # of the rows, which only tuning uses
    rows: Array | None = None  # each row's position in its data set, a test file after training
    groups: Array | None = None  # a number that rows share if they are not independent
    # Each row's term of the metrics that do not follow from `scores`, by the metric's name.
    row_losses: dict[str, Array] = field(default_factory=dict)
    # The value of each of the user's metrics, and then its values in the draws of the bootstrap.
    draws: dict[str, Array] = field(default_factory=dict)

    def __getitem__(self, rows: Array) -> "Scored":
        arrays: dict[str, Any] = {
            name: each[rows] for name, each in vars(self).items() if isinstance(each, np.ndarray)
        }
        return replace(self, **arrays, row_losses={k: v[rows] for k, v in self.row_losses.items()})

    @property
    def accepted(self) -> Array:
        """Tell whether each row is predicted positive."""
        return self.scores > self.threshold

    @property
    def n_classes(self) -> int:
        return self.scores.shape[1] if self.scores.ndim == 2 else 2

    @property
    def actual(self) -> Array:
        """Return each row's class, as its place among the classes."""
        return codes(self.y)

    @property
    def predicted(self) -> Array:
        return predicted_classes(self.scores - self.threshold)

    @property
    def forecast(self) -> tuple[Array, Array]:
        """Return the log-odds of an event, and whether it came true.

        The event is the positive class; among many classes, that the predicted one is right.
        """
        if self.n_classes == 2:
            return self.scores, self.y > 0
        ranked = np.sort(self.scores, axis=1)
        return ranked[:, -1] - logsumexp(ranked[:, :-1], axis=1), self.predicted == self.actual

    def against_the_rest(self) -> Iterator["Scored"]:
        """Yield a two-class view for each class that some rows have, and some do not."""
        scores = log_softmax(self.scores) if self.is_log_odds else self.scores
        for label in np.unique(self.actual) if np.ptp(self.y) else ():
            y = np.where(self.y == label, 1.0, -1.0)
            yield replace(self, y=y, scores=scores[:, label], is_log_odds=False)


def predicted_classes(margins: Array) -> Array:
    """Return each row's class, as its place among the classes."""
    return margins.argmax(axis=1) if margins.ndim == 2 else (margins > 0).astype(np.intp)


def probabilities(log_odds: Array) -> Array:
    """Return a column for each class."""
    return (
        np.exp(log_softmax(log_odds)) if log_odds.ndim == 2 else expit(np.outer(log_odds, [-1, 1]))
    )
