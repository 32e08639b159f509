"""Define LIBSVM's kernels, the Laplace kernels and users' own, and multiply by their matrices.

`rows` prepares the rows of X for a kernel, and `product` multiplies by their kernel matrix
without storing it. Only `rbf`, `laplace` and `tiles`, for large problems, need compiled code.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

KernelName: TypeAlias = str | Callable[..., Any]  # a user's is function(A, B, gamma)

# The kernels exp(-gamma d), each with the name that SciPy gives its distance d.
DISTANCES: dict[KernelName, str] = {
    "rbf": "sqeuclidean",
    "laplace": "euclidean",
    "laplace-l1": "cityblock",
}


@dataclass(frozen=True)
class Kernel:
    name: KernelName
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @property
    def is_linear(self) -> bool:
        return self.name == "linear"

    @property
    def distance(self) -> str | None:
        return DISTANCES.get(self.name)

    @property
    def is_in_libsvm(self) -> bool:
        return self.name in ("linear", "poly", "rbf", "sigmoid")

    @property
    def ignores_shifts(self) -> bool:
        """Tell whether an SVM with this kernel is the same after all rows are moved alike."""
        return self.is_linear or self.distance is not None

    @property
    def unused(self) -> set[str]:
        """List the parameters that this kernel ignores."""
        used: dict[KernelName, tuple[str, ...]] = {
            "linear": (),
            "poly": ("gamma", "degree", "coef0"),
            "sigmoid": ("gamma", "coef0"),
        }
        return {"gamma", "degree", "coef0"}.difference(used.get(self.name, ("gamma",)))

    def why_indefinite(self) -> str | None:
        if self.name == "sigmoid":
            return "the sigmoid kernel is indefinite"
        if self.name == "poly" and self.coef0 < 0:
            return "a polynomial kernel with coef0 < 0 is indefinite"
        return None
