"""Every solver returns its answer and its evidence in these forms."""

from dataclasses import dataclass
from typing import Any

from benchctl.base.arrays import Array


@dataclass(frozen=True)
class Evidence:
    """Evidence is what a fit says of itself. Only the judge turns it into a status."""

    converged: bool = True
    n_iter: int | None = None
    objective: float | None = None
    gap: float | None = None  # relative; None for a fit without a certificate
    precision: str | None = None
    tol: float = 0.0  # the gap that the user asked for
    n_basis: int | None = None
    why_stopped: str = ""  # if it did not converge


@dataclass(frozen=True)
class Solution:
    coef: Array
    objective: float
    gap: float  # an upper bound on (objective - optimum) / objective
    n_iter: int
    converged: bool
    intercept: Any = 0.0  # a number, or one for each of many classes
    precision: str = "float64"  # of the arithmetic behind `gap`

    def evidence(self, tol: float = 0.0) -> Evidence:
        return Evidence(self.converged, self.n_iter, self.objective, self.gap, self.precision, tol)
