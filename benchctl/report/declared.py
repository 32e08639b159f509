"""List the columns that run.json declares, and those that the report adds."""

from collections.abc import Iterable
from typing import Any, TypeAlias

from benchctl.metrics.columns import Column
from benchctl.metrics.metric import METRICS
from benchctl.metrics.users import StoredMetric

Record: TypeAlias = dict[str, Any]  # the contents of run.json
Columns: TypeAlias = dict[str, Column]

SUMMARY = [
    Column("metric", "text"),
    Column("n", "whole"),
    *map(Column, ("mean", "std", "ci_low", "ci_high", "test_ci_low", "test_ci_high")),
    Column("among_best", "flag"),
    Column("reference", "text"),
    *map(Column, ("diff", "diff_ci_low", "diff_ci_high", "p_value", "p_holm", "mean_rank")),
    Column("note", "text"),
]
# In summary.csv: the rule whose table the row stands in, which an `own` row has several of.
TABLE_RULE = Column("table_rule", "text")
PAIRS = [
    *(Column(name, "text") for name in ("metric", "first", "second")),
    *map(Column, ("diff", "ci_low", "ci_high", "p_value", "p_holm")),
    *(Column(name, "text") for name in ("basis", "test", "covers")),
]
ACROSS = [
    *(Column(name, "text") for name in ("metric", "first", "second")),
    *(Column(name, "whole") for name in ("n", "wins", "ties", "losses")),
    *map(Column, ("diff", "ci_low", "ci_high", "p_value", "p_holm")),
    Column("diff_kind", "text"),
]
CONFUSION = [Column("label", "label"), Column("predicted", "label"), Column("count", "whole")]
# The columns of results.csv that come from the test scores alone.
CALIBRATION = [
    *(
        Column(f"{of}_{part}", low=0)
        for of in ("brier", "log_loss")
        for part in ("mcb", "dsc", "unc")
    ),
    Column("calibration_p", low=0, high=1),
]


def columns_of(run: Record) -> Columns:
    """Return every column of every table by name. A built-in metric's is the `Metric` itself."""
    added = [*SUMMARY, TABLE_RULE, *PAIRS, *ACROSS, *CONFUSION, *CALIBRATION]
    return {each.name: each for each in [*added, *map(_column, run["declared"])]}


def _column(entry: dict[str, Any]) -> Column:
    if "needs" in entry:  # a user's metric
        return StoredMetric(**entry)
    return METRICS.get(entry["name"]) or Column(**entry)


def with_metrics(run: Record, names: Iterable[str | None]) -> Record:
    """Add to the record those of the named metrics that are tested only on request."""
    asked = [
        metric
        for name in dict.fromkeys(names)
        if (metric := METRICS.get(name or "")) and name not in run["metrics"]
        if run["family"] in metric.on_request_by
    ]
    return run | {
        "metrics": run["metrics"] | {metric.name: metric.direction for metric in asked},
        "declared": [*run["declared"], *(metric.declaration() for metric in asked)],
    }


def table_columns(run: Record) -> list[str]:
    """List the columns that tell one table from another: the data set and the setting."""
    return ["dataset", *run["settings"]]


def unit_columns(run: Record) -> list[str]:
    """List the columns that tell a method's trials apart within one table."""
    has_folds = any(facts["folds"] for facts in run["data"].values())
    return ["repeat", "fold"] if has_folds else ["repeat"]


def identity(run: Record) -> list[str]:
    """List the columns that tell one trial from another."""
    return [*table_columns(run), "spec", *unit_columns(run)]
