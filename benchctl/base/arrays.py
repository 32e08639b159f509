"""Name the array types that are used throughout."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A C-ordered 2-d array or a SciPy CSR matrix. SciPy ships no types.
Matrix: TypeAlias = Any
