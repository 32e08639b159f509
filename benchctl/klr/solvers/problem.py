"""State a KLR problem but for its cost, and hold what a solver makes of it."""

from dataclasses import dataclass

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.solution import Solution


@dataclass(frozen=True)
class KlrProblem:
    X: Matrix
    y: Array
    weights: Array
    kernel: Kernel
    intercept: bool
    solver: str
    rank: int | None  # the number of Nystrom's landmarks; None for exact KLR


@dataclass(frozen=True)
class KlrFit:
    model: Expansion
    solution: Solution
    n_basis: int
