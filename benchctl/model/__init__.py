"""A fitted model takes prepared rows to features, a score, a link and then a threshold.

Saved models hold these dataclasses field by field, so a field that changes needs a migration.
Users' pickles name them by their module, so they stay in this one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from benchctl.base.arrays import Array, Matrix
from benchctl.model.links import Link
from benchctl.model.preparation import Preparation
from benchctl.model.seen import SeenRows
from benchctl.model.summary import Summary
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.landmarks import Landmarks

Scorer: TypeAlias = Callable[[Matrix], Array]  # higher for the positive class, or a column for each


@dataclass(frozen=True)
class Sigmoid:
    """This link has P(positive) = sigmoid(slope * score + offset), and returns the log-odds."""

    slope: float = 1.0
    offset: float = 0.0

    def __call__(self, scores: Array) -> Array:
        return self.slope * scores + self.offset


@dataclass(frozen=True)
class Average:
    scorers: list[Scorer]

    def __call__(self, X: Matrix) -> Array:
        return mean_of([scorer(X) for scorer in self.scorers])


def mean_of(arrays: Sequence[Array]) -> Array:
    return sum(arrays[1:], arrays[0]) / len(arrays)


def average(scorers: Sequence[Scorer]) -> Scorer:
    """Make a scorer of the mean score. Linear scorers become one."""
    linear = [each for each in scorers if isinstance(each, Expansion) and each.basis is None]
    if len(linear) < len(scorers):
        return Average(list(scorers)) if scorers[1:] else scorers[0]
    intercept = sum(each.intercept for each in linear) / len(linear)
    return replace(linear[0], coef=mean_of([each.coef for each in linear]), intercept=intercept)


@dataclass(frozen=True)
class Model:
    scorer: Scorer
    features: Landmarks | None = None
    link: Link | None = None  # with one, the scores are log-odds
    threshold: float = 0.0
    preparation: Preparation | None = None  # from raw rows; an estimator's caller does that
    seen: SeenRows | None = None
    summary: Summary | None = None

    def scores(self, X: Matrix) -> Array:
        """Score prepared rows."""
        scores = self.scorer(self.features.transform(X) if self.features else X)
        return self.link(scores) if self.link else scores

    def margins(self, X: Matrix) -> Array:
        """Return the scores less the threshold, which are above 0 for a positive row."""
        return self.scores(X) - self.threshold
