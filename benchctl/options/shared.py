"""Declare the options that the three families share."""

import os
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from benchctl.base.errors import InputError
from benchctl.options.domains import FINITE, FLAG, SHARE, Domain, between, one_of, whole
from benchctl.options.fields import (
    TEXT,
    about,
    assignment,
    checked,
    computing_option,
    data_option,
    flag_of,
    method_option,
    output_option,
    split_option,
    tune_option,
)

DEFAULT_DATA = "spambase"
IN_MEMORY = "<in memory>"  # stands in records for rows that a Python caller passed

# The options that change how a run is computed or what is kept of it, but not what it finds.
INCIDENTAL = {"jobs", "scheduler", "network", "timeout", "max_memory", "out", "fresh"}
INCIDENTAL |= {"quiet", "debug", "dry_run", "plots", "save", "overwrite"}


def _is_method(value: Any) -> bool:
    """Tell whether a value is a SPEC, a class or an estimator, alone or as (NAME, method)."""
    if isinstance(value, tuple):
        return len(value) == 2 and isinstance(value[0], str) and _is_method(value[1])
    is_object = isinstance(value, type) or hasattr(value, "fit") or hasattr(value, "step")
    return is_object or TEXT.holds(value)


def _as_method(value: Any) -> Any:
    if isinstance(value, tuple) and TEXT.holds(value[1]):
        return f"{value[0]}={os.fspath(value[1])}"
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _as_label(value: Any) -> float | str:
    """Make a number of text that is one, unless that would lose its spelling, as of `007`."""
    if isinstance(value, bool):
        return float(value)
    try:
        is_padded = isinstance(value, str) and value[:1] == "0" and value[1:2].isdigit()
        return value if is_padded or not abs(float(value)) < 2**53 else float(value)
    except ValueError:
        return value


def _is_encoding(value: Any) -> bool:
    try:
        return isinstance("a".encode(value), bytes)
    except (LookupError, TypeError, ValueError):
        return False


