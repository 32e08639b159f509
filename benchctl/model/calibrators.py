"""These links, beside the sigmoid, turn a score into log-odds."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit, logit

from benchctl.base.arrays import Array


@dataclass(frozen=True)
class Interpolated:
    """The probability runs in straight lines between the knots, and is level beyond them."""

    knots: Array
    probabilities: Array

    def __call__(self, scores: Array) -> Array:
        return logit(np.interp(scores, self.knots, self.probabilities))


@dataclass(frozen=True)
class Steps:
    """A score that reaches n of the rising `edges` gets log_odds[n]."""

    edges: Array
    log_odds: Array

    def __call__(self, scores: Array) -> Array:
        return self.log_odds[np.searchsorted(self.edges, scores, side="right")]


@dataclass(frozen=True)
class Beta:
    """The log-odds are a ln p - b ln(1 - p) + c, where p is the sigmoid of the score."""

    a: float
    b: float
    c: float

    def __call__(self, scores: Array) -> Array:
        return self.a * log_expit(scores) - self.b * log_expit(-scores) + self.c
