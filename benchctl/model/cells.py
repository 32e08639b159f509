"""Hold a table's features before they are encoded."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.matrices import map_rows


@dataclass(frozen=True)
class Cells:
    """This holds the numeric columns as they are, and the text columns as codes."""

    numbers: Array  # (rows, numeric columns); NaN is a gap
    codes: Array  # (rows, text columns): places in `categories`
    categories: list[list[str]]  # of each text column, sorted; "" is a gap

    @cached_property
    def gapped(self) -> Array:
        """The numeric columns that have a gap."""
        X = self.numbers
        marks = map_rows(lambda rows: np.flatnonzero(np.isnan(X[rows])) % X.shape[1], *X.shape)
        return np.flatnonzero(np.bincount(np.concatenate([np.empty(0, int), *marks])))


Raw: TypeAlias = Any  # the features of all rows: a Matrix, or the Cells of a table
