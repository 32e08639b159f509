"""From labels as written to -1 and +1."""

import logging

import numpy as np

from benchctl.arrays import Array
from benchctl.data.reader import Table
from benchctl.errors import InputError

log = logging.getLogger(__name__)


def label_text(label: float) -> str:
    return f"{label:.15g}"


def _listed(labels: Array) -> str:
    return ", ".join(map(label_text, labels[:6])) + (", ..." if len(labels) > 6 else "")


def choose_positive(tables: list[Table], named: float | None, real_targets: bool) -> float | None:
    """The positive label: `named`, else the larger of two. None for real-valued targets."""
    train = tables[0]
    labels, first_rows = np.unique(train.y, return_index=True)
    if len(labels) == 1:
        raise InputError(
            f"{train.path}: only one class in the training data (every label is "
            f"{label_text(labels[0])}); add rows of another class"
        )
    if named is not None and named not in labels:
        raise InputError(
            f"{train.path}: no training row has the positive label {label_text(named)}; "
            f"give --positive one of {_listed(labels)}"
        )
    if named is None and len(labels) > 2:
        if real_targets:
            return None
        raise InputError(
            f"{train.path}:{train.lines[np.sort(first_rows)[2]]}: more than two distinct labels "
            f"({_listed(labels)}); name one with --positive to set it against the rest, or for "
            "real targets use `online --loss squared`"
        )
    for test in tables[1:]:
        _check_unseen(test, labels)
    return float(labels[-1]) if named is None else named


def _check_unseen(test: Table, labels: Array) -> None:
    """With two training classes, a third label most likely means another spelling of one."""
    unseen = np.flatnonzero(~np.isin(test.y, labels))
    if not len(unseen):
        return
    fault = (
        f"{test.path}:{test.lines[unseen[0]]}: label {label_text(test.y[unseen[0]])} does not "
        f"occur in the training data ({_listed(labels)})"
    )
    if len(labels) == 2 or len(unseen) == len(test.y):
        raise InputError(f"{fault}; use the same labels in both files")
    log.warning("%s; %d such test rows count as negative", fault, len(unseen))
