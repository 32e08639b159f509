"""Find columns that have no header and go by their index, as in LIBSVM files and arrays."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError
from benchctl.data.part import Part
from benchctl.numerics.matrices import dense, take_columns


def column_number(part: Part, flag: str, name: str) -> int:
    first, width = part.index_base, part.X.shape[1]
    if not (name.isdecimal() and first <= int(name) < first + width):
        raise InputError(
            f"{flag} {name}: {part.path} has no header, so give an index from {first} to "
            f"{first + width - 1}; if it is a table, give --label-column too"
        )
    return int(name) - first


def column_values(X: Matrix, column: int) -> Array:
    return dense(take_columns(X, np.array([column]))).ravel()


def without_columns(part: Part, columns: list[int], id_column: int | None) -> Part:
    """Set the columns to zero, which keeps the others' indices, and carry the ids along."""
    if not columns:
        return part
    X, ids = part.X, None
    if id_column is not None:
        ids = np.array([f"{value:.15g}" for value in column_values(X, id_column)], object)
    if sparse.issparse(X):
        X.data[np.isin(X.indices, columns)] = 0
        X.eliminate_zeros()
    else:
        X[:, [column for column in columns if column < X.shape[1]]] = 0
    return replace(part, X=X, ids=ids)
