"""The estimators with a limit on false positives share their rounds and thresholds here."""

from collections.abc import Callable
from typing import Any, TypeVar

import joblib
import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.data.splitter import Division, keeping_copies_together
from benchctl.fpl import thresholds
from benchctl.methods.estimator import Estimator
from benchctl.options.domains import SHARE, one_of

R = TypeVar("R")


class LimitedClassifier(Estimator):
    """This classifier limits its false positives: the other class's rows that get `pos_label`."""

    _domains = {"tau": SHARE, "threshold_rule": one_of(*thresholds.RULES), "delta": SHARE}
    _is_multiclass = False
    tau: float
    threshold_rule: str
    delta: float
    pos_label: Any
    n_jobs: int | None

    def _towards_positive(self, signs: Array) -> Array:
        """Turn +1 for `classes_[1]` into +1 for the positive class."""
        if self.pos_label is not None and self.pos_label not in self.classes_.tolist():
            raise InputError(
                f"pos_label: {self.pos_label!r} is not a label of y; give one of "
                f"{self.classes_.tolist()}"
            )
        self._sign = -1 if self.pos_label == self.classes_.tolist()[0] else 1
        return self._sign * signs

    def _rounds(self, y: Array, copies: Array | None, rng: np.random.Generator) -> list[Division]:
        """List the rows that each round fits on, and those that set its threshold."""
        if self.threshold_rule == "train":
            return [(np.arange(len(y)), np.arange(len(y)))]
        splitter = keeping_copies_together(y, copies)
        if self.threshold_rule == "umbrella":
            kept, held = splitter.reserve_negatives(rng)
            held = held[splitter[held].independent_rows(rng)]
            if obstacle := thresholds.why_no_umbrella(len(held), self.tau, self.delta):
                raise InputError(f"{obstacle} threshold_rule='oob'")
            return [(kept, held)]
        if obstacle := thresholds.why_no_rounds(splitter):
            raise InputError(f"{obstacle}; use threshold_rule='train'")
        seed = int(rng.integers(2**31))
        return [thresholds.round_rows(splitter, seed, n) for n in range(thresholds.N_ROUNDS)]

    def _fit_rounds(
        self, fit: Callable[[Array, Array], R], rounds: list[Division], prefer: str
    ) -> list[R]:
        """Fit the rounds. Threads would share LIBLINEAR's one generator, and not be repeatable."""
        parallel = joblib.Parallel(self.n_jobs, prefer=prefer)
        return parallel(joblib.delayed(fit)(kept, held) for kept, held in rounds)

    def _threshold(self, scores: Array, y: Array) -> float:
        return thresholds.choose_threshold(self.threshold_rule, scores, y, self.tau, self.delta)

    def _towards_second_class(self, margins: Array) -> Array:
        """Give the margins scikit-learn's sign. A row on the threshold is never positive."""
        if self._sign > 0:
            return margins
        return np.where(margins == 0, np.finfo(float).tiny, -margins)
