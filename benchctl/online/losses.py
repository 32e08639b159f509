"""`loss`: this round's f_i(x) = kappa/2 |x|^2 + l(<a_i, x>, b_i), for each node i."""

import numpy as np

from benchctl.arrays import Array, Matrix
from benchctl.errors import InputError
from benchctl.online import steps

KINDS = {"hinge": steps.HINGE, "logistic": steps.LOGISTIC, "squared": steps.SQUARED}


class Loss:
    """One object serves every round: the driver moves an offset, and nothing is sliced.

    `samples` has a row (start, stop, b) for each sample of the epoch, in the order dealt, where
    start:stop is its range in `indices` and `values`. Row `at` belongs to the first node held.
    """

    samples: Array
    at: int

    def __init__(self, name: str, kappa: float, X: Matrix, n_held: int) -> None:
        self.name, self.kappa, self.kind = name, float(kappa), KINDS[name]
        self.indices, self.values = X.indices.astype(np.int32, copy=False).view(np.uint32), X.data
        self._shape = (n_held, X.shape[1])

    def subgradient(self, w: Array, regularised: bool = True) -> Array:
        """Of f_i at row i of w; the hinge's is 0 at its kink."""
        if w.shape != self._shape:
            raise self._misshapen(w)
        out, kappa = np.empty(w.shape), self.kappa if regularised else 0.0
        steps.subgradient(
            self.samples, self.at, self.indices, self.values, self.kind, kappa, w, out
        )
        return out

    def prox(self, v: Array, rho: Array | float) -> Array:
        """For each node, the x that minimises f_i(x) + rho_i/2 |x - v_i|^2, in closed form."""
        if v.shape != self._shape:
            raise self._misshapen(v)
        out, rho = np.empty(v.shape), np.full(len(v), np.ravel(rho), float)
        steps.prox(
            self.samples, self.at, self.indices, self.values, self.kind, self.kappa, v, rho, out
        )
        return out

    def _misshapen(self, w: Array) -> InputError:
        return InputError(f"loss got shape {w.shape}; give it w's shape, {self._shape}")
