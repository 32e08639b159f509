"""These methods score the rows: tau-FPL, its relatives and the paper's rivals."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.experiment.family import MAX_FULL_SVM_ROWS
from benchctl.fpl.solvers.apg import solve_apg
from benchctl.fpl.solvers.liblinear import fit_hinge
from benchctl.fpl.solvers.newton import solve_smoothed
from benchctl.fpl.solvers.objective import Ranking, has_collapsed, top_count
from benchctl.fpl.solvers.patmat import solve_patmat
from benchctl.fpl.solvers.rivals import solve_lagrangian, solve_pauc
from benchctl.fpl.solvers.smooth import MAX_NEWTON_WIDTH
from benchctl.methods import baseline
from benchctl.methods.contract import Classifier, Need, OwnRule, Shape, powers
from benchctl.metrics.declared import AUC, NP_SCORE
from benchctl.metrics.metric import Metric
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.solution import Solution
from benchctl.options.domains import NONE, POSITIVE, SHARE_OR_ALL, Domain, one_of, whole

ONE_SVM_ROUND_ABOVE = 5000  # rows
_REGS = {"reg": [10.0**k for k in range(-6, 3)]}
_RIVALS_REGS = {"reg": [10.0**k for k in range(-4, 3)]}  # cutting planes are slow below that
_COSTS = {"cost": [float(f"{digit}e{k}") for k in range(-5, 4) for digit in (1, 3)]}


class _Linear(Classifier):
    """This method fits a linear scorer. `gamma` is for the Nystrom features of the family."""

    follows_setting = True
    domains: ClassVar[dict[str, Domain]] = {
        "reg": POSITIVE,
        "cost": POSITIVE,
        "gamma": POSITIVE,
        "max_iter": whole(1) | NONE,
    }

    def _keep(self, solution: Solution, tol: float = 0.0, collapsed: bool = False) -> None:
        coef = np.zeros_like(solution.coef) if collapsed else solution.coef
        self.scorer_, self.collapsed_ = Expansion.linear(coef, solution.intercept), collapsed
        self.evidence_ = solution.evidence(tol)


@dataclass
class Ranker(_Linear):
    """This method fits a linear scorer whose optimum can be w = 0."""

    reg: float = 0.01
    tau: float = 0.05
    tol: float = 1e-4
    max_iter: int | None = None

    grid = _REGS
    remedy = "try tau-fpl-relaxed, patmat or --kernel rbf"

    @property
    def share(self) -> float | None:
        """Return the top share of the negatives that it ranks against, or None if it has none."""
        return self.tau

    def _ranking(self, X: Matrix, y: Array) -> Ranking:
        return Ranking(X[y > 0], X[y < 0], top_count(self.share or 0, int(np.sum(y < 0))), self.reg)


@dataclass
class TauFpl(Ranker):
    """tau-FPL ranks the positives above the mean of the top share tau of the negatives."""

    solver: str = "auto"
    projection: str = "linear"

    domains = Ranker.domains | {
        "solver": one_of("auto", "apg", "newton", "lbfgs"),
        "projection": one_of("linear", "sort"),
    }

    @property
    def uses(self) -> set[str]:
        return super().uses - (set() if self.solver == "apg" else {"projection"})

    def required_bytes(self, shape: Shape) -> Need:
        if self.solver == "newton" and shape.width > MAX_NEWTON_WIDTH:
            return Need(3 * shape.X_bytes + 48 * shape.width**2, "use solver=lbfgs")
        return super().required_bytes(shape)

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> None:
        if self.solver == "apg":
            # Imported here, since it loads the compiler.
            from benchctl.fpl.solvers.projection import project_linear, project_sort

            project = project_linear if self.projection == "linear" else project_sort
            solution = solve_apg(self._ranking(X, y), self.tol, project, self.max_iter)
        else:
            solution = solve_smoothed(self._ranking(X, y), self.tol, self.solver, self.max_iter)
        self._keep(solution, self.tol, has_collapsed(solution, self.tol))


@dataclass
class Relaxed(TauFpl):
    """Relaxed tau-FPL trains at a share `tau_train`, but its threshold is still set for tau."""

    tau_train: float = 0.4

    domains = TauFpl.domains | {"tau_train": SHARE_OR_ALL}
    remedy = "raise tau_train, or try patmat or --kernel rbf"

    @property
    def share(self) -> float:
        return self.tau_train


class TopPush(TauFpl):
    """TopPush ranks the positives above the single highest negative."""

    share = 0.0


@dataclass
class PatMat(Ranker):
    """Pat&Mat ranks the positives above a smooth quantile of the negatives."""

    theta: float = 0.3

    domains = Ranker.domains | {"theta": POSITIVE}
    grid = _REGS | {"theta": [0.003, 0.03, 0.3, 3.0, 30.0]}
    share = None

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> None:
        # Its objective is mostly a constant when theta is small, so the relative gap is tighter.
        solution = solve_patmat(X[y > 0], X[y < 0], self.tau, self.theta, self.reg, self.tol / 100)
        self._keep(solution, self.tol, solution.converged and not solution.coef.any())


class SvmPauc(Ranker):
    """This structural SVM maximises the partial AUC up to a false-positive rate of tau."""

    grid = _RIVALS_REGS

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> None:
        solution = solve_pauc(self._ranking(X, y), self.tol, self.max_iter)
        self._keep(solution, self.tol, has_collapsed(solution, self.tol))


class Lagrangian(Ranker):
    """This method minimises the positives' hinge loss, with the negatives' at most tau."""

    criteria = (NP_SCORE,)
    own_rule = "bias"
    grid = _RIVALS_REGS
    share = None

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> None:
        solution = solve_lagrangian(X[y > 0], X[y < 0], self.tau, self.reg, self.tol, self.max_iter)
        self._keep(solution, self.tol, solution.converged and not solution.coef.any())


@dataclass
class BsSvm(_Linear):
    """The bias-shifted SVM is LIBLINEAR's hinge SVM, with a threshold from held-out rows."""

    cost: float = 0.1
    seed: int = 0
    max_iter: int = 10_000

    criteria: ClassVar[tuple[Metric, ...]] = (AUC,)
    own_rule: ClassVar[OwnRule] = "holdout"
    domains = _Linear.domains | {"max_iter": whole(1)}
    grid = _COSTS

    def _class_weight(self, y: Array) -> dict[int, float] | None:
        return None

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> None:
        self._keep(fit_hinge(X, y, self.cost, self._class_weight(y), self.max_iter, self.seed))


