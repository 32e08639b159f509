"""Read rows to predict on, and bring them into the training data's form."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.data.arrays import own_matrix
from benchctl.data.dataset import checked_magnitude
from benchctl.data.libsvm.reader import read_new_rows
from benchctl.data.libsvm.scanner import NO_QID
from benchctl.data.numbered import column_number, column_values, without_columns
from benchctl.data.part import QID, Label, Part, Reading
from benchctl.model.cells import Raw
from benchctl.model.form import Form
from benchctl.model.preparation import Preparation
from benchctl.numerics.matrices import columns_in_use, take_columns

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NewRows:
    path: str
    raw: Raw
    n_rows: int
    labels: Array | None  # as in `Dataset`, with NaN or "" for a missing one
    ids: Array | None
    groups: Array | None  # their names as text, if the reading names a column that is there


def new_rows(
    source: Any, preparation: Preparation, classes: Collection[Label], reading: Reading
) -> NewRows:
    """Read a file, an array, a sparse matrix, a DataFrame or dicts, with or without labels.

    A pair (X, y) has its labels apart.
    """
    if (
        isinstance(source, tuple)
        and len(source) == 2
        and np.ndim(source[0]) == 2 > np.ndim(source[1])
    ):
        rows = new_rows(source[0], preparation, classes, reading)
        return replace(rows, labels=_labels_apart(*source, rows.n_rows, classes))
    [rows] = new_row_blocks(source, preparation, classes, reading)
    return rows


def new_row_blocks(
    source: Any, preparation: Preparation, classes: Collection[Label], reading: Reading
) -> Iterator[NewRows]:
    """Read the rows at once or, if the reading says so, a block at a time."""
    form, encoding = preparation.form, preparation.encoding
    columns = np.arange(form.width) if form.in_use is None else form.in_use
    parts: Iterable[tuple[Part, bool]]
    if form.header:
        from benchctl.data.tables.load import read_new_table  # pandas is slow to import

        gapped = {form.header.numeric[column] for column in columns[encoding.gapped]}
        parts = read_new_table(source, form.header, (encoding.categories, gapped), classes, reading)
    elif isinstance(source, str | os.PathLike):
        parts = read_new_rows(source, reading, form.index_base, form.usage or {})
    else:
        parts = [(_array(source, form), False)]
    unseen = np.empty(0, int)
    for part, has_labels in parts:
        groups = _group_names(part, form, reading)
        part = without_columns(part, form.ignored, form.id_column)
        checked_magnitude(part)
        if not form.header:  # missing columns are zero, and others are left out
            raw = take_columns(part.X, columns)
            if raw is not part.X:
                unseen = np.union1d(unseen, np.setdiff1d(columns_in_use(part.X), columns))
        elif form.in_use is not None:
            raw = replace(part.X, numbers=part.X.numbers.take(form.in_use, axis=1))
        else:
            raw = part.X
        yield NewRows(part.path, raw, len(part.y), part.y if has_labels else None, part.ids, groups)
    if len(unseen):
        log.warning(
            "%s: features that training never saw are ignored (%s in all, from index %d)",
            *(part.path, f"{len(unseen):,}", unseen[0] + part.index_base),
        )


def _labels_apart(X: Any, y: Any, n_rows: int, classes: Collection[Label]) -> Array:
    from benchctl.data.tables import labels
    from benchctl.data.tables.columns import numbers

    labels.refuse_misaligned("X", X, y)
    words, place = labels.words_apart("X", y, n_rows)
    if any(isinstance(label, str) for label in classes):
        return labels.new_labels(words, place, classes, are_text=True)
    return numbers(words, place)


def _group_names(part: Part, form: Form, reading: Reading) -> Array | None:
    if (column := reading.group_column) is None:
        return None
    if form.header:
        return part.groups
    if column == QID:
        codes = None if part.groups is None or (part.groups == NO_QID).any() else part.groups
    else:
        codes = column_values(part.X, column_number(part, "--group-column", column))
    return None if codes is None else np.array([*map(str, codes.tolist())], object)


def _array(X: Any, form: Form) -> Part:
    X = own_matrix("X", X)
    n_rows, width = X.shape
    # A sparse matrix read from a file is as wide as its last column in use; an array is not.
    if not sparse.issparse(X) and not form.train_width <= width <= form.width:
        raise InputError(
            f"X: it has {width:,} columns, and the training data had {form.width:,}; give the same"
        )
    return Part("X", X, np.zeros(n_rows), lambda row: f"X, row {row + 1}", width, form.index_base)
