"""Describe a run's trials as entries, whether or not it saved their models, and find the winner."""

import json
from collections import Counter
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchctl.base.errors import InputError
from benchctl.data.part import group_column_of
from benchctl.model.scored import Scored
from benchctl.options.where import matches
from benchctl.report.declared import identity
from benchctl.report.folder.files import read_folder
from benchctl.report.merge import options_of
from benchctl.report.results import Results, row_keys
from benchctl.report.tables.facts import Facts, facts_by_table
from benchctl.runs.ship.folder import holds_run
from benchctl.saved.batch import watched_metrics
from benchctl.saved.choose import choose, matching
from benchctl.saved.collect import over_folds
from benchctl.saved.store import Entry


def winner(folder: Path, where: dict[str, Any]) -> dict[str, Any]:
    """Find the data set, the setting and the SPEC of the method that leads the verdict."""
    if not holds_run(folder):
        raise InputError(f"--method best: {folder} holds no run's verdict; name the method")
    every = list(facts_by_table(read_folder(folder, predictions=False)))
    tables = [
        facts
        for facts in every
        if all(matches(_key(facts)[name], where[name]) for name in where.keys() & facts.key.keys())
    ]
    if len(tables) != 1:
        keys = [*map(_key, tables or every)]
        varying = [name for name in keys[0] if len({key[name] for key in keys}) > 1] or keys[0]
        flags = (" ".join(f"--where {name}={key[name]}" for name in varying) for key in keys[:30])
        raise InputError(
            f"--method best: {len(tables)} tables match, each with its own winner; pick one with "
            + "; ".join(flags)
        )
    [facts] = tables
    if not (ranking := facts.ranking(metric := facts.run["metric"])):
        raise InputError(f"--method best: no method has a value of {metric}; name one")
    return _key(facts) | {"spec": ranking[0]}


def _key(facts: Facts) -> dict[str, Any]:
    return {name: None if pd.isna(value) else value for name, value in facts.key.items()}


def run_entries(found: Results) -> list[Entry]:
    """Describe each row of results.csv as the index of saved models would."""
    run, entries = found.run, []
    names = [*identity(run), "method", "name"]
    rows = found.results.to_dict("records")
    for values, row, scored in zip_longest(row_keys(found.results, names), rows, found.scores):
        facts, options = run["data"][row["dataset"]], options_of(run, row["dataset"])
        entry = Entry(
            trial=dict(zip(names, values)),
            status=row["status"],
            message=row["message"],
            params=json.loads(row["params"] or "{}"),
            is_measured=True,
            positive=facts["positive"],
            negative=facts["negative"],
            classes=facts["classes"],
            metric_names={},
            files={},
            metric=run["metric"],
            group_column=group_column_of(options.get("group_column"), options.get("split")),
        )
        entries.append(replace(entry, measured=_measured(entry, row, scored)))
    return entries


def _measured(entry: Entry, row: dict[str, Any], scored: Scored | None) -> dict[str, float]:
    """Take the row's values, and compute the others from its test scores."""
    values = {}
    for metric in watched_metrics(entry):
        # In `online`, the nodes' mean model is the one that is kept.
        known = [row.get(name, np.nan) for name in (f"mean_model_{metric.name}", metric.name)]
        if found := [*filter(np.isfinite, known)]:
            values[metric.name] = float(found[0])
        elif scored and metric.needs == "labels" and metric.applies_to(scored):
            values[metric.name] = float(metric(scored))
    return values | {
        name: float(draws[0]) for name, draws in (scored.draws if scored else {}).items()
    }


def unsaved_entry(
    entries: list[Entry], method: str | None, repeat: int, where: dict[str, Any]
) -> Entry:
    """Pick a row of a run that kept no models. Folds stand for one, by their commonest tuning."""
    if "fold" in where or "fold" not in entries[0].trial:
        return choose(entries, method, repeat, where)
    first = choose(entries, method, repeat, where | {"fold": 0})
    folds = matching(entries, None, repeat, {k: v for k, v in first.trial.items() if k != "fold"})
    [(params, _)] = Counter(json.dumps(each.params) for each in folds).most_common(1)
    return replace(first, params=json.loads(params), measured=over_folds(first, folds))


def with_run_facts(entry: Entry, folder: Path) -> Entry:
    """Add what the index of format 1 lacks, if the run's own files are still beside it."""
    if entry.metric or not holds_run(folder):
        return entry
    trial = {name: value for name, value in entry.trial.items() if name != "fold"}
    rows = [
        each
        for each in run_entries(read_folder(folder, predictions=False))
        if all(matches(each.trial.get(name), value) for name, value in trial.items())
        and entry.trial.get("fold") in (None, each.trial.get("fold"))
    ]
    if not rows:
        return entry
    facts: dict[str, Any] = {"metric": rows[0].metric, "group_column": rows[0].group_column}
    return replace(entry, measured=over_folds(rows[0], rows), **facts)
