"""These methods calibrate an SVM's out-of-fold scores. Only the calibrator differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import describe
from benchctl.base.memory import parse_size
from benchctl.data.splitter import Division
from benchctl.experiment.judge import objection
from benchctl.klr import calibrators, platt
from benchctl.klr.held_out import HeldOut, svm_folds
from benchctl.klr.methods import FOLDS, FastKernelSvm, SvmSigmoid
from benchctl.klr.pair_folds import PairFold, pair_folds
from benchctl.methods import baseline
from benchctl.methods.adapter import UserClassifier
from benchctl.model import Scorer
from benchctl.model.links import Linked
from benchctl.numerics.classes import codes, n_classes
from benchctl.numerics.solution import Evidence
from benchctl.options.domains import CODE


@dataclass(frozen=True)
class FittedSvm:
    """This holds an SVM of all rows, and its folds. Without folds, it has scored its own rows."""

    scorer: Scorer
    evidence: Evidence
    parts: Sequence[HeldOut | PairFold]


def with_folds(
    svm: baseline.SupportVectorMachine,
    X: Matrix,
    y: Array,
    weights: Array | None,
    folds: list[Division],
    max_bytes: int,
) -> FittedSvm:
    """Add the folds to an SVM that has been fitted on these rows."""
    weights = np.ones(len(y)) if weights is None else weights
    solve = pair_folds if n_classes(y) > 2 else svm_folds
    parts = solve(svm, X, y, weights, folds, max_bytes)
    return FittedSvm(svm.scorer_, svm.evidence_, parts)


@dataclass
class Platt(SvmSigmoid):
    """This SVM gets Platt's sigmoid, which is fitted on the scores of `folds` folds."""

    folds: int = 5
    seed: int = 0
    held_out: FittedSvm | None = None  # without it, the fit finds that first

    domains = FastKernelSvm.domains | {"folds": FOLDS}
    is_multiclass = True
    calibrate: ClassVar[Any] = staticmethod(platt.fit_sigmoid)

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> None:
        svm = self.held_out
        if svm is None:
            super().fit(X, y, sample_weight)
            folds = self.splitter(y).inner_folds(self.folds, np.random.default_rng(self.seed))
            svm = with_folds(self, X, y, sample_weight, folds, parse_size(self.max_bytes))
        doubted = (part.evidence for part in svm.parts if objection(part.evidence))
        self.evidence_ = svm.evidence if objection(svm.evidence) else next(doubted, svm.evidence)
        self.scorer_ = self._calibrated(svm, X, y, sample_weight)

    def _calibrated(self, svm: FittedSvm, X: Matrix, y: Array, weights: Array | None) -> Scorer:
        scorer = platt.calibrated(svm.scorer, svm.parts, X, y, weights, self.calibrate)
        if isinstance(scorer, Linked):
            self.facts_, self.note_ = platt.described(scorer.link)
        return scorer


class Isotonic(Platt):
    calibrate = staticmethod(calibrators.fit_isotonic)


class Beta(Platt):
    calibrate = staticmethod(calibrators.fit_beta)


class VennAbers(Platt):
    calibrate = staticmethod(calibrators.fit_venn_abers)


class Temperature(Platt):
    """This fits one factor to the scores of all classes, which so keep their order."""

    def _calibrated(self, svm: FittedSvm, X: Matrix, y: Array, weights: Array | None) -> Scorer:
        held_out = platt.class_scores(svm.scorer, svm.parts, X, y, weights)
        return Linked(svm.scorer, calibrators.fit_temperature(*held_out))


@dataclass
class UsersCalibrator(Platt):
    """The user's class gets labels from 0. If it cannot take many classes, it gets each pair."""

    calibrator: Any = None  # a Plugin

    domains = Platt.domains | {"calibrator": CODE}

    @property
    def uses(self) -> set[str]:
        takes_weights = self.calibrator and self.calibrator.takes("fit", "sample_weight")
        return super().uses - (set() if takes_weights else {"weight"})

    def objection(self) -> Any:
        if self.calibrator is None:
            return "it needs your class, as calibrated,calibrator=FILE.py:Class"
        missing = [
            name for name in ("fit", "predict_proba") if not hasattr(self.calibrator.loaded, name)
        ]
        return f"{self.calibrator} has no {missing[0]}; add one" if missing else None

    def _calibrated(self, svm: FittedSvm, X: Matrix, y: Array, weights: Array | None) -> Scorer:
        if n_classes(y) > 2:
            try:
                held_out = platt.class_scores(svm.scorer, svm.parts, X, y, weights)
                return Linked(svm.scorer, self._fitted(*held_out))
            except Exception as error:
                self.note_ = f"it calibrates each pair of classes, after: {describe(error)}"
        return platt.calibrated(svm.scorer, svm.parts, X, y, weights, self._fitted)

    def _fitted(self, scores: Array, y: Array, weights: Array | None) -> Scorer:
        users = UserClassifier("log-odds", code=self.calibrator.code, n_classes=n_classes(y))
        with self.calibrator.served() as construct:
            users = users.around(construct)
            users.fit_as_given(scores, codes(y), weights)
            users.decision_function(scores)  # so that a wrong answer shows here
            return users.scorer()
