"""Generate streams with a known true model. Features and true weights are standard normal."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array
from benchctl.base.seeds import stream
from benchctl.data.catalogue.entries import Entry
from benchctl.data.part import Part

DRIFT = "synthetic-drift"

_DRIFT_WIDTH, _DRIFT_RADIUS, _DRIFT_TEST_ROWS = 10, 3.0, 1000


def generate(entry: Entry, real_targets: bool = False) -> list[Part]:
    """Generate the training and test rows of a synthetic catalogue entry."""
    assert entry.test is not None
    width, parts = entry.train.features, (entry.train, entry.test)
    if entry.name == DRIFT:
        drift = Drift(entry.train.rows // Drift.rounds, 0, real_targets)
        drawn = [drift.train(), drift.test(drift.rounds)]
    else:
        rng, is_real = stream(0, entry.name), entry.name == "synthetic-squared"
        w, drawn = rng.standard_normal(width), []
        for part in parts:
            X = rng.standard_normal((part.rows, width))
            drawn.append((X, _labels(X, w, is_real, rng)))
    return [
        Part(part.name, sparse.csr_matrix(X), y, np.arange(len(y)) + 1, width)
        for part, (X, y) in zip(parts, drawn)
    ]


@dataclass(frozen=True)
class Drift:
    """This stream's true model goes round a circle of radius 3, once in `period` rounds.

    Each round has a row for each node. A shorter stream is the start of a longer one.
    """

    n_nodes: int
    seed: int
    real_targets: bool
    rounds: int = 1000
    period: float = 500
    draw: int = 0

    def model(self, rounds: Array | int) -> Array:
        """Return the true weights in a round, counted from 1, or a row of them for each round."""
        first, second = stream(self.seed, DRIFT, "plane").standard_normal((2, _DRIFT_WIDTH))
        first /= math.sqrt((first**2).sum())
        second -= (first * second).sum() * first
        second /= math.sqrt((second**2).sum())
        angle = 2 * np.pi * (np.asarray(rounds)[..., None] - 1) / self.period
        return _DRIFT_RADIUS * (first * np.cos(angle) + second * np.sin(angle))

    def train(self) -> tuple[Array, Array]:
        models = self.model(np.arange(1, self.rounds + 1))[:, None]
        X, y = self._rows(f"train {self.draw}", (self.rounds, self.n_nodes), models)
        return X.reshape(-1, _DRIFT_WIDTH), y.ravel()

    def test(self, after_round: int) -> tuple[Array, Array]:
        """Return test rows that are the same after every round, labelled by that round's model."""
        return self._rows("test", (_DRIFT_TEST_ROWS,), self.model(after_round))

    def path_length(self, rounds: Array | int) -> Array:
        """Measure how far the true model has moved by that round."""
        return 2 * _DRIFT_RADIUS * abs(math.sin(math.pi / self.period)) * (np.asarray(rounds) - 1)

    def redrawn(self) -> "Drift":
        """Draw fresh training rows of the same drifting model."""
        return replace(self, draw=self.draw + 1)

    def _rows(self, part: str, shape: tuple[int, ...], models: Array) -> tuple[Array, Array]:
        X = stream(self.seed, DRIFT, part, "rows").standard_normal((*shape, _DRIFT_WIDTH))
        return X, _labels(X, models, self.real_targets, stream(self.seed, DRIFT, part, "labels"))


def _labels(X: Array, w: Array, is_real: bool, rng: np.random.Generator) -> Array:
    """Add 0.1 times normal noise to the score, or draw +1 with probability sigmoid(score)."""
    scores = (X * w).sum(axis=-1)  # not BLAS, whose rounding differs between machines
    if is_real:
        return scores + 0.1 * rng.standard_normal(scores.shape)
    return np.where(rng.random(scores.shape) < 1 / (1 + np.exp(-scores)), 1.0, -1.0)
