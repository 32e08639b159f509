"""Find a CSV file's separator, header, decimal mark and numeric columns from its first lines.

`csv.Sniffer` will not do, as it can take decimal commas for separators.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice
from typing import TypeAlias

from benchctl.base.errors import InputError
from benchctl.data.tables.columns import GAPS, PLAIN, THOUSANDS, is_plain
from benchctl.data.tables.table import Wanted, check_names, name_key
from benchctl.model.form import Header

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS, _TITLE_LINES = 1000, 20

Record: TypeAlias = tuple[int, list[str]]  # its last line, and its fields


class Kind(Enum):
    """This says how a column is parsed, as far as the first rows show."""

    NUMBERS = auto()
    GUESSED = auto()  # as numbers too, but it begins with so few that it may hold categories
    TEXT = auto()
    SKIMMED = auto()  # text that nobody asks for, of which only the gaps matter

    @property
    def is_numeric(self) -> bool:
        return self in (Kind.NUMBERS, Kind.GUESSED)


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    is_decimal_given: bool
    n_lines: int  # up to and with the header
    names: list[str]  # "" where the header has none
    kinds: list[Kind]
    may_have_gap_rows: bool  # these are new rows, with no id, label or the like in nearly all


def records(lines: Iterable[str], separator: str) -> Iterator[Record]:
    csv.field_size_limit(2**31 - 1)  # pandas has none
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, [field.strip() for field in row]) for row in reader)


def find_layout(
    path: str,
    text: str,
    wanted: Wanted,
    decimal: str | None,
    trained: Header | None,
    may_guess: bool,
) -> Layout:
    """Find the layout whose header has most of the `wanted` names.

    `decimal` is the mark that the user named, and `trained` tells of the training file.
    A caller that can start again `may_guess`, since numbers are parsed much faster than text.
    """
    keys = set(map(name_key, wanted.names))

    def n_wanted(record: Record) -> int:
        return len(keys & set(map(name_key, record[1]))) * (len(record[1]) > 1 or len(keys) < 3)

    def merit(separator: str) -> tuple[int, int]:
        top = list(islice(records(io.StringIO(text), separator), _TITLE_LINES))
        return max(map(n_wanted, top), default=0), max((len(r) for _, r in top[:2]), default=0)

    separator = max(_SEPARATORS, key=merit)
    rows = islice(records(io.StringIO(text), separator), _SAMPLE_ROWS)
    filled = [(n, row) for n, row in rows if any(row) and not re.fullmatch("sep=.?", row[0])]
    if not filled:
        raise InputError(f"{path}: the file is empty; check how it was made")
    start = filled.index(max(filled[:_TITLE_LINES], key=n_wanted))
    (line, names), *sample = filled[start:]
    _refuse_rows_above(path, filled[:start], line, names)
    check_names(f"{path}:{line}", [name for name in names if name])
    if _has_row_names(sample, len(names), separator, text):
        names = ["", *names]
    names = [name.lstrip("\ufeff") for name in names]
    names += [""] * (
        max((len(r) for _, r in sample if not any(r[len(names) :])), default=0) - len(names)
    )
    cells = [[row[at] for _, row in sample if at < len(row)] for at in range(len(names))]
    columns = [
        set() if wanted.is_verbatim(name or unnamed(at)) else set(own) - set(GAPS)
        for at, (name, own) in enumerate(zip(names, cells))
    ]
    used = [values for name, values in zip(names, columns) if not wanted.is_ignored(name)]
    mark, is_given = (decimal, True) if decimal else _decimal_mark(separator, used, trained)
    kinds = [_kind(*each, mark, wanted, may_guess) for each in zip(names, columns)]
    others = (own for name, own in zip(names, cells) if not wanted.is_feature(name))
    is_marked = any(own.count("") <= len(own) / 10 for own in others)
    may_have_gap_rows = bool(wanted.features) and not is_marked
    return Layout(separator, mark, is_given, line, names, kinds, may_have_gap_rows)


def unnamed(at: int) -> str:
    """Name a column as pandas does if the header does not."""
    return f"Unnamed: {at}"


def _kind(name: str, values: set[str], mark: str, wanted: Wanted, may_guess: bool) -> Kind:
    are_plain = not wanted.is_verbatim(name) and all(map(PLAIN[mark].fullmatch, values))
    if are_plain and (len(values) > 2 or wanted.is_feature(name)):
        return Kind.NUMBERS
    if not name:  # it gets one, unless it is empty
        return Kind.TEXT
    if wanted.is_ignored(name):
        return Kind.SKIMMED
    return Kind.GUESSED if are_plain and may_guess else Kind.TEXT


def _refuse_rows_above(path: str, above: list[Record], line: int, names: list[str]) -> None:
    """Refuse a line above the header that may be the real header.

    A title is narrower than the header. A line that is as wide may be the real header.
    """
    for number, row in above:
        if sum(map(bool, row)) >= max(sum(map(bool, names)), 3):
            raise InputError(
                f"{path}:{number}: this is as wide as a header, but the columns asked for are on "
                f"line {line}; remove the lines above the header, or check the columns' names"
            )


def _has_row_names(sample: list[Record], n_names: int, separator: str, text: str) -> bool:
    """Tell whether each row starts with a name.

    R's write.table starts each row with its name, which has no field in the header.
    """
    rows = [row for _, row in sample]
    is_longer = all(len(row) == n_names + 1 for row in rows) and any(row[-1] for row in rows)
    is_named = is_longer and len({row[0] for row in rows}) == len(rows)
    # A decimal comma between commas, or a lone row with a stray separator, would look the same.
    is_doubtful = separator == "," or len(rows) == 1
    return is_named and (not is_doubtful or f'\n"{rows[0][0]}"{separator}' in text)


def _decimal_mark(
    separator: str, columns: list[set[str]], trained: Header | None
) -> tuple[str, bool]:
    """Choose the decimal mark, and tell whether it is the one that the user named for such files.

    If not, `numbers` refuses the other mark wherever it may separate thousands.
    """
    # Between commas, a quoted 3,7 is as likely a list as a number.
    proven = _proven_mark(columns, ".," if separator == "," else ",.")
    usual = trained.decimal if trained else None
    if trained and usual and trained.decimal_given_for == separator and proven in (None, usual):
        return usual, True
    return proven or ("." if separator == "," else usual or _likely_mark(separator, columns)), False


def _proven_mark(columns: list[set[str]], marks: str) -> str | None:
    """Return the first of the marks with which alone some number can be read."""
    for mark in marks:
        marked = (value for values in columns for value in values if mark in value)
        if any(is_plain(value) and not THOUSANDS.fullmatch(value) for value in marked):
            return mark
    return None


def _likely_mark(separator: str, columns: list[set[str]]) -> str:
    """Choose the likelier decimal mark.

    Beside 987, the mark in 1.468 is likely not decimal. `numbers` then asks the user.
    """
    for values in columns:
        marks = {v[-4] for v in values if THOUSANDS.fullmatch(v)}
        if marks and any(len(value) == 3 and value.isdecimal() for value in values):
            return "." if "," in marks else ","
    return "," if separator == ";" else "."
