"""The ladder from the perceptron to KLR, as methods of the same form as a user's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from benchctl import baseline
from benchctl.arrays import Array, Matrix
from benchctl.domains import NONE, POSITIVE, Domain, whole
from benchctl.experiment.tuning import powers
from benchctl.klr.estimators import FOLDS, KLR_SOLVER
from benchctl.klr.path import CostPath, KlrFit
from benchctl.klr.perceptron import fit_perceptron
from benchctl.memory import parse_size
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels import Kernel

_COSTS = {"cost": powers(4, -5, 6)}
_COST_AND_GAMMA: dict[str, Domain] = {"cost": POSITIVE, "gamma": POSITIVE}


@dataclass
class _Model:
    """The family passes the setting, and gamma's default and range, which depend on the data."""

    cost: float = 1.0
    gamma: float = 1.0
    kernel: str = "rbf"
    degree: int = 3
    coef0: float = 0.0
    intercept: bool = True
    tol: float = 1e-6
    max_memory: int | None = None
    seed: int = 0

    domains = _COST_AND_GAMMA
    grid = _COSTS

    @property
    def kernel_(self) -> Kernel:
        return Kernel(self.kernel, self.gamma, self.degree, self.coef0)

    def _keep(self, model: Expansion, **facts: Any) -> None:
        self.model_, self.facts_ = model, facts

    def decision_function(self, X: Matrix) -> Array:
        return self.model_(X)


class _Probabilities(_Model):
    def predict_proba(self, X: Matrix) -> Array:
        return expit(np.outer(self.decision_function(X), [-1, 1]))


class Svm(_Model):
    def fit(self, X: Matrix, y: Array) -> None:
        svm = self.svm_ = baseline.fit_svm(X, y, self.kernel_, self.cost)
        self._keep(svm.model, n_iter=svm.n_iter, n_basis=len(svm.support), **svm.verdict)


@dataclass
class Platt(Svm):
    """Has scores only; the family fits their sigmoid on `folds` folds, as for a user's method."""

    folds: int = 5

    domains = _COST_AND_GAMMA | {"folds": FOLDS}


class SvmSigmoid(Svm, _Probabilities):
    """The first naive route: the sigmoid of the SVM's score, with nothing more fitted."""


@dataclass
class Klr(_Probabilities):
    solver: str = "auto"
    max_iter: int | None = None

    domains = _COST_AND_GAMMA | {"solver": KLR_SOLVER, "max_iter": whole(1) | NONE}

    def path(self, X: Matrix, y: Array) -> CostPath:
        """The problem, ready to be solved at one cost after another."""
        problem = (X, y, np.ones(len(y)), self.kernel_, self.intercept, self.solver)
        rank, rng = getattr(self, "rank", None), np.random.default_rng(self.seed)
        return CostPath(*problem, rank, parse_size(self.max_memory), rng)

    def fit(self, X: Matrix, y: Array) -> None:
        self._keep_fit(self.path(X, y).fit(self.cost, self.tol, self.max_iter))

    def _keep_fit(self, fit: KlrFit) -> None:
        solution = fit.solution
        self._keep(
            fit.model,
            n_iter=solution.n_iter,
            n_basis=fit.n_basis,
            objective=solution.objective,
            gap=solution.gap,
            gap_precision=solution.precision,
            **solution.verdict,
        )


@dataclass
class NystromKlr(Klr):
    rank: int = 1024

    domains = _COST_AND_GAMMA | {"rank": whole(1, 100_000), "max_iter": whole(1) | NONE}


class Logistic(Klr):
    """KLR with the linear kernel, whatever the setting's."""

    domains = {"cost": POSITIVE, "max_iter": whole(1) | NONE}

    @property
    def kernel_(self) -> Kernel:
        return Kernel("linear")


class SvmWarm(Klr):
    """The second naive route: KLR started from the SVM. It is convex, so it ends at KLR."""

    domains = _COST_AND_GAMMA

    def fit(self, X: Matrix, y: Array, beta: Array | None = None) -> None:
        if beta is None:
            beta = baseline.fit_svm(X, y, self.kernel_, self.cost).beta(len(y))
        self._keep_fit(self.path(X, y).fit(self.cost, self.tol, start=beta))


@dataclass
class Pla(_Model):
    max_updates: int = 1000

    domains = {"gamma": POSITIVE, "max_updates": whole(1)}
    grid = {}
    _has_pocket = False

    def fit(self, X: Matrix, y: Array) -> None:
        rng = np.random.default_rng(self.seed)
        fit = fit_perceptron(
            X, y, self.kernel_, self.intercept, self.max_updates, self._has_pocket, rng
        )
        self._keep(fit.model, n_iter=fit.n_updates, n_basis=fit.n_basis)
        if not (fit.separated or self._has_pocket):
            message = f"the rows were not separated in {fit.n_updates:,} updates"
            self.facts_ |= {"status": "not_converged", "message": message}


class Pocket(Pla):
    _has_pocket = True


METHODS: dict[str, type] = {
    "pla": Pla,
    "pocket": Pocket,
    "svm-sigmoid": SvmSigmoid,
    "svm-warm": SvmWarm,
    "platt": Platt,
    "logistic": Logistic,
    "klr": Klr,
    "klr-nystrom": NystromKlr,
    "libsvm": Svm,
}
