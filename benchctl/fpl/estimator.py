"""Offer tau-FPL with its threshold as a scikit-learn estimator."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from benchctl.base.arrays import Array, Matrix
from benchctl.fpl.limited import LimitedClassifier
from benchctl.fpl.methods import Relaxed
from benchctl.fpl.thresholds import Pool
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.landmarks import Landmarks
from benchctl.numerics.matrices import copy_codes, row_hashes
from benchctl.options.domains import NONE, POSITIVE, SHARE, SHARE_OR_ALL, one_of, whole

_DEGENERATE = (
    "w = 0 is optimal, so this classifier rejects everything. Either the positives' mean is also "
    "a mean of top negatives, or reg is too large; raise tau_train, lower reg or use kernel='rbf'"
)


class TauFPL(LimitedClassifier):
    """Find the most true positives at a false-positive rate of about `tau`.

    `pos_label` is the class to detect, by default `classes_[1]`.
    It ranks with L2 weight `reg` at the share `tau_train` (by default tau), and sets a threshold
    by `threshold_rule`. Only "umbrella" is a guarantee: P(FPR > tau) <= `delta`. kernel="rbf"
    works on `rank` Nystrom features. `n_jobs` threads share the out-of-bootstrap rounds.

    After fitting: `coef_`, `threshold_`, `objective_` (the rounds' mean), `gap_` (their worst),
    `n_iter_` (their sum), `n_collapsed_` and `degenerate_`. `decision_function` is the score less
    the threshold, with scikit-learn's sign; `coef_` and `threshold_` speak of the positive class.
    """

    _domains = LimitedClassifier._domains | {
        **{name: Relaxed.domains[name] for name in ("reg", "solver", "projection", "max_iter")},
        "tau_train": SHARE_OR_ALL | NONE,
        "kernel": one_of("linear", "rbf"),
        "gamma": POSITIVE | one_of("auto", "scale"),
        "rank": whole(1),
        "tol": SHARE,
    }

    def __init__(
        self,
        tau: float = 0.05,
        *,
        reg: float = 0.01,
        tau_train: float | None = None,
        threshold_rule: str = "umbrella",
        delta: float = 0.05,
        kernel: str = "linear",
        gamma: float | str = "auto",
        rank: int = 256,
        solver: str = "auto",
        projection: str = "linear",
        tol: float = 1e-4,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        pos_label: Any = None,
    ) -> None:
        self.tau, self.reg, self.tau_train = tau, reg, tau_train
        self.threshold_rule, self.delta = threshold_rule, delta
        self.kernel, self.gamma, self.rank = kernel, gamma, rank
        self.solver, self.projection, self.tol, self.max_iter = solver, projection, tol, max_iter
        self.n_jobs, self.random_state, self.pos_label = n_jobs, random_state, pos_label

    def fit(self, X: Matrix, y: Array) -> Self:
        X, y = self._training_data(X, y)
        y, rng, landmarks = self._towards_positive(y), self._rng(), None
        rounds = self._rounds(y, copy_codes(row_hashes(X)), rng)
        if self.kernel == "rbf":
            usable = X[rounds[0][0]] if self.threshold_rule == "umbrella" else X
            kernel = Kernel("rbf", self._gamma(self.gamma, usable))
            landmarks = Landmarks.draw(kernel, usable, self.rank, rng)
            X = landmarks.transform(X)

        def fit_round(kept: Array, held: Array) -> tuple[Relaxed, float]:
            solving = (self.tol, self.max_iter, self.solver, self.projection)
            ranker = Relaxed(self.reg, self.tau, *solving, self.tau_train or self.tau)
            ranker.fit(X[kept], y[kept])
            return ranker, self._threshold(ranker.decision_function(X[held]), y[held])

        rankers, levels = zip(*self._fit_rounds(fit_round, rounds, "threads"))
        pool = Pool([ranker.collapsed_ for ranker in rankers])
        model = pool.model([ranker.scorer_ for ranker in rankers], levels)
        assert isinstance(model.scorer, Expansion)
        self._model = replace(model, features=landmarks)
        self.coef_, self.threshold_ = model.scorer.coef[None], model.threshold
        self._report(pool, rankers)
        return self

    def _report(self, pool: Pool, rankers: tuple[Relaxed, ...]) -> None:
        fits = [ranker.evidence_ for ranker in rankers]
        self.objective_ = float(np.mean([fit.objective or 0 for fit in fits]))
        self.gap_ = max(fit.gap or 0.0 for fit in fits)
        self.n_iter_ = max(sum(fit.n_iter or 0 for fit in fits), 1)
        self.n_collapsed_, self.degenerate_ = sum(pool.collapsed), pool.is_degenerate
        if self.degenerate_:
            warnings.warn(_DEGENERATE, stacklevel=3)
        if not self.gap_ <= self.tol:
            message = f"tau-FPL stopped at a gap of {self.gap_:.1e}, above tol={self.tol:g}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _scores(self, X: Matrix) -> Array:
        # A caller may have moved `threshold_`.
        return self._towards_second_class(self._model.scores(X) - self.threshold_)
