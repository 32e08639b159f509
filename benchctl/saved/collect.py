"""Collect what --save keeps of a run: the models' files, and the rows of predictions.csv."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from benchctl.experiment import tabulate
from benchctl.experiment.family import AnyFamily
from benchctl.experiment.trial import Trial, TrialResult
from benchctl.metrics.columns import PREDICTIONS
from benchctl.saved.batch import measured_on
from benchctl.saved.predictor import classes_of, prediction_columns
from benchctl.saved.store import Entry, model_files


def files(
    family: AnyFamily, trials: Sequence[Trial[Any]], outcomes: Sequence[TrialResult]
) -> dict[str, bytes]:
    entries = [entry_of(family, trial, found) for trial, found in zip(trials, outcomes)]
    entries = [
        each if each.is_measured else replace(each, measured=over_folds(each, entries))
        for each in entries
    ]
    return model_files(zip(entries, (found.model for found in outcomes)))


def entry_of(family: AnyFamily, trial: Trial[Any], found: TrialResult) -> Entry:
    identity, dataset, options = tabulate.identity(trial), trial.split.dataset, family.options
    entry = Entry(
        trial={each.name: identity[each.name] for each in tabulate.identity_columns(family)},
        status=found.row["status"],
        message=found.message,
        params=json.loads(json.dumps(found.row.get("params", {}), default=str)),
        is_measured=not options.folds or trial.fold is not None,
        positive=dataset.positive,
        negative=dataset.negative,
        classes=list(dataset.classes),
        metric_names=family.model_metrics,
        files={},
        metric=family.verdict_metric,
        group_column=trial.split.group_column,
    )
    if not (found.model and found.scored and entry.is_measured):
        return entry
    return replace(entry, measured=measured_on(found.model, entry, found.scored))


def over_folds(entry: Entry, entries: Sequence[Entry]) -> dict[str, float]:
    """Average what was measured of the same trial in each fold."""
    trial = entry.trial | {"fold": None}
    folds = [each.measured for each in entries if each.trial | {"fold": None} == trial]
    return pd.DataFrame(folds).mean().to_dict()


def predictions(
    family: AnyFamily, trials: Sequence[Trial[Any]], outcomes: Sequence[TrialResult]
) -> pd.DataFrame:
    names = [each.name for each in [*tabulate.identity_columns(family), *PREDICTIONS]]
    parts = list(map(_columns, trials, outcomes))
    names = list(dict.fromkeys([*names, *(name for part in parts for name in part)]))
    return tabulate.stacked(trials, parts, names)


def _columns(trial: Trial[Any], found: TrialResult) -> dict[str, Any]:
    scored, dataset = found.scored, trial.split.dataset
    if scored is None:
        return {}
    classes, rows = classes_of(dataset.classes), trial.split.test_rows
    has_link = scored.is_log_odds or bool(found.model and found.model.link)
    return {
        "row": dataset.positions[rows] + 1,
        "id": np.full(len(rows), "", object) if dataset.ids is None else dataset.ids[rows],
        "label": scored.y if classes is None else classes[scored.actual],
    } | prediction_columns(scored.scores, scored.threshold, has_link, classes)
