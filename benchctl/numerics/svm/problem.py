"""Take the SVM on one set of distinct rows from a start to a checked solution."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.kernels.rows import KernelRows, exact_rows, float32_rows
from benchctl.numerics.svm import MAX_BLOCK_ROWS, MAX_INTERIOR_WIDTH, MAX_STORED_ROWS
from benchctl.numerics.svm.dual import Dual, box, feasible
from benchctl.numerics.svm.interior import interior_beta
from benchctl.numerics.svm.matrices import KernelMatrix, Linear, Stored, Tiled, product
from benchctl.numerics.svm.working_sets import WHOLE, ascend

_FLOAT32_ROUNDS = 4
_PROBED_ROWS = 64
_FEW_ROWS = 600


@dataclass(frozen=True)
class PreparedRows:
    """These rows are in the forms that a kernel wants. Problems on subsets share that work."""

    exact: KernelRows | None  # None for the linear kernel
    fast: KernelRows | None  # in float32, where that is accurate and repays itself
    reused: KernelRows | None = None  # one of those, whose matrix is stored for several fits

    @classmethod
    def of(cls, kernel: Kernel, X: Matrix) -> "PreparedRows":
        if kernel.is_linear:
            return cls(None, None)
        with np.errstate(over="ignore", invalid="ignore"):
            fast = float32_rows(kernel, X) if X.shape[0] > MAX_STORED_ROWS else None
            return cls(exact_rows(kernel, X), fast)

    def __getitem__(self, rows: Array) -> "PreparedRows":
        return PreparedRows(*(each and each[rows] for each in (self.exact, self.fast, self.reused)))


class Problem:
    """`exact` is the kernel matrix in float64; `fast` is the same, or its float32 form."""

    def __init__(
        self, X: Matrix, y: Array, kernel: Kernel, rows: PreparedRows | None = None
    ) -> None:
        is_part, rows = rows is not None, rows or PreparedRows.of(kernel, X)
        self.y, self._kernel, self._X = y, kernel, X
        self.exact: KernelMatrix
        self.fast: KernelMatrix
        with np.errstate(over="ignore", invalid="ignore"):
            if rows.exact is None:
                self._columns, self._centre, self._X = _centred(X)
                self.exact = Linear(self._X)
                largest = np.square(abs(self._X).sum(axis=1)).max()
            else:
                self.exact, largest = Tiled(rows.exact), rows.exact.diagonal().max()
        if not largest < 1e200:
            raise InputError("the kernel's values overflow; scale the features")
        self._width = X.shape[1]
        # Rows that were prepared for a larger problem are quicker to compute than to store.
        self._is_small = len(y) <= MAX_STORED_ROWS
        is_stored = len(y) <= _FEW_ROWS if rows.fast else self._is_small
        self._most_whole = _FEW_ROWS if rows.fast and is_part else WHOLE
        if is_stored:
            self.exact = Stored(self.exact.block(), np.arange(len(y)))
        elif rows.reused and len(y) <= 2 * MAX_STORED_ROWS:
            self.exact, is_stored = Stored(Tiled(rows.reused).block(), np.arange(len(y))), True
            self._most_whole = MAX_BLOCK_ROWS
        self.fast = Tiled(rows.fast) if rows.fast and not is_stored else self.exact

    def model(self, beta: Array, bias: float) -> Expansion:
        support = np.flatnonzero(beta)
        if not self._kernel.is_linear:
            return Expansion.of(self._kernel, self._X[support], beta[support], bias)
        w = np.zeros(self._width)
        w[self._columns] = self._X.T @ beta
        return Expansion(self._kernel, None, w, self.intercept(beta, bias))

    def intercept(self, beta: Array, bias: float) -> float:
        """Turn the dual's bias into the model's. They differ where the rows were centred."""
        return bias - float(self._X.T @ beta @ self._centre) if self._kernel.is_linear else bias

    def move(self, dual: Dual, beta: Array) -> None:
        dual.gradient = dual.gradient - product(self.fast, beta - dual.beta)
        dual.beta = beta

    def solve_from(
        self, known: Dual, costs: Array, tol: float, max_steps: int | None
    ) -> tuple[Dual, int]:
        """Solve at these costs from the feasible point nearest to `known`, and count the steps."""
        low, high = box(self.y, costs)
        # Scaling leaves a coefficient beside its bound by rounding, which needs no kernel pass.
        beta = feasible(known.beta, low, high)
        is_same = np.abs(beta - known.beta) <= 1e-9 * np.abs(known.beta)
        dual = Dual(np.where(is_same, beta, known.beta), known.gradient, low, high)
        self.move(dual, beta)
        return dual, self._solve(dual, tol, max_steps or max(10**6, 1000 * len(dual)))

    def _solve(self, dual: Dual, tol: float, max_steps: int) -> int:
        """Improve `dual` in place until LIBSVM's rule holds in float64. Returns the steps taken.

        SMO is quick on most problems and hopeless on some. Where the interior-point method is
        affordable, SMO first gets about as long as that would take.
        """
        patience = self._patience()
        if patience is None or patience >= max_steps:
            return self._checked_ascent(dual, tol, max_steps)
        n_steps = self._checked_ascent(dual, tol, patience)
        if dual.violation() < tol:
            return n_steps
        costs = dual.high - dual.low
        used = np.flatnonzero(costs)
        features = self._features if len(used) == len(costs) else self._features[used]
        dual.beta = np.zeros(len(costs))
        dual.beta[used], n_iter = interior_beta(features, self.y[used], costs[used])
        dual.gradient = self.y - product(self.exact, dual.beta)
        n_steps += n_iter
        return n_steps + self._checked_ascent(dual, tol, max_steps - n_steps)

    def _patience(self) -> int | None:
        n_rows = len(self.y)
        if self._is_narrow():
            return min(4 * n_rows, 10_000)
        return 200 * n_rows if self._is_small else None

    def _is_narrow(self) -> bool:
        width = self._X.shape[1]
        return self._kernel.is_linear and width <= min(MAX_INTERIOR_WIDTH, len(self.y))

    @cached_property
    def _features(self) -> Matrix:
        """Find rows whose inner products are the kernel."""
        if self._is_narrow():
            return self._X
        factor, pivots, rank, _ = lapack.dpstrf(self.exact.block(), lower=True)
        return np.tril(factor[:, :rank])[np.argsort(pivots)]

    def _checked_ascent(self, dual: Dual, tol: float, max_steps: int) -> int:
        """Ascend and rescore in turn. What is left to do shrinks, and so does its rounding."""
        n_steps = 0
        for n_rounds in range(2 * _FLOAT32_ROUNDS):
            matrix = self.fast if n_rounds < _FLOAT32_ROUNDS else self.exact
            n_steps += ascend(matrix, dual, tol, max_steps - n_steps, most_whole=self._most_whole)
            self._rescore(dual, tol, np.random.default_rng(n_steps))
            if dual.violation() < tol or n_steps >= max_steps:
                break
        return n_steps

    def _rescore(self, dual: Dual, tol: float, rng: np.random.Generator) -> None:
        """Recompute the gradient in float64, wherever float32 could have hidden a violation.

        That is every row within 0.01 of violating. A random few more are probed, and unless all
        the errors seen are a hundred times smaller than that, so is every other row.
        """
        is_stale = np.ones(len(dual), bool)
        if self.fast is not self.exact:
            rising, falling = dual.rising(), dual.falling()
            is_near = (rising > falling.min() - 0.01) | (falling < rising.max() + 0.01)
            is_near[rng.integers(len(dual), size=_PROBED_ROWS)] = True
            if self._refresh(dual, np.flatnonzero(is_near)) < 1e-4:
                return
            is_stale = ~is_near
        if is_stale.any():
            self._refresh(dual, np.flatnonzero(is_stale))

    def _refresh(self, dual: Dual, rows: Array) -> float:
        """Recompute these rows' gradient in float64, and return the largest correction."""
        gradient = self.y[rows] - product(self.exact, dual.beta, rows)
        error = np.abs(gradient - dual.gradient[rows]).max()
        dual.gradient[rows] = gradient
        return float(error)


def _centred(X: Matrix) -> tuple[Array, Array, Matrix]:
    """Return the columns in use, their centre, and X on them less that centre.

    Since beta sums to zero, a shift changes only the bias; left in, it would cost digits. Sparse
    rows stay sparse: only columns that are nearly full can lie far from zero, and only they move.
    """
    columns = np.arange(X.shape[1])
    if sparse.issparse(X):
        columns, indices, counts = np.unique(X.indices, return_inverse=True, return_counts=True)
        X = sparse.csr_matrix((X.data, indices, X.indptr), (X.shape[0], len(columns)))
        if X.shape[0] * X.shape[1] > max(3 * X.nnz, 200_000):
            centre = np.where(counts > 0.99 * X.shape[0], np.ravel(X.mean(axis=0)), 0.0)
            ones = sparse.csr_matrix(np.ones((X.shape[0], 1)))
            return columns, centre, X - ones @ sparse.csr_matrix(centre)
        X = X.toarray()
    centre = X.mean(axis=0)
    return columns, centre, X - centre
