"""Read LIBSVM files into CSR matrices, a chunk of lines at a time."""

import logging
import math
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias, overload

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError
from benchctl.base.memory import format_size
from benchctl.data.libsvm.diagnose import diagnose
from benchctl.data.libsvm.index_base import column_usage, refuse_other_base
from benchctl.data.libsvm.scanner import MAX_INDEX, NO_QID, compiled_scan, scan
from benchctl.data.part import Part, Reading
from benchctl.data.text import read_number_chunks, to_number

log = logging.getLogger(__name__)

PathLike: TypeAlias = str | os.PathLike[str]
MAX_ENTRIES = 2**31 - 1  # LIBSVM and LIBLINEAR index with 32 bits
_COMPILED_ABOVE = 2**20  # bytes of text, which plain Python reads in the time that numba loads
_BLOCK_BYTES = 2**23
_BLANK_LINE = re.compile(rb"^[ \t]*\n", re.MULTILINE)
_FIRST_WORD = re.compile(rb"^[ \t]*([^\s#]+)", re.MULTILINE)


@overload
def load_libsvm(train: PathLike, test: None = None) -> tuple[Matrix, Array]: ...
@overload
def load_libsvm(
    train: PathLike, test: PathLike, *, index_base: int | None = None
) -> tuple[Matrix, Array, Matrix, Array]: ...
def load_libsvm(
    train: PathLike, test: PathLike | None = None, *, index_base: int | None = None
) -> tuple[Matrix | Array, ...]:
    """Read `X, y`, or `X, y, X_test, y_test` with one width for both.

    X is a float64 CSR matrix and y holds the labels as written. Files may be plain, .gz, .bz2
    or .xz. Malformed input raises InputError, as `FILE:LINE: cause; remedy`. So does a test file
    that counts its features from another index, unless `index_base` gives its first one.
    """
    parts = read_files([train] if test is None else [train, test], Reading(index_base=index_base))
    return tuple(array for part in parts for array in (part.X, part.y))


def read_files(paths: list[PathLike], reading: Reading) -> list[Part]:
    """Read a training file and perhaps its test file. They count from 0 if either has index 0."""
    train, *tests = files = [
        rows for path in paths for rows in _read(_Rows(os.fspath(path)), reading)
    ]
    if not len(train.indices):
        raise InputError(
            f"{train.path}:{train.lines[0]}: no row has a feature; "
            "write each row as `label index:value index:value ...`"
        )
    bases = [int(rows.indices.min(initial=1)) for rows in files]
    for test in tests:
        if reading.index_base is None:
            refuse_other_base(test.path, train.usage(), test.usage(), bases[0])
            bases = [min(bases)] * 2
        else:
            bases[1] = reading.index_base
    width = max(rows.width(base) for rows, base in zip(files, bases))
    return [rows.as_part(base, width) for rows, base in zip(files, bases)]


def read_new_rows(
    path: PathLike, reading: Reading, base: int, usage: dict[int, float]
) -> Iterator[tuple[Part, bool]]:
    """Read a file to predict on, and tell whether it has labels. The rest is of training."""
    own_base = base if reading.index_base is None else reading.index_base
    for number, rows in enumerate(_read(_Rows(os.fspath(path), has_labels=None), reading)):
        if reading.index_base is None and number == 0:
            trained = {column + base: share for column, share in usage.items()}
            refuse_other_base(rows.path, trained, rows.usage(), base)
        if not rows.has_labels and rows.first_blank < rows.lines[-1]:
            raise InputError(
                f"{rows.path}:{rows.first_blank}: an empty line among rows without labels may be a "
                "row of zeros; write that as 1:0, or remove the line"
            )
        yield rows.as_part(own_base, rows.width(own_base)), bool(rows.has_labels)


