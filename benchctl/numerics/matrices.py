"""Find facts about a dense or CSR matrix, at a cost that follows its values and not its width."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.threads import map_blocks

R = TypeVar("R")

MAX_DENSE_WIDTH = 1000  # wider sparse rows are never made dense unasked
_BLOCK_VALUES = 2**16  # what stays in the processor's cache
_THREAD_VALUES = 2**18  # what also repays handing it to a thread
_FOLD, _TELLING_COLUMNS = 32, 6
_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio


def row_blocks(n_rows: int, width: int, n_values: int = _BLOCK_VALUES) -> Iterator[slice]:
    step = max(n_values // max(width, 1), 1)
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def map_rows(function: Callable[[slice], R], n_rows: int, width: int) -> list[R]:
    """Apply the function to blocks of rows, on the threads that `map_blocks` has."""
    return list(map_blocks(function, row_blocks(n_rows, width, _THREAD_VALUES)))


def dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def values_of(X: Matrix) -> Array:
    return X.data if sparse.issparse(X) else X


def magnitude(values: Array) -> float:
    """Find the largest absolute value, gaps aside."""

    def of_rows(rows: slice) -> float:
        high, low = (each.reduce(values[rows], None, initial=0) for each in (np.fmax, np.fmin))
        return float(max(high, -low))

    return max(map_rows(of_rows, len(values), values[:1].size), default=0.0)


def column_extremes(X: Matrix) -> tuple[Array, Array]:
    """Find each column's least and largest value."""
    if not sparse.issparse(X) and X.size and len(X) > _FOLD:
        # NumPy pays for each row that it reduces, so the rows are first laid side by side.
        n_folded = len(X) // _FOLD * _FOLD
        wide = X[:n_folded].reshape(-1, _FOLD * X.shape[1])
        ends = (each.reshape(_FOLD, -1) for each in (wide.min(axis=0), wide.max(axis=0)))
        X = np.vstack([*ends, X[n_folded:]])
    return dense(X.min(axis=0)).ravel(), dense(X.max(axis=0)).ravel()


def row_nnz(X: Matrix) -> Array:
    return np.diff(X.indptr) if sparse.issparse(X) else np.count_nonzero(X, axis=1)


def stored_per_row(X: Matrix) -> int:
    return X.nnz // max(X.shape[0], 1) + 1 if sparse.issparse(X) else X.shape[1]


def row_is_binary(X: Matrix) -> Array:
    """Tell whether each row holds only 0, 1 and gaps. A sparse X stores no zeros."""
    if not sparse.issparse(X):

        def of_rows(rows: slice) -> Array:
            is_binary = _are_bits(X[rows, :1])  # which rules out most rows of numbers
            is_binary[is_binary] = _are_bits(X[rows][is_binary])
            return is_binary

        return np.concatenate(map_rows(of_rows, *X.shape))
    return ~_by_row(np.logical_or, X.data != 1, X.indptr)


def _are_bits(X: Array) -> Any:
    return ((X == 0) | (X == 1) | np.isnan(X)).all(axis=1)


def _by_row(operation: np.ufunc, values: Array, indptr: Array) -> Array:
    result = np.zeros(len(indptr) - 1, values.dtype)
    filled = np.flatnonzero(np.diff(indptr))
    result[filled] = operation.reduceat(values, indptr[filled])
    return result


def columns_in_use(X: Matrix) -> Array:
    """List the columns that hold anything, in rising order."""
    if not sparse.issparse(X):
        return np.flatnonzero(X.any(axis=0))
    if X.shape[1] > 8 * X.nnz:
        return np.unique(X.indices).astype(np.int64)
    is_used = np.zeros(X.shape[1], bool)
    is_used[X.indices] = True
    return np.flatnonzero(is_used)


def hash_as_csr(digest: Any, X: Matrix) -> None:
    """Feed `digest` the three arrays of X's CSR form, so that dense and sparse hash alike."""
    if sparse.issparse(X):
        for array in (X.indptr.astype(np.int32), X.indices.astype(np.int32, copy=False), X.data):
            digest.update(array.data)
        return
    digest.update(np.append(0, np.cumsum(row_nnz(X))).astype(np.int32).data)
    for source in (np.broadcast_to(np.arange(X.shape[1], dtype=np.int32), X.shape), X):
        for block in row_blocks(*X.shape):
            digest.update(source[block][X[block] != 0].data)


