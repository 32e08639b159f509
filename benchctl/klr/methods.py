"""These methods form the ladder from the perceptron to KLR."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.memory import parse_size
from benchctl.klr.solvers import footprint
from benchctl.klr.solvers.multinomial_path import MultinomialPath
from benchctl.klr.solvers.path import CostPath, cost_path, why_unbounded
from benchctl.klr.solvers.perceptron import fit_perceptron
from benchctl.klr.solvers.problem import KlrFit, KlrProblem
from benchctl.methods import baseline
from benchctl.methods.contract import BASELINE, Classifier, Need, Scale, Shape, powers
from benchctl.numerics.classes import codes
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.solution import Evidence
from benchctl.options.domains import NONE, POSITIVE, one_of, whole

KLR_SOLVER = one_of("auto", "cholesky", "pcg", "gd", "sgd")
FOLDS = one_of(0) | whole(2, 100)
MAX_EXACT_ROWS = 50_000
_MAX_NYSTROM_SCORES = 3_000_000
COSTS = powers(4, -5, 6)


class KernelLibSvm(baseline.LibSvm):
    grid = {"cost": COSTS}


class FastKernelSvm(baseline.FastSvm):
    grid = {"cost": COSTS}


class SvmSigmoid(FastKernelSvm):
    """The first naive route takes the sigmoid of the SVM's score, and fits nothing more."""

    link: Scale = "log-odds"
    starts_from = BASELINE
    is_multiclass = False

    @property
    def uses(self) -> set[str]:
        return super().uses | {"baseline_rows"}

    def objection(self) -> None:
        """Object to nothing: where our solver cannot fit the SVM, the baseline is LIBSVM."""


@dataclass
class _KernelMethod(Classifier):
    """The family passes the setting, and gamma's default and range, which depend on the data."""

    gamma: float = 1.0
    kernel: str = "rbf"
    degree: int = 3
    coef0: float = 0.0
    intercept: bool = True
    seed: int = 0

    @property
    def kernel_(self) -> Kernel:
        return Kernel(self.kernel, self.gamma, self.degree, self.coef0)

    @property
    def uses(self) -> set[str]:
        return super().uses - self.kernel_.unused


@dataclass
class Klr(_KernelMethod):
    cost: float = 1.0
    tol: float = 1e-6
    solver: str = "auto"
    max_iter: int | None = None
    rank: int | None = None
    max_bytes: int | None = None

    link = "log-odds"
    domains = {
        "cost": POSITIVE,
        "gamma": POSITIVE,
        "solver": KLR_SOLVER,
        "rank": whole(1, 100_000),
        "max_iter": whole(1) | NONE,
    }
    grid: ClassVar[dict[str, list[Any]]] = {"cost": COSTS}
    tuning_tol = 1e-5
    free_parameter = ""  # one candidate may walk along this one, as boosting does along its rounds

    def __post_init__(self) -> None:
        self.is_multiclass = self.solver == "auto" and not self.starts_from

    @property
    def uses(self) -> set[str]:
        is_linear = self.kernel_.is_linear
        unused = {"rank"} if self.solver in ("gd", "sgd") else {"rank", "solver"}
        return super().uses - (unused if is_linear else set()) | {"weight"}

    def objection(self) -> str | None:
        return why_unbounded(self.kernel_)

    def is_too_slow(self, shape: Shape) -> bool:
        if (solver := self._solver(shape)) == "nystrom":
            return shape.n_classes > 2 and shape.n_rows * shape.n_classes > _MAX_NYSTROM_SCORES
        return shape.n_rows > MAX_EXACT_ROWS and solver == "pcg"

    def required_bytes(self, shape: Shape) -> Need:
        solver = self._solver(shape)
        n_bytes = footprint.required_bytes(
            solver, shape.n_rows, shape.width, shape.X_bytes, self.rank, shape.n_classes
        )
        return Need(n_bytes, footprint.ALTERNATIVES[solver])

    def _solver(self, shape: Shape) -> str:
        return footprint.choose_solver(self.solver, self.kernel_.name, self.rank, shape.n_rows)

    def path(self, X: Matrix, y: Array, weights: Array | None) -> CostPath | MultinomialPath:
        """Set the problem up to be solved at one cost after another, as tuning does."""
        weights = np.ones(len(y)) if weights is None else weights
        problem = KlrProblem(X, y, weights, self.kernel_, self.intercept, self.solver, self.rank)
        return cost_path(problem, parse_size(self.max_bytes), np.random.default_rng(self.seed))

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> None:
        self._keep(self.path(X, y, sample_weight).fit(self.cost, self.tol, self.max_iter))

    def _keep(self, fit: KlrFit) -> None:
        self.scorer_ = fit.model
        self.evidence_ = replace(fit.solution.evidence(self.tol), n_basis=fit.n_basis)


@dataclass
class NystromKlr(Klr):
    rank: int | None = 1024


class Logistic(Klr):
    @property
    def kernel_(self) -> Kernel:
        return Kernel("linear")

    @property
    def uses(self) -> set[str]:
        return super().uses - {"kernel"}


@dataclass
class SvmWarm(Klr):
    """The second naive route starts KLR from the SVM. It is convex, so it ends at KLR."""

    start: Array | None = None  # the SVM's beta; without it, the fit finds that first

    starts_from = BASELINE

    @property
    def uses(self) -> set[str]:
        return super().uses | {"baseline_rows", "baseline_solver"}

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> None:
        start = self.start
        if start is None:
            svm = baseline.FastSvm(self.cost, self.gamma, self.kernel, self.degree, self.coef0)
            svm.fit(X, y, sample_weight)
            start = svm.beta_
        path = self.path(X, y, sample_weight)
        assert isinstance(path, CostPath)
        self._keep(path.fit(self.cost, self.tol, start=start))


@dataclass
class Pla(_KernelMethod):
    max_updates: int = 1000

    domains = {"gamma": POSITIVE, "max_updates": whole(1)}
    _has_pocket = False

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> None:
        rng = np.random.default_rng(self.seed)
        fit = fit_perceptron(
            X, y, self.kernel_, self.intercept, self.max_updates, self._has_pocket, rng
        )
        why = f"the rows were not separated in {fit.n_updates:,} updates"
        is_done = fit.separated or self._has_pocket
        self.scorer_ = fit.model
        self.evidence_ = Evidence(is_done, fit.n_updates, n_basis=fit.n_basis, why_stopped=why)


class Pocket(Pla):
    _has_pocket = True


@dataclass
class Constant(Classifier):
    """This predicts the classes' shares of the training rows, whatever the row."""

    link = "log-odds"
    is_multiclass = True

    @property
    def uses(self) -> set[str]:
        return {"weight"}

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> None:
        logs = np.log(np.bincount(codes(y), sample_weight))
        logs = logs if len(logs) > 2 else logs[1] - logs[0]
        self.scorer_ = Expansion(Kernel("linear"), None, np.zeros((X.shape[1], *logs.shape)), logs)