@dataclass
class _Rows:
    """These CSR arrays grow in place, so that the peak is little above the final size."""

    path: str
    has_labels: bool | None = True  # None leaves it to the first row
    labels: Array = field(default_factory=lambda: np.empty(0))
    qids: Array | None = None
    lines: Array = field(default_factory=lambda: np.empty(0, np.uint32))
    indptr: Array = field(default_factory=lambda: np.zeros(1, np.int32))
    indices: Array = field(default_factory=lambda: np.empty(0, np.int32))
    values: Array = field(default_factory=lambda: np.empty(0))
    next_line: int = 1
    first_blank: float = math.inf  # the number of that line, in a file without labels

    def extend(self, text: bytes, scan: Callable[..., tuple[int, int, int, bool]]) -> None:
        if self.has_labels is None and (word := _FIRST_WORD.search(text)):
            self.has_labels = b":" not in word[1]
        if not self.has_labels and (blank := _BLANK_LINE.search(text)):
            line = self.next_line + text.count(b"\n", 0, blank.start())
            self.first_blank = min(self.first_blank, line)
        # Upper bounds; pages that the scan does not reach are never touched.
        most_rows, most_entries = len(text) // 2 + 1, len(text) // 4 + 1
        labels, (lines, ends) = np.empty(most_rows), np.empty((2, most_rows), np.int32)
        indices, values = np.empty(most_entries, np.int32), np.empty(most_entries)
        qids, deferred = np.empty(most_rows, np.int64), np.empty(len(text), np.uint8)
        n, used, n_lines, stopped = scan(
            text, bool(self.has_labels), labels, qids, lines, ends, indices, values, deferred
        )

        indptr = np.concatenate([[0], ends[:n]]).astype(np.int32)
        X = sparse.csr_matrix((values, indices, indptr), shape=(n, MAX_INDEX + 1))
        bad_rows = _convert_deferred(deferred[:used].tobytes(), labels[:n], X) + _sort(X)
        if bad_rows or stopped:
            line = int(lines[min(bad_rows)]) if bad_rows else n_lines
            cause = diagnose(text.split(b"\n", line + 1)[line].decode(), bool(self.has_labels))
            raise InputError(f"{self.path}:{self.next_line + line}: {cause}")
        if len(self.values) + X.nnz > MAX_ENTRIES:
            raise InputError(f"{self.path}: over {MAX_ENTRIES:,} values; use a sample of the rows")
        if self.qids is None and (qids[:n] != NO_QID).any():
            self.qids = np.full(len(self.labels), NO_QID)
        if self.qids is not None:
            _append(self.qids, qids[:n])
        _append(self.indptr, indptr[1:] + len(self.values))
        _append(self.lines, lines[:n].astype(np.int64) + self.next_line)
        _append(self.labels, labels[:n])
        _append(self.indices, X.indices)
        _append(self.values, X.data)
        self.next_line += n_lines

    def width(self, base: int) -> int:
        return int(self.indices.max(initial=0)) + 1 - base

    def usage(self) -> dict[int, float]:
        return column_usage(self.indptr, self.indices, self.values)

    def as_part(self, base: int, width: int) -> Part:
        if self.indices.min(initial=base) < base:
            row = np.searchsorted(self.indptr, np.argmin(self.indices), side="right") - 1
            raise InputError(
                f"{self.path}:{self.lines[row]}: feature index 0, where the first should be 1; "
                "if this file counts from 0, give --index-base 0"
            )
        own_width = self.width(base)
        self.indices -= base
        X = sparse.csr_matrix((self.values, self.indices, self.indptr), (len(self.labels), width))
        return Part(self.path, X, self.labels, self.lines, own_width, base, groups=self.qids)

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


def _read(rows: _Rows, reading: Reading) -> Iterator[_Rows]:
    path, n_bytes, budget, is_whole = rows.path, 0, reading.budget, True
    is_large = os.path.isfile(path) and os.path.getsize(path) > _COMPILED_ABOVE
    for chunk in read_number_chunks(path, reading.encoding):
        if reading.is_in_blocks and rows.nbytes > _BLOCK_BYTES:
            yield rows
            is_whole = False
            rows = _Rows(
                path, rows.has_labels, next_line=rows.next_line, first_blank=rows.first_blank
            )
        n_bytes += len(chunk)
        rows.extend(chunk, compiled_scan() if is_large or n_bytes > _COMPILED_ABOVE else scan)
        if 2 * rows.nbytes > budget:
            raise InputError(
                f"{path}:{rows.next_line}: the rows so far take {format_size(rows.nbytes)}, over "
                f"half of the {format_size(budget)} allowed; raise --max-memory, or use a sample"
            )
    if not is_whole:
        yield from [rows] if len(rows.labels) else []
        return
    if not len(rows.labels):
        raise InputError(f"{path}: the file is empty or has no data rows; check how it was made")
    count, others = rows.labels[0], rows.labels[1:]
    if rows.indptr[1] == 0 and count == len(others) > 2 and count > others.max() + 1:
        raise InputError(
            f"{path}:{rows.lines[0]}: looks like a header that counts the rows; remove this line"
        )
    yield rows
