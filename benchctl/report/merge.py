"""Joining finished runs, if their rows can stand in one table."""

from dataclasses import replace
from typing import Any

import pandas as pd

from benchctl.errors import InputError
from benchctl.report.csvfile import typed
from benchctl.report.results import BASELINE, FAILED, Results
from benchctl.report.summary import summarise

# On one data set, these must agree for the methods to have had the same splits and budget.
_SHARED_OPTIONS = (
    "seed",
    "repeats",
    "scale",
    "tune",
    "tune_rows",
    "baseline_rows",
    "cost",
    "gamma",
)
_REMEDY = "these runs cannot be compared; run one of them again"


def merge(runs: dict[str, Results]) -> Results:
    """A trial that several runs hold is kept once."""
    names = list(runs)
    if len(names) == 1:
        found = runs[names[0]]
        return replace(found, summary=typed(summarise(found.results, found.run)))
    for place, name in enumerate(names):
        for other in names[:place]:
            if difference := _difference(runs[other].run, runs[name].run):
                raise InputError(f"{other} and {name} differ in {difference}; {_REMEDY}")
    run = _joint_record([found.run for found in runs.values()])
    identity = ["dataset", *run["settings"], "spec", "repeat"]
    results, curves = (
        pd.concat(
            [getattr(found, table).assign(source=name) for name, found in runs.items()],
            ignore_index=True,
        )
        for table in ("results", "curves")
    )
    results = _once_each(results, identity, list(run["metrics"]))
    curves = curves.merge(results[[*identity, "source"]]).drop(columns="source")
    results = typed(results.drop(columns="source"))
    return Results(results, typed(summarise(results, run)), typed(curves), run)


def _difference(one: dict[str, Any], other: dict[str, Any]) -> str | None:
    if one["family"] != other["family"]:
        return f"family ({one['family']} and {other['family']})"
    for path, digest in one.get("other_inputs", {}).items():
        if other.get("other_inputs", {}).get(path, digest) != digest:
            return f"the contents of {path}"
    for name in sorted(one["data"].keys() & other["data"].keys()):
        if one["data"][name]["sha256"] != other["data"][name]["sha256"]:
            return f"the rows or labels of {name}"
        if one["data"][name]["test_size"] != other["data"][name]["test_size"]:
            return f"how {name} is split (--test-size, --resplit)"
        ours, theirs = (run["data"][name].get("options", run["options"]) for run in (one, other))
        for option in _SHARED_OPTIONS:
            if ours.get(option) != theirs.get(option):
                return f"--{option.replace('_', '-')} ({ours[option]} and {theirs[option]})"
    return None


def _joint_record(records: list[dict[str, Any]]) -> dict[str, Any]:
    data = {
        name: {"options": {k: run["options"].get(k) for k in _SHARED_OPTIONS}} | facts
        for run in records
        for name, facts in run["data"].items()
    }
    parts = [part for run in records for part in run.get("merged", [run])]
    about = ("command", "options", "versions", "hardware")
    return records[0] | {
        "command": "; ".join(dict.fromkeys(part["command"] for part in parts)),
        "data": data,
        "other_inputs": {k: v for run in records for k, v in run.get("other_inputs", {}).items()},
        "warnings": list(dict.fromkeys(text for run in records for text in run["warnings"])),
        "merged": [{key: part[key] for key in about} for part in parts],
    }


def _once_each(results: pd.DataFrame, identity: list[str], metrics: list[str]) -> pd.DataFrame:
    """A finished row replaces a failed one. Two finished ones must agree."""
    has_failed = results["status"].isin(FAILED)
    trials = results[~has_failed].groupby(identity, sort=False)
    spread = (trials[metrics].max().astype(float) - trials[metrics].min().astype(float)).abs()
    unlike = (spread > 1e-6 * (1 + trials[metrics].max().astype(float).abs())).any(axis=1)
    if unlike.any():
        dataset, *_, spec, _ = unlike.idxmax()
        raise InputError(f"the runs give {spec} different results on {dataset}; {_REMEDY}")
    kept = results.loc[has_failed.sort_values(kind="stable").index].drop_duplicates(identity)
    kept = kept.sort_index()
    table = kept.groupby(identity[:-2], sort=False).ngroup()
    order = kept.assign(table=table, last=kept["method"] == BASELINE)
    return kept.loc[order.sort_values(["table", "last"], kind="stable").index].reset_index(
        drop=True
    )
