"""Score the rows that a model did not see, so that its probabilities can be calibrated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.timing import untimed
from benchctl.data.splitter import Division
from benchctl.methods import baseline
from benchctl.model import Scorer
from benchctl.numerics.solution import Evidence

_PROBE_ROWS = 500


@dataclass(frozen=True)
class HeldOut:
    """This holds what a fold's model made of the rows that it did not see."""

    rows: Array
    scores: Array
    level: Any  # by `level_of`
    evidence: Evidence

    @classmethod
    def of(cls, scorer: Scorer, evidence: Evidence, X: Matrix, rows: Array) -> "HeldOut":
        return cls(rows, scorer(X[rows]), level_of(scorer, X), evidence)


def _probe_rows(n_rows: int) -> Array:
    return np.linspace(0, n_rows - 1, min(n_rows, _PROBE_ROWS)).astype(int)


def level_of(scorer: Scorer, X: Matrix) -> Any:
    """Find the mean score on some fixed training rows: a number, or one for each class."""
    level = scorer(X[_probe_rows(X.shape[0])]).mean(axis=0)
    return level if level.ndim else float(level)


def left_out(n_rows: int, kept: Array) -> Array:
    """Mark the rows that a fold does not train on. With times, not all of them are held out."""
    return np.bincount(kept, minlength=n_rows) == 0


def libsvm_fold(
    svm: baseline.SupportVectorMachine, X: Matrix, y: Array, weights: Array, kept: Array
) -> baseline.LibSvm:
    """Fit that SVM on the kept rows by LIBSVM, as an indefinite kernel needs."""
    fold = baseline.LibSvm(svm.cost, svm.gamma, svm.kernel, svm.degree, svm.coef0)
    fold.fit(X[kept], y[kept], weights[kept])
    return fold


def svm_folds(
    svm: baseline.SupportVectorMachine,
    X: Matrix,
    y: Array,
    weights: Array,
    folds: Sequence[Division],
    max_bytes: int,
) -> list[HeldOut]:
    """Solve the folds from a two-class SVM of all rows. Without folds, it scores its own rows."""
    if not folds:
        return [HeldOut.of(svm.scorer_, svm.evidence_, X, np.arange(len(y)))]
    if svm.kernel_.why_indefinite():
        fits = ((libsvm_fold(svm, X, y, weights, kept), held) for kept, held in folds)
        return [HeldOut.of(fit.scorer_, fit.evidence_, X, held) for fit, held in fits]
    with untimed():
        from benchctl.numerics.svm.path import SvmPath
    path, probe, parts = SvmPath(X, y, weights, svm.kernel_, max_bytes), _probe_rows(len(y)), []
    for kept, held in folds:
        is_out = left_out(len(y), kept)
        fit = path.fit_without(np.flatnonzero(is_out), svm.cost, np.asarray(svm.beta_))
        evidence = baseline.evidence_of(fit, y, svm.cost * weights * ~is_out)
        parts.append(HeldOut(held, fit.scores[held], float(fit.scores[probe].mean()), evidence))
    return parts