_ENCODING = Domain("an encoding such as cp1252 or utf-16", _is_encoding)
_TIME_FORMAT = Domain("a format such as %d.%m.%y", lambda v: isinstance(v, str) and "%" in v)
_METHOD = Domain("a SPEC, a class or an estimator", _is_method, _as_method)
_LABEL = Domain(
    "a label", lambda v: FINITE.holds(v) if isinstance(v, Real) else TEXT.holds(v), _as_label
)
_COLUMN = Domain("a column's name", lambda v: isinstance(v, str | int) and v != "", str)
_SIZE = Domain("a size such as 4G", lambda value: isinstance(value, str | int), str)
_ROWS = Domain("in Python, rows", lambda v: isinstance(v, tuple) or hasattr(v, "columns"))
_VALUES = assignment("PARAM=V1,V2")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Every family has these options. Construction checks every value."""

    method: tuple[str, ...] = method_option(
        (),
        _METHOD,
        "A built-in name, FILE.py:Class or module:Class, then any ,param=value; or all. "
        "NAME=SPEC labels it.",
        "SPEC",
    )
    test: str | None = split_option(
        None, TEXT | _ROWS, "Test file for a single DATA.", "FILE", is_path=True
    )
    test_size: float | None = split_option(
        None, SHARE, "Share held out when there is no test file; by default 1/3.", "F"
    )
    resplit: bool = split_option(
        False, FLAG, "Pool the training and test files, and draw a split per repeat."
    )
    positive: float | str | None = data_option(
        None, _LABEL, "The positive class, set against all the rest.", "LABEL"
    )
    scale: str = data_option(
        "auto",
        one_of("auto", "none", "maxabs", "minmax", "standard"),
        "auto, none, maxabs, minmax or standard; fitted on training rows.",
        "NAME",
    )
    baseline: bool = method_option(True, FLAG, "Add the baseline's row.")
    baseline_rows: int | None = method_option(
        None, whole(2), "LibSVM's most rows; by default 50,000, or 15,000 of over 200,000.", "N"
    )
    tune: int = tune_option(0)
    leave_out: tuple[str, ...] = method_option(
        (), TEXT, "Drop this built-in method from the usual set, or from all.", "NAME"
    )
    tune_rows: int = method_option(4000, whole(4), "Tune on at most N training rows.", "N")
    tune_metric: str | None = method_option(
        None, TEXT, "The metric that tuning minimises, for every method.", "NAME"
    )
    train_rows: tuple[int, ...] = split_option(
        (), whole(2), "Train on N of the training rows; the test rows stay.", "N"
    )
    repeats: int = split_option(
        1, whole(1, 10_000), "Repeats, each with its own split and order.", "N"
    )
    seed: int = split_option(0, whole(0, 2**63 - 1), "Fixes splits, graphs and sample order.", "S")
    jobs: int | None = computing_option(None, whole(1, 4096), "Cores to use; by default all.", "N")
    scheduler: str | None = computing_option(
        None, TEXT, "Run the trials on this Dask cluster.", "ADDRESS"
    )
    timeout: float | None = computing_option(
        None, between(1e-3, 1e8), "Computing time allowed for each trial.", "SECONDS"
    )
    max_memory: str | None = computing_option(
        None, _SIZE, "For the whole command, such as 4G; by default half of the machine's.", "SIZE"
    )
    out: str | None = output_option(
        None, TEXT, "Result folder; by default results/FAMILY/DATA.", "DIR", is_path=True
    )
    fresh: bool = computing_option(False, FLAG, "Recompute; read nothing from the trial cache.")
    quiet: bool = output_option(False, FLAG, "No progress bar and no warnings.")
    debug: bool = output_option(False, FLAG, "Show tracebacks.")
    dry_run: bool = computing_option(
        False, FLAG, "Check the input and list the trials; run nothing."
    )
    label_column: str | None = data_option(
        None, _COLUMN, "DATA is a CSV, TSV or Parquet table with this label.", "NAME"
    )
    id_column: str | None = data_option(
        None, _COLUMN, "Carried into the predictions; not a feature.", "NAME"
    )
    ignore_column: tuple[str, ...] = data_option((), _COLUMN, "Left out.", "NAME")
    keep_column: tuple[str, ...] = data_option(
        (), _COLUMN, "Use it although it was refused; * for all.", "NAME"
    )
    category_column: tuple[str, ...] = data_option(
        (), _COLUMN, "Its numbers are codes of categories.", "NAME"
    )
    drop_unlabelled: bool = data_option(False, FLAG, "Leave out rows without a label.")
    encoding: str | None = data_option(
        None, _ENCODING, "Of the text, such as cp1252; by default UTF-8.", "NAME"
    )
    decimal: str | None = data_option(
        None, one_of(".", ","), "A table's decimal mark, if in doubt.", "MARK"
    )
    index_base: int | None = data_option(
        None, whole(0, 1), "The new file's first feature index, if in doubt.", "N"
    )
    split: str | None = split_option(
        None,
        one_of("random", "rows", "group", "time"),
        "random (copies stay together), rows (they need not), group or time.",
        "KIND",
    )
    group_column: str | None = split_option(
        None, _COLUMN, "No group is on both sides of any split.", "NAME"
    )
    time_column: str | None = split_option(
        None, _COLUMN, "No training row is later than a test row.", "NAME"
    )
    time_format: str | None = split_option(
        None, _TIME_FORMAT, "How its times are written, such as %d.%m.%y.", "FORMAT"
    )
    folds: int | None = split_option(
        None, whole(2, 1000), "K-fold cross-validation in place of a holdout.", "K"
    )
    sweep: tuple[str, ...] = method_option(
        (), _VALUES, "A row for each value, for every method with PARAM.", "PARAM=V1,V2"
    )
    grid: tuple[str, ...] = method_option(
        (), _VALUES, "Tune PARAM over these values.", "PARAM=V1,V2"
    )
    baseline_solver: str = method_option(
        "auto",
        one_of("auto", "libsvm", "fast"),
        "libsvm; fast for our solver, as the row svm; auto adds that if LibSVM is cut down.",
        "NAME",
    )
    metric: str | None = output_option(
        None, TEXT, "The metric of the verdict: a name, or FILE.py:function.", "NAME"
    )
    reference: str | None = output_option(
        None, TEXT, "What methods are compared with; by default the baseline.", "METHOD"
    )
    overwrite: bool = output_option(
        False, FLAG, "Drop the folder's earlier run, and do not move it to earlier/."
    )
    save: bool = output_option(False, FLAG, "Keep each model and its predictions.")
    plots: bool = output_option(True, FLAG, "Draw the figures.")

    def __post_init__(self) -> None:
        for each in fields(self):
            object.__setattr__(self, each.name, checked(each, getattr(self, each.name)))
        if self.group_column and self.time_column:
            raise InputError(
                "--group-column and --time-column ask for different splits; give one, and "
                "leave the other column out with --ignore-column"
            )
        if self.time_format and not self.time_column:
            raise InputError("--time-format describes the --time-column; name that too")
        for kind, column in (("group", self.group_column), ("time", self.time_column)):
            if column and self.split not in (None, kind):
                raise InputError(f"--{kind}-column implies --split {kind}; leave --split out")

    @property
    def split_kind(self) -> str:
        implied = "group" if self.group_column else "time" if self.time_column else "random"
        return self.split or implied

    def given(self) -> list[str]:
        """List the options that do not have their defaults."""
        values = ((each, getattr(self, each.name)) for each in fields(self))
        return [
            each.name
            for each, value in values
            if (value is not None if each.default is None else value != each.default)
        ]

    def recorded(self) -> dict[str, Any]:
        """Return the values as run.json and experiment.toml hold them."""
        values = {}
        for each in fields(self):
            value = getattr(self, each.name)
            if about(each).is_bare_if_single and len(value) < 2:
                value = value[0] if value else None
            values[each.name] = value
        return values

    def words(self) -> list[str]:
        """Spell out the flags that give these options."""
        words = []
        for name in self.given():
            value = getattr(self, name)
            if isinstance(value, bool):
                words.append(flag_of(name if value else f"no_{name}"))
                continue
            for item in value if isinstance(value, tuple) else [value]:
                words += [flag_of(name), str(item)]
        return words
