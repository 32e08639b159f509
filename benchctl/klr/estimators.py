"""Offer KLR and the calibrated SVM as scikit-learn estimators."""

import math
import warnings
from typing import Any, Self

import joblib
import numpy as np
from sklearn.exceptions import ConvergenceWarning

from benchctl.base.arrays import Array, Matrix
from benchctl.base.memory import parse_size
from benchctl.data.splitter import Splitter
from benchctl.experiment.judge import objection
from benchctl.klr import platt
from benchctl.klr.calibrated import with_folds
from benchctl.klr.methods import FOLDS, KLR_SOLVER
from benchctl.klr.solvers.path import cost_path
from benchctl.klr.solvers.problem import KlrProblem
from benchctl.methods import baseline
from benchctl.methods.estimator import Estimator
from benchctl.model import Model, Sigmoid
from benchctl.model.scored import probabilities
from benchctl.numerics.classes import codes, n_classes, of_codes
from benchctl.numerics.duplicates import distinct_rows
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.threads import slices
from benchctl.options.domains import FINITE, FLAG, NONE, POSITIVE, SHARE, one_of, whole
from benchctl.options.klr import KERNELS


class _KernelClassifier(Estimator):
    _domains = {
        "C": POSITIVE,
        "kernel": one_of(*KERNELS),
        "gamma": POSITIVE | one_of("auto", "scale"),
        "degree": whole(1, 20),
        "coef0": FINITE,
    }
    kernel: str
    gamma: float | str
    degree: int
    coef0: float

    def _kernel_for(self, X: Matrix, weights: Array) -> Kernel:
        return Kernel(self.kernel, self._gamma(self.gamma, X, weights), self.degree, self.coef0)

    def predict_proba(self, X: Matrix) -> Array:
        """Return the probabilities of `classes_`. `decision_function` gives their log-odds."""
        return probabilities(self.decision_function(X))

    def predict(self, X: Matrix) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class KernelLogisticRegression(_KernelClassifier):
    """Minimise |w|^2 / 2 + C sum_i weight_i ln(1 + exp(-y_i (w'phi(x_i) + b))).

    With more than two classes, the loss is the multinomial one, as in `LogisticRegression`.
    `kernel`, `gamma`, `degree` and `coef0` are as in SVC; gamma="auto" is 1 / n_features.
    `rank=None` is exact KLR, by `solver`; a number restricts w to that many Nystrom landmarks.
    The fit stops at a relative duality gap of `tol`, and stays within `max_memory` (such as
    "4G"; by default half of the machine's). With `warm_start`, refitting the same rows at
    another C starts from the last solution and reuses its kernel factors.

    After fitting: `objective_`, `gap_`, `gap_precision_`, `converged_`, `n_iter_`, `intercept_`
    and `n_basis_`, the number of training rows or landmarks with a non-zero coefficient.
    """

    _domains = _KernelClassifier._domains | {
        "fit_intercept": FLAG,
        "solver": KLR_SOLVER,
        "rank": whole(1) | NONE,
        "tol": SHARE,
        "max_iter": whole(1) | NONE,
    }

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: str = "rbf",
        gamma: float | str = "auto",
        degree: int = 3,
        coef0: float = 0.0,
        fit_intercept: bool = True,
        solver: str = "auto",
        rank: int | None = None,
        tol: float = 1e-6,
        max_iter: int | None = None,
        class_weight: dict[Any, float] | str | None = None,
        max_memory: str | int | None = None,
        warm_start: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.C, self.kernel, self.gamma, self.degree, self.coef0 = C, kernel, gamma, degree, coef0
        self.fit_intercept, self.solver, self.rank = fit_intercept, solver, rank
        self.tol, self.max_iter, self.class_weight = tol, max_iter, class_weight
        self.max_memory, self.warm_start, self.random_state = max_memory, warm_start, random_state

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        weights = self._weights(y, sample_weight)
        kernel = self._kernel_for(X, weights)
        problem = KlrProblem(X, y, weights, kernel, self.fit_intercept, self.solver, self.rank)
        key = joblib.hash(problem) if self.warm_start else None
        known_key, path = self.__dict__.pop("_path", (None, None))
        if key is None or key != known_key:
            path = cost_path(problem, parse_size(self.max_memory), self._rng())
        fit = path.fit(self.C, self.tol, self.max_iter)
        if self.warm_start:
            self._path = (key, path)
        solution, self._model, self.n_basis_ = fit.solution, fit.model, fit.n_basis
        self.objective_, self.gap_ = solution.objective, solution.gap
        doubt = objection(solution.evidence(self.tol))
        self.gap_precision_, self.converged_ = solution.precision, not doubt
        self.n_iter_, self.intercept_ = solution.n_iter, np.atleast_1d(solution.intercept)
        if doubt:
            message = f"KLR did not reach tol={self.tol:g}: {doubt}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_path"}

    def _scores(self, X: Matrix) -> Array:
        return self._model(X)


