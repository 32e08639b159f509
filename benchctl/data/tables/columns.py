"""Hold one column of a table, and tell whether its text means numbers or categories."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np
import pandas as pd

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.data.text import without_lookalikes

MAX_CATEGORIES = 10_000
# In a column of numbers. In any other, only an empty cell is a gap, so the country NA is not.
GAPS = (
    "",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "NaN",
    "nan",
    "NAN",
    "null",
    "NULL",
    "None",
    "<NA>",
    "?",
    ".",
    "-",
    "\\N",
)
PLAIN = {
    mark: re.compile(rf"[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)?", re.ASCII)
    for mark in ".,"
}
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # or a decimal with three places

_TRUTHS = {"false": 0.0, "true": 1.0}
_NUMBER = r"[+-]?(\d{1,3}([., '\u2019]?\d{2,3})*([.,]\d+)?|inf(inity)?)"
_AMOUNT = re.compile(rf"[^\w<>#]{{0,4}}{_NUMBER}[^\w+]{{0,4}}", re.I)  # such as $30 or 11%
_MEASURE = re.compile(rf"([A-Z]{{3}} |[a-zA-Z]{{1,2}}[$.] ?|kr )?{_NUMBER}\D{{0,8}}")  # or 30 kg
_FEW_VALUES = 12


@dataclass(frozen=True)
class Words:
    """This holds a column of text, as codes into its distinct values."""

    codes: Array
    values: list[str]
    is_categorical: bool = False  # its type in a DataFrame says so

    @classmethod
    def of(cls, column: pd.Series, is_categorical: bool = False) -> Self:
        codes, distinct = factorized(column)
        if pd.api.types.infer_dtype(distinct) != "string":
            return cls._merged(codes, [*map(_text, distinct.tolist()), ""], is_categorical)
        texts = [*map(str, np.asarray(distinct, object))]
        texts += [] if "" in texts else [""]
        return cls(
            np.where(codes < 0, texts.index(""), codes).astype(np.int32), texts, is_categorical
        )

    @classmethod
    def _merged(cls, codes: Array, texts: list[str], is_categorical: bool) -> Self:
        """Give equal texts one code. A code of -1, which pandas gives a gap, takes the last."""
        places: dict[str, int] = {}
        merged = np.array([places.setdefault(text, len(places)) for text in texts], np.int32)
        return cls(merged.take(codes), list(places), is_categorical)

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        if len(pieces) == 1:
            return pieces[0]
        merged, values = pd.factorize(np.array([v for each in pieces for v in each.values], object))
        own = np.split(merged.astype(np.int32), np.cumsum([len(each.values) for each in pieces]))
        codes = [places.take(each.codes) for places, each in zip(own, pieces)]
        return cls(np.concatenate([np.empty(0, np.int32), *codes]), values.tolist() or [""])

    def mapped(self, function: Callable[[str], str]) -> Self:
        """Respell every value. Those that become equal get one code."""
        texts = list(map(function, self.values))
        return (
            self if texts == self.values else self._merged(self.codes, texts, self.is_categorical)
        )

    def __getitem__(self, rows: Array) -> Self:
        return replace(self, codes=self.codes[rows])

    @cached_property
    def counts(self) -> dict[str, int]:
        """The number of rows of each value that occurs."""
        counts = np.bincount(self.codes, minlength=len(self.values)).tolist()
        return {value: count for value, count in zip(self.values, counts) if count}

    def equals(self, text: str) -> Array:
        return self.codes == (self.values.index(text) if text in self.values else -1)

    def texts(self) -> Array:
        return np.array(self.values, object)[self.codes]

    def marks(self, is_marked: Callable[[str], object]) -> Array:
        return np.fromiter(map(is_marked, self.values), bool, len(self.values)).take(self.codes)


def factorized(column: pd.Series) -> tuple[Array, Any]:
    """Do what `pd.factorize` does. Cells that hold the very same object are compared only once."""
    if column.dtype != object:
        return pd.factorize(column)
    cells = np.ascontiguousarray(column)
    copies, addresses = pd.factorize(np.frombuffer(cells.tobytes(), np.intp))
    first = np.empty(len(addresses), int)
    first[copies] = np.arange(len(cells))
    codes, distinct = pd.factorize(cells[first])
    return codes.take(copies), distinct


def frame_of(arrays: dict[str, Array]) -> pd.DataFrame:
    """Wrap the arrays as they are. Without a type, pandas would convert each cell of text."""
    columns = {name: pd.Series(each, dtype=each.dtype, copy=False) for name, each in arrays.items()}
    return pd.DataFrame(columns, copy=False)


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


@dataclass(frozen=True)
class Place:
    """A place says how messages name a column's cells, and how its file writes numbers."""

    column: str
    where: Callable[[int], str]
    decimal: str = "."
    is_decimal_given: bool = False  # so the other mark separates thousands

    def error(self, row: int, fault: str) -> InputError:
        return InputError(f"{self.where(row)}: column {self.column}: {fault}")

    def refuse(self, words: Words, is_marked: Callable[[str], object], fault: str) -> None:
        """Refuse the first marked cell, whose text replaces the {} in `fault`."""
        if len(rows := np.flatnonzero(words.marks(is_marked))):
            text = repr(words.values[words.codes[rows[0]]][:40])
            raise self.error(int(rows[0]), fault.replace("{}", text))


