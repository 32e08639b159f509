"""These rules turn any scorer into a classifier, which is positive where score > threshold.

The commands, `TauFPL` and `NeymanPearson` all call these functions.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.seeds import stream
from benchctl.data.splitter import Division, Splitter, has_two
from benchctl.model import Model, Scorer, average
from benchctl.model.umbrella import clear_of, rounding, umbrella_size, umbrella_threshold
from benchctl.numerics.roc import hard_threshold, np_of_rates, roc_curve

N_ROUNDS = 10
RULES = ("oob", "oob-hard", "train", "umbrella")
OUT_OF_BOOTSTRAP = ("oob", "oob-hard")


def n_rounds(splitter: Splitter) -> int:
    """Count the out-of-bootstrap rounds. In time order, rows can be held out in only one way."""
    return N_ROUNDS if splitter.is_random else 1


def round_rows(splitter: Splitter, seed: int, number: int) -> Division:
    """Divide the rows for one round: two thirds to fit on, and the rest for the threshold."""
    return splitter.hold_out(1 / 3, stream(seed, "oob", number))


def why_no_rounds(splitter: Splitter) -> str:
    if splitter.most_folds >= 1 and all(has_two(splitter.y[r]) for r in round_rows(splitter, 0, 0)):
        return ""
    return f"a held-out threshold needs {splitter.shortage()}"


@dataclass(frozen=True)
class Pool:
    """A pool averages the rounds that did not collapse. If most did, the rest are noise too."""

    collapsed: Sequence[bool]

    @property
    def is_degenerate(self) -> bool:
        return 2 * sum(self.collapsed) > len(self.collapsed)

    @property
    def counted(self) -> list[int]:
        """List the rounds to average. A degenerate pool has one, which rejects everything."""
        if self.is_degenerate:
            return [self.collapsed.index(True)]
        return [number for number, collapsed in enumerate(self.collapsed) if not collapsed]

    def threshold(self, thresholds: Sequence[float]) -> float:
        counted = [thresholds[number] for number in self.counted]
        return 0.0 if self.is_degenerate else sum(counted) / len(counted)

    def model(self, scorers: Sequence[Scorer], thresholds: Sequence[float]) -> Model:
        scorer = average([scorers[number] for number in self.counted])
        return Model(scorer, threshold=self.threshold(thresholds))


def choose_threshold(rule: str, scores: Array, y: Array, tau: float, delta: float) -> float:
    """Choose a threshold that is clear of the held-out scores by more than rounding."""
    if rule == "oob":
        return soft_threshold(scores, y, tau)
    if rule == "umbrella":
        return umbrella_threshold(scores, y, tau, delta)
    return clear_of(hard_threshold(scores[y < 0], tau), scores)


def soft_threshold(scores: Array, y: Array, tau: float) -> float:
    """Find the highest threshold with the least NP-score, midway between two distinct scores."""
    fpr, tpr, lowest_accepted = roc_curve(y > 0, scores)
    distinct, margins = lowest_accepted[1:], rounding(lowest_accepted[1:], scores)
    is_apart = np.concatenate([[True], -np.diff(distinct) > 2 * margins[1:], [True]])
    best = int(np.argmin(np.where(is_apart, np_of_rates(fpr, tpr, tau).round(12), np.inf)))
    if best == 0:  # it rejects everything
        return float(distinct[0] + margins[0])
    if best == len(distinct):
        return float(np.nextafter(distinct[-1] - margins[-1], -np.inf))
    return float(distinct[best - 1 : best + 1].mean())


def why_no_umbrella(n_held: int, tau: float, delta: float, unit: str = "negatives") -> str:
    """Say why too few are held out, or return "". The caller ends it by naming the rule `oob`."""
    if n_held >= (needed := umbrella_size(tau, delta)):
        return ""
    return (
        f"the umbrella needs {needed:,} held-out {unit} at tau = {tau:g} and delta = {delta:g}, "
        f"so {2 * needed:,} in training, but can hold out {n_held:,}; raise tau or delta, or do "
        "without its guarantee by"
    )
