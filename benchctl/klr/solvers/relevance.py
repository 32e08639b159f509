"""Learn how much each column matters, by automatic relevance determination (Neal 1996).

The weights w maximise the marginal likelihood of a Gaussian process that regresses the classes'
indicators on the kernel exp(-sum_j w_j |z_j - z'_j|), with a normal prior on the spread of ln w.
The likelihood is summed over a few blocks of rows, and L-BFGS stops after about 15 evaluations.
"""

import numpy as np
from scipy import optimize
from scipy.linalg import blas, lapack

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.classes import codes
from benchctl.numerics.compiled import jit_sums
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.kernels.laplace import LaplaceRows
from benchctl.numerics.matrices import columns_in_use, dense
from benchctl.numerics.threads import block_threads, map_blocks

_BLOCK_ROWS = 750
_STEPS = 15
_PRIOR_PRECISION = 2.0
_LEAST_NOISE = 1e-3  # keeps the matrix definite in float32


def column_weights(Z: Matrix, y: Array, mean_distance: float) -> Array:
    """Learn a weight for each column, from a few thousand distinct rows in random order."""
    targets = codes(y)[:, None] == np.unique(codes(y))
    if targets.shape[1] < 2:
        return np.ones(Z.shape[1])
    targets = (targets - targets.mean(axis=0))[:, int(targets.shape[1] == 2) :].astype(np.float32)
    parts = np.array_split(np.arange(len(y)), -(-len(y) // _BLOCK_ROWS))
    columns = [columns_in_use(Z[part]) for part in parts]
    blocks = [
        (dense(Z[part][:, used]) / mean_distance, targets[part], np.append(used, -1))
        for part, used in zip(parts, columns)
    ]

    def loss(logs: Array) -> tuple[float, Array]:
        """Evaluate the loss and its gradient. The last of `logs` is that of the noise."""
        spread = np.append(logs[:-1] - logs[:-1].mean(), 0)
        value, gradient = _PRIOR_PRECISION * spread @ spread / 2, _PRIOR_PRECISION * spread
        terms = map_blocks(lambda block: _evidence(block[0], block[1], logs[block[2]]), blocks)
        for (*_, used), (own_value, own_gradient) in zip(blocks, terms):
            value += own_value
            gradient[used] += own_gradient
        return value, gradient

    start = np.append(np.zeros(Z.shape[1]), -1.0)
    limits = {"maxfun": _STEPS, "maxls": 4, "ftol": 1e-6}
    with block_threads():
        best = optimize.minimize(
            loss, start, jac=True, bounds=optimize.Bounds(-8, 5), options=limits
        )
    return np.exp(best.x[:-1])


def _evidence(Z: Array, targets: Array, logs: Array) -> tuple[float, Array]:
    """Return minus the log-likelihood at the best overall variance, and its gradient in `logs`."""
    (n, k), noise = targets.shape, np.exp(logs[-1])
    weighted = Z * np.exp(logs[:-1])
    rows = LaplaceRows.of(Kernel("laplace-l1"), weighted, "float32")
    K = rows.block(rows)
    factor = K.copy().T
    factor.flat[:: n + 1] += noise + _LEAST_NOISE
    factor = lapack.spotrf(factor, overwrite_a=True)[0]
    log_determinant = 2 * np.log(factor.diagonal()).sum(dtype=float)
    inverse = lapack.spotri(factor, overwrite_c=True)[0]  # its upper triangle
    solved = blas.ssymm(1.0, inverse, targets)
    misfit = float((solved * targets).sum())
    slopes = (k * inverse.T - n * k / misfit * (solved @ solved.T)) / 2  # in each entry of K
    by_column = _weighted_differences(
        np.multiply(slopes, K, dtype=np.float32, order="C"),
        np.ascontiguousarray(weighted.T, np.float32),
    )
    value = n * k / 2 * np.log(misfit) + k * log_determinant / 2
    return float(value), np.append(-2 * by_column, np.trace(slopes) * noise)


@jit_sums
def _weighted_differences(weights: Array, columns: Array) -> Array:
    """For each column z, sum weights[i, j] |z_i - z_j| over j < i."""
    sums = np.zeros(len(columns))
    for i in range(len(weights)):
        for number in range(len(columns)):
            own, z, total = weights[i], columns[number], np.float32(0)
            for j in range(np.uint64(i)):
                total += own[j] * abs(z[j] - z[i])
            sums[number] += total
    return sums
