"""Find the tau up to which w = 0 is tau-FPL's optimum, and explain such a collapse.

That tau is k / n for the value k of a linear programme over the negatives x_j and the positives'
mean m, and of its dual:

    max sum_j q_j  over 0 <= q <= 1 with sum_j q_j (x_j - m) = 0
    min sum_j [1 + w'(x_j - m)]+  over w
"""

import time

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.centring import Centring

_TIME_LIMIT_SECONDS = 60
_FEW_ROWS = 1000
_SAME_MEAN = 1 - 1e-9


def collapse_limit(X: Matrix, y: Array) -> float | None:
    """Find the largest share of the negatives, with fractions, whose mean is the positives'.

    Up to that tau no w ranks the positives' mean above the top negatives', whatever reg is. It
    does not depend on the features' units. None if the linear programme runs out of time.

    A rough w tells which rows have q = 0 or 1. The programme ties those together (Portnoy and
    Koenker 1997), and frees more of them until its value meets the dual's.
    """
    deadline, X = time.monotonic() + _TIME_LIMIT_SECONDS, _rescaled(Centring.of(X)(X))
    negatives, mean = X[y < 0], np.asarray(X[y > 0].mean(axis=0)).ravel()
    n, n_free = negatives.shape[0], max(_FEW_ROWS, 4 * X.shape[1])
    slack = _slack(negatives, mean, _rough_dual(negatives, mean)) if n > n_free else np.zeros(n)
    upper = np.maximum(slack, 0).sum() if n > n_free else n
    while upper > 1e-7 * n:
        solved = _solve_tied(negatives, mean, slack, n_free, deadline - time.monotonic())
        if solved is None:
            return None
        k, w = solved
        upper = min(upper, np.maximum(_slack(negatives, mean, w), 0).sum())
        if n_free >= n or upper - k <= 1e-7 * n:
            return k / n
        n_free *= 3
    return 0.0


def _rescaled(X: Matrix) -> Matrix:
    """Scale each column's largest size to 1, since the programme's tolerances are absolute."""
    if not sparse.issparse(X):
        return X / np.maximum(np.abs(X).max(axis=0), 1e-300)
    sizes = np.full(X.shape[1], 1e-300)
    np.maximum.at(sizes, X.indices, np.abs(X.data))
    return sparse.csr_matrix((X.data / sizes[X.indices], X.indices, X.indptr), X.shape)


def _slack(negatives: Matrix, mean: Array, w: Array) -> Array:
    return 1 + negatives @ w - mean @ w


def _rough_dual(negatives: Matrix, mean: Array) -> Array:
    """Estimate w from an SVM with no regulariser and the mean as its one positive; that has 2w."""
    from benchctl.numerics.hinge import SmoothHinge
    from benchctl.numerics.linear import fit_linear

    n, stack = negatives.shape[0], sparse.vstack if sparse.issparse(negatives) else np.vstack
    rows = stack([negatives, sparse.csr_matrix(mean) if sparse.issparse(negatives) else mean])
    y, weights = np.append(-np.ones(n), 1), np.append(np.ones(n), n)
    w, shares = np.zeros(len(mean)), np.zeros(n + 1)
    for smoothing, reg in ((4, 10), (2, 1), (1, 0.1), (0.5, 0.01)):
        hinge = SmoothHinge(y, weights, shares, smoothing)
        fit = fit_linear(rows, hinge, reg, 1e-3, w, hinge.best_intercept, max_iter=20)
        w, shares = fit.coef, hinge.shares(rows @ fit.coef + fit.intercept)
    return w / 2


def _solve_tied(
    negatives: Matrix, mean: Array, slack: Array, n_free: int, seconds: float
) -> tuple[float, Array] | None:
    """Find k and the dual w. All but the `n_free` rows nearest the kink share one q a side."""
    from scipy.optimize import linprog

    n = len(slack)
    groups = np.where(slack > 0, 0, 1)
    free = np.argsort(np.abs(slack), kind="stable")[:n_free]
    groups[free] = 2 + np.arange(len(free))
    sizes = np.bincount(groups)
    averaging = sparse.csr_matrix((1 / sizes[groups], (groups, np.arange(n))))
    means = sparse.csr_matrix(averaging @ negatives)
    # The variables are each group's total q and the sum of those, which keeps the matrix sparse.
    columns = sparse.vstack([means.T, np.ones((1, len(sizes)))])
    found = linprog(
        np.append(np.zeros(len(sizes)), -1.0),
        A_eq=sparse.hstack([columns, -np.append(mean, 1.0)[:, None]]),
        b_eq=np.zeros(len(mean) + 1),
        bounds=np.column_stack([np.zeros(len(sizes) + 1), np.append(sizes, n)]),
        options={"time_limit": max(seconds, 0)},
    )
    return (abs(found.fun), found.eqlin.marginals[:-1]) if found.success else None


def explain(limit: float | None, share: float | None, remedy: str) -> str:
    """Say why w = 0, for a method that ranks against the top `share` of the negatives.

    Without a share, the method collapses for every reg only if the classes have one mean. `remedy`
    is what to try against a true collapse, such as "try patmat or --kernel rbf".
    """
    cause = "the positives' mean is also a mean of top negatives"
    weak = "reg is too large for features this small"
    rescale = "scale them with --scale, or lower reg"
    if limit is not None and limit > _SAME_MEAN:
        return "the two classes have the same mean; try other features, or --kernel rbf"
    if share is None:
        return f"{weak}, or the classes' means are too close; {rescale}"
    if limit is None:
        return f"either {cause}, or {weak}; {rescale}, or {remedy}"
    if share <= limit:
        return f"{cause}, which ends above tau = {limit:.4g}; {remedy}"
    if share <= 2 * limit:
        near = f"tau is too near {limit:.4g}, up to which {cause}"
        return f"{weak}, or {near}; {rescale}, or {remedy}"
    return f"{weak}; {rescale}"
