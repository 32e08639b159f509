"""Turn whatever the user gave as DATA into its training and test rows."""

import os
from dataclasses import replace

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.base.inputs import note_file
from benchctl.data.arrays import read_arrays
from benchctl.data.catalogue import synthetic
from benchctl.data.catalogue.entries import catalog, locate
from benchctl.data.libsvm.reader import PathLike, read_files
from benchctl.data.libsvm.scanner import NO_QID
from benchctl.data.numbered import column_number, column_values, without_columns
from benchctl.data.part import EVERY_COLUMN, LABEL, Loaded, Part, Reading, Source, is_frame
from benchctl.data.text import is_parquet
from benchctl.numerics.matrices import codes_by_appearance
from benchctl.options.fields import flag_of

_OF_TABLES = ("label_column", "category_column", "time_column", "drop_unlabelled", "decimal")


def load(name: str, source: Source, reading: Reading) -> Loaded:
    is_path = isinstance(source, str | os.PathLike)
    is_pair = isinstance(source, tuple) and len(source) in (2, 4)
    if not (is_path or is_pair or is_frame(source)):
        raise InputError(
            f"{name}: a {type(source).__name__} is not data; give a path, a catalogue name, "
            "a DataFrame, or a tuple (X, y) or (X, y, X_test, y_test)"
        )
    if is_pair and reading.test is not None:
        if len(source) == 4 or not isinstance(reading.test, tuple) or len(reading.test) != 2:
            raise InputError("--test: DATA is a tuple; give it as (X, y, X_test, y_test) alone")
        source = (*source, *reading.test)
    is_table = is_path and (reading.label_column is not None or is_parquet(source))
    if is_table or is_frame(source[0] if is_pair else source):
        from benchctl.data.tables.load import load_tables  # pandas is slow to import

        return load_tables(name, source, reading)
    if option := next((each for each in _OF_TABLES if getattr(reading, each)), None):
        raise InputError(
            f"{flag_of(option)}: that is for a table; if {name} is a file with a header, "
            "give --label-column too, and in Python pass a DataFrame"
        )
    loaded = Loaded(parts=read_arrays(name, source)) if is_pair else _read(source, reading)
    return _with_roles(loaded, reading)


def _read(source: PathLike, reading: Reading) -> Loaded:
    name, test = os.fspath(source), reading.test
    if not isinstance(test, str | os.PathLike | None):
        raise InputError(f"--test: {name} is a LIBSVM file; give the test rows as one too")
    entry = catalog().get(name)
    note_file(name)
    if os.path.exists(name) and not (entry and os.path.isdir(name)):
        return Loaded(parts=read_files([name] if test is None else [name, test], reading))
    if entry and entry.synthetic:
        if test is not None:
            raise InputError(f"--test: {name} generates its own test rows; leave --test out")
        return Loaded(parts=synthetic.generate(entry, reading.real_targets))
    paths: list[PathLike] = [*locate(name, progress=reading.progress)]
    parts = read_files(paths if test is None else [paths[0], test], reading)
    return Loaded(parts=parts, positive=entry.positive if entry else None)


def _with_roles(loaded: Loaded, reading: Reading) -> Loaded:
    """Take out the columns that are no features. Their names are their indices."""
    parts, train = loaded.parts, loaded.parts[0]
    for name in set(reading.keep_column) - {EVERY_COLUMN, LABEL}:
        column_number(train, "--keep-column", name)
    ignored = [column_number(train, "--ignore-column", name) for name in reading.ignore_column]
    id_column = groups = None
    if reading.id_column:
        ignored.append(id_column := column_number(train, "--id-column", reading.id_column))
    if reading.group_column:
        ignored.append(column := column_number(train, "--group-column", reading.group_column))
        groups = codes_by_appearance(np.concatenate([column_values(p.X, column) for p in parts]))
    elif reading.split == "group":
        groups = _qids(parts)
    parts = [without_columns(part, ignored, id_column) for part in parts]
    return replace(loaded, parts=parts, groups=groups, ignored=ignored, id_column=id_column)


def _qids(parts: list[Part]) -> Array:
    for part in parts:
        if part.groups is None or (part.groups == NO_QID).any():
            where = part.path if part.groups is None else part.where(int(np.argmin(part.groups)))
            raise InputError(
                f"{where}: --split group needs each row's group; write `qid:N` after each label, "
                "or name a --group-column"
            )
    return codes_by_appearance(np.concatenate([part.groups for part in parts]))
