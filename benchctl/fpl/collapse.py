"""When w = 0 is tau-FPL's optimum, and above which tau that ends."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from benchctl.arrays import Array, Matrix

_TIME_LIMIT_SECONDS = 60


def collapse_limit(X: Matrix, y: Array) -> float | None:
    """The largest share of the negatives, counted with fractions, whose mean is the positives'.

    Up to that tau no w ranks the positives' mean above the top negatives', whatever reg is.
    None if the linear programme runs out of time.
    """
    negatives = sparse.csr_matrix(X[y < 0])
    mean = np.append(np.asarray(X[y > 0].mean(axis=0)).ravel(), 1.0)
    n = negatives.shape[0]
    # The variables are each negative's weight and their sum, which keeps the matrix sparse.
    rows = sparse.hstack([sparse.vstack([negatives.T, np.ones((1, n))]), -mean[:, None]])
    bounds = np.column_stack([np.zeros(n + 1), np.append(np.ones(n), n)])
    cost = np.append(np.zeros(n), -1.0)
    options = {"time_limit": _TIME_LIMIT_SECONDS}
    found = linprog(cost, A_eq=rows, b_eq=np.zeros(len(mean)), bounds=bounds, options=options)
    return abs(found.fun) / n if found.success else None


def explain(limit: float | None, tau: float, method: str) -> str:
    cause = "the positives' mean is also a mean of top negatives"
    relaxed = "a larger tau_train" if method == "tau-fpl-relaxed" else "tau-fpl-relaxed"
    remedy = f"try {relaxed}, patmat or --kernel rbf"
    if limit is None:
        return f"either {cause}, or reg is too large; {remedy}"
    if limit > 1 - 1e-9:
        return "the two classes have the same mean; try other features, or --kernel rbf"
    if tau <= limit:
        return f"{cause}, which ends above tau = {limit:.4g}; {remedy}"
    return f"reg is too large, or tau is too near {limit:.4g}, up to which {cause}; {remedy}"
