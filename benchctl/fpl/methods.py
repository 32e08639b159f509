"""The scorers: tau-FPL, its relatives and the paper's rivals. None sets its own threshold."""

from dataclasses import dataclass

import numpy as np
from sklearn.svm import LinearSVC

from benchctl import baseline
from benchctl.arrays import Array, Matrix
from benchctl.domains import NONE, POSITIVE, SHARE_OR_ALL, one_of, whole
from benchctl.experiment.tuning import powers
from benchctl.fpl.apg import solve_apg
from benchctl.fpl.newton import solve_smoothed
from benchctl.fpl.objective import Ranking, has_collapsed, top_count
from benchctl.fpl.patmat import solve_patmat
from benchctl.fpl.projection import project_linear, project_sort
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.solution import Solution

_FEATURES = {"gamma": POSITIVE}  # of the Nystrom features, which the family makes
_REGS = {"reg": [10.0**k for k in range(-6, 3)]}
_COSTS = {"cost": [float(f"{digit}e{k}") for k in range(-5, 4) for digit in (1, 3)]}


@dataclass
class _Ranker:
    reg: float = 0.01
    tau: float = 0.05
    tol: float = 1e-4

    grid = _REGS

    def _keep(self, solution: Solution, collapsed: bool) -> None:
        self.coef_ = np.zeros_like(solution.coef) if collapsed else solution.coef
        self.facts_ = solution.verdict | {
            "n_iter": solution.n_iter,
            "objective": solution.objective,
            "gap": solution.gap,
            "collapsed": collapsed,
        }

    def decision_function(self, X: Matrix) -> Array:
        return X @ self.coef_


@dataclass
class TauFpl(_Ranker):
    """Ranks the positives above the mean of the top share tau of the negatives."""

    solver: str = "auto"
    projection: str = "linear"
    max_iter: int | None = None

    domains = {
        "reg": POSITIVE,
        "solver": one_of("auto", "apg", "newton", "lbfgs"),
        "projection": one_of("linear", "sort"),
        "max_iter": whole(1) | NONE,
    } | _FEATURES

    @property
    def share(self) -> float:
        return self.tau

    def fit(self, X: Matrix, y: Array) -> None:
        problem = Ranking(X[y > 0], X[y < 0], top_count(self.share, int(np.sum(y < 0))), self.reg)
        if self.solver == "apg":
            project = project_linear if self.projection == "linear" else project_sort
            solution = solve_apg(problem, self.tol, project, self.max_iter)
        else:
            solution = solve_smoothed(problem, self.tol, self.solver, self.max_iter)
        self._keep(solution, has_collapsed(solution, self.tol))


@dataclass
class RelaxedTauFpl(TauFpl):
    """Trains at a share `tau_train`, which may pass tau; the threshold is still set for tau."""

    tau_train: float = 0.4

    domains = TauFpl.domains | {"tau_train": SHARE_OR_ALL}

    @property
    def share(self) -> float:
        return self.tau_train


class TopPush(TauFpl):
    """Ranks the positives above the single highest negative."""

    @property
    def share(self) -> float:
        return 0.0


@dataclass
class PatMat(_Ranker):
    theta: float = 0.3

    domains = {"reg": POSITIVE, "theta": POSITIVE} | _FEATURES
    grid = _REGS | {"theta": [0.003, 0.03, 0.3, 3.0, 30.0]}

    def fit(self, X: Matrix, y: Array) -> None:
        # Its objective is mostly a constant when theta is small, so the relative gap is tighter.
        solution = solve_patmat(X[y > 0], X[y < 0], self.tau, self.theta, self.reg, self.tol / 100)
        self._keep(solution, solution.converged and not solution.coef.any())


@dataclass
class BsSvm:
    """A plain hinge SVM by LIBLINEAR, at its default tolerance, with a penalised bias."""

    cost: float = 0.1
    seed: int = 0
    max_iter: int = 10_000

    domains = {"cost": POSITIVE, "max_iter": whole(1)} | _FEATURES
    grid = _COSTS

    def _class_weight(self, y: Array) -> dict[int, float] | None:
        return None

    def fit(self, X: Matrix, y: Array) -> None:
        svm = LinearSVC(C=self.cost, loss="hinge", tol=0.1, class_weight=self._class_weight(y))
        self.svm_ = svm.set_params(max_iter=self.max_iter, random_state=self.seed).fit(X, y)
        self.facts_ = {"n_iter": int(svm.n_iter_)}

    def decision_function(self, X: Matrix) -> Array:
        return X @ self.svm_.coef_[0] + self.svm_.intercept_[0]


@dataclass
class CsSvm(BsSvm):
    """The cost-sensitive SVM: all negatives together weigh `ratio` times all positives."""

    ratio: float = 1.0

    domains = BsSvm.domains | {"ratio": POSITIVE}
    grid = _COSTS | {"ratio": [0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0]}

    def _class_weight(self, y: Array) -> dict[int, float]:
        positive_total = len(y) / (1 + self.ratio)
        return {1: positive_total / np.sum(y > 0), -1: self.ratio * positive_total / np.sum(y < 0)}


class NativeCsSvm(CsSvm):
    """Only `ratio` moves its threshold, so that is searched first, and more finely."""

    grid = {"ratio": powers(2, -4, 10)} | _COSTS


@dataclass
class Svm:
    cost: float = 0.1
    gamma: float = 1.0
    kernel: str = "linear"

    domains = {"cost": POSITIVE, "gamma": POSITIVE}
    grid = _COSTS

    def fit(self, X: Matrix, y: Array) -> None:
        svm = baseline.fit_svm(X, y, Kernel(self.kernel, self.gamma), self.cost)
        self.model_, self.facts_ = svm.model, svm.verdict | {"n_iter": svm.n_iter}

    def decision_function(self, X: Matrix) -> Array:
        return self.model_(X)


METHODS: dict[str, type] = {
    "tau-fpl": TauFpl,
    "tau-fpl-relaxed": RelaxedTauFpl,
    "patmat": PatMat,
    "toppush": TopPush,
    "cs-svm": CsSvm,
    "cs-svm-native": NativeCsSvm,
    "bs-svm": BsSvm,
    "libsvm": Svm,
}
