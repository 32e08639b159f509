"""Read CSV and TSV through pandas, with the checks that it lacks: it pads short rows, for one."""

import io
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.data.part import Reading
from benchctl.data.tables.columns import GAPS, Place, Words, numbers
from benchctl.data.tables.layout import Layout, Record, find_layout, records
from benchctl.data.tables.table import Table, TableColumn, Wanted, too_large
from benchctl.data.text import count_of, count_unquoted, read_chunks

# The columns of some lines, their rows, and whether that is just their lines and separators.
_Block: TypeAlias = tuple[list[TableColumn], int, bool]

_BLOCK_BYTES, _COLUMN_BYTES = 2**23, 2**13
# Before 3.1, pandas' default is off by a bit for some numbers. Since then the option is deprecated.
_IS_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT_FLOATS = {"float_precision": "round_trip"} if _IS_OLD_PANDAS else {}


def read_delimited(
    path: str, wanted: Wanted, reading: Reading, usual_decimal: str | None = None
) -> Iterator[Table]:
    """Read a file whose header should have the `wanted` names, as one table or in blocks."""
    chunks = read_chunks(path, reading.encoding)
    first = next(chunks, b"")
    layout = find_layout(path, first.decode(), wanted, reading.decimal, usual_decimal)
    body = b"".join(first.split(b"\n", layout.n_lines)[layout.n_lines :])
    file = _File(path, reading.encoding, layout, chain([body], chunks))
    decimal = layout.decimal if layout.separator != "," or reading.decimal else None
    for parts, kept in file.parse(reading):
        where, columns = partial(file.where, kept), dict[str, Callable[[], TableColumn]]()
        for at, (name, pieces) in enumerate(zip(layout.names, parts)):
            if name or not all(_is_empty(piece).all() for piece in pieces):
                name = name or f"Unnamed: {at}"
                place = Place(name, where, layout.decimal, layout.is_decimal_given)
                columns[name] = partial(_joined, pieces, place if layout.is_numeric[at] else None)
        yield Table(path, columns, len(kept), where, decimal, layout.is_decimal_given)


class _File:
    """This reads the rows below the header. Counts show whether what pandas read needs a check."""

    def __init__(
        self, path: str, encoding: str | None, layout: Layout, chunks: Iterator[bytes]
    ) -> None:
        self._path, self._encoding, self._layout, self._chunks = path, encoding, layout, chunks

    def where(self, kept: Array, row: int) -> str:
        with suppress(StopIteration, InputError):  # a pipe cannot be read again
            return f"{self._path}:{next(islice(self.records(), kept[row], None))[0]}"
        return f"{self._path}, row {kept[row] + 1}"

    def parse(self, reading: Reading) -> Iterator[tuple[list[list[TableColumn]], Array]]:
        """Yield each column in pieces, and the places of the records that are not empty."""
        names, budget = self._layout.names, reading.budget
        parts: list[list[TableColumn]] = [[] for _ in names]
        kept, n_records, is_doubtful = [np.empty(0, int)], 0, False
        try:
            for pieces, n_rows, is_regular in self._parsed_blocks(reading.n_threads):
                if reading.is_in_blocks and n_records:
                    yield parts, np.concatenate(kept)
                    parts, kept = [[] for _ in names], []
                is_empty = np.ones(n_rows, bool)
                for piece in pieces:
                    if is_empty.any():
                        is_empty &= _is_empty(piece)
                kept.append(n_records + np.flatnonzero(~is_empty))
                n_records += n_rows
                is_doubtful |= not is_regular or _may_repeat_header(pieces, self._layout)
                for part, piece in zip(parts, pieces):
                    part.append(piece[~is_empty] if is_empty.any() else piece)
                n_bytes = 8 * len(names) * n_records
                if 2 * n_bytes > budget and not reading.is_in_blocks:
                    raise too_large(self._path, n_bytes, budget)
        except pd.errors.ParserError:
            self._check()
            line = max((line for line, _ in self.records()), default=self._layout.n_lines)
            raise InputError(
                f"{self._path}:{line}: a quote is never closed; close it, or fetch a cut file again"
            ) from None
        if is_doubtful:
            self._check()
        yield parts, np.concatenate(kept)

    def _parsed_blocks(self, n_threads: int) -> Iterator[_Block]:
        """Parse blocks of lines side by side. One that ends inside a cell takes in the rest."""
        blocks = self._blocks()
        with (
            warnings.catch_warnings(action="ignore", category=pd.errors.ParserWarning),
            ThreadPoolExecutor(n_threads) as pool,
        ):
            started = ((block, pool.submit(self._parsed, block)) for block in blocks)
            waiting = deque(islice(started, n_threads))
            while waiting:
                waiting.extend(islice(started, 1))
                try:
                    found = waiting[0][1].result()
                except pd.errors.ParserError:
                    found = self._parsed(b"".join([*(block for block, _ in waiting), *blocks]))
                    waiting = deque(islice(waiting, 1))
                waiting.popleft()
                yield found

    def _blocks(self) -> Iterator[bytes]:
        held: list[bytes] = []
        n_quotes, size = 0, max(_BLOCK_BYTES, _COLUMN_BYTES * len(self._layout.names))
        for chunk in self._chunks:
            held.append(chunk)
            n_quotes += count_of('"', chunk) if b'"' in chunk else 0
            if sum(map(len, held)) >= size * (8 if n_quotes % 2 else 1):
                yield b"".join(held)
                held, n_quotes = [], 0
        yield from filter(None, [b"".join(held)])

    def _parsed(self, block: bytes) -> _Block:
        layout = self._layout
        numeric = [at for at, is_numeric in enumerate(layout.is_numeric) if is_numeric]
        # One byte of a cell shows whether it is empty, and costs a tenth of a string.
        texts = {
            at: "S1" if is_skimmed else object
            for at, is_skimmed in enumerate(layout.is_skimmed)
            if not layout.is_numeric[at]
        }
        try:
            frame = pd.read_csv(
                io.BytesIO(block),
                sep=layout.separator,
                decimal=layout.decimal,
                header=None,
                names=range(len(layout.names)),
                index_col=False,
                dtype=texts,
                keep_default_na=False,
                na_values=dict.fromkeys(numeric, GAPS),
                skipinitialspace=b" " in block,  # it is slower
                skip_blank_lines=False,
                low_memory=False,
                **_EXACT_FLOATS,
            )
        except pd.errors.EmptyDataError:
            n_rows = block.count(b"\n")
            return [Words(np.zeros(n_rows, np.int32), [""])] * len(layout.names), n_rows, False
        columns = (column for _, column in frame.items())
        pieces = [*map(_piece, columns, layout.is_numeric, layout.is_skimmed)]
        return pieces, len(frame), _is_regular(block, layout, len(frame))

    def records(self) -> Iterator[Record]:
        """Read the file again, slowly, and yield each record with its first line."""
        chunks = read_chunks(self._path, self._encoding)
        lines, last = (line for chunk in chunks for line in io.StringIO(chunk.decode())), 0
        for line, row in records(lines, self._layout.separator):
            if line > self._layout.n_lines:
                yield last + 1, row
            last = line

    def _check(self) -> None:
        for line, row in self.records():
            if any(row) and (fault := _fault(row, self._layout)):
                raise InputError(f"{self._path}:{line}: {fault}")


