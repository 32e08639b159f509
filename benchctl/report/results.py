"""A finished run, in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

BASELINE = "libsvm"
FAILED = ("failed", "timeout")


@dataclass(frozen=True)
class Results:
    """The contents of results.csv, summary.csv, curves.csv and run.json."""

    results: pd.DataFrame
    summary: pd.DataFrame
    curves: pd.DataFrame
    run: dict[str, Any]


def comparisons(
    frame: pd.DataFrame, run: dict[str, Any]
) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Each data set and setting, with the rows that stand in one table.

    A method with its `own` threshold rule joins the table of every other rule.
    """
    keys = ["dataset", *run["settings"]]
    groups = [(dict(zip(keys, values)), rows) for values, rows in frame.groupby(keys, sort=False)]
    guests = [(key, rows) for key, rows in groups if key.get("threshold_rule") == "own"]
    hosts = [(key, rows) for key, rows in groups if key.get("threshold_rule") != "own"]
    seated = [key | {"threshold_rule": "own"} for key, _ in hosts]
    for (key, rows), place in zip(hosts, seated):
        yield key, pd.concat([rows, *(own for other, own in guests if other == place)])
    yield from ((key, rows) for key, rows in guests if key not in seated)


def baseline_spec(rows: pd.DataFrame) -> str | None:
    """The row that others are tested against: plain `libsvm`, else its first SPEC."""
    specs = rows.loc[rows["method"] == BASELINE, "spec"]
    return min(specs, key=lambda spec: spec != BASELINE, default=None)
