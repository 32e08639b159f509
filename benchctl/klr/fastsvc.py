"""Offer the SVM solver as a scikit-learn estimator."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from benchctl.base.arrays import Array, Matrix
from benchctl.base.memory import parse_size
from benchctl.methods.baseline import evidence_of_pairs, far_origin
from benchctl.methods.estimator import Estimator
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.kernels.frame import shifted
from benchctl.numerics.pairs import Pairs
from benchctl.numerics.svm import UNFINISHED
from benchctl.numerics.svm.one_against_one import fit_pairs
from benchctl.numerics.svm.path import SvmPath
from benchctl.options.domains import FINITE, POSITIVE, Domain, between, one_of, whole
from benchctl.options.klr import KERNELS


class FastSVC(Estimator):
    """Minimise |w|^2 / 2 + C sum_i weight_i max(0, 1 - y_i (w'phi(x_i) + b)).

    The problem, the stopping rule and the parameters are those of `sklearn.svm.SVC`, but that
    max_iter=-1 means 1,000 steps a row, and at least a million. The kernel is "linear", "rbf",
    "laplace", "laplace-l1", or "poly" with coef0 >= 0.
    A fit that needs more than `max_memory` (such as "4G"; by default half
    of the machine's) is refused. Unlike in SVC, gamma="scale" and class_weight="balanced" count
    each row as often as its `sample_weight` says. More than two classes go one against one.

    After fitting, as in SVC: `support_`, `support_vectors_`, `n_support_`, `dual_coef_` (always
    dense), `intercept_`, `n_iter_` and, for the linear kernel, `coef_`. Besides: `converged_`,
    `objective_` (the sum above) and `gap_` (the duality gap as a share of it).
    """

    _domains = {
        "C": POSITIVE,
        "kernel": Domain(
            "linear, poly, rbf, laplace or laplace-l1 (sklearn.svm.SVC has sigmoid)",
            KERNELS.__contains__,  # the solver says why not sigmoid
        ),
        "degree": whole(1, 20),
        "gamma": POSITIVE | one_of("auto", "scale"),
        "coef0": FINITE,
        "tol": between(1e-12, 1),
        "max_iter": whole(1) | one_of(-1),
    }

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        class_weight: dict[Any, float] | str | None = None,
        max_iter: int = -1,
        max_memory: str | int | None = None,
    ) -> None:
        self.C, self.kernel, self.degree, self.gamma, self.coef0 = C, kernel, degree, gamma, coef0
        self.tol, self.class_weight = tol, class_weight
        self.max_iter, self.max_memory = max_iter, max_memory

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        weights = self._weights(y, sample_weight)
        # As in SVC, class weights leave gamma="scale" alone.
        counts = None if sample_weight is None else np.asarray(sample_weight, float)
        kernel = Kernel(self.kernel, self._gamma(self.gamma, X, counts), self.degree, self.coef0)
        limit = parse_size(self.max_memory)
        max_iter = None if self.max_iter == -1 else self.max_iter
        fit_by = self._fit_pairs if len(self.classes_) > 2 else self._fit_two
        fit_by(X, y, weights, kernel, limit, max_iter)
        self.support_vectors_ = X[self.support_]
        if not self.converged_:
            warnings.warn(UNFINISHED, ConvergenceWarning, stacklevel=2)
        return self

    def _fit_pairs(
        self, X: Matrix, y: Array, weights: Array, kernel: Kernel, limit: int, max_iter: int | None
    ) -> None:
        moved = shifted(X, origin := far_origin(X, kernel))
        [fits] = fit_pairs(moved, y, weights, kernel, self.C, limit, self.tol, max_iter)
        self._model: Any = Pairs.of(kernel, moved, y, fits.alpha, fits.intercepts, origin)
        support = np.flatnonzero(fits.alpha.any(axis=1))
        self.support_ = support[np.argsort(y[support], kind="stable")]
        self.n_support_, self.dual_coef_ = self._model.counts, self._model.dual_coef.T
        self.intercept_ = fits.intercepts - (self.coef_ @ origin if kernel.is_linear else 0)
        evidence = evidence_of_pairs(fits, y, self.C * weights)
        self.n_iter_, self.converged_ = fits.n_iter, evidence.converged
        self.objective_, self.gap_ = evidence.objective, evidence.gap

    def _fit_two(
        self, X: Matrix, y: Array, weights: Array, kernel: Kernel, limit: int, max_iter: int | None
    ) -> None:
        fit = SvmPath(X, y, weights, kernel, limit).fit(self.C, self.tol, max_iter=max_iter)
        by_class = [np.flatnonzero(fit.beta < 0), np.flatnonzero(fit.beta > 0)]
        self.support_, self.n_support_ = np.concatenate(by_class), np.array([*map(len, by_class)])
        self.dual_coef_ = fit.beta[None, self.support_]
        self._model, self.intercept_ = fit.model, np.array([fit.model.intercept])
        self.n_iter_, self.converged_ = np.array([fit.n_iter]), fit.converged
        self.objective_, self.gap_ = fit.objective, fit.gap

    @property
    def coef_(self) -> Array:
        if not self._model.kernel.is_linear:
            raise AttributeError("coef_ exists only for the linear kernel")
        return self._model.weights() if len(self.classes_) > 2 else self._model.coef[None, :]

    def _scores(self, X: Matrix) -> Array:
        return self._model(X)
