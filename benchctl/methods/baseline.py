"""Fit the SVM that every family is measured against, by LIBSVM or by our own solver.

This is the one place that calls LIBSVM, as bundled in scikit-learn.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, ClassVar

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.memory import MB, parse_size
from benchctl.base.seeds import stream
from benchctl.base.timing import untimed
from benchctl.data.splitter import stratified_sample
from benchctl.methods.contract import Classifier, Need, Shape
from benchctl.numerics import svm
from benchctl.numerics.centring import Centring
from benchctl.numerics.classes import n_classes
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels import Kernel, KernelName
from benchctl.numerics.kernels.frame import shifted
from benchctl.numerics.matrices import dense
from benchctl.numerics.pairs import Pairs
from benchctl.numerics.solution import Evidence
from benchctl.options.domains import POSITIVE, Domain

UNFINISHED = "LIBSVM stopped at its iteration limit; scale the features or lower the cost"
CACHE_MB = 100

_MANY_CLASSES = 100  # beyond, our solver's millisecond for each pair adds up
_TOL, _EPSILON = 1e-3, 0.1
_FAR = 1000  # standard deviations from 0, where LIBSVM's kernel has lost most of its digits


@dataclass
class SupportVectorMachine(Classifier):
    """Minimise |w|^2 / 2 + cost sum_i weight_i max(0, 1 - y_i (w'phi(x_i) + b)).

    `fit` leaves `scorer_`, `beta_` (y_i alpha_i for every row) and `evidence_`. More classes get
    such an SVM for each pair, and `beta_` is then the `alpha` of `Pairs`, for every row.
    """

    cost: float = 1.0
    gamma: float = 1.0
    kernel: KernelName = "rbf"
    degree: int = 3
    coef0: float = 0.0
    regression: bool = False

    domains: ClassVar[dict[str, Domain]] = {"cost": POSITIVE, "gamma": POSITIVE}
    is_multiclass = True

    @property
    def kernel_(self) -> Kernel:
        return Kernel(self.kernel, self.gamma, self.degree, self.coef0)

    @property
    def uses(self) -> set[str]:
        return super().uses - self.kernel_.unused | {"weight", "baseline_solver"}

    def _keep(self, scorer: Any, beta: Array | None) -> None:
        self.scorer_, self.beta_ = scorer, beta

    def _has_pairs(self, y: Array) -> bool:
        return n_classes(y) > 2 and not self.regression


def pair_bytes(shape: Shape) -> int:
    """Count what the pairs add: arrays of rows by classes, for the fit and Platt's folds."""
    k = shape.n_classes
    return 160 * k * shape.n_rows + 200 * k**2 + 200 * MB if k > 2 else 0


def far_origin(X: Matrix, kernel: Kernel) -> Array:
    """Find the shift that changes no SVM, and saves the digits of columns far from 0."""
    origin = np.zeros(X.shape[1])
    if kernel.ignores_shifts:
        centring = Centring.of(X, far=_FAR)
        origin[centring.columns] = centring.origin
    return origin


@dataclass
class LibSvm(SupportVectorMachine):
    """This runs LIBSVM (Chang and Lin 2011) with its default tolerance and cache.

    `regression` makes it epsilon-SVR on standardised targets, so that their unit changes nothing.
    scikit-learn sets no iteration limit, and on unscaled data LIBSVM can run for hours. The limit
    here is 100 iterations a row, as upstream, with a floor of 1e6 for upstream's 1e7.
    """

    baseline_rows: int | None = None

    def __post_init__(self) -> None:
        if not self.kernel_.is_in_libsvm:
            self.note_ = f"LIBSVM has no kernel {self.kernel}, so this row uses rbf"
            self.kernel = "rbf"

    @property
    def row_limit(self) -> int | None:
        return self.baseline_rows

    def required_bytes(self, shape: Shape) -> Need:
        n_bytes = 3 * shape.X_bytes + 150 * shape.n_rows + (32 + CACHE_MB) * MB + pair_bytes(shape)
        return Need(n_bytes, "use fewer rows (--baseline-rows)")

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> None:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        if self._has_pairs(y):
            return self._fit_pairs(X, y, weights)
        self._centre: float = y.mean() if self.regression else 0.0
        self._unit: float = (y.std() or 1.0) if self.regression else 1.0
        y, used = (y - self._centre) / self._unit, np.flatnonzero(weights)
        centring = Centring.of(X, far=_FAR) if self.kernel_.ignores_shifts else None
        is_moved = centring is not None and bool(centring.origin.any())
        given = centring(X) if centring and is_moved else X
        self._svm = self._upstream(len(used))
        self._svm.fit(given if len(used) == len(y) else given[used], y[used], weights[used])
        support, coef = used[self._svm.support_], dense(self._svm.dual_coef_)[0]
        bias = float(self._svm.intercept_[0])
        if centring and is_moved and self.kernel == "linear":
            w = np.zeros(X.shape[1])
            w[centring.columns] = moved = given[support].T @ coef
            scorer = Expansion.linear(w, bias - centring.origin @ moved)
        else:
            scorer = Expansion.of(self.kernel_, X[support], coef, bias)
        self._problem = (X, y, self.cost * weights)
        intercept = self._unit * scorer.intercept + self._centre
        scorer = Expansion(scorer.kernel, scorer.basis, self._unit * scorer.coef, float(intercept))
        return self._keep(scorer, np.bincount(support, coef, len(y)))

    def _fit_pairs(self, X: Matrix, y: Array, weights: Array) -> None:
        # Tuning fits thousands of pairs, and our solver gives it the same ones in less time.
        fast = FastSvm(self.cost, self.gamma, self.kernel, self.degree, self.coef0)
        if self.is_candidate and not fast.objection() and n_classes(y) <= _MANY_CLASSES:
            fast.fit(X, y, weights)
            return self._keep(fast.scorer_, fast.beta_)
        origin, used, k = far_origin(X, self.kernel_), np.flatnonzero(weights), n_classes(y)
        moved, self._problem = shifted(X, origin), (X, y, self.cost * weights)
        self._svm = self._upstream(len(used)).fit(moved[used], y[used], weights[used])
        support, alpha = used[self._svm.support_], np.zeros((len(y), k))
        others = np.arange(k - 1) + (np.arange(k - 1) >= y[support, None])
        alpha[support[:, None], others] = np.abs(dense(self._svm.dual_coef_)).T
        pairs = Pairs.of(self.kernel_, moved, y, alpha, self._svm.intercept_, origin)
        return self._keep(pairs, alpha)

    def _upstream(self, n_rows: int) -> Any:
        with untimed():
            from sklearn.svm import SVC, SVR
        settings: dict[str, Any] = {
            "C": self.cost,
            "kernel": self.kernel,
            "gamma": self.gamma,
            "degree": self.degree,
            "coef0": self.coef0,
            "tol": _TOL,
            "cache_size": CACHE_MB,
            "max_iter": max(10**6, 100 * n_rows),
        }
        return SVR(epsilon=_EPSILON, **settings) if self.regression else SVC(**settings)

    @cached_property
    def evidence_(self) -> Evidence:  # type: ignore[override]
        """LIBSVM reports neither its primal objective nor a gap, so both are computed here."""
        X, y, costs = self._problem
        objective = gap = None
        if isinstance(self.scorer_, Pairs) and not self.kernel_.why_indefinite():
            margins = self.scorer_.margins(X, y)
            objective, gap = _audit_pairs(np.asarray(self.beta_), margins, y, costs)
        elif not self.kernel_.why_indefinite():
            scores = (self.scorer_(X) - self._centre) / self._unit
            objective, gap = _audit(np.asarray(self.beta_), scores, y, costs, self.regression)
        return Evidence(
            converged=self._svm.fit_status_ == 0,
            n_iter=int(np.max(self._svm.n_iter_)),
            objective=objective,
            gap=gap,
            precision=None if gap is None else "float64",
            n_basis=len(self._svm.support_),
            why_stopped=UNFINISHED,
        )


@dataclass
class FastSvm(SupportVectorMachine):
    """This solves LIBSVM's problem to its stopping rule, by `numerics.svm`."""

    max_bytes: int | None = None

    def objection(self) -> str | None:
        return svm.why_no_svm(self.kernel_, self.regression)

    def required_bytes(self, shape: Shape) -> Need:
        n_bytes = svm.required_bytes(self.kernel, shape.n_rows, shape.width, shape.X_bytes)
        return Need(n_bytes + pair_bytes(shape))

    def is_too_slow(self, shape: Shape) -> bool:
        return shape.n_classes > _MANY_CLASSES

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> None:
        with untimed():
            from benchctl.numerics.svm.one_against_one import fit_pairs
            from benchctl.numerics.svm.path import SvmPath
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        if self._has_pairs(y):
            moved = shifted(X, origin := far_origin(X, self.kernel_))
            [fits] = fit_pairs(
                moved, y, weights, self.kernel_, self.cost, parse_size(self.max_bytes)
            )
            self._keep(
                Pairs.of(self.kernel_, moved, y, fits.alpha, fits.intercepts, origin), fits.alpha
            )
            self.evidence_ = evidence_of_pairs(fits, y, self.cost * weights)
            return
        fit = SvmPath(X, y, weights, self.kernel_, parse_size(self.max_bytes)).fit(self.cost, _TOL)
        self._keep(fit.model, fit.beta)
        self.evidence_ = evidence_of(fit, y, self.cost * weights)


def evidence_of(fit: Any, y: Array, costs: Array) -> Evidence:
    """Hold a fit by `numerics.svm` to the same audit as LIBSVM's."""
    objective, gap = _audit(fit.beta, fit.scores, y, costs, regression=False)
    n_basis = int(np.count_nonzero(fit.beta))
    return Evidence(
        fit.converged, fit.n_iter, objective, gap, "float64", 0.0, n_basis, svm.UNFINISHED
    )


def evidence_of_pairs(fits: Any, y: Array, costs: Array) -> Evidence:
    objective, gap = _audit_pairs(fits.alpha, fits.margins, y, costs)
    n_iter, n_basis = int(fits.n_iter.max()), int(fits.alpha.any(axis=1).sum())
    converged = bool(fits.converged.all())
    return Evidence(converged, n_iter, objective, gap, "float64", 0.0, n_basis, svm.UNFINISHED)


def _audit_pairs(alpha: Array, margins: Array, y: Array, costs: Array) -> tuple[float, float]:
    """Sum the pairs' objectives, and their gaps as a share of that."""
    members, objective, gap = [np.flatnonzero(y == c) for c in range(alpha.shape[1])], 0.0, 0.0
    for a, b in combinations(range(len(members)), 2):
        rows = np.append(members[a], members[b])
        signs, cells = np.where(y[rows] == a, 1.0, -1.0), (rows, np.where(y[rows] == a, b, a))
        own = _audit(signs * alpha[cells], signs * margins[cells], signs, costs[rows], False)
        objective, gap = objective + own[0], gap + own[0] * own[1]
    return objective, gap / objective


def _audit(
    beta: Array, scores: Array, y: Array, costs: Array, regression: bool
) -> tuple[float, float]:
    """Find the primal objective and the relative duality gap.

    Beta sums to 0, so the bias drops out. LIBSVM's rule lets each margin fall short by its
    tolerance, which a large cost multiplies into a large gap although the classifier is right.
    There the gap is that of the same classifier with its scores stretched by so little.
    """
    half_norm = float(beta @ (scores - scores.mean())) / 2
    if regression:
        primal = half_norm + costs @ np.maximum(np.abs(y - scores) - _EPSILON, 0)
        dual = float(y @ beta - _EPSILON * np.abs(beta).sum()) - half_norm
    else:
        dual = float(np.abs(beta).sum()) - half_norm
        primal, stretched = (
            stretch**2 * half_norm + costs @ np.maximum(1 - stretch * y * scores, 0)
            for stretch in (1.0, 1 + _TOL)
        )
        if primal - dual > 0.01 * primal:
            primal = min(primal, stretched)
    gap = (primal - dual) / max(abs(primal), 1e-300)
    return float(primal), 0.0 if -1e-6 < gap < 0 else float(gap)


def baseline_sample(y: Array, limit: int, seed: int, regression: bool = False) -> Array:
    """Draw the rows that LIBSVM trains on: all of them, or a stratified sample of `limit`."""
    rng = stream(seed, "baseline rows")
    if regression:
        return np.sort(rng.permutation(len(y))[:limit])
    return stratified_sample(y, limit, rng)


def sample_note(n_used: int, n_rows: int) -> str:
    if n_used >= n_rows:
        return ""
    return f"LIBSVM trained on a sample of {n_used:,} of {n_rows:,} rows (--baseline-rows)"
