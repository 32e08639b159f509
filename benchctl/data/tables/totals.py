"""Refuse a spreadsheet's row of totals, which would pass for a sample and upset the scaling."""

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError, printable
from benchctl.data.part import Part, Reading

_FEWEST_TERMS = 10  # that are not zero; a sum of fewer is often matched by chance
_SCREENED_ROWS = 1000


def refuse_totals(part: Part, names: list[str], reading: Reading) -> None:
    """Check the first and the last row.

    Such a row may also hold means. So it suffices that a fifth of its numbers are sums, but a lone
    sum among other numbers may be chance.
    """
    X = part.X.numbers
    for row, others in ((0, X[1:]), (len(X) - 1, X[:-1])):
        values = np.nan_to_num(X[row])
        summed = [
            names[column]
            for column in np.flatnonzero(_towers(values, others[:_SCREENED_ROWS]))
            if not reading.keeps(names[column]) and _is_sum(values[column], others[:, column])
        ]
        n_filled = int(np.count_nonzero(values))
        if summed and len(summed) >= max(n_filled / 5, min(n_filled, 2)):
            raise InputError(
                f"{part.where(row)}: this row holds the sum of the others, as in the column "
                f"{printable(summed[0])}; remove the row of totals, or give --keep-column '*' if "
                "it is a real one"
            )


def _towers(value: Array, others: Array) -> Array:
    return np.abs(value) / 2 > np.fmax.reduce(np.abs(others), axis=0, initial=0)


def _is_sum(value: Array, others: Array) -> bool:
    """Allow for the digits that a spreadsheet drops when it saves what it shows."""
    terms = np.nan_to_num(others)
    is_plausible = np.count_nonzero(terms) >= _FEWEST_TERMS and _towers(value, terms)
    return bool(is_plausible and np.isclose(np.sum(terms / value), 1, rtol=1e-3))
