"""These models set each class against each other one, as LIBSVM does.

The pairs a < b stand in the order of `np.triu_indices`. A pair's score above 0 speaks for a.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.kernels.frame import shifted
from benchctl.numerics.kernels.rows import exact_rows
from benchctl.numerics.threads import block_threads, map_blocks, slices

R = TypeVar("R")

SUREST = 1e-7  # LIBSVM keeps a pair's probability this far from 0 and 1
_BLOCK_VALUES = 2**20


@dataclass(frozen=True)
class Pairs:
    """This holds an SVM for each pair of classes over one basis, so one kernel pass serves all."""

    kernel: Kernel
    basis: Matrix  # the support vectors less `origin`, class by class
    counts: Array  # of each class's support vectors
    alpha: Array  # (support vectors, classes): a vector's weight against each other class
    intercepts: Array  # of the pairs
    origin: Array  # zero, but in columns so far out that a kernel would lose their digits

    @classmethod
    def of(
        cls, kernel: Kernel, X: Matrix, y: Array, alpha: Array, intercepts: Array, origin: Array
    ) -> "Pairs":
        """Keep those of the rows, which are already less `origin`, that have any weight."""
        support = np.flatnonzero(alpha.any(axis=1))
        support = support[np.argsort(y[support], kind="stable")]
        counts = np.bincount(y[support].astype(int), minlength=alpha.shape[1])
        return cls(kernel, X[support], counts, alpha[support], intercepts, origin)

    @property
    def dual_coef(self) -> Array:
        """Lay out the weights as LIBSVM does: signed, and without a vector's own class."""
        k = len(self.counts)
        is_later = np.arange(k - 1) >= np.repeat(np.arange(k), self.counts)[:, None]
        return np.where(is_later, self.alpha[:, 1:], -self.alpha[:, :-1])

    def weights(self) -> Array:
        """Return each pair's weight vector, for the linear kernel."""
        ends, (a, b) = np.cumsum(self.counts), np.triu_indices(len(self.counts), 1)
        own = map(slice, ends - self.counts, ends)
        pulls = np.array([(self.basis[rows].T @ self.alpha[rows]).T for rows in own])
        return pulls[a, b] - pulls[b, a]

    def map(self, function: Callable[[Array, slice], R], X: Matrix) -> list[R]:
        """Apply the function to the pairs' scores of a few rows at a time, and to their place."""
        k, ends = len(self.counts), np.cumsum(self.counts)
        basis, (a, b) = exact_rows(self.kernel, self.basis, X.shape[0]), np.triu_indices(k, 1)
        rows = basis.like(shifted(X, self.origin))
        size = min(max(_BLOCK_VALUES // len(basis), 256), max(4 * _BLOCK_VALUES // k**2, 1))

        def of_rows(part: slice) -> R:
            K = rows[part].block(basis)
            pulls = np.empty((k, len(K), k))
            for c, own in enumerate(map(slice, ends - self.counts, ends)):
                np.matmul(K[:, own], self.alpha[own], out=pulls[c])
            return function((pulls[a, :, b] - pulls[b, :, a]).T + self.intercepts, part)

        with block_threads():
            return list(map_blocks(of_rows, slices(len(rows), size)))

    def __call__(self, X: Matrix) -> Array:
        """Return a score for each class. The largest is that of LIBSVM's vote."""
        return np.vstack(self.map(lambda scores, _: votes(scores), X))

    def margins(self, X: Matrix, y: Array) -> Array:
        """Return each row's score for its own class against each other one."""

        def own(scores: Array, part: slice) -> Array:
            return square(scores, -scores)[np.arange(len(scores)), y[part].astype(int)]

        return np.vstack(self.map(own, X))


def square(values: Array, mirrored: Array) -> Array:
    """Lay out the pairs' values as (rows, a, b), with `mirrored` at (rows, b, a)."""
    k = round((2 * values.shape[1]) ** 0.5 + 0.5)
    (a, b), laid = np.triu_indices(k, 1), np.zeros((len(values), k, k))
    laid[:, a, b], laid[:, b, a] = values, mirrored
    return laid


def votes(scores: Array) -> Array:
    """Count each class's wins, and add its summed scores squeezed to within 1/3, as `SVC` does.

    A tied vote goes to the earliest class, whose score is raised just above the others'.
    """
    wins, sums = square(scores > 0, scores <= 0).sum(axis=2), square(scores, -scores).sum(axis=2)
    found, winner = wins + sums / (3 * (np.abs(sums) + 1)), wins.argmax(axis=1)
    tied = np.flatnonzero(found.argmax(axis=1) != winner)
    found[tied, winner[tied]] = found[tied].max(axis=1) + 1e-9
    return found


def couple(chances: Array) -> Array:
    """Turn the pairs' probabilities r_ab into the classes' p (Wu, Lin and Weng 2004, method 2).

    It minimises sum (r_ba p_a - r_ab p_b)^2 = p'Qp under sum(p) = 1, exactly; LIBSVM iterates.
    """
    chances = np.clip(chances, SUREST, 1 - SUREST)
    r = square(chances, 1 - chances)
    Q, classes = -r * r.transpose(0, 2, 1), np.arange(r.shape[1])
    Q[:, classes, classes] = np.einsum("iba,iba->ia", r, r)
    # Adding 1 to every entry changes nothing on that plane, and makes Q definite.
    p = np.maximum(np.linalg.solve(Q + 1, np.ones((len(Q), len(classes), 1)))[..., 0], 1e-15)
    return p / p.sum(axis=1, keepdims=True)