@dataclass
class CsSvm(BsSvm):
    """The cost-sensitive SVM weighs all negatives together `ratio` times all positives."""

    ratio: float = 1.0

    criteria = Classifier.criteria
    own_rule: ClassVar[OwnRule] = None
    domains = BsSvm.domains | {"ratio": POSITIVE}
    grid = _COSTS | {"ratio": [0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0]}

    def _class_weight(self, y: Array) -> dict[int, float]:
        positive_total = len(y) / (1 + self.ratio)
        return {1: positive_total / np.sum(y > 0), -1: self.ratio * positive_total / np.sum(y < 0)}


class NativeCsSvm(CsSvm):
    """This SVM keeps its own bias. Only `ratio` moves that, so it is tuned first and finely."""

    criteria = (NP_SCORE,)
    own_rule = "bias"
    grid = {"ratio": powers(2, -4, 10)} | _COSTS


@dataclass
class _PlainSvm(baseline.SupportVectorMachine):
    cost: float = 0.1
    kernel: str = "linear"
    baseline_rounds: int | None = None

    follows_setting = True
    grid = _COSTS

    def max_rounds(self, n_rows: int) -> int | None:
        is_slow = self.row_limit is not None or n_rows > MAX_FULL_SVM_ROWS
        most = self.baseline_rounds or (1 if is_slow else None)
        return most if n_rows > ONE_SVM_ROUND_ABOVE else None


@dataclass
class PlainLibSvm(_PlainSvm, baseline.LibSvm):
    pass


@dataclass
class FastPlainSvm(_PlainSvm, baseline.FastSvm):
    pass
