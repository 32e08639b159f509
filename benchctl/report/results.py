"""Hold a finished run in memory, and find which of its rows stand in one table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import pandas as pd

from benchctl.model.scored import Scored
from benchctl.report.declared import TABLE_RULE, Record, table_columns

FAILED = ("failed", "timeout")
NO_RESULT = (*FAILED, "diverged")
TRIAL_FRAMES = ("results", "curves", "tuning", "predictions")  # each row is of one trial
RULE, OWN_RULE = "threshold_rule", "own"

Key: TypeAlias = dict[str, Any]  # a data set and a setting


@dataclass(frozen=True)
class Results:
    """A finished run holds the contents of the CSV files of the same names, and of run.json.

    `predictions` is None unless the run had `save`. `scores` is private: for each row of `results`
    the test scores behind it, or None; it is empty for a run that stored none.
    """

    results: pd.DataFrame
    summary: pd.DataFrame
    curves: pd.DataFrame
    run: dict[str, Any]
    pairs: pd.DataFrame = field(default_factory=pd.DataFrame)
    tuning: pd.DataFrame = field(default_factory=pd.DataFrame)
    predictions: pd.DataFrame | None = None
    confusion: pd.DataFrame = field(default_factory=pd.DataFrame)
    scores: Sequence[Scored | None] = field(default=(), repr=False)
    across: pd.DataFrame = field(default_factory=pd.DataFrame)
    # Private: the tables that `present` wrote, which a command prints without making them again.
    presented_tables: list[Any] = field(default_factory=list, init=False, repr=False)


def row_keys(frame: pd.DataFrame, names: Sequence[str]) -> list[tuple[Any, ...]]:
    """List each row's values in these columns. An empty cell is None, which equals itself."""
    return list(zip(*(frame[name].to_numpy(object, na_value=None).tolist() for name in names)))


def rows_among(frame: pd.DataFrame, kept: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Keep the rows that agree in these columns with some row of `kept`."""
    if not len(frame):
        return frame
    wanted = set(row_keys(kept, names))
    return frame[[key in wanted for key in row_keys(frame, names)]].reset_index(drop=True)


def rows_by_table(
    frame: pd.DataFrame, run: Record, shares_own_rule: bool = True
) -> list[tuple[Key, list[int]]]:
    """List each data set and setting, with the positions of the rows that stand in its table.

    A method with its `own` threshold rule joins the table of every other rule.
    """
    names = table_columns(run)
    sources = [TABLE_RULE.name if n == RULE and TABLE_RULE.name in frame else n for n in names]
    tables: dict[tuple[Any, ...], list[int]] = {}
    for position, values in enumerate(row_keys(frame, sources) if len(frame) else []):
        tables.setdefault(values, []).append(position)
    if RULE in names and shares_own_rule:
        at = names.index(RULE)
        own_of = {v: (*v[:at], OWN_RULE, *v[at + 1 :]) for v in tables if v[at] != OWN_RULE}
        joined = {values: tables[values] + tables.get(own, []) for values, own in own_of.items()}
        used = {*joined, *own_of.values()}
        tables = joined | {values: rows for values, rows in tables.items() if values not in used}
    return [(dict(zip(names, values)), rows) for values, rows in tables.items()]


def frames_by_table(frame: pd.DataFrame, run: Record) -> Iterator[tuple[Key, pd.DataFrame]]:
    """Yield each data set and setting with the rows that stand in its table."""
    return ((key, frame.iloc[rows]) for key, rows in rows_by_table(frame, run))


def names_method(name: str, method: Key) -> bool:
    return name in (method.get("name"), method["spec"], method["method"])


def reference_spec(methods: Sequence[Key], run: Record) -> str | None:
    """Find --reference, or else the baseline. Of several such rows, take the plain or first one."""
    for name in filter(None, (run["reference"], *run["baselines"], "libsvm", "svm")):
        if named := [each for each in methods if names_method(name, each)]:
            return min(named, key=lambda each: name not in (each["name"], each["spec"]))["spec"]
    return None
