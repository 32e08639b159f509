"""Read a CSV or TSV file, whose blocks of lines are parsed side by side."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.data.part import Reading
from benchctl.data.tables.block import Block, checked_rows, is_gap
from benchctl.data.tables.columns import Place, Words, numbers
from benchctl.data.tables.layout import Kind, Layout, find_layout, unnamed
from benchctl.data.tables.table import Table, TableColumn, Wanted, too_large
from benchctl.data.text import count_of, read_chunks
from benchctl.model.form import Header

_BLOCK_BYTES, _COLUMN_BYTES = 2**23, 2**13


class _WrongGuess(Exception):
    """Words came in a column that began like numbers, so its spellings are needed after all."""


def read_delimited(
    path: str, wanted: Wanted, reading: Reading, trained: Header | None = None
) -> Iterator[Table]:
    """Read a file that should have the `wanted` columns, as one table or in blocks."""
    read = partial(_tables, path, wanted, reading, trained)
    try:
        yield from read(may_guess=os.path.isfile(path) and not reading.is_in_blocks)
    except _WrongGuess:
        yield from read(may_guess=False)  # as for a pipe, which could not be read again


def _tables(
    path: str, wanted: Wanted, reading: Reading, trained: Header | None, may_guess: bool
) -> Iterator[Table]:
    chunks = read_chunks(path, reading.encoding)
    first = next(chunks, b"")
    layout = find_layout(path, first.decode(), wanted, reading.decimal, trained, may_guess)
    body = b"".join(first.split(b"\n", layout.n_lines)[layout.n_lines :])
    file = _File(path, layout, chain([body], chunks))
    parts, lines = [list[TableColumn]() for _ in layout.names], [np.empty(0, int)]
    for pieces, own_lines in file.filled_rows(reading.n_threads):
        if any(k is Kind.GUESSED and isinstance(p, Words) for k, p in zip(layout.kinds, pieces)):
            raise _WrongGuess
        if reading.is_in_blocks and lines[1:]:
            yield _table(path, layout, reading, parts, np.concatenate(lines))
            parts, lines = [[] for _ in parts], lines[:1]
        lines.append(own_lines)
        for part, piece in zip(parts, pieces):
            part.append(piece)
        n_bytes = 8 * len(parts) * sum(map(len, lines))
        if 2 * n_bytes > reading.budget and not reading.is_in_blocks:
            raise too_large(path, n_bytes, reading.budget)
    yield _table(path, layout, reading, parts, np.concatenate(lines))


def _table(
    path: str, layout: Layout, reading: Reading, parts: list[list[TableColumn]], lines: Array
) -> Table:
    def where(row: int) -> str:
        return f"{path}:{lines[row]}"

    columns = dict[str, Callable[[], TableColumn]]()
    for at, (name, pieces) in enumerate(zip(layout.names, parts)):
        if name or not all(is_gap(piece).all() for piece in pieces):
            name = name or unnamed(at)
            place = Place(name, where, layout.decimal, layout.is_decimal_given)
            columns[name] = partial(_joined, pieces, place if layout.kinds[at].is_numeric else None)
    return Table(
        path, columns, len(lines), where, layout.separator, layout.decimal, layout.is_decimal_given
    )


class _File:
    """This reads the rows below the header."""

    def __init__(self, path: str, layout: Layout, chunks: Iterator[bytes]) -> None:
        self._path, self._layout, self._chunks = path, layout, chunks
        self._line = layout.n_lines + 1  # the first of the next block
        self._gaps_from = np.inf  # the first line that may be a row of nothing but gaps

    def filled_rows(self, n_threads: int) -> Iterator[tuple[list[TableColumn], Array]]:
        """Yield each block's columns without its empty rows, and the line of each row."""
        for block in self._parsed_blocks(n_threads):
            if block.is_plain:
                pieces, lines = block.pieces, np.arange(block.n_rows) + self._line
                self._line += block.n_rows
            else:
                pieces, lines = self._checked(block)
                self._line += count_of("\n", block.text)
            if lines.max(initial=0) > self._gaps_from:
                raise InputError(
                    f"{self._path}:{self._gaps_from}: every cell is empty, which may be a spacer "
                    "or a row of gaps; remove the line, or give the rows a column of ids"
                )
            yield pieces, lines

    def _checked(self, block: Block) -> tuple[list[TableColumn], Array]:
        layout = self._layout
        lines, n_fields, is_filled = checked_rows(self._path, block.text, self._line, layout)
        if len(lines) != block.n_rows:
            raise InputError(
                f"{self._path}:{self._line}: the quotes from here on can be read in two ways; "
                "export the table again"
            )
        if layout.may_have_gap_rows:
            may_be_row = ~is_filled & (np.maximum(n_fields, 1) >= sum(map(bool, layout.names)))
            self._gaps_from = min([self._gaps_from, *lines[may_be_row][:1]])
        return [piece[is_filled] for piece in block.pieces], lines[is_filled]

    def _parsed_blocks(self, n_threads: int) -> Iterator[Block]:
        """Parse blocks side by side. One that ends inside a cell takes in the rest."""
        texts = self._texts()
        with (
            warnings.catch_warnings(action="ignore", category=pd.errors.ParserWarning),
            ThreadPoolExecutor(n_threads) as pool,
        ):
            started = ((text, pool.submit(Block.of, text, self._layout)) for text in texts)
            waiting = deque(islice(started, n_threads))
            while waiting:
                waiting.extend(islice(started, 1))
                try:
                    found = waiting[0][1].result()
                except pd.errors.ParserError:
                    found = self._last_block(b"".join([*(text for text, _ in waiting), *texts]))
                    waiting = deque(islice(waiting, 1))
                waiting.popleft()
                yield found

    def _last_block(self, text: bytes) -> Block:
        try:
            return Block.of(text, self._layout)
        except pd.errors.ParserError:
            line = checked_rows(self._path, text, self._line, self._layout)[0][-1]
            raise InputError(
                f"{self._path}:{line}: a quote is never closed; close it, or fetch a cut file again"
            ) from None

    def _texts(self) -> Iterator[bytes]:
        held: list[bytes] = []
        n_quotes, size = 0, max(_BLOCK_BYTES, _COLUMN_BYTES * len(self._layout.names))
        for chunk in self._chunks:
            held.append(chunk)
            n_quotes += count_of('"', chunk) if b'"' in chunk else 0
            if sum(map(len, held)) >= size * (8 if n_quotes % 2 else 1):
                yield b"".join(held)
                held, n_quotes = [], 0
        yield from filter(None, [b"".join(held)])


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
