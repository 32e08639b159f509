"""Read and write CSV at full precision, so that users' text is never taken for a formula."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchctl.data.part import Reading
from benchctl.data.tables.columns import Place, Words, factorized
from benchctl.data.tables.csv import read_delimited
from benchctl.data.tables.table import Wanted
from benchctl.metrics.columns import Column
from benchctl.numerics.threads import map_blocks, slices
from benchctl.report.declared import Columns
from benchctl.report.folder.lines import Fields, joined

_ROWS_AT_ONCE, _MANY_ROWS = 50_000, 1000
_FORMULA = re.compile(r"'?\s*[=+\-@]|''")  # or what would be taken for a guarded one
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[",\r\n]|^\s')
_SUSPECT_START = re.compile(r"[\s'=+\-@]")
_DTYPES = {"number": float, "whole": int, "flag": bool, "text": pd.Series([""]).astype(str).dtype}
_RESTORE = "restore it, or run the command again"


def typed(frame: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Give each column one type, whether it was computed or read, and whatever it lacks."""
    arrays = {name: _typed(values, columns.get(name)).array for name, values in frame.items()}
    return pd.DataFrame(arrays, frame.index, copy=False)


def _typed(values: pd.Series, column: Column | None) -> pd.Series:
    kind = column.kind if column else "text" if _holds_text(values) else "number"
    if kind == "label":
        return _labels(values)
    has_its_type = values.dtype == _DTYPES[kind] and values.dtype != object
    if has_its_type and not (kind == "text" and values.hasnans):
        return values
    if kind == "text":
        if isinstance(values.dtype, pd.StringDtype):
            return values.fillna("").astype(str)
        return values.astype(object).where(values.notna(), "").astype(str)
    if kind == "flag":
        return values.astype("boolean" if values.hasnans else bool)
    if kind == "whole":
        return values.astype("Int64" if values.hasnans else int)
    return values.astype(float)


def _holds_text(values: pd.Series) -> bool:
    return pd.api.types.infer_dtype(values) in ("string", "mixed", "mixed-integer")


def _labels(values: pd.Series) -> pd.Series:
    """Turn labels into numbers if all would be written back as they are; 007 stays text."""
    codes, distinct = factorized(values)
    texts = [*map(_label_text, distinct.tolist()), ""]  # an empty cell's code is -1
    if not all(map(_is_plain_number, filter(None, texts))):
        return pd.Series(np.array(texts, object)[codes], values.index).astype(str)
    numbers = np.array([text or "nan" for text in texts], float)[codes]
    is_whole = bool(np.all(numbers % 1 == 0))
    return pd.Series(numbers.astype(int) if is_whole else numbers, values.index)


def _label_text(label: Any) -> str:
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)


def _is_plain_number(text: str) -> bool:
    if not _NUMBER.fullmatch(text) or abs(number := float(text)) >= 2**53:
        return False
    return text in (repr(number), _label_text(number))


def write_csv(frame: pd.DataFrame, path: Path, columns: Columns) -> None:
    with path.open("wb") as file:
        file.writelines(csv_blocks(frame, columns))


def csv_bytes(frame: pd.DataFrame, columns: Columns) -> bytes:
    return b"".join(csv_blocks(frame, columns))


def csv_blocks(frame: pd.DataFrame, columns: Columns, with_header: bool = True) -> Iterator[bytes]:
    """Yield the header and blocks of lines, many times as fast as pandas."""
    if with_header:
        yield (",".join(map(_guarded, frame)) + "\n").encode(errors="backslashreplace")

    def lines(block: pd.DataFrame) -> bytes:
        return joined([_fields(block[name], columns.get(name)) for name in block])

    yield from map_blocks(lines, (frame.iloc[rows] for rows in slices(len(frame), _ROWS_AT_ONCE)))


def _fields(values: pd.Series, column: Column | None) -> Fields:
    is_label = column is not None and column.kind == "label"
    is_plain = values.dtype in (np.float64, np.int64) and len(values) >= _MANY_ROWS and not is_label
    if is_plain and not np.isinf(numbers := np.ascontiguousarray(values)).any():
        return Fields.of_numbers(numbers)
    codes, distinct = factorized(values)
    if is_label:
        texts = [_guarded(_label_text(label)) for label in distinct.tolist()]
    elif pd.api.types.is_numeric_dtype(values):
        texts = list(map(repr, distinct.tolist()))
    elif pd.api.types.infer_dtype(distinct) == "string":
        texts = _all_guarded(np.asarray(distinct, object).tolist())
    else:
        texts = [_guarded(v) if isinstance(v, str) else str(v) for v in distinct.tolist()]
    return Fields.of_texts([*texts, ""], codes)  # an empty cell's code is -1


def _guarded(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate, as it would no number."""
    is_formula = _FORMULA.match(text) and text not in "+-" and not _NUMBER.fullmatch(text)
    text = f"'{text}" if is_formula else text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _all_guarded(texts: list[str]) -> list[str]:
    """Guard each text, unless one look at all of them shows that none needs it."""
    whole, starts = "".join(texts), "".join({text[:1] for text in texts})
    is_plain = not any(mark in whole for mark in '",\r\n') and not _SUSPECT_START.search(starts)
    return texts if is_plain else [*map(_guarded, texts)]


def _unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def read_csv(path: Path, needed: list[str], columns: Columns) -> pd.DataFrame:
    """Read the `needed` columns, also as a spreadsheet saves them, and any others as text."""
    [table] = read_delimited(str(path), Wanted(needed, verbatim=None), Reading())
    names = {table.require(name, _RESTORE): name for name in needed}
    added = [own for own in table.columns if own not in names and not own.startswith("Unnamed")]
    frame = {}
    for own in [*names, *added]:
        words, name = table.words(own, _unguarded), names.get(own, own)
        kind = "text" if own in added else columns.get(name, Column(name)).kind
        frame[name] = _parsed(words, kind, table.place(own))
    return typed(pd.DataFrame(frame), columns)


def _parsed(words: Words, kind: str, place: Place) -> pd.Series:
    """Parse a column's cells in Python, since pandas does not give back every float exactly."""
    values = np.array(words.values, object)
    for code, cell in enumerate(words.values if kind in _PARSERS else ()):
        try:
            values[code] = _PARSERS[kind](cell.strip()) if cell.strip() else None
        except (ValueError, KeyError):
            place.refuse(words, cell.__eq__, f"{{}} is no {kind} value; {_RESTORE}")
    return pd.Series(values[words.codes], dtype=object)


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))


def _whole(cell: str) -> int:
    value = int(cell) if cell.isdecimal() else _number(cell)
    if not abs(value) < 2**63 or value % 1:
        raise ValueError
    return int(value)


_PARSERS: dict[str, Callable[[str], Any]] = {
    "number": _number,
    "whole": _whole,
    "flag": lambda cell: {"true": True, "false": False}[cell.lower()],
}
