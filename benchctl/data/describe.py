"""Gather what `benchctl datasets info` shows."""

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array
from benchctl.data.labels import label_text
from benchctl.data.part import Part
from benchctl.model.cells import Cells


def describe(table: Part) -> dict[str, str]:
    if isinstance(table.X, Cells):
        n_rows, gaps = len(table.y), np.isnan(table.X.numbers)
        return {
            "file": table.path,
            "rows": f"{n_rows:,}",
            "gaps": f"{gaps.sum():,} numbers, in {gaps.any(axis=1).sum():,} rows",
            "classes": _classes(table.y),
            "sorted by label": _sortedness(table.y),
        }
    X = sparse.csr_matrix(table.X)
    n_rows, width = X.shape[0], table.own_width
    density = np.count_nonzero(X.data) / max(n_rows * width, 1)
    # Over the columns in use only: a stray huge index must not cost a vector that long.
    used, column = np.unique(X.indices, return_inverse=True)
    peaks = np.zeros(len(used))
    np.maximum.at(peaks, column, np.abs(X.data))
    peaks = peaks[peaks > 0] if peaks.any() else np.zeros(1)
    return {
        "file": table.path,
        "rows": f"{n_rows:,}",
        "width": f"{width:,}",
        "density": f"{100 * density:.3g}%",
        "classes": _classes(table.y),
        "value range": f"{X.min():g} to {X.max():g}",
        "column maxima": f"{peaks.min():g} to {peaks.max():g} in size",
        "sorted by label": _sortedness(table.y),
    }


def _classes(y: Array) -> str:
    labels, counts = np.unique(y, return_counts=True)
    if len(labels) > 30:
        return (
            f"{len(labels):,} distinct targets, {label_text(labels[0])} to {label_text(labels[-1])}"
        )
    return ", ".join(f"{label_text(label)}: {count:,}" for label, count in zip(labels, counts))


def _sortedness(y: Array) -> str:
    _, y, counts = np.unique(y, return_inverse=True, return_counts=True)
    changes = np.count_nonzero(np.diff(y))
    if len(counts) == 1:
        return "one class"
    if len(counts) > 30:
        return "yes" if np.all(np.diff(y) >= 0) or np.all(np.diff(y) <= 0) else "no"
    if changes == len(counts) - 1:
        return "yes"
    changes_if_shuffled = len(y) * (1 - np.sum((counts / len(y)) ** 2))
    return "nearly" if changes < 0.2 * changes_if_shuffled else "no"
