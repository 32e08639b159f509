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

    @property
    def verdict(self) -> dict[str, str]:
        """The `status` and `message` of its row."""
        if self.converged:
            return {"status": "ok", "message": ""}
        return {"status": "not_converged", "message": f"it stopped at a gap of {self.gap:.1e}"}
