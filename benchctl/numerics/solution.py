"""What every solver returns: its answer and its evidence."""

from dataclasses import dataclass

from benchctl.arrays import Array


@dataclass(frozen=True)
class Solution:
    coef: Array
    objective: float
    gap: float  # an upper bound on (objective - optimum) / objective
    n_iter: int
    converged: bool
    intercept: float = 0.0
    precision: str = "float64"  # of the arithmetic behind `gap`
