"""Notice that a file counts its features from another index than the training file does."""

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError

_MOST_ROWS, _MOST_COLUMNS = 2000, 1000


def column_usage(indptr: Array, indices: Array, values: Array) -> dict[int, float]:
    """For the commonest columns of a CSR matrix, find the share of its first rows that use each."""
    n_rows = min(len(indptr) - 1, _MOST_ROWS)
    entries = slice(indptr[n_rows])
    columns, counts = np.unique(indices[entries][values[entries] != 0], return_counts=True)
    common = np.sort(np.argsort(-counts, kind="stable")[:_MOST_COLUMNS])
    return dict(zip(columns[common].tolist(), (counts[common] / n_rows).tolist()))


def refuse_other_base(
    path: str, trained: dict[int, float], found: dict[int, float], base: int
) -> None:
    """Refuse a file whose columns are used as in training only once they are moved by one.

    Both usages are by the indices as written, and the training file counts from `base`.
    """

    def mismatch(shift: int) -> float:
        moved = {column + shift: share for column, share in found.items()}
        return sum((trained.get(j, 0) - moved.get(j, 0)) ** 2 for j in {*trained, *moved})

    other = 1 - base
    if min(found, default=0) >= other and mismatch(0) > 4 * mismatch(base - other) + 0.5:
        raise InputError(
            f"{path}: its features seem to count from {other}, and those of the training data "
            f"from {base}; give its first index with --index-base {other} (or {base})"
        )
