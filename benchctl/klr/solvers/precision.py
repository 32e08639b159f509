"""A gap from float32 tiles certifies the rounded kernel. This measures what rounding hid."""

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels.rows import exact_rows
from benchctl.numerics.threads import map_blocks, slices

MIN_FLOAT32_TOL = 1e-7
_PROBE_ROWS = 128


def float32_suffices(
    exact: Expansion,
    X: Matrix,
    scores: Array,
    curvature: Array,
    allowance: float,
    rng: np.random.Generator,
) -> bool:
    """Tell whether the float32 `scores` on X cost the objective under 1% of `allowance`.

    Errors e in the scores add about sum(curvature e^2) / 2 to the gap. That is estimated from
    rows drawn by their curvature and rescored in float64; the margin covers the sampling error.
    """
    curvature = curvature.reshape(len(scores), -1)  # a column for each class, if there are many
    by_row = curvature.sum(axis=1)
    rows = rng.choice(len(scores), _PROBE_ROWS, p=by_row / by_row.sum())
    errors = (_few_scores(exact, X[rows]) - scores[rows]).reshape(len(rows), -1)
    mean = np.mean((curvature[rows] * errors**2).sum(axis=1) / by_row[rows])
    return bool(by_row.sum() * mean / 2 <= 0.01 * allowance)


def _few_scores(exact: Expansion, X: Matrix) -> Array:
    """Compute exact(X), in tiles that are long in the basis, which suits few rows."""
    basis = exact_rows(exact.kernel, exact.basis, X.shape[0])
    probes = basis.like(X)
    parts = slices(len(basis), 2048)
    return np.sum(
        list(map_blocks(lambda p: basis[p].block(probes).T @ exact.coef[p], parts)), axis=0
    )
