"""Read a table's labels as numbers if all are, and else as the text that was written."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.data.part import Label
from benchctl.data.tables.columns import GAPS, Place, Words, is_plain, numbers
from benchctl.data.tables.spellings import plain_code, respelt
from benchctl.data.tables.table import tidy
from benchctl.data.text import without_lookalikes

_TRUTHS = {"false": "0", "true": "1"}
_PADDED = re.compile(r"0\d|[+-]?\d{16,}$")  # a code, whose spelling a number would lose


def unlabelled(words: Words, classes: Collection[Label]) -> Array:
    """Mark the rows whose label is a gap. A word such as NA may be one of the `classes`."""
    return words.marks(lambda value: value in GAPS and (not value or value not in classes))


def classes_among_gaps(words: Words, positive: Label | None, is_kept: bool) -> list[Label]:
    """List the words such as NA that are classes, being named or one of only two words."""
    others = [value for value in words.counts if value not in GAPS]
    are_classes = is_kept or (len(others) < 2 and not any(map(is_plain, others)))
    return [gap for gap in GAPS if are_classes or gap == positive]


def refuse_unlabelled(words: Words, place: Place, is_missing: Array) -> None:
    if is_missing.any():
        text = words.values[words.codes[row := int(is_missing.argmax())]]
        other = f" (if {text} is a class, give --keep-column {place.column})" if text else ""
        raise place.error(
            row,
            f"the label is missing ({text!r}), in {is_missing.sum():,} of {len(is_missing):,} "
            f"rows; leave those out with --drop-unlabelled{other}",
        )


def labels(words: Words, place: Place, are_text: bool | None) -> Array:
    """Read labels of which none is missing. `are_text` is what the training rows had."""
    plain = words.mapped(without_lookalikes)
    if are_text is None:
        are_text = not all(is_plain(v) and not _PADDED.match(v) for v in plain.counts)
    if are_text:
        return words.texts()
    fault = "the label {} is not a number, as the others are; mend it"
    place.refuse(plain, lambda value: not is_plain(value), fault)
    return numbers(plain, place)


def new_labels(words: Words, place: Place, classes: Collection[Label], are_text: bool) -> Array:
    """Read the labels of new rows as training spelt them. A missing one becomes "" or NaN.

    Among classes that are numbers, a word is kept, as a label that training never saw.
    """
    if not are_text:
        words = words.mapped(lambda value: _TRUTHS.get(value.lower(), value))
        found = numbers(words.mapped(lambda value: value if is_plain(value) else ""), place)
        is_unknown = np.isnan(found) & ~unlabelled(words, ())
        if not (classes and is_unknown.any()):
            return found
        return np.where(
            np.isnan(found), np.where(is_unknown, words.texts(), ""), found.astype(object)
        )
    known = [*map(str, classes)]
    truths = {_TRUTHS.get(each.lower()): each for each in known}
    if truths.keys() == {"0", "1"}:
        words = words.mapped(lambda value: truths.get(plain_code(value), value))
    return np.where(unlabelled(words, classes), "", respelt(words, known).texts())


def refuse_misaligned(name: str, X: Any, y: Any) -> None:
    """Refuse labels whose index lists the rows in another order than they stand in."""
    if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame):
        is_reordered = len(X) == len(y) and not X.index.equals(y.index)
        if is_reordered and X.index.is_unique and X.index.isin(y.index).all():
            raise InputError(
                f"{name}: y has X's index in another order; give y.loc[X.index] to pair them by "
                "index, or y.to_numpy() to pair them by position"
            )


def words_apart(name: str, y: Any, n_rows: int) -> tuple[Words, Place]:
    """Take labels that a Python caller passed apart from their rows as a column."""
    if np.shape(y) not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"{name}: X has {n_rows:,} rows, and y the shape {np.shape(y)}; give one label a row"
        )
    words = Words.of(pd.Series(np.asarray(y).ravel())).mapped(tidy)
    return words, Place("label", lambda row: f"{name}, row {row + 1}")


def labels_apart(name: str, y: Array, n_rows: int, known: Array | None) -> Array:
    """Read the labels of an array's rows. `known` are the training rows', for test rows."""
    words, place = words_apart(name, y, n_rows)
    place.refuse(words, ("",).__contains__, "the label is missing; give one, or remove the row")
    return labels(words, place, None if known is None else known.dtype == object)
