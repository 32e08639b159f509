"""Join finished runs, if their rows can stand in one table."""

from dataclasses import replace
from typing import Any

import pandas as pd

from benchctl.base.errors import InputError
from benchctl.report.declared import Record, columns_of, identity, table_columns
from benchctl.report.results import FAILED, TRIAL_FRAMES, Results, rows_among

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
    "rounds",
    "grid",
)
_REMEDY = "these runs cannot be compared; run one of them again"


def merge(runs: dict[str, Results]) -> Results:
    """Join the runs, keeping each trial once. The summary and pairs are left to be made."""
    names = list(runs)
    if len(names) == 1:
        return runs[names[0]]
    for place, name in enumerate(names):
        for other in names[:place]:
            if difference := _incompatibility(runs[other].run, runs[name].run):
                raise InputError(f"{other} and {name} differ in {difference}; {_REMEDY}")
    run = _joint_record([found.run for found in runs.values()])
    stacked = {table: _stacked(runs, table, run) for table in TRIAL_FRAMES}
    results = stacked["results"] = _drop_repeated_trials(stacked["results"], run)
    scores = [s for each in runs.values() for s in each.scores or [None] * len(each.results)]
    keys = [*identity(run), "source"]
    frames = {
        table: rows_among(frame, results, keys).drop(columns="source", errors="ignore")
        for table, frame in stacked.items()
    }
    if all(found.predictions is None for found in runs.values()):
        frames["predictions"] = None
    return replace(runs[names[0]], run=run, scores=[scores[at] for at in results.index], **frames)


def with_identity(frame: pd.DataFrame, run: Record) -> pd.DataFrame:
    """Add to a frame the identifying columns that its own run lacks and `run` has."""
    columns = columns_of(run)
    return frame.assign(**{n: columns[n].usual for n in identity(run) if n not in frame})


def _stacked(runs: dict[str, Results], table: str, run: Record) -> pd.DataFrame:
    frames = {name: getattr(found, table) for name, found in runs.items()}
    parts = [
        with_identity(frame, run).assign(source=name).astype(object)
        for name, frame in frames.items()
        if frame is not None and frame.shape[1]
    ]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def split_difference(name: str, ours: dict[str, Any], theirs: dict[str, Any]) -> str | None:
    if any(ours[fact] != theirs[fact] for fact in ("test_size", "split", "folds")):
        return f"how {name} is split (--test-size, --resplit, --split, --folds)"
    if ours["keeps_copies_apart"] != theirs["keeps_copies_apart"]:
        return f"whether equal rows of {name} stay on one side (--split rows keeps none so)"
    return None


def options_of(run: Record, name: str) -> dict[str, Any]:
    return run["data"][name].get("options", run["options"])


def _incompatibility(one: Record, other: Record) -> str | None:
    if one["family"] != other["family"]:
        return f"family ({one['family']} and {other['family']})"
    for kind, wording in (("other_inputs", "the contents of"), ("methods", "the code of")):
        for path, digest in one[kind].items():
            if other[kind].get(path, digest) != digest:
                return f"{wording} {path}"
    for name in sorted(one["data"].keys() & other["data"].keys()):
        if one["data"][name]["sha256"] != other["data"][name]["sha256"]:
            return f"the rows or labels of {name}"
        if difference := split_difference(name, one["data"][name], other["data"][name]):
            return difference
        ours, theirs = options_of(one, name), options_of(other, name)
        for option in _SHARED_OPTIONS:
            if (ours.get(option) or None) != (theirs.get(option) or None):
                return f"--{option.replace('_', '-')} ({ours.get(option)} and {theirs.get(option)})"
    return None


def joint_declarations(records: list[Record]) -> Record:
    newest = max(records, key=lambda run: len(run["settings"]))
    declared = {each["name"]: each for run in [*records, newest] for each in run["declared"]}
    shown = dict.fromkeys(name for run in records for name in run["shown"] if name != "fit_seconds")
    return {
        "settings": newest["settings"],
        "metrics": {name: way for run in records for name, way in run["metrics"].items()},
        "declared": list(declared.values()),
        "shown": [*shown, "fit_seconds"],
    }


def _joint_record(records: list[Record]) -> Record:
    # An older format lacks some facts of a data set, so a record that has them takes precedence.
    ordered = sorted(records, key=lambda run: all(f["n_rows"] for f in run["data"].values()))
    data = {
        name: {"options": run["options"]} | facts
        for run in ordered
        for name, facts in run["data"].items()
    }
    parts = [part for run in records for part in run.get("merged", [run])]
    about = ("command", "options", "versions", "hardware")
    joint = records[0] | joint_declarations(records)
    return joint | {
        "command": "; ".join(dict.fromkeys(part["command"] for part in parts)),
        "data": data,
        "other_inputs": {k: v for run in records for k, v in run["other_inputs"].items()},
        "methods": {k: v for run in records for k, v in run["methods"].items()},
        "baselines": list(dict.fromkeys(name for run in records for name in run["baselines"])),
        "command_with_repeats": None,
        "warnings": list(dict.fromkeys(text for run in records for text in run["warnings"])),
        "merged": [{key: part[key] for key in about} for part in parts],
    }


def _drop_repeated_trials(results: pd.DataFrame, run: Record) -> pd.DataFrame:
    """Keep one row of each trial. A finished one replaces a failed one, and two must agree."""
    has_failed, keys = results["status"].isin(FAILED), identity(run)
    finished = results[~has_failed]
    values = finished[list(run["metrics"])].astype("Float64")
    trials = values.groupby([finished[key] for key in keys], sort=False, dropna=False)
    unlike = ((trials.max() - trials.min()) > 1e-6 * (1 + trials.max().abs())).any(axis=1)
    if unlike.any():
        trial = dict(zip(keys, unlike.idxmax()))
        raise InputError(
            f"the runs give {trial['spec']} different results on {trial['dataset']}; {_REMEDY}"
        )
    labels = results.drop_duplicates(["name", "spec"])
    if len(twice := labels.loc[labels["name"].duplicated(), "name"]):
        raise InputError(f"the runs call two methods {twice.iloc[0]}; rename one, and run it again")
    failed_last = results.loc[has_failed.sort_values(kind="stable").index]
    kept = failed_last.drop_duplicates(keys).sort_index()
    table = kept.groupby(table_columns(run), sort=False, dropna=False).ngroup()
    order = kept.assign(table=table, last=kept["method"].isin(run["baselines"]))
    return kept.loc[order.sort_values(["table", "last"], kind="stable").index]
