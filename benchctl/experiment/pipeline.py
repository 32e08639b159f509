"""From planned trials to the rows of results.csv and curves.csv."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn
from threadpoolctl import threadpool_limits

from benchctl.experiment.cache import Cache
from benchctl.experiment.engine import Engine
from benchctl.experiment.family import Family
from benchctl.experiment.plan import Resources
from benchctl.experiment.schedule import Schedule
from benchctl.experiment.trial import Outcome, Trial

_SHARED_COLUMNS = ["seed", "status", "message", "params", "scale", "positive", "n_train", "n_test"]
_COST_COLUMNS = ["n_iter", "fit_seconds", "tune_seconds", "threads", "cached"]


def run_trials(
    family: Family[Any], trials: list[Trial], engine: Engine, resources: Resources
) -> list[Outcome]:
    options = family.options
    schedule = Schedule(engine, Cache(options.fresh), resources, options.timeout)
    with _progress(family.name, len(trials), options.quiet) as report, threadpool_limits(1):
        return schedule.run(trials, family.evaluate, report)


@contextmanager
def _progress(name: str, n_trials: int, quiet: bool) -> Iterator[Callable[[float], None]]:
    console = Console(stderr=True)
    with Progress(
        *Progress.get_default_columns(),
        "left,",
        TimeElapsedColumn(),
        "spent,",
        MofNCompleteColumn(),
        console=console,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=math.inf,
        disable=quiet or not console.is_terminal,
    ) as bar:
        task = bar.add_task(name, total=n_trials)
        yield lambda done: bar.update(task, completed=done)


def tabulate(
    family: Family[Any], trials: list[Trial], outcomes: list[Outcome]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The results and the curves, in the order of the plan."""
    rows, curves = [], []
    for trial, outcome in zip(trials, outcomes):
        rows.append(_identity(trial) | _row(trial, outcome.row) | {"seed": family.options.seed})
        if outcome.curve:
            curves.append(pd.DataFrame(_identity(trial) | outcome.curve))
    keys = list(_identity(trials[0]))
    columns = [*keys, *_SHARED_COLUMNS, "error", "log10_error", *family.columns, *_COST_COLUMNS]
    results = pd.DataFrame(rows, columns=columns)
    points = pd.concat(curves, ignore_index=True) if curves else pd.DataFrame()
    points = points.reindex(columns=[*keys, *family.curve_columns])
    family.finish(results, points)
    return results, points


def _identity(trial: Trial) -> dict[str, Any]:
    return {
        "dataset": trial.sample.dataset.name,
        **trial.setting,
        "method": trial.method.name,
        "spec": trial.method.spec,
        "repeat": trial.repeat,
    }


def _row(trial: Trial, measured: dict[str, Any]) -> dict[str, Any]:
    sample = trial.sample
    row = {
        "status": "ok",
        "message": "",
        "params": trial.method.params,
        "scale": sample.plan.scale,
        "positive": sample.dataset.positive,
        "n_train": len(sample.y),
        "n_test": len(sample.y_test),
    } | measured
    row["params"] = json.dumps(row["params"], sort_keys=True, default=str)
    row["log10_error"] = log10_error(row.get("error", np.nan), len(sample.y_test))
    return row


def log10_error(error: Any, n_test: int) -> Any:
    """The floor keeps a perfect score finite."""
    return np.log10(np.maximum(error, 0.5 / n_test))
