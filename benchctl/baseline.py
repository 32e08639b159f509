"""The one place that calls LIBSVM, as bundled in scikit-learn."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, SVR

from benchctl.arrays import Array, Matrix
from benchctl.data.splits import stratified_sample
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels import Kernel
from benchctl.seeds import stream

UNFINISHED = "LIBSVM stopped at its iteration limit; scale the features or lower the cost"
CACHE_MB = 100


@dataclass(frozen=True)
class Svm:
    model: Expansion
    support: Array  # positions of the support vectors
    dual_coef: Array  # y_i alpha_i of each
    n_iter: int
    converged: bool

    def beta(self, n_rows: int) -> Array:
        """y_i alpha_i for every training row."""
        return np.bincount(self.support, self.dual_coef, n_rows)

    @property
    def verdict(self) -> dict[str, str]:
        """The `status` and `message` of its row."""
        status, message = ("ok", "") if self.converged else ("not_converged", UNFINISHED)
        return {"status": status, "message": message}


def fit_svm(
    X: Matrix,
    y: Array,
    kernel: Kernel,
    cost: float,
    weights: Array | None = None,
    regression: bool = False,
) -> Svm:
    """C-SVC on labels -1 and +1, or epsilon-SVR, with LIBSVM's default tolerance and cache.

    scikit-learn sets no iteration limit, and on unscaled data LIBSVM can run for hours. The
    limit here is 100 iterations a row, as upstream, with a floor of 1e6 for upstream's 1e7.
    """
    settings: dict[str, Any] = {
        "C": cost,
        "kernel": kernel.name,
        "gamma": kernel.gamma,
        "degree": kernel.degree,
        "coef0": kernel.coef0,
        "tol": 1e-3,
        "cache_size": CACHE_MB,
        "max_iter": max(10**6, 100 * len(y)),
    }
    svm = SVR(epsilon=0.1, **settings) if regression else SVC(**settings)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        svm.fit(X, y, sample_weight=weights)
    coef = svm.dual_coef_.toarray()[0] if sparse.issparse(svm.dual_coef_) else svm.dual_coef_[0]
    model = Expansion.of(kernel, X[svm.support_], coef, float(svm.intercept_[0]))
    return Svm(model, svm.support_, coef, int(np.max(svm.n_iter_)), svm.fit_status_ == 0)


def baseline_sample(y: Array, limit: int, seed: int, regression: bool = False) -> Array:
    """The rows that LIBSVM trains on: all of them, or a stratified sample of `limit`."""
    rng = stream(seed, "baseline rows")
    if regression:
        return np.sort(rng.permutation(len(y))[:limit])
    return stratified_sample(y, limit, rng)


def sample_note(n_used: int, n_rows: int) -> str:
    if n_used >= n_rows:
        return ""
    return f"LIBSVM trained on a sample of {n_used:,} of {n_rows:,} rows (--baseline-rows)"
