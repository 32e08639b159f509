"""Parse a block of CSV lines through pandas, with the checks that it lacks: it pads short rows.

Counts show whether what pandas read needs a check, which reads the block again, slowly.
"""

import io
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.data.tables.columns import GAPS, Words
from benchctl.data.tables.layout import Kind, Layout, records
from benchctl.data.tables.table import TableColumn
from benchctl.data.text import count_of, count_unquoted

# One byte of a cell shows whether it is empty, and costs a tenth of a string.
_TYPES = {Kind.TEXT: object, Kind.SKIMMED: "S1"}
# Before 3.1, pandas' default is off by a bit for some numbers. Since then the option is deprecated.
_IS_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT_FLOATS = {"float_precision": "round_trip"} if _IS_OLD_PANDAS else {}


@dataclass(frozen=True)
class Block:
    text: bytes
    pieces: list[TableColumn]  # of each column
    n_rows: int
    is_plain: bool  # each line is a whole row, which holds something and is not the header

    @classmethod
    def of(cls, text: bytes, layout: Layout) -> "Block":
        """Parse whole lines. If they end inside a cell, that is a `ParserError`."""
        try:
            frame = _frame(text, layout)
        except pd.errors.EmptyDataError:
            gaps = Words(np.zeros(text.count(b"\n"), np.int32), [""])
            return cls(text, [gaps] * len(layout.names), len(gaps.codes), is_plain=False)
        pieces = [_piece(column, kind) for (_, column), kind in zip(frame.items(), layout.kinds)]
        is_doubtful = _has_row_of_gaps(pieces, len(frame)) or _may_repeat_header(pieces, layout)
        return cls(
            text, pieces, len(frame), not is_doubtful and _is_regular(text, layout, len(frame))
        )


def checked_rows(
    path: str, text: bytes, first_line: int, layout: Layout
) -> tuple[Array, Array, Array]:
    """Refuse a faulty row. Return the rows' lines and numbers of fields, and mark the filled."""
    found, line = [], first_line
    for n_lines, row in records(io.StringIO(text.decode("utf-8-sig")), layout.separator):
        is_filled = any(row)
        if (is_filled or len(row) > len(layout.names)) and (fault := _fault(row, layout)):
            raise InputError(f"{path}:{line}: {fault}")
        found.append((line, len(row), is_filled))
        line = first_line + n_lines
    lines, n_fields, are_filled = np.array(found, int).reshape(-1, 3).T
    return lines, n_fields, are_filled > 0


def is_gap(piece: TableColumn) -> Array:
    return piece.equals("") if isinstance(piece, Words) else pd.isna(piece)


def _frame(text: bytes, layout: Layout) -> pd.DataFrame:
    kinds = dict(enumerate(layout.kinds))
    return pd.read_csv(
        io.BytesIO(text),
        sep=layout.separator,
        decimal=layout.decimal,
        header=None,
        names=range(len(layout.names)),
        index_col=False,
        dtype={at: _TYPES[kind] for at, kind in kinds.items() if kind in _TYPES},
        keep_default_na=False,
        na_values={at: GAPS for at, kind in kinds.items() if kind.is_numeric},
        skipinitialspace=b" " in text,  # it is slower
        skip_blank_lines=False,
        low_memory=False,
        **_EXACT_FLOATS,
    )


def _piece(column: pd.Series, kind: Kind) -> TableColumn:
    if kind is Kind.SKIMMED:
        return Words((column.to_numpy() != b"").astype(np.int32), ["", "..."])
    return column.to_numpy() if kind.is_numeric and column.dtype.kind in "iuf" else Words.of(column)


def _has_row_of_gaps(pieces: list[TableColumn], n_rows: int) -> bool:
    are_gaps = np.ones(n_rows, bool)
    for piece in pieces:
        are_gaps &= is_gap(piece)
        if not are_gaps.any():
            return False
    return True


def _may_repeat_header(pieces: list[TableColumn], layout: Layout) -> bool:
    """Look for the name of the last column that was read among its cells."""
    at = max((at for at, kind in enumerate(layout.kinds) if kind is not Kind.SKIMMED), default=0)
    return isinstance(last := pieces[at], Words) and bool(last.equals(layout.names[at]).any())


def _is_regular(text: bytes, layout: Layout, n_rows: int) -> bool:
    """Tell whether the block has just the lines and the separators of so many whole rows.

    pandas refuses a row that is longer than the first, so none can make up for a short one.
    """
    n_separators, is_quoted = len(layout.names) - 1, b'"' in text
    count = partial(count_unquoted if is_quoted else count_of, layout.separator)
    if is_quoted and count_of("\n", text) != n_rows:
        return False
    return (count(text[: text.find(b"\n")]), count(text)) == (n_separators, n_rows * n_separators)


def _fault(row: list[str], layout: Layout) -> str | None:
    names, separator = layout.names, layout.separator
    n_named = max(at for at, name in enumerate(names, 1) if name)
    if [field for field in [row[0].strip('\ufeff"'), *row[1:]] if field] == [*filter(None, names)]:
        return "the header is repeated here, as when files are joined; keep only the first"
    for field in row if "\n" in "".join(row) else ():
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
