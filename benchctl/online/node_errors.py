"""Measure what each node's model makes of the test rows, without a matrix of their scores."""

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.compiled import jit_bare
from benchctl.numerics.intrinsics import row_times_columns
from benchctl.numerics.threads import slices

_LANES = 12
_score = row_times_columns(_LANES, adds_hinge=False)


def errors_and_squares(w: Array, X: Matrix, y: Array) -> tuple[Array, Array]:
    """Sum the mistakes and the squared errors, as (nodes, 2) and as (2, rows)."""
    by_node, by_row = np.zeros((len(w) + _LANES, 2)), np.zeros((2, len(y)))
    rows = (
        X.indptr.astype(np.int64),
        X.indices.astype(np.int32, copy=False).view(np.uint32),
        X.data,
    )
    for part in slices(len(w), _LANES):
        columns, sums = np.zeros((X.shape[1], _LANES)), np.zeros((3, _LANES))
        columns[:, : len(w[part])] = w[part].T
        _add(*rows, y, columns, len(w[part]), sums, by_row)
        by_node[part.start :][:_LANES] = sums[1:].T
    return by_node[: len(w)], by_row


@jit_bare
def _add(
    indptr: Array, indices: Array, values: Array, y: Array, columns: Array, n_nodes: int,
    sums: Array, by_row: Array,
) -> None:  # fmt: skip
    scores, errors, squares = sums[0], sums[1], sums[2]
    for i in range(len(y)):
        _score(indices, values, indptr[i], indptr[i + 1], columns, y[i], scores)
        n_wrong = total = 0.0
        for j in range(n_nodes):
            is_wrong, square = (scores[j] > 0) != (y[i] > 0), (scores[j] - y[i]) ** 2
            errors[j], n_wrong = errors[j] + is_wrong, n_wrong + is_wrong
            squares[j], total = squares[j] + square, total + square
        by_row[0, i] += n_wrong
        by_row[1, i] += total
