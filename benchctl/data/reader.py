"""LIBSVM files to CSR matrices, a chunk of lines at a time."""

import os
from dataclasses import dataclass, field
from typing import TypeAlias, overload

import numpy as np
from scipy import sparse

from benchctl.arrays import Array, Matrix
from benchctl.data.diagnose import diagnose, to_number
from benchctl.data.scanner import MAX_INDEX, scan
from benchctl.data.text import read_chunks
from benchctl.errors import InputError
from benchctl.memory import default_budget, format_size

PathLike: TypeAlias = str | os.PathLike[str]
MAX_ENTRIES = 2**31 - 1  # LIBSVM and LIBLINEAR index with 32 bits


@dataclass(frozen=True)
class Table:
    """One file's rows."""

    path: str
    X: Matrix
    y: Array
    lines: Array  # the line of each row, for messages
    own_width: int  # before padding to the width of its pair


@overload
def load_libsvm(train: PathLike, test: None = None) -> tuple[Matrix, Array]: ...
@overload
def load_libsvm(train: PathLike, test: PathLike) -> tuple[Matrix, Array, Matrix, Array]: ...
def load_libsvm(train: PathLike, test: PathLike | None = None) -> tuple[Matrix | Array, ...]:
    """Read `X, y`, or `X, y, X_test, y_test` with one index base and one width for both.

    X is a float64 CSR matrix and y holds the labels as written. Files may be plain, .gz, .bz2
    or .xz. Malformed input raises InputError, as `FILE:LINE: cause; remedy`.
    """
    tables = read_tables([train] if test is None else [train, test], default_budget())
    return tuple(part for table in tables for part in (table.X, table.y))


def read_tables(paths: list[PathLike], budget: int) -> list[Table]:
    """Read files that belong together. They are zero-based if index 0 occurs in any."""
    files = [_read(os.fspath(path), budget) for path in paths]
    if not len(files[0].indices):
        raise InputError(
            f"{files[0].path}:{files[0].lines[0]}: no row has a feature; "
            "write each row as `label index:value index:value ...`"
        )
    base = min(int(rows.indices.min(initial=1)) for rows in files)
    widths = [int(rows.indices.max(initial=0)) + 1 - base for rows in files]
    tables = []
    for rows, width in zip(files, widths):
        rows.indices -= base
        shape = (len(rows.labels), max(widths))
        X = sparse.csr_matrix((rows.values, rows.indices, rows.indptr), shape=shape)
        tables.append(Table(rows.path, X, rows.labels, rows.lines, width))
    return tables


@dataclass
class _Rows:
    """CSR arrays that grow in place, so that the peak is little above the final size."""

    path: str
    labels: Array = field(default_factory=lambda: np.empty(0))
    lines: Array = field(default_factory=lambda: np.empty(0, np.uint32))
    indptr: Array = field(default_factory=lambda: np.zeros(1, np.int32))
    indices: Array = field(default_factory=lambda: np.empty(0, np.int32))
    values: Array = field(default_factory=lambda: np.empty(0))
    next_line: int = 1

    def extend(self, text: bytes) -> None:
        raw = np.frombuffer(text, np.uint8)
        # Upper bounds; pages that the scan does not reach are never touched.
        most_rows, most_entries = len(raw) // 2 + 1, len(raw) // 4 + 1
        labels, (lines, ends) = np.empty(most_rows), np.empty((2, most_rows), np.int32)
        indices, values = np.empty(most_entries, np.int32), np.empty(most_entries)
        deferred = np.empty(len(raw), np.uint8)
        n, used, n_lines, stopped = scan(raw, labels, lines, ends, indices, values, deferred)

        indptr = np.concatenate([[0], ends[:n]]).astype(np.int32)
        X = sparse.csr_matrix((values, indices, indptr), shape=(n, MAX_INDEX + 1))
        bad_rows = _convert_deferred(deferred[:used].tobytes(), labels[:n], X) + _sort(X)
        if bad_rows or stopped:
            line = int(lines[min(bad_rows)]) if bad_rows else n_lines
            cause = diagnose(text.split(b"\n", line + 1)[line].decode())
            raise InputError(f"{self.path}:{self.next_line + line}: {cause}")
        if len(self.values) + X.nnz > MAX_ENTRIES:
            raise InputError(f"{self.path}: over {MAX_ENTRIES:,} values; use a sample of the rows")
        _append(self.indptr, indptr[1:] + len(self.values))
        _append(self.lines, lines[:n].astype(np.int64) + self.next_line)
        _append(self.labels, labels[:n])
        _append(self.indices, X.indices)
        _append(self.values, X.data)
        self.next_line += n_lines

    @property
    def nbytes(self) -> int:
        return 16 * len(self.labels) + 12 * len(self.values)


def _append(array: Array, more: Array) -> None:
    start = len(array)
    array.resize(start + len(more), refcheck=False)
    array[start:] = more


def _row_of(X: Matrix, entries: Array) -> Array:
    return np.searchsorted(X.indptr, entries, side="right") - 1


def _convert_deferred(text: bytes, labels: Array, X: Matrix) -> list[int]:
    """Fill in the numbers that the scanner left as NaN. Returns the rows with a bad one."""
    if not text:
        return []
    tokens = text.split(b" ")[:-1]
    try:
        numbers = np.fromiter(map(float, tokens), float, len(tokens))
    except ValueError:
        numbers = np.fromiter(map(to_number, tokens), float, len(tokens))
    rows, entries = np.flatnonzero(np.isnan(labels)), np.flatnonzero(np.isnan(X.data))
    is_label = np.zeros(len(numbers), bool)
    is_label[np.searchsorted(entries, X.indptr[rows]) + np.arange(len(rows))] = True
    labels[rows], X.data[entries] = numbers[is_label], numbers[~is_label]
    bad_entries = entries[~np.isfinite(X.data[entries])]
    return [*rows[~np.isfinite(labels[rows])], *_row_of(X, bad_entries)]


def _sort(X: Matrix) -> list[int]:
    """Sort each row's indices. Returns the rows that repeat one."""
    if X.has_canonical_format:
        return []
    X.sort_indices()
    repeats = np.flatnonzero(np.diff(X.indices) == 0)
    rows = _row_of(X, repeats)
    return list(rows[rows == _row_of(X, repeats + 1)])


def _read(path: str, budget: int) -> _Rows:
    rows = _Rows(path)
    for chunk in read_chunks(path):
        rows.extend(chunk)
        if 2 * rows.nbytes > budget:
            raise InputError(
                f"{path}:{rows.next_line}: the rows so far take {format_size(rows.nbytes)}, over "
                f"half of the {format_size(budget)} allowed; raise --max-memory, or use a sample"
            )
    if not len(rows.labels):
        raise InputError(f"{path}: the file is empty or has no data rows; check how it was made")
    count, others = rows.labels[0], rows.labels[1:]
    if rows.indptr[1] == 0 and count == len(others) > 2 and count > others.max() + 1:
        raise InputError(
            f"{path}:{rows.lines[0]}: looks like a header that counts the rows; remove this line"
        )
    return rows
