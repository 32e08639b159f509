"""Solve the SVM's dual a few hundred rows at a time.

Each round hands SMO the rows that violate most, with their block of the kernel matrix. Then one
kernel product, over only the rows that changed, brings the other rows' gradient up to date. So
nearly all the time goes into large products, and no kernel cache is needed. Rows that have
settled on a bound are set aside, which LIBSVM calls shrinking.
"""

from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.kernels.rows import KernelRows
from benchctl.numerics.svm.dual import Dual
from benchctl.numerics.svm.matrices import KernelMatrix, Tiled, product
from benchctl.numerics.svm.smo import smo

SET_SIZE = 512
WHOLE = 1500
_MARGIN = 0.9  # SMO aims below the tolerance, so that rounding seldom costs another round


@dataclass(frozen=True)
class _Shelf:
    """A shelf has rows that were set aside together, and the beta that their gradient is from."""

    rows: Array
    then_active: Array
    their_beta: Array


class _Active:
    """This holds the rows still in play, with a compact copy of their dual and their matrix."""

    def __init__(self, matrix: KernelMatrix, dual: Dual) -> None:
        self._whole_matrix, self._whole = matrix, dual
        self._rows, self.matrix, self.dual = np.arange(len(dual)), matrix, dual
        self.shelves: list[_Shelf] = []
        self._recent = np.zeros(0, int)
        self._block: Array | None = None

    def keep(self, is_kept: Array) -> None:
        self._write_back()
        kept = np.flatnonzero(is_kept)
        self.shelves.append(_Shelf(self._rows[~is_kept], self._rows[kept], self.dual.beta[kept]))
        self._recent = np.searchsorted(kept, self._recent[is_kept[self._recent]])
        self._rows, self.matrix, self.dual = self._rows[kept], self.matrix[kept], self.dual[kept]
        self._block = None

    def restore(self) -> None:
        """Take every row back, and apply the net change that it missed."""
        if not self.shelves:
            return
        self._write_back()
        for shelf in self.shelves:
            change = np.zeros(len(self._whole))
            change[shelf.then_active] = self._whole.beta[shelf.then_active] - shelf.their_beta
            self._whole.gradient[shelf.rows] -= product(self._whole_matrix, change, shelf.rows)
        self._recent, self._rows = self._rows[self._recent], np.arange(len(self._whole))
        self.matrix, self.dual = self._whole_matrix, self._whole
        self.shelves, self._block = [], None

    def _write_back(self) -> None:
        self._whole.beta[self._rows] = self.dual.beta
        self._whole.gradient[self._rows] = self.dual.gradient

    def improve_all(self, tol: float, max_steps: int) -> int:
        if self._block is None:
            self._block = self.matrix.block()
        return smo(self._block, self.dual, tol, min(max_steps, max(len(self.dual), 1000)))

    def improve_some(self, rising: Array, falling: Array, tol: float, max_steps: int) -> int:
        chosen = self._choose(rising, falling)
        part, matrix = self.dual[chosen], self.matrix[chosen]
        n_steps = smo(matrix.block(), part, tol, min(max_steps, 100 * len(chosen)))
        change = part.beta - self.dual.beta[chosen]
        moved = np.flatnonzero(change)
        if len(moved):
            self.dual.gradient -= self.matrix.times(matrix[moved], change[moved])
        self.dual.beta[chosen] = part.beta
        free = np.flatnonzero(part.is_free())
        self._recent = chosen[free[np.argsort(-np.abs(change[free]))[: SET_SIZE // 2]]]
        return n_steps

    def _choose(self, rising: Array, falling: Array) -> Array:
        """Choose the last set's free rows, and equal numbers of the keenest to rise and to fall."""
        rising[self._recent], falling[self._recent] = -np.inf, np.inf
        half = (SET_SIZE - len(self._recent)) // 2
        keenest = [np.argpartition(rising, -half)[-half:], np.argpartition(falling, half)[:half]]
        is_chosen = np.zeros(len(rising), bool)
        is_chosen[np.concatenate([self._recent, *keenest])] = True
        return np.flatnonzero(is_chosen)


def ascend(
    matrix: KernelMatrix,
    dual: Dual,
    tol: float,
    max_steps: int,
    max_support: int | None = None,
    most_whole: int = WHOLE,
) -> int:
    """Improve `dual` in place until its violation is below `tol`. Returns the SMO steps taken.

    It gives up after `max_steps`, or once over `max_support` coefficients are not zero. The
    gradient is left up to date in every row, to the precision of `matrix`.
    """
    active, n_steps, is_near = _Active(matrix, dual), 0, False
    # Copying a part of a large block costs as much as many steps on it.
    worth_keeping = 0.5 if most_whole > WHOLE else 0.8
    while n_steps < max_steps:
        rising, falling = active.dual.rising(), active.dual.falling()
        top, bottom = rising.max(), falling.min()
        violation = top - bottom
        # As in LIBSVM, rows that were set aside early get a second look before the last digit.
        if not violation >= (tol if is_near else 10 * tol):
            if is_near and not active.shelves:
                break
            active.restore()
            is_near = True
            continue
        is_kept = (rising >= bottom) | (falling <= top)
        if np.count_nonzero(is_kept) < worth_keeping * len(is_kept) and len(is_kept) > 64:
            active.keep(is_kept)
            rising, falling = rising[is_kept], falling[is_kept]
        left = max_steps - n_steps
        if len(rising) <= most_whole:
            taken = active.improve_all(max(_MARGIN * tol, 0.01 * violation), left)
        else:
            taken = active.improve_some(rising, falling, max(_MARGIN * tol, 0.1 * violation), left)
        n_steps += max(taken, 1)
        if max_support is not None and _n_support(active, dual) > max_support:
            break
    active.restore()
    return n_steps


def _n_support(active: _Active, dual: Dual) -> int:
    shelved = sum(np.count_nonzero(dual.beta[shelf.rows]) for shelf in active.shelves)
    return int(shelved + np.count_nonzero(active.dual.beta))


def rough_beta(
    rows: KernelRows, y: Array, costs: Array, tol: float, max_support: int
) -> Array | None:
    """Find an unchecked start for another solver, or None if it needs over `max_support` rows."""
    dual = Dual.at_zero(y, costs)
    ascend(Tiled(rows), dual, tol, 200 * len(y), max_support)
    return dual.beta if np.count_nonzero(dual.beta) <= max_support else None
