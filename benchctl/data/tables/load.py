"""Turn tables into labelled rows, and decide which column is what in training and later."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError, printable
from benchctl.data.part import EVERY_COLUMN, LABEL, Label, Loaded, Part, Reading, Source, is_frame
from benchctl.data.tables import features, labels
from benchctl.data.tables.columns import MAX_CATEGORIES, Words, holds_numbers, numbers
from benchctl.data.tables.csv import read_delimited
from benchctl.data.tables.frames import read_parquet, table_of_frame
from benchctl.data.tables.layout import unnamed
from benchctl.data.tables.spellings import known_groups, plain_code
from benchctl.data.tables.table import Table, TableColumn, Wanted, listed
from benchctl.data.tables.times import times
from benchctl.data.tables.totals import refuse_totals
from benchctl.data.text import is_parquet
from benchctl.model.form import Header
from benchctl.numerics.threads import map_blocks
from benchctl.options.fields import flag_of

log = logging.getLogger(__name__)

MAX_ALL_CATEGORIES = 100_000
_ROW_NAMES = unnamed(0)


def load_tables(name: str, source: Source, reading: Reading) -> Loaded:
    """Read a path, a DataFrame, or a tuple whose X is a DataFrame, and any test rows."""
    is_apart = isinstance(source, tuple)  # the labels are in no column
    given = [(source, None), *([] if reading.test is None else [(reading.test, None)])]
    given = list(zip(source[::2], source[1::2])) if is_apart else given
    reading = replace(reading, label_column=None) if is_apart else reading
    for rows, apart in given:
        labels.refuse_misaligned(name, rows, apart)
    roles = _roles(reading)
    special = [column for _, column in roles]
    wanted = Wanted(special, [*special, *reading.category_column], reading.ignore_column)
    [train] = _open(name, given[0][0], wanted, reading)
    if not is_apart and reading.label_column is None:
        names = listed(list(train.columns))
        raise InputError(f"{name}: a table; name the label with --label-column, one of {names}")
    taken = {train.require(column, flag) for flag, column in roles}
    taken |= {train.require(column, "--ignore-column") for column in reading.ignore_column}
    taken |= _row_names(train, reading)
    train, y, positions = _labelled(train, given[0][1], reading, None)
    columns = _typed(train, [n for n in train.columns if n not in taken], reading)
    header = _header(train, columns, y, reading)
    tables, parts = [train], [features.part_of(train, header, columns, y, positions)]
    for rows, apart in given[1:]:
        [test] = _open(f"{name} (test)", rows, _wanted(header, special), reading, header)
        test, y, positions = _labelled(test, apart, reading, parts[0].y)
        as_trained = features.AsTrained(header, *features.known(header, parts[0].X))
        columns = as_trained.columns(test)
        as_trained.conclude(reading)
        tables.append(test)
        parts.append(features.part_of(test, header, columns, y, positions))
    for part in parts:
        refuse_totals(part, header.numeric, reading)
    left_out = [n for n in train.columns if n in taken and n != header.label]
    return Loaded(
        parts=features.on_common_footing(parts),
        header=header,
        groups=_groups(tables, reading.group_column),
        times=_times(tables, reading),
        description=features.description(header, parts[0].X, left_out),
    )


def read_new_table(
    source: Any,
    header: Header,
    known: tuple[list[list[str]], Collection[str]],
    classes: Collection[Label],
    reading: Reading,
) -> Iterator[tuple[Part, bool]]:
    """Read rows to predict on, and tell whether they have a column of labels.

    `known` is as `features.known` gives it. A missing label becomes NaN or "", and groups keep
    their names.
    """
    special = [name for name in (header.label, header.id, reading.group_column) if name]
    rows, as_trained = _as_table(source, header), features.AsTrained(header, *known)
    for table in _open("X", rows, _wanted(header, special), reading, header):
        y = np.zeros(table.n_rows)
        if label := table.find(header.label):
            words, place = table.words(label), table.place(label)
            y = labels.new_labels(words, place, classes, header.has_text_labels)
        part = features.part_of(table, header, as_trained.columns(table), y, None)
        if group := table.find(reading.group_column):
            part = replace(part, groups=table.words(group, plain_code).texts())
        yield part, bool(label)
    as_trained.conclude(reading)


def _as_table(source: Any, header: Header) -> Any:
    """Turn dicts or an array into a DataFrame.

    A dict is one row or holds columns, and an array has the numeric columns in their order.
    """
    if is_frame(source) or isinstance(source, str | os.PathLike):
        return source
    if isinstance(source, dict):
        is_feature = _wanted(header, []).is_feature
        holds_columns = any(np.ndim(each) for key, each in source.items() if is_feature(key))
        return pd.DataFrame(source if holds_columns else [source])
    if isinstance(source, list) and source and isinstance(source[0], dict):
        return pd.DataFrame(source)
    names, rows = header.numeric, source.toarray() if hasattr(source, "toarray") else source
    if header.text or np.ndim(rows) != 2 or np.shape(rows)[1] != len(names):
        raise InputError(f"X: give a DataFrame or dicts, with {listed(names + header.text)}")
    return pd.DataFrame(rows, columns=names)


def _roles(reading: Reading) -> list[tuple[str, str]]:
    if reading.split == "group" and reading.group_column is None:
        raise InputError("--split group: name the table's groups with --group-column")
    options = ("label_column", "id_column", "group_column", "time_column")
    return [(flag_of(each), name) for each in options if (name := getattr(reading, each))]


def _wanted(header: Header, special: list[str]) -> Wanted:
    """Ask a later table for the training data's columns, and for no others."""
    trained = [*header.text, *header.numeric]
    return Wanted([*special, *trained], [*special, *header.text], features=trained)


