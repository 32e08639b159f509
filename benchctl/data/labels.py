"""Turn labels as they were written, numbers or text, into classes."""

import math
import unicodedata
from collections import Counter

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError, printable
from benchctl.data.part import Label, Part, Reading
from benchctl.data.text import to_number

MAX_CLASSES = 1000
OTHER = "other"  # the negative class, where it has several labels


def label_text(label: Label) -> str:
    return printable(label) if isinstance(label, str) else f"{label:.15g}"


def listed_labels(labels: list[Label]) -> str:
    shown = [label_text(label)[:40] for label in labels[:6]]
    return ", ".join([*shown, "..."] if labels[6:] else shown)


def choose_classes(
    parts: list[Part], named: Label | None, reading: Reading, column: str
) -> tuple[Label, ...]:
    """Return the negative and the positive class, or more in order, or none for real targets."""
    is_kept = reading.keeps(column)  # the user vouches for the labels as they are
    train = parts[0]
    labels = train.labels
    if len(labels) == 1:
        raise InputError(
            f"{train.path}: only one class in the training data (every label is "
            f"{label_text(labels[0])}); add rows of another class"
        )
    if named is None and reading.real_targets and train.y.dtype != object and labels != [-1, 1]:
        return ()
    remedy = f"or, if that is meant, go on with --keep-column {printable(column)}"
    if not is_kept and train.y.dtype == object:
        _refuse_spellings(train, labels, remedy)
    if named is None and labels[2:] and reading.many_classes:
        _refuse_non_classes(train, labels, is_kept, remedy)
        for test in parts[1:]:
            _refuse_unseen(test, labels, None, remedy)
        return tuple(labels)
    positive = _default(train, labels) if named is None else _find(train, labels, named)
    for test in parts[1:]:
        _refuse_unseen(test, labels, is_kept, remedy)
    others = [label for label in labels if label != positive]
    return OTHER if others[1:] else others[0], positive


def coded(labels: Array, classes: tuple[Label, ...]) -> Array:
    """Turn labels into the classes that methods get. Among many, an unknown one becomes NaN."""
    if len(classes) > 2:
        places = {label: place for place, label in enumerate(classes)}
        return np.array([places.get(label, np.nan) for label in labels.tolist()], float)
    return np.where(labels == classes[1], 1.0, -1.0) if classes else labels


def _refuse_non_classes(train: Part, labels: list[Label], is_kept: bool, remedy: str) -> None:
    n_labels, found = len(labels), f"{len(labels):,} distinct labels ({listed_labels(labels)})"
    if train.y.dtype == object:
        sizes, other = list(Counter(train.y).values()), "check that they are not ids"
    else:
        sizes = np.unique(train.y, return_counts=True)[1].tolist()
        other = "check that they are not ids, and for real targets use `online --loss squared`"
    if n_labels > MAX_CLASSES:
        raise InputError(f"{train.path}: {found}, and the limit is {MAX_CLASSES:,}; {other}")
    is_fractional = train.y.dtype != object and n_labels > 20 and (train.y % 1).any()
    if not is_kept and (is_fractional or np.median(sizes) < (2 if n_labels <= 10 else 5)):
        raise InputError(
            f"{train.path}: {found} in {len(train.y):,} rows do not look like classes; {other}, "
            + remedy
        )


def _default(train: Part, labels: list[Label]) -> Label:
    """Choose the larger of two numbers, or true rather than false."""
    if len(labels) > 2:
        first_rows = np.sort(np.unique(train.y, return_index=True)[1])
        remedy = "name one with --positive to set it against the rest"
        if train.y.dtype != object:
            remedy += ", or for real targets use `online --loss squared`"
        remedy += "; `klr` takes all the classes"
        raise InputError(
            f"{train.where(first_rows[2])}: more than two distinct labels "
            f"({listed_labels(labels)}); {remedy}"
        )
    if train.y.dtype == object and [str(label).lower() for label in labels] != ["false", "true"]:
        raise InputError(
            f"{train.path}: the labels are text ({listed_labels(labels)}), and a guess at the "
            "positive class could be wrong; name the one to detect with --positive"
        )
    return labels[-1]


def _find(train: Part, labels: list[Label], named: Label) -> Label:
    if train.y.dtype == object:
        wanted: Label = str(named).strip() if isinstance(named, str | bool) else label_text(named)
        truths = {str(label).lower(): label for label in labels}
        if truths.keys() == {"false", "true"}:  # spreadsheets respell these
            spelled = str(wanted).lower()
            wanted = truths.get({"1": "true", "0": "false"}.get(spelled, spelled), wanted)
        wanted = unicodedata.normalize("NFC", str(wanted))
    else:
        wanted = to_number(named.encode(errors="replace")) if isinstance(named, str) else named
    if wanted not in labels:
        shown = named if isinstance(wanted, float) and math.isnan(wanted) else wanted
        raise InputError(
            f"{train.path}: no training row has the positive label {label_text(shown)}; "
            f"give --positive one of {listed_labels(labels)}"
        )
    return labels[labels.index(wanted)]


def _refuse_spellings(train: Part, labels: list[Label], remedy: str) -> None:
    first: dict[str, Label] = {}
    for label in labels:
        if (other := first.setdefault(str(label).casefold(), label)) != label:
            raise InputError(
                f"{train.where(int(np.argmax(train.y == other)))}: the labels {label_text(other)} "
                f"and {label_text(label)} differ only in case; spell a class in one way {remedy}"
            )


def _refuse_unseen(test: Part, labels: list[Label], is_kept: bool | None, remedy: str) -> None:
    """Refuse a test label that training never saw.

    A new label is most likely another spelling. Only among many negative ones may it be one.

    `is_kept` is None if there is no negative class.
    """
    known = set(labels)
    unseen = [row for row, label in enumerate(test.y.tolist()) if label not in known]
    may_be_new = is_kept is not None and len(labels) > 2 and len(unseen) < len(test.y)
    if unseen and not (may_be_new and is_kept):
        raise InputError(
            f"{test.where(unseen[0])}: label {label_text(test.y[unseen[0]])} does not occur in "
            f"the training data ({listed_labels(labels)}); use the same labels in both files"
            + (f" {remedy}" if may_be_new else "")
        )
