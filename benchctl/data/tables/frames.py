"""Read the tables whose columns have types: DataFrames and Parquet files."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchctl.base.errors import InputError, describe
from benchctl.base.inputs import note_file
from benchctl.data.part import Reading
from benchctl.data.tables.columns import GAPS, Words
from benchctl.data.tables.table import Table, TableColumn, Wanted, check_names, too_large

_FEW_CODES = 20
_BLOCK_VALUES = 2**20


def table_of_frame(name: str, frame: pd.DataFrame, wanted: Wanted, first: int = 0) -> Table:
    """Wrap a DataFrame, whose rows count from `first`.

    A named index counts as a column if it is asked for.
    """
    levels = [
        n for n in frame.index.names if n is not None and wanted.is_verbatim(n) and n not in frame
    ]
    frame = frame.reset_index(levels) if levels else frame
    names = [str(each).strip() for each in frame.columns]
    check_names(name, names)
    columns = {
        own: partial(_converted, name, column, wanted.is_verbatim(own))
        for own, (_, column) in zip(names, frame.items())
    }
    return Table(name, dict(columns), len(frame), lambda row: f"{name}, row {first + row + 1}")


def _converted(name: str, column: pd.Series, is_verbatim: bool) -> TableColumn:
    if column.dtype.kind in "biuf" and not is_verbatim:
        return column.to_numpy(float, na_value=np.nan)
    try:
        if column.dtype.kind == "c":
            raise TypeError("complex numbers")
        words = Words.of(column)
        return replace(words, is_categorical=_is_categorical(column, words))
    except (TypeError, NotImplementedError) as error:
        raise InputError(
            f"{name}: column {column.name} holds neither numbers nor text ({describe(error)}); "
            "leave it out with --ignore-column"
        ) from None


def _is_categorical(column: pd.Series, words: Words) -> bool:
    """Tell whether it holds categories. Digits stored as text do, if few or padded with zeros."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if not all(value.isdecimal() or value in GAPS for value in words.values):
        return False
    values = [value for value in column.dropna().unique() if value not in GAPS]
    if not values or not all(isinstance(value, str) and value.isdecimal() for value in values):
        return False
    return len(values) <= _FEW_CODES or any(v[0] == "0" and v[1:] for v in values)


def read_parquet(path: str, wanted: Wanted, reading: Reading) -> Iterator[Table]:
    """Read a Parquet file, or a folder of them, as one table or in blocks."""
    try:
        from pyarrow import dataset
    except ImportError:
        raise InputError(f"{path}: Parquet needs pyarrow; install benchctl[parquet]") from None
    for each in [Path(path), *Path(path).rglob("*")]:
        note_file(each)
    try:
        stored, first = dataset.dataset(path, partitioning="hive"), 0
        for frame in _frames(path, stored, reading):
            yield table_of_frame(path, frame, wanted, first)
            first += len(frame)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{path}: cannot read it as Parquet ({describe(error)}); export it again"
        ) from None


def _exact_type(stored: Any) -> Any:
    """Keep Arrow's own types, which hold gaps among whole numbers, but not those of pandas."""
    return None if hasattr(stored, "extension_name") else pd.ArrowDtype(stored)


def _frames(path: str, stored: Any, reading: Reading) -> Iterator[pd.DataFrame]:
    n_rows, n_block = stored.count_rows(), max(_BLOCK_VALUES // len(stored.schema), 1)
    if reading.is_in_blocks and n_rows > n_block:
        for group in (g for file in stored.get_fragments() for g in file.split_by_row_group()):
            for batch in group.to_batches(schema=stored.schema, batch_size=n_block):
                yield batch.to_pandas(types_mapper=_exact_type)
        return
    if 2 * (n_bytes := 8 * n_rows * len(stored.schema)) > reading.budget:
        raise too_large(path, n_bytes, reading.budget)
    frame = pd.read_parquet(path, dtype_backend="numpy_nullable")
    # Parquet has no categories of numbers, but pandas notes which columns they were.
    for column in (stored.schema.pandas_metadata or {}).get("columns", []):
        with suppress(KeyError):
            if column["pandas_type"] == "categorical":
                frame[column["name"]] = frame[column["name"]].astype("category")
    yield frame
