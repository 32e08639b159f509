"""Hold a point of the SVM's dual, and compute what can be read from it.

With beta_i = y_i alpha_i, the dual maximises D = y'beta - beta'K beta / 2 subject to
sum(beta) = 0 and low <= beta <= high. A row's box is [0, c_i] for label +1 and [-c_i, 0] for -1.
"""

from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array

# A coefficient this near a bound, as a share of its own size, is there but for rounding. Were it
# called free, it alone would set the bias.
SNAP = 1e-12


@dataclass
class Dual:
    beta: Array
    gradient: Array  # of D: y - K beta
    low: Array
    high: Array

    @classmethod
    def at_zero(cls, y: Array, costs: Array) -> "Dual":
        return cls(np.zeros(len(y)), y.astype(float), *box(y, costs))

    def __len__(self) -> int:
        return len(self.beta)

    def __getitem__(self, rows: Array) -> "Dual":
        return Dual(self.beta[rows], self.gradient[rows], self.low[rows], self.high[rows])

    def is_free(self) -> Array:
        return (self.low < self.beta) & (self.beta < self.high)

    def rising(self) -> Array:
        """Return the gradient where beta can rise, and -inf elsewhere."""
        return np.where(self.beta < self.high, self.gradient, -np.inf)

    def falling(self) -> Array:
        """Return the gradient where beta can fall, and inf elsewhere."""
        return np.where(self.beta > self.low, self.gradient, np.inf)

    def violation(self) -> float:
        """Compute LIBSVM's measure of optimality, which is at most 0 at the optimum."""
        return float(self.rising().max() - self.falling().min())

    def bias(self) -> float:
        """Find the bias as LIBSVM does: the free rows' mean, or the middle of the optimal range."""
        is_free = self.is_free()
        if is_free.any():
            return float(self.gradient[is_free].mean())
        return float(self.rising().max() + self.falling().min()) / 2

    def objectives(self, y: Array) -> tuple[float, float]:
        """Compute the primal objective, and the duality gap as a share of it.

        The gap is summed row by row, from terms that are never negative.
        """
        residual = self.gradient - self.bias()
        gap = float(residual @ (np.where(residual > 0, self.high, self.low) - self.beta))
        primal = float(self.beta @ (y + self.gradient)) / 2 + gap
        return primal, gap / max(abs(primal), 1e-300)


def box(y: Array, costs: Array) -> tuple[Array, Array]:
    return np.minimum(y * costs, 0.0), np.maximum(y * costs, 0.0)


def snapped(beta: Array, low: Array, high: Array) -> Array:
    """Put beta within its box, and exactly on each bound that it all but touches."""
    near = SNAP * np.minimum(high - low, np.abs(beta).max())
    return np.where(beta <= low + near, low, np.where(beta >= high - near, high, beta))


def feasible(beta: Array, low: Array, high: Array) -> Array:
    """Find a nearby point of the box that sums to zero, and differs in few rows.

    The excess comes out of the free rows, in proportion to their room. What they cannot take
    comes out of the first rows of the heavier sign.
    """
    beta = snapped(beta, low, high)
    excess = beta.sum()
    if abs(excess) <= SNAP * np.abs(beta).max():
        return beta
    sign = np.sign(excess)
    room = np.where((low < beta) & (beta < high), beta - low if sign > 0 else high - beta, 0.0)
    if room.sum() >= abs(excess):
        return snapped(beta - excess * room / room.sum(), low, high)
    beta = snapped(beta - sign * room, low, high)
    room = np.maximum(sign * beta, 0.0)
    taken = np.clip(abs(beta.sum()) - (np.cumsum(room) - room), 0.0, room)
    return snapped(beta - sign * taken, low, high)