def row_hashes(X: Matrix, first_column: int = 0, is_rounded: bool = False) -> Array:
    """Hash each row to 64 bits, alike if dense or sparse. A dense X may start further right.

    Rounded values keep 25 binary digits, or over seven decimal ones.
    """
    hashes = np.empty(X.shape[0], np.uint64)

    def of_dense(rows: slice) -> None:
        keys = _column_keys(np.arange(X.shape[1]) + first_column)
        hashes[rows] = np.einsum("ij->i", _mixed(X[rows], keys, is_rounded))

    def of_sparse(rows: slice) -> None:
        indptr = X.indptr[rows.start : rows.stop + 1]
        entries = slice(indptr[0], indptr[-1])
        mixed = _mixed(X.data[entries], _column_keys(X.indices[entries]), is_rounded)
        hashes[rows] = _by_row(np.add, mixed, indptr - indptr[0])

    map_rows(of_sparse if sparse.issparse(X) else of_dense, X.shape[0], stored_per_row(X))
    return hashes


def _column_keys(columns: Array) -> Array:
    keys = np.multiply(columns, _ODD << np.uint64(1), dtype=np.uint64, casting="unsafe")
    return np.add(keys, _ODD, out=keys)  # (2 column + 1) _ODD


def _mixed(values: Array, keys: Array, is_rounded: bool) -> Array:
    """Scramble each value's bits with its column's odd key. Zero stays zero."""
    bits = (values + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
    if is_rounded:
        bits += np.uint64(2**27)
        bits >>= np.uint64(28)
    else:
        bits ^= bits >> np.uint64(32)
    bits *= keys
    bits ^= bits >> np.uint64(32)
    bits *= _ODD
    bits ^= bits >> np.uint64(29)
    return bits


def codes_by_appearance(values: Array) -> Array:
    """Number the distinct values from 0, in the order in which they first appear."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse].astype(np.int64)


def copy_codes(hashes: Array) -> Array | None:
    """Give rows with equal hashes one code, or return None if all differ."""
    return None if np.diff(np.sort(hashes)).all() else codes_by_appearance(hashes)


def copies_among(*blocks: Matrix) -> Array | None:
    """Find the `copy_codes` of rows whose columns stand in these blocks.

    A row's hash is a sum over its columns, and the first few often show that all rows differ.
    """
    first, *others = blocks
    if not sparse.issparse(first):
        first, others = first[:, :_TELLING_COLUMNS], [first[:, _TELLING_COLUMNS:], *others]
    hashes, start = row_hashes(first), first.shape[1]
    if others and np.diff(np.sort(hashes)).all():
        return None
    for block in others:
        hashes += row_hashes(block, start)
        start += block.shape[1]
    return copy_codes(hashes)


def take_columns(X: Matrix, columns: Array) -> Matrix:
    """Take the rising `columns`, with no array as long as X is wide. Those beyond X are zero."""
    if len(columns) == X.shape[1] == columns[-1] + 1:
        return X
    if not sparse.issparse(X) and columns[-1] < X.shape[1]:
        return np.take(X, columns, axis=1)
    X = X if sparse.issparse(X) else sparse.csr_matrix(X)
    if X.shape[1] < X.nnz:
        places = np.searchsorted(columns, np.arange(X.shape[1])).astype(np.int32)[X.indices]
    else:
        places = np.searchsorted(columns, X.indices).astype(np.int32)
    is_kept = np.append(columns, -1)[places] == X.indices
    indptr = np.append(0, np.cumsum(is_kept))[X.indptr]
    return sparse.csr_matrix((X.data[is_kept], places[is_kept], indptr), (X.shape[0], len(columns)))


def last_in_use(X: Matrix) -> int:
    """Find the width that these rows would have as a LIBSVM file."""
    return int(columns_in_use(X).max(initial=0)) + 1


def first_row(X: Matrix, is_marked: Array) -> int:
    """Find the row of the first marked one among `values_of(X)`."""
    entry = int(np.argmax(is_marked))
    if sparse.issparse(X):
        return int(np.searchsorted(X.indptr, entry, side="right")) - 1
    return entry // X.shape[1]
