"""These scorers join a scorer to a link, which is a map from scores to log-odds.

With more than two classes, log-odds are any scores whose softmax gives the probabilities.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import expit, log_expit

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.pairs import Pairs, couple

Link: TypeAlias = Callable[[Array], Array]


@dataclass(frozen=True)
class EachColumn:
    """This has a two-class link for each column, and makes their probabilities sum to 1."""

    links: list[Link]

    def log_odds(self, scores: Array) -> Array:
        return np.column_stack([link(column) for link, column in zip(self.links, scores.T)])

    def __call__(self, scores: Array) -> Array:
        return log_expit(self.log_odds(scores))


@dataclass(frozen=True)
class Linked:
    scorer: Callable[[Matrix], Array]
    link: Link

    def __call__(self, X: Matrix) -> Array:
        return self.link(self.scorer(X))


@dataclass(frozen=True)
class Coupled:
    """This finds the classes' probabilities from a link for each pair of them."""

    pairs: Pairs
    links: EachColumn

    def __call__(self, X: Matrix) -> Array:
        blocks = self.pairs.map(lambda scores, _: couple(expit(self.links.log_odds(scores))), X)
        return np.log(np.vstack(blocks))
