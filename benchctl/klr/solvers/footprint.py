"""Estimate the memory that each KLR solver needs, before anything is allocated."""

from benchctl.base.memory import MB
from benchctl.numerics.kernels import KernelName
from benchctl.numerics.linear import MAX_CHOLESKY_WIDTH

MAX_CHOLESKY_ROWS = 1000
MAX_RANK = 1024  # of the factor that preconditions exact KLR
MAX_LANDMARKS = 400  # that precondition multinomial KLR
MAX_STORED_BYTES = 100 * MB  # of a kernel matrix that multinomial KLR keeps
MAX_HEAVY_ROWS = 3000  # whose block is factored whole, at a large cost


def choose_solver(solver: str, kernel: KernelName, rank: int | None, n_rows: int) -> str:
    """Choose one of primal, nystrom, cholesky, pcg, gd and sgd."""
    if kernel == "linear" and solver not in ("gd", "sgd"):
        return "primal"
    if rank is not None:
        return "nystrom"
    if solver == "auto":
        return "cholesky" if n_rows <= MAX_CHOLESKY_ROWS else "pcg"
    return solver


def required_bytes(
    solver: str, n_rows: int, width: int, X_bytes: int, rank: int | None, n_classes: int = 2
) -> int:
    """Estimate the peak beyond X itself. The kernel cache takes only what is left after it."""
    if n_classes > 2:
        return 3 * X_bytes + _multinomial_bytes(solver, n_rows, width, rank, n_classes)
    if solver == "primal":
        return X_bytes + 80 * n_rows + 200 * width + 48 * min(width, MAX_CHOLESKY_WIDTH) ** 2
    if solver == "nystrom":
        return X_bytes + 100 * n_rows + 56 * min(rank or 0, n_rows) ** 2 + 32 * MB
    if solver == "pcg":
        factors = max(8 * MAX_RANK * n_rows, 4 * min(n_rows, MAX_HEAVY_ROWS) ** 2)
        return 3 * X_bytes + factors + 300 * n_rows + 8 * width + 32 * MB
    return X_bytes + 20 * n_rows**2 + 16 * MB


def _multinomial_bytes(solver: str, n_rows: int, width: int, rank: int | None, k: int) -> int:
    """Count the bytes of L-BFGS's 28 or so elements, and of the loss's 8 arrays of scores."""
    if solver == "primal":
        size, leading = min(width, 2 * n_rows), n_leading(width, k)
        return 8 * k * (28 * size + 8 * n_rows + 2 * width + 2 * leading**2) + 96 * MB
    leading = n_landmarks(n_rows, k)
    shared = 8 * k * (8 * n_rows + 2 * leading**2) + 12 * leading * n_rows + 32 * MB
    if solver == "nystrom":
        size = min(rank or 0, n_rows)
        return shared + 8 * k * 28 * size + 56 * size**2
    return shared + 8 * k * 56 * n_rows + min(8 * n_rows**2, MAX_STORED_BYTES)


ALTERNATIVES = {
    "primal": "use fewer rows or features",
    "nystrom": "lower the rank",
    "pcg": "use Nystrom KLR (klr-nystrom, or rank=1024 in Python)",
} | dict.fromkeys(("cholesky", "gd", "sgd"), "use solver=pcg, which does not store the kernel")


def n_landmarks(n_rows: int, n_classes: int) -> int:
    """Count a kernel's leading functions."""
    return n_leading(min(MAX_LANDMARKS, n_rows // 10 + 50, n_rows), n_classes)


def n_leading(wanted: int, n_classes: int) -> int:
    """Limit the size of the Hessians that the multinomial solver factors, one for each class."""
    return min(wanted, MAX_RANK, int((2**24 / n_classes) ** 0.5))
