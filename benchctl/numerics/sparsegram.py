"""Sum the Gram matrix of many sparse rows, in a compiled loop."""

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.compiled import jit


@jit
def half_gram(indptr: Array, indices: Array, data: Array, weights: Array, d: int) -> Array:
    """Sum half of the Gram matrix, with each pair of entries on one side of the diagonal."""
    half = np.zeros((d, d))
    for i, weight in enumerate(weights):
        if weight != 0:
            for a in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
                row, scaled = half[np.uint64(indices[a])], weight * data[a]
                for b in range(a, np.uint64(indptr[i + 1])):
                    row[np.uint64(indices[b])] += scaled * data[b]
    return half
