"""Hold a table's features before they are encoded."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from benchctl.base.arrays import Array


@dataclass(frozen=True)
class Cells:
    """This holds the numeric columns as they are, and the text columns as codes."""

    numbers: Array  # (rows, numeric columns); NaN is a gap
    codes: Array  # (rows, text columns): places in `categories`
    categories: list[list[str]]  # of each text column, sorted; "" is a gap


Raw: TypeAlias = Any  # the features of all rows: a Matrix, or the Cells of a table