def _piece(column: pd.Series, is_numeric: bool, is_skimmed: bool) -> TableColumn:
    if is_skimmed:
        return Words((column.to_numpy() != b"").astype(np.int32), ["", "..."])
    return column.to_numpy() if is_numeric and column.dtype.kind in "iuf" else Words.of(column)


def _may_repeat_header(pieces: list[TableColumn], layout: Layout) -> bool:
    """Look for the name of the last column that was read among its cells."""
    at = max((at for at, is_skimmed in enumerate(layout.is_skimmed) if not is_skimmed), default=0)
    return isinstance(last := pieces[at], Words) and bool(last.equals(layout.names[at]).any())


def _is_regular(block: bytes, layout: Layout, n_rows: int) -> bool:
    """Tell whether the block has just the lines and the separators of so many whole rows."""
    n_separators = n_rows * (len(layout.names) - 1)
    if b'"' not in block:
        return count_of(layout.separator, block) == n_separators
    has_its_lines = count_of("\n", block) == n_rows
    return has_its_lines and count_unquoted(layout.separator, block) == n_separators


def _fault(row: list[str], layout: Layout) -> str | None:
    names, separator = layout.names, layout.separator
    n_named = max(at for at, name in enumerate(names, 1) if name)
    if [field for field in [row[0].strip('\ufeff"'), *row[1:]] if field] == [*filter(None, names)]:
        return "the header is repeated here, as when files are joined; keep only the first"
    for field in row:
        n_separators = field.count("\n") * (len(names) - 1)
        if field.count(separator) == n_separators >= (1 if separator == "\t" else 8):
            return (
                "a quote opens a cell that takes in the following rows; close it, or write the "
                'cell in quotes with its own quote doubled ("")'
            )
    if n_named <= len(row) <= len(names):
        return None
    remedy = "quote a field that holds the separator"
    if len(row) < n_named:
        remedy = "mend it, or fetch a cut file again"
    elif any("\\" in field for field in row):
        remedy = "if a backslash escapes a quote, double the quote instead (Spark: escape='\"')"
    return f"the row has {len(row)} fields, and the header {n_named}; {remedy}"


def _is_empty(piece: TableColumn) -> Array:
    return piece.equals("") if isinstance(piece, Words) else pd.isna(piece)


def _joined(pieces: list[Any], place: Place | None) -> TableColumn:
    """Join a column's pieces. `place` is given for a column that began with numbers."""
    if place is None:
        return Words.joined(pieces)
    values, start = [], 0
    for piece in pieces:
        if isinstance(piece, Words):
            where = partial(lambda first, row: place.where(first + row), start)
            piece = numbers(piece.mapped(str.strip), replace(place, where=where))
        values.append(piece)
        start += len(piece)
    if len(values) == 1:
        return np.asarray(values[0], float)
    return np.concatenate([np.empty(0), *values], dtype=float)
