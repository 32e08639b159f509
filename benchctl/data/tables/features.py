"""Gather a table's features as `Cells`, and bring a later table's into line with them."""

import logging
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError, printable
from benchctl.data.part import Part, Reading
from benchctl.data.tables.columns import Words, numbers
from benchctl.data.tables.spellings import respelt
from benchctl.data.tables.table import Table, TableColumn, listed
from benchctl.model.cells import Cells
from benchctl.model.form import Header
from benchctl.numerics.matrices import last_in_use, map_rows

log = logging.getLogger(__name__)

_FEW_ROWS = 9  # so many may all have a new category or a gap by chance


def known(header: Header, cells: Cells) -> tuple[list[list[str]], list[str]]:
    """List the training rows' categories, and the numeric columns in which they have gaps."""
    return cells.categories, [header.numeric[column] for column in cells.gapped]


class AsTrained:
    """This reads the training data's columns from a later table, which may come in blocks."""

    def __init__(
        self, header: Header, categories: list[list[str]], gapped: Collection[str]
    ) -> None:
        self._header, self._categories = header, categories
        self._path, self._n_rows = "", 0
        self._empty = [name for name in header.numeric if name not in gapped]
        self._unseen = {name: Counter[str]() for name in header.text}

    def columns(self, table: Table) -> dict[str, TableColumn]:
        columns: dict[str, Any] = {}
        for name in self._header.numeric:
            column = table.column(own := table.require(name, "a feature in training"))
            columns[name] = (
                numbers(column, table.place(own)) if isinstance(column, Words) else column
            )
        for name, trained in zip(self._header.text, self._categories):
            words = table.words(table.require(name, "a feature in training"))
            columns[name] = words = respelt(words, trained)
            counts = words.counts
            self._unseen[name].update({value: counts[value] for value in counts.keys() - trained})
        self._empty = [name for name in self._empty if np.isnan(columns[name]).all()]
        self._path, self._n_rows = table.path, self._n_rows + table.n_rows
        return columns

    def conclude(self, reading: Reading) -> None:
        """Refuse a column that the model could make nothing of."""
        reading = replace(reading, keep_column=(*reading.keep_column, *self._header.kept))

        def refuse(name: str, fault: str) -> None:
            if not reading.keeps(name):
                raise InputError(
                    f"{self._path}: the column {printable(name)} {fault}; mend it, or go on with "
                    f"--keep-column {printable(name)}"
                )

        for name in self._empty if self._n_rows > _FEW_ROWS else ():
            refuse(name, "is empty, and was always filled in training")
        for name, unseen in self._unseen.items():
            shown = listed([value or "(empty)" for value in sorted(unseen)], 5)
            if (n_rows := unseen.total()) > max(self._n_rows / 2, _FEW_ROWS):
                refuse(name, f"has a category that training never saw in {n_rows:,} rows ({shown})")
            if unseen:
                log.warning(
                    "%s: the column %s has categories that training never saw, which become all "
                    "zeros: %s",
                    *(self._path, printable(name), shown),
                )


def part_of(
    table: Table, header: Header, columns: dict[str, Any], y: Array, positions: Array | None
) -> Part:
    """Gather the columns. This empties `columns`, so that none is held twice for long."""
    values = np.empty((table.n_rows, len(header.numeric)))
    numeric = [columns.pop(name) for name in header.numeric]

    def fill(rows: slice) -> bool:
        block = np.array([each[rows] for each in numeric])
        values[rows] = block.T
        return bool(np.isinf(block).any())

    if numeric and any(map_rows(fill, *values.shape)):
        row, column = np.argwhere(np.isinf(values))[0]
        fault = "the value is infinite; mend it, or leave the cell empty"
        raise table.place(header.numeric[column]).error(int(row), fault)
    words = [columns.pop(name) for name in header.text]
    categories = [sorted(each.counts) for each in words]
    codes = _recoded(table.n_rows, [(each.codes, each.values) for each in words], categories)
    ids = table.words(own, str.strip).texts() if (own := table.find(header.id)) else None
    cells = Cells(values, codes, categories)
    return Part(table.path, cells, y, table.where, values.shape[1], ids=ids, positions=positions)


def _recoded(
    n_rows: int, columns: list[tuple[Array, list[str]]], categories: list[list[str]]
) -> Array:
    recoded = np.empty((n_rows, len(columns)), np.int32)
    places = []
    for (_, values), every in zip(columns, categories):
        place_of = {category: place for place, category in enumerate(every)}
        places.append(np.array([place_of.get(value, -1) for value in values], np.int32))

    def fill(rows: slice) -> None:
        for at, ((codes, _), own) in enumerate(zip(columns, places)):
            recoded[rows, at] = own.take(codes[rows])

    map_rows(fill, *recoded.shape)
    return recoded


def on_common_footing(parts: list[Part]) -> list[Part]:
    """Give the parts one list of categories, or make them matrices if nothing needs encoding."""
    if not any(part.X.categories or len(part.X.gapped) for part in parts):
        return [replace(p, X=p.X.numbers, own_width=last_in_use(p.X.numbers)) for p in parts]
    if not parts[1:]:
        return parts
    categories = [sorted({*a, *b}) for a, b in zip(*(part.X.categories for part in parts))]

    def recoded(part: Part) -> Part:
        codes = _recoded(len(part.y), list(zip(part.X.codes.T, part.X.categories)), categories)
        return replace(part, X=Cells(part.X.numbers, codes, categories))

    return list(map(recoded, parts))


def description(header: Header, cells: Cells, left_out: list[str]) -> str:
    """Say in one line what is done with the columns."""

    def counted(names: list[str], kind: str) -> str:
        return f"{len(names):,} {kind} column{'' if len(names) == 1 else 's'}"

    categories, gapped = known(header, cells)
    parts = [
        counted(header.numeric, "numeric"),
        gapped and f"gaps in {listed(gapped, 6)} filled with the mean, and marked",
        header.text
        and f"{counted(header.text, 'text')} ({listed(header.text, 6)}) "
        f"one-hot encoded into {sum(map(len, categories)):,}",
        left_out and f"not features: {listed(left_out, 6)}",
    ]
    return "; ".join(part for part in parts if isinstance(part, str))
