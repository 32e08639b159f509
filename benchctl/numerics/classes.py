"""Code the classes as solvers see them: -1 and +1 if there are two, and else 0 to k - 1.

Rows that are fitted on hold every class, so their labels tell how many there are.
"""

from typing import Any

import numpy as np

from benchctl.base.arrays import Array


def n_classes(y: Array) -> int:
    """Count the classes of rows that hold all of them."""
    return max(int(y.max()) + 1, 2)


def codes(y: Array) -> Array:
    """Return each row's place among the classes: 0 for -1, and otherwise its label."""
    return np.maximum(y, 0).astype(np.intp)


def of_codes(places: Any, k: int) -> Array:
    """Undo `codes`."""
    return np.asarray(places, float) if k > 2 else 2.0 * places - 1
