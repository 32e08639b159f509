"""Solve the folds of an SVM for more than two classes, on which each pair is calibrated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.timing import untimed
from benchctl.data.splitter import Division
from benchctl.klr.held_out import HeldOut, left_out, libsvm_fold
from benchctl.numerics.kernels.frame import shifted
from benchctl.numerics.pairs import Pairs
from benchctl.numerics.solution import Evidence
from benchctl.numerics.svm import UNFINISHED

_TOL = 0.01  # ten times LIBSVM's, since these scores only place a sigmoid


@dataclass(frozen=True)
class PairFold:
    """This holds a fold's model of pairs, and the margins of the rows that it did not see."""

    rows: Array
    margins: Array  # of those rows, as by `Pairs.margins`
    alpha: Array  # of all rows
    intercepts: Array
    shifts: Array  # what brings each pair's mean score to that of the model of all rows
    evidence: Evidence

    def of_pair(self, number: int, a: int, b: int, y: Array) -> HeldOut:
        """Return one pair's held-out scores. The model of all rows has the level 0."""
        first, second = (np.flatnonzero(y[self.rows] == each) for each in (a, b))
        scores = np.append(self.margins[first, b], -self.margins[second, a])
        rows = self.rows[np.append(first, second)]
        return HeldOut(rows, scores, -self.shifts[number], self.evidence)

    def votes(self, whole: Pairs, X: Matrix, y: Array) -> HeldOut:
        """Score each class. The pairs are shifted first, since votes cannot be moved later."""
        moved, intercepts = shifted(X, whole.origin), self.intercepts + self.shifts
        pairs = Pairs.of(whole.kernel, moved, y, self.alpha, intercepts, whole.origin)
        return HeldOut(self.rows, pairs(X[self.rows]), 0.0, self.evidence)


def pair_folds(
    svm: Any, X: Matrix, y: Array, weights: Array, folds: Sequence[Division], max_bytes: int
) -> list[PairFold]:
    """Solve the folds from a fitted SVM of all rows. Without folds, it scores its own rows."""
    whole: Pairs = svm.scorer_
    if not folds:
        own = (whole.margins(X, y), svm.beta_, whole.intercepts, 0 * whole.intercepts)
        return [PairFold(np.arange(len(y)), *own, svm.evidence_)]
    solve = _by_libsvm if svm.kernel_.why_indefinite() else _by_our_solver
    margins, solved = solve(svm, X, y, weights, [kept for kept, _ in folds], max_bytes)
    return [
        PairFold(held, own[held], alpha, intercepts, _mean_scores(margins - own, y), evidence)
        for (own, alpha, intercepts, evidence), (_, held) in zip(solved, folds)
    ]


# The margins under the model of all rows; then each fold's margins, alpha, intercepts and evidence.
_Solved = tuple[Array, list[tuple[Array, Array, Array, Evidence]]]


def _by_our_solver(
    svm: Any, X: Matrix, y: Array, weights: Array, kept: list[Array], max_bytes: int
) -> _Solved:
    with untimed():
        from benchctl.numerics.svm.one_against_one import fit_pairs
    problem = (shifted(X, svm.scorer_.origin), y, weights, svm.kernel_, svm.cost, max_bytes)
    without = [left_out(len(y), rows) for rows in kept]
    whole, *folds = fit_pairs(*problem, _TOL, start=svm.beta_, without=without)
    evidence = [Evidence(bool(each.converged.all()), why_stopped=UNFINISHED) for each in folds]
    return whole.margins, [(f.margins, f.alpha, f.intercepts, e) for f, e in zip(folds, evidence)]


def _by_libsvm(
    svm: Any, X: Matrix, y: Array, weights: Array, kept: list[Array], max_bytes: int
) -> _Solved:
    solved = []
    for rows in kept:
        fold: Any = libsvm_fold(svm, X, y, weights, rows)
        alpha = np.zeros(svm.beta_.shape)
        alpha[rows] = fold.beta_
        solved.append((fold.scorer_.margins(X, y), alpha, fold.scorer_.intercepts, fold.evidence_))
    return svm.scorer_.margins(X, y), solved


def _mean_scores(margins: Array, y: Array) -> Array:
    """Average each pair's score over the rows of its two classes."""
    own = y.astype(int)
    sums, counts = np.array([np.bincount(own, each) for each in margins.T]).T, np.bincount(own)
    a, b = np.triu_indices(len(counts), 1)
    return (sums[a, b] - sums[b, a]) / (counts[a] + counts[b])
