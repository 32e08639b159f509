"""Offer a table's columns by name, whatever the format that they came from."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np
import pandas as pd

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError, printable
from benchctl.base.memory import format_size
from benchctl.data.tables.columns import Place, Words
from benchctl.data.text import without_lookalikes

MAX_COLUMNS = 20_000

TableColumn: TypeAlias = Array | Words  # float64 with NaN for a gap, or text


def tidy(text: str) -> str:
    """Drop the blanks around a text, and choose one of its Unicode forms."""
    return unicodedata.normalize("NFC", text.strip())


def name_key(name: object) -> str:
    """Fold a name or a category, so that it matches whatever its case and its kind of blank."""
    return tidy(without_lookalikes(str(name))).casefold()


@dataclass(frozen=True)
class Wanted:
    """This says which columns a reader is to look for, and how it is to read each."""

    names: Sequence[str]  # which the header should have
    verbatim: Sequence[str] | None  # kept as written, as ids, groups and labels must be; or all
    ignored: Sequence[str] = ()
    features: Sequence[str] = ()  # of training, in a later table, whose other columns are ignored

    def is_verbatim(self, column: str) -> bool:
        return self.verbatim is None or self._is_among("verbatim", column)

    def is_feature(self, column: str) -> bool:
        return self._is_among("features", column)

    def is_ignored(self, column: str) -> bool:
        is_unasked = bool(self.features) or self._is_among("ignored", column)
        return is_unasked and not self._is_among("names", column)

    def _is_among(self, kind: str, column: str) -> bool:
        return name_key(column) in self._keys[kind]

    @cached_property
    def _keys(self) -> dict[str, set[str]]:
        return {kind: set(map(name_key, names or ())) for kind, names in asdict(self).items()}


@dataclass(frozen=True)
class Table:
    path: str
    columns: dict[str, Callable[[], TableColumn]]  # each is converted only if it is asked for
    n_rows: int
    where: Callable[[int], str]
    separator: str | None = None
    decimal: str = "."
    is_decimal_given: bool = False

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {name_key(name): name for name in self.columns}

    def find(self, name: str | None) -> str | None:
        """Return the table's own spelling of the name, if it has that column."""
        return None if name is None else self._by_key.get(name_key(name))

    def require(self, name: str, what: str) -> str:
        if (own := self.find(name)) is None:
            raise InputError(
                f"{self.path}: no column {printable(name)} ({what}); "
                f"it has {listed(list(self.columns))}"
            )
        return own

    def column(self, name: str) -> TableColumn:
        column = self.columns[name]()
        return column.mapped(tidy) if isinstance(column, Words) else column

    def words(self, name: str, spelling: Callable[[str], str] = tidy) -> Words:
        column = self.columns[name]()
        words = column if isinstance(column, Words) else Words.of(pd.Series(column))
        return words.mapped(spelling)

    def place(self, name: str) -> Place:
        return Place(printable(name), self.where, self.decimal, self.is_decimal_given)

    def without(self, is_dropped: Array) -> "Table":
        rows = np.flatnonzero(~is_dropped)
        columns = {name: partial(lambda get: get()[rows], g) for name, g in self.columns.items()}
        return replace(
            self, columns=dict(columns), n_rows=len(rows), where=lambda row: self.where(rows[row])
        )


def listed(names: list[str], most: int = 40) -> str:
    more = f" and {len(names) - most:,} more" if names[most:] else ""
    return ", ".join(printable(name[:60]) for name in names[:most]) + more


def check_names(where: str, names: list[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise InputError(
            f"{where}: over {MAX_COLUMNS:,} columns; write data so wide in LIBSVM format"
        )
    seen = set()
    for name in names:
        if name_key(name) in seen:
            raise InputError(f"{where}: two columns are called {printable(name)}; rename one")
        seen.add(name_key(name))


def too_large(path: str, n_bytes: float, budget: int) -> InputError:
    return InputError(
        f"{path}: its rows take over {format_size(n_bytes)}, more than half of the "
        f"{format_size(budget)} allowed; raise --max-memory, or use a sample"
    )
