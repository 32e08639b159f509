"""This is our own solver of LIBSVM's C-SVC problem. `path.SvmPath` is the way in.

This file holds what can be known before a fit, and imports no compiled code.
"""

from benchctl.base.memory import MB
from benchctl.numerics.kernels import Kernel, KernelName

MAX_STORED_ROWS = 1500  # up to here the whole kernel matrix is kept, in float64
MAX_BLOCK_ROWS = 2048  # the most rows that SMO is given at once
MAX_INTERIOR_WIDTH = 1000  # the most features for which the interior-point method is used
UNFINISHED = "the SVM solver stopped short of its tolerance; scale the features or lower the cost"


def why_no_svm(kernel: Kernel, regression: bool = False) -> str | None:
    """Say why this solver refuses the problem, with the remedy, or return None if it takes it."""
    if regression:
        return "the fast SVM solver does not do regression (SVR); use libsvm"
    reason = kernel.why_indefinite()
    return reason and (
        f"{reason}, so the SVM's dual is not concave and the fast solver has no sound form; "
        "use libsvm, or a linear, rbf or poly kernel with coef0 >= 0"
    )


def required_bytes(kernel_name: KernelName, n_rows: int, width: int, X_bytes: int) -> int:
    """Estimate the peak beyond X itself. There is no kernel cache that could use more."""
    blocks = 32 * min(n_rows, MAX_BLOCK_ROWS) ** 2
    if kernel_name == "linear":
        blocks += 48 * min(width, MAX_INTERIOR_WIDTH) ** 2
    return 5 * X_bytes + 400 * n_rows + 32 * width + blocks + 8 * MB
