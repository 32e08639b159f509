"""Define what every reader is told, and what it returns."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.memory import default_budget, usable_cores
from benchctl.model.form import Header
from benchctl.options.shared import Options

Source: TypeAlias = Any  # a path, a catalogue name, (X, y), (X, y, X_test, y_test) or a DataFrame
Label: TypeAlias = float | str

_MOST_THREADS = 4  # beyond, they wait for Python
EVERY_COLUMN = "*"
QID = "qid"  # in the place of a column's name, the groups of a LIBSVM file
LABEL = "label"  # what --keep-column calls labels that are in no named column


@dataclass(frozen=True, kw_only=True)
class Reading:
    """This says how to read DATA. The fields up to `all_classes` are options of the same names."""

    test: Source = None  # a path; or a DataFrame, or (X_test, y_test)
    positive: Label | None = None
    label_column: str | None = None
    id_column: str | None = None
    ignore_column: tuple[str, ...] = ()
    keep_column: tuple[str, ...] = ()
    category_column: tuple[str, ...] = ()
    group_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    drop_unlabelled: bool = False
    encoding: str | None = None
    decimal: str | None = None
    index_base: int | None = None
    split: str | None = "random"
    jobs: int | None = None
    all_classes: bool = False
    many_classes: bool = False
    real_targets: bool = False
    budget: int = field(default_factory=default_budget)
    progress: bool = False
    is_in_blocks: bool = False  # new rows come a few at a time, where the format allows

    @classmethod
    def of(cls, options: Options) -> "Reading":
        shared = {each.name for each in fields(cls)} & vars(options).keys()
        values: dict[str, Any] = {name: getattr(options, name) for name in shared}
        return replace(cls(**values), split=options.split_kind)

    @property
    def n_threads(self) -> int:
        return min(self.jobs or usable_cores(), _MOST_THREADS)

    def keeps(self, column: str | None) -> bool:
        """Tell whether the user vouches for that column, so that nothing in it is refused."""
        kept = {name.strip().casefold() for name in self.keep_column}
        return bool(kept & {EVERY_COLUMN, (column or LABEL).strip().casefold()})


@dataclass(frozen=True)
class Part:
    """A part holds the training rows or the test rows, as they were given."""

    path: str
    X: Matrix  # or Cells
    y: Array  # float64, or objects if the labels are text
    lines: Array | Callable[[int], str]  # each row's line, or what finds a row's place
    own_width: int  # before padding to the width of its pair
    index_base: int = 1
    groups: Array | None = None
    ids: Array | None = None
    positions: Array | None = None  # of the rows in their file, if some were dropped

    @cached_property
    def labels(self) -> list[Label]:
        """The distinct labels, in order."""
        return sorted(set(self.y)) if self.y.dtype == object else np.unique(self.y).tolist()

    def where(self, row: int) -> str:
        """Name the row's place for a message."""
        return self.lines(row) if callable(self.lines) else f"{self.path}:{self.lines[row]}"


@dataclass(frozen=True, kw_only=True)
class Loaded:
    """This holds the training rows and any test rows. `groups` and `times` run through both."""

    parts: list[Part]
    positive: Label | None = None  # as the catalogue names it
    header: Header | None = None
    groups: Array | None = None
    times: Array | None = None
    description: str = ""
    ignored: list[int] = field(default_factory=list)  # as in `Form`
    id_column: int | None = None


def group_column_of(column: str | None, split: str | None) -> str | None:
    return column or (QID if split == "group" else None)


def is_frame(value: Any) -> bool:
    """Tell whether it is a pandas DataFrame, without importing pandas to find out."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)
