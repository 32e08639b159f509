"""tau-FPL with its threshold, as a scikit-learn estimator."""

import warnings
from typing import Any, Self

import joblib
import numpy as np
from sklearn.exceptions import ConvergenceWarning

from benchctl.arrays import Array, Matrix
from benchctl.data.splits import reserve_negatives
from benchctl.domains import NONE, POSITIVE, SHARE, SHARE_OR_ALL, one_of, whole
from benchctl.errors import InputError
from benchctl.fpl import thresholds
from benchctl.fpl.methods import RelaxedTauFpl, TauFpl
from benchctl.numerics.binary import BinaryClassifier
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.landmarks import Landmarks

_DEGENERATE = (
    "w = 0 is optimal, so this classifier rejects everything. Either the positives' mean is also "
    "a mean of top negatives, or reg is too large; raise tau_train, lower reg or use kernel='rbf'"
)


class TauFPL(BinaryClassifier):
    """The most true positives at a false-positive rate of about `tau`; `classes_[1]` is positive.

    It ranks with L2 weight `reg` at the share `tau_train` (by default tau), and sets a threshold
    by `threshold_rule`. Only "umbrella" is a guarantee: P(FPR > tau) <= `delta`. kernel="rbf"
    works on `rank` Nystrom features. `n_jobs` threads share the out-of-bootstrap rounds.

    After fitting: `coef_`, `threshold_`, `objective_` (the rounds' mean), `gap_` (their worst),
    `n_iter_` (their sum), `n_collapsed_` and `degenerate_`. `decision_function` is the score less
    the threshold.
    """

    _domains = TauFpl.domains | {
        "tau": SHARE,
        "tau_train": SHARE_OR_ALL | NONE,
        "threshold_rule": one_of("oob", "oob-hard", "train", "umbrella"),
        "delta": SHARE,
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
        threshold_rule: str = "oob",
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
    ) -> None:
        self.tau, self.reg, self.tau_train = tau, reg, tau_train
        self.threshold_rule, self.delta = threshold_rule, delta
        self.kernel, self.gamma, self.rank = kernel, gamma, rank
        self.solver, self.projection, self.tol, self.max_iter = solver, projection, tol, max_iter
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(self, X: Matrix, y: Array) -> Self:
        X, y = self._training_data(X, y)
        rng = self._rng()
        rounds = self._rounds(y, rng)
        self._landmarks = None
        if self.kernel == "rbf":
            usable = X[rounds[0][0]] if self.threshold_rule == "umbrella" else X
            kernel = Kernel("rbf", self._gamma(self.gamma, usable))
            self._landmarks = Landmarks.draw(kernel, usable, self.rank, rng)
        X = self._features(X)
        fits = joblib.Parallel(self.n_jobs, prefer="threads")(
            joblib.delayed(self._fit_round)(X, y, kept, held) for kept, held in rounds
        )
        self._combine(fits)
        return self

    def _rounds(self, y: Array, rng: np.random.Generator) -> list[tuple[Array, Array]]:
        """The rows that each round fits on, and those that set its threshold."""
        rows = np.arange(len(y))
        if self.threshold_rule == "train":
            return [(rows, rows)]
        if self.threshold_rule == "umbrella":
            kept, held = reserve_negatives(rows, y, rng)
            if obstacle := thresholds.why_no_umbrella(len(held), self.tau, self.delta):
                raise InputError(obstacle)
            return [(kept, held)]
        if obstacle := thresholds.why_no_rounds(y):
            raise InputError(f"{obstacle}; use threshold_rule='train'")
        seed = int(rng.integers(2**31))
        return [thresholds.round_rows(y, seed, number) for number in range(thresholds.N_ROUNDS)]

    def _fit_round(self, X: Matrix, y: Array, kept: Array, held: Array) -> dict[str, Any]:
        solving = (self.tol, self.solver, self.projection, self.max_iter)
        ranker = RelaxedTauFpl(self.reg, self.tau, *solving, self.tau_train or self.tau)
        ranker.fit(X[kept], y[kept])
        scores = ranker.decision_function(X[held])
        threshold = thresholds.choose_threshold(
            self.threshold_rule, scores, y[held], self.tau, self.delta
        )
        return ranker.facts_ | {"model": ranker.coef_, "threshold": threshold}

    def _combine(self, fits: list[dict[str, Any]]) -> None:
        pooled = thresholds.pool_rounds(fits, "model")
        self.coef_, self.threshold_ = pooled["model"][None], pooled["threshold"]
        self.objective_, self.gap_ = pooled["objective"], pooled["gap"]
        self.n_iter_, self.n_collapsed_ = max(pooled["n_iter"], 1), pooled["n_collapsed"]
        self.degenerate_ = pooled["is_degenerate"]
        if self.degenerate_:
            warnings.warn(_DEGENERATE, stacklevel=3)
        if self.gap_ > self.tol:
            message = f"tau-FPL stopped at a gap of {self.gap_:.1e}, above tol={self.tol:g}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _features(self, X: Matrix) -> Matrix:
        return self._landmarks.transform(X) if self._landmarks else X

    def _scores(self, X: Matrix) -> Array:
        return self._features(X) @ self.coef_[0] - self.threshold_
