"""Measure a saved model on a later batch, beside its metrics at training, and say what moved."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchctl.base.errors import InputError
from benchctl.metrics.metric import Metric
from benchctl.model.scored import Scored
from benchctl.model.summary import MAX_COLUMNS, MAX_ROWS
from benchctl.saved.batch import Batch, watched_metrics
from benchctl.saved.drift import moved_columns

COLUMNS = ["metric", "value", "ci_low", "ci_high", "at_training"]
MOVED = "moved"  # as a gate, the number of columns that have

_NO_SUMMARY = "this model keeps no summary of its training rows, so no column is checked; refit it"


@dataclass(frozen=True)
class Evaluation:
    metrics: pd.DataFrame  # it has no rows without labels
    moved: dict[str, str]  # how, by the column's name
    failures: list[str]  # the command exits with 1 if there are any
    notes: list[str]


def limits_of(gates: Sequence[str], known: Mapping[str, Metric]) -> list[tuple[str, float]]:
    limits = []
    for gate in gates:
        if not (found := re.fullmatch(r"\s*(\w+)\s*:\s*(-?\d*\.?\d+(?:[eE]-?\d+)?)\s*", gate)):
            raise InputError(f"--fail {gate}: write METRIC:LIMIT, such as error:0.2 or auc:0.8")
        if found[1] != MOVED:
            metric_named("--fail", found[1], known)
        limits.append((found[1], float(found[2])))
    return limits


def metric_named(flag: str, name: str, known: Mapping[str, Metric]) -> Metric:
    if name not in known:
        raise InputError(f"{flag} {name}: no such metric; give one of {', '.join(known)}")
    return known[name]


def evaluate(
    batch: Batch, limits: list[tuple[str, float]], known: Mapping[str, Metric]
) -> Evaluation:
    saved, scored = batch.saved, batch.scored[batch.counted]
    entry, summary = saved._entry, saved._model.summary
    notes = batch.notes() if batch.rows.labels is not None else ["the rows have no labels"]
    if entry.group_column and batch.rows.groups is None:
        notes.append(f"without {entry.group_column}, the rows are taken to be independent")
    named = [entry.metric, *(name for name, _ in limits)]
    wanted = [*watched_metrics(entry), *(known[name] for name in named if name in known)]
    metrics = {each.name: each for each in wanted if len(scored.y) and each.applies_to(scored)}
    rows = [
        (name, metric(scored), *_interval(metric, scored), entry.measured.get(name, math.nan))
        for name, metric in metrics.items()
    ]
    table, moved = pd.DataFrame(rows, columns=COLUMNS), {}
    values = {name: float(value) for name, value, *_ in rows}
    if summary is None:
        notes.append(_NO_SUMMARY)
    else:
        X, sample = batch.sample(np.arange(batch.rows.n_rows), MAX_ROWS)
        moved = moved_columns(summary, saved._preparation, X, sample.groups)
        values[MOVED] = len(moved)
        notes += [f"only the {MAX_COLUMNS:,} most used columns are checked"] * (
            X.shape[1] > MAX_COLUMNS
        )
        notes += [] if moved else ["no column is shown to have moved since training"]
    failures = [_failure(name, limit, values, known.get(name)) for name, limit in limits] + [
        f"the whole interval of {name}, {low:.4g} to {high:.4g}, lies above {setting} = {limit:g}"
        for name, _, low, high, _ in rows
        if (setting := metrics[name].limit) and low > (limit := entry.trial.get(setting, math.inf))
    ]
    return Evaluation(table, moved, [each for each in failures if each], notes)


def _interval(metric: Metric, scored: Scored) -> tuple[float, float]:
    return metric.evidence_of([scored]).interval() if metric.is_tested else (math.nan, math.nan)


def _failure(name: str, limit: float, values: dict[str, float], metric: Metric | None) -> str:
    """Say how a gate fails, if it does. One that cannot be checked does not pass."""
    if name not in values:
        return f"{name} has no value for this model on these rows, so its limit cannot be checked"
    sign = -1 if metric and metric.direction == "higher" else 1
    is_kept = sign * values[name] <= sign * limit
    return "" if is_kept else f"{name} is {values[name]:.4g}, worse than its limit of {limit:g}"