def _open(
    name: str, source: Any, wanted: Wanted, reading: Reading, trained: Header | None = None
) -> Iterable[Table]:
    if is_frame(source):
        return [table_of_frame(name, source, wanted)]
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{name}: the training rows are a table, so give these as one too")
    if is_parquet(source):
        return read_parquet(os.fspath(source), wanted, reading)
    return read_delimited(os.fspath(source), wanted, reading, trained)


def _row_names(table: Table, reading: Reading) -> set[str]:
    """Find an unnamed first column of distinct values, which pandas and R write unasked."""
    if next(iter(table.columns), "") != _ROW_NAMES or reading.keeps(_ROW_NAMES):
        return set()
    column = table.column(_ROW_NAMES)
    values = column.codes if isinstance(column, Words) else column
    # Joined tables repeat their indices.
    return {_ROW_NAMES} if 2 * len(pd.unique(values)) > table.n_rows else set()


def _labelled(
    table: Table, apart: Any, reading: Reading, trained: Array | None
) -> tuple[Table, Array, Array | None]:
    """Return the labelled rows, their labels, and their positions if others were dropped."""
    if not table.n_rows:
        raise InputError(f"{table.path}: the table has no rows; check how it was made")
    if reading.label_column is None:
        words, place = labels.words_apart(table.path, apart, table.n_rows)
    else:
        own = table.require(reading.label_column, "--label-column")
        words, place = table.words(own), table.place(own)
    is_kept = reading.keeps(reading.label_column)
    classes = labels.classes_among_gaps(words, reading.positive, is_kept)
    is_missing = labels.unlabelled(words, classes if trained is None else set(trained))
    if not reading.drop_unlabelled or is_missing.all():
        labels.refuse_unlabelled(words, place, is_missing)
    positions = None
    if is_missing.any():
        notice = f"{table.path}: {is_missing.sum():,} rows without a label are left out"
        log.warning("%s", notice, extra={"is_notice": True})
        table, positions = table.without(is_missing), np.flatnonzero(~is_missing)
        words, place = words[positions], replace(place, where=table.where)
    are_text = None if trained is None else trained.dtype == object
    return table, labels.labels(words, place, are_text), positions


def _typed(table: Table, names: list[str], reading: Reading) -> dict[str, TableColumn]:
    for name in set(reading.keep_column) - {EVERY_COLUMN, LABEL}:
        table.require(name, "--keep-column")
    categories = {table.require(name, "--category-column") for name in reading.category_column}

    def typed(name: str) -> TableColumn:
        column = table.column(name)
        if isinstance(column, Words) and name not in categories and holds_numbers(column):
            return numbers(column, table.place(name))
        return column

    return dict(zip(names, map_blocks(typed, names)))


def _header(table: Table, columns: dict[str, TableColumn], y: Array, reading: Reading) -> Header:
    if not columns:
        raise InputError(
            f"{table.path}: no column is left as a feature; check the separator and the flags"
        )
    sizes = {name: len(each.counts) for name, each in columns.items() if isinstance(each, Words)}
    largest = max(sizes, key=sizes.__getitem__, default="")
    if sizes and (sizes[largest] > MAX_CATEGORIES or sum(sizes.values()) > MAX_ALL_CATEGORIES):
        raise InputError(
            f"{table.path}: the column {printable(largest)} has {sizes[largest]:,} different "
            f"texts, as an identifier would, and the limits are {MAX_CATEGORIES:,} a column and "
            f"{MAX_ALL_CATEGORIES:,} in all; leave it out with --ignore-column, or carry it along "
            "with --id-column"
        )
    is_given = table.is_decimal_given
    return Header(
        numeric=[name for name in columns if name not in sizes],
        text=list(sizes),
        label=table.find(reading.label_column),
        id=table.find(reading.id_column),
        has_text_labels=y.dtype == object,
        decimal=table.decimal if table.separator not in (None, ",") or is_given else None,
        kept=list(reading.keep_column),
        decimal_given_for=table.separator if is_given else None,
    )


def _groups(tables: list[Table], column: str | None) -> Array | None:
    if column is None:
        return None
    pieces = []
    for table in tables:
        words = table.words(own := table.require(column, "--group-column"), plain_code)
        table.place(own).refuse(
            words, ("",).__contains__, "the group is missing; give one, or remove the row"
        )
        pieces.append(words)
    if pieces[1:]:
        known = known_groups(pieces[1].counts, pieces[0].counts)
        pieces[1] = pieces[1].mapped(lambda name: known.get(name, name))
    return pd.factorize(Words.joined(pieces).codes)[0].astype(np.int64)


def _times(tables: list[Table], reading: Reading) -> Array | None:
    """Read both files' times together, since one may show which is the day and which the month."""
    if (column := reading.time_column) is None:
        return None
    words = Words.joined([table.words(table.require(column, "--time-column")) for table in tables])
    n_train = tables[0].n_rows

    def where(row: int) -> str:
        return tables[0].where(row) if row < n_train else tables[1].where(row - n_train)

    moments = times(words, replace(tables[0].place(column), where=where), reading.time_format)
    return np.unique(moments, return_inverse=True)[1].astype(np.int64)
