"""Read rows that are given in Python, as arrays or sparse matrices."""

from typing import Any

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError
from benchctl.data.part import Part
from benchctl.numerics.matrices import first_row, last_in_use, values_of


def read_arrays(name: str, arrays: tuple[Any, ...]) -> list[Part]:
    """Copy `(X, y)` or `(X, y, X_test, y_test)`."""
    parts = [_part(name, arrays[0], arrays[1], None)]
    if arrays[2:]:
        parts.append(_part(f"{name} (test)", arrays[2], arrays[3], parts[0].y))
        if len(widths := {part.X.shape[1] for part in parts}) > 1:
            raise InputError(
                f"{name}: X and X_test have {' and '.join(map(str, sorted(widths)))} columns; "
                "give both the same"
            )
    return parts


def _part(name: str, X: Any, y: Any, known: Array | None) -> Part:
    X = own_matrix(name, X)
    labels = _own_labels(name, y, X.shape[0], known)
    return Part(name, X, labels, lambda row: f"{name}, row {row + 1}", last_in_use(X))


def own_matrix(name: str, X: Any) -> Matrix:
    """Make a float64 copy, C-ordered or CSR, of finite values."""
    try:
        if np.iscomplexobj(X):
            raise TypeError("they are complex")
        if sparse.issparse(X):
            X = sparse.csr_matrix(X, dtype=float, copy=True)
            X.sum_duplicates()
            X.eliminate_zeros()
        else:
            X = np.ascontiguousarray(np.ma.filled(np.ma.array(X, float, copy=True), np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name}: X is not a matrix of real numbers ({error}); for text columns, "
            "pass a DataFrame"
        ) from None
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"{name}: X has the shape {X.shape}; give it as rows by columns")
    if not np.isfinite(values_of(X)).all():
        row = first_row(X, ~np.isfinite(values_of(X)))
        raise InputError(
            f"{name}, row {row + 1}: a value is NaN or infinite; mend it, or pass a DataFrame, "
            "whose gaps are filled in"
        )
    return X


def _own_labels(name: str, y: Any, n_rows: int, known: Array | None) -> Array:
    """Copy the labels. `known` are those of the training rows, if these are test rows."""
    labels, are_text = np.asarray(y), known is not None and known.dtype == object
    is_plain = labels.shape == (n_rows,) and labels.dtype.kind in "iuf" and not are_text
    if is_plain and (np.abs(labels) < 1e15).all():
        return labels.astype(float)

    from benchctl.data.tables.labels import labels_apart  # pandas is slow to import

    return labels_apart(name, labels, n_rows, known)