class PlattSVM(_KernelClassifier):
    """Fit LIBSVM's C-SVC, with P(positive) = sigmoid(platt_a_ * score + platt_b_).

    The sigmoid is fitted on scores from `folds` stratified folds, or on the training scores if
    `folds=0` or a class has one distinct row. Equal rows share a fold. The model is LIBSVM's; the
    folds start from it and are solved by `FastSVC`'s solver, `n_jobs` at a time.
    Labels come from the probabilities, so near the boundary they can differ from the SVM's.
    A weight counts as repetitions of its row. More than two classes get an SVM and a sigmoid for
    each pair, whose probabilities are coupled; `platt_a_` and `platt_b_` are then arrays.

    After fitting: `platt_a_`, `platt_b_`, `n_iter_` and `n_basis_`, the support vectors' number.
    """

    _domains = _KernelClassifier._domains | {"folds": FOLDS}

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: str = "rbf",
        gamma: float | str = "auto",
        degree: int = 3,
        coef0: float = 0.0,
        folds: int = 5,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.C, self.kernel, self.gamma, self.degree, self.coef0 = C, kernel, gamma, degree, coef0
        self.folds, self.class_weight = folds, class_weight
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        weights = self._weights(y, sample_weight)
        # Platt's targets count rows, and weights that sum to 1 would make all of them one row.
        unit = min(weights[weights > 0].mean(), 1.0)
        X, y, weights = merged(X, y, weights)
        kernel = self._kernel_for(X, weights)
        solver = baseline.LibSvm if kernel.is_in_libsvm else baseline.FastSvm
        svm = solver(self.C, kernel.gamma, kernel.name, kernel.degree, kernel.coef0)
        svm.fit(X, y, weights)
        parts = self._folds(X, y, weights, svm)
        scorer: Any = platt.calibrated(svm.scorer_, parts, X, y, weights / unit, platt.fit_sigmoid)
        self._model = Model(scorer, link=Sigmoid())
        links = [scorer.link] if len(self.classes_) == 2 else scorer.links.links
        slopes, offsets = np.transpose([(link.slope, link.offset) for link in links])
        self.platt_a_, self.platt_b_ = (slopes, offsets) if links[1:] else (slopes[0], offsets[0])
        self.n_iter_, self.n_basis_ = svm.evidence_.n_iter, svm.evidence_.n_basis
        doubts = map(objection, [svm.evidence_, *(part.evidence for part in parts)])
        if doubt := next(filter(None, doubts), None):
            warnings.warn(doubt, ConvergenceWarning, stacklevel=2)
        if slopes.max() <= 0:
            warnings.warn(platt.INVERTED, stacklevel=2)
        return self

    def _folds(
        self, X: Matrix, y: Array, weights: Array, svm: baseline.SupportVectorMachine
    ) -> list[Any]:
        folds = Splitter(y).inner_folds(self.folds, self._rng())
        per_job = math.ceil(len(folds) / joblib.effective_n_jobs(self.n_jobs)) or 1
        shares = [folds[part] for part in slices(len(folds), per_job)]
        solved = joblib.Parallel(self.n_jobs, prefer="threads")(
            joblib.delayed(with_folds)(svm, X, y, weights, share, parse_size(None))
            for share in shares or [[]]
        )
        return [part for each in solved for part in each.parts]

    def _scores(self, X: Matrix) -> Array:
        return self._model.scores(X)


def merged(X: Matrix, y: Array, weights: Array) -> tuple[Matrix, Array, Array]:
    """Merge equal rows of one label into a weighted row, so that a weight equals a repetition."""
    first, inverse = distinct_rows(X)
    totals = np.bincount((k := n_classes(y)) * inverse + codes(y), weights)
    kept = np.flatnonzero(totals)
    return X[first[kept // k]], of_codes(kept % k, k), totals[kept]