def is_plain(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in PLAIN.values())


def holds_numbers(words: Words) -> bool:
    """Tell whether the column is meant as numbers, even with units or a few stray words.

    Sizes such as 2, 4 and `more`, and a few terms such as `36 months`, are categories.
    """
    counts = Counter[str]()
    for value, n in islice(words.counts.items(), 2 * MAX_CATEGORIES):  # more are refused as text
        if (plain := without_lookalikes(value)) not in GAPS:
            counts[plain] += n
    if words.is_categorical or all(value.lower() in _TRUTHS for value in counts):
        return not words.is_categorical
    forms = [*PLAIN.values(), _AMOUNT, *([_MEASURE] if len(counts) > _FEW_VALUES else [])]
    numbers = [n for value, n in counts.items() if any(form.fullmatch(value) for form in forms)]
    n_rows, n_words = sum(counts.values()), len(counts) - len(numbers)
    is_lone = n_rows - sum(numbers) == 1 and n_rows > 3
    return is_lone or sum(numbers) > 0.95 * n_rows or len(numbers) > 2 * (_FEW_VALUES + n_words)


def numbers(words: Words, place: Place) -> Array:
    """Read the column as numbers, with NaN for a gap."""
    words, mark = words.mapped(without_lookalikes), "," if place.decimal == "." else "."
    if place.is_decimal_given:
        grouped = re.compile(rf"[+-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{place.decimal}]\d*)?")
        words = words.mapped(lambda v: v.replace(mark, "") if grouped.fullmatch(v) else v)
    filled = [value for value in words.counts if value not in GAPS]
    if all(value.lower() in _TRUTHS for value in filled):
        return np.array([_TRUTHS.get(value.lower(), np.nan) for value in words.values])[words.codes]
    place.refuse(
        words,
        lambda value: value not in GAPS and not is_plain(value),
        "{} is not a plain number; write one, without unit or thousands separator, or leave the "
        "cell empty; if the column holds categories, give --category-column",
    )
    foreign = [value for value in filled if mark in value]
    if any(place.decimal in value for value in filled) or all(map(THOUSANDS.fullmatch, foreign)):
        place.refuse(
            words,
            lambda value: mark in value,
            "{} may have a thousands separator or a decimal mark; name the decimal mark with "
            "--decimal . or --decimal ,",
        )
    parsed = [float(v.replace(",", ".")) if is_plain(v) else np.nan for v in words.values]
    return np.array(parsed)[words.codes]
