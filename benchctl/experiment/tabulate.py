"""Lay out what the trials found as the rows of results.csv, curves.csv and tuning.csv."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchctl.data.tables.columns import frame_of
from benchctl.experiment.family import AnyFamily
from benchctl.experiment.trial import Trial, TrialResult
from benchctl.metrics.columns import PREDICTIONS, Column

_METHOD = [
    *(Column(name, "text") for name in ("method", "spec", "name")),
    Column("repeat", "whole", decimals=0),
]
_ABOUT = [
    Column("seed", "whole", decimals=0),
    *(Column(name, "text") for name in ("status", "message", "params", "scale")),
    Column("positive", "label"),
    *(Column(name, "whole", decimals=0) for name in ("n_train", "n_test")),
    Column("untuned", "flag"),
    Column("cut_down", "text"),
]
_COST = [
    Column("n_iter", "whole", decimals=0),
    Column("fit_seconds", heading="fit s", decimals=3),
    Column("tune_seconds", decimals=3),
    Column("threads", "whole", decimals=0),
    Column("cached", "flag"),
]
_TUNING = [
    Column("candidate", "whole"),
    Column("params", "text"),
    Column("criterion", "text"),
    Column("score"),
    Column("chosen", "flag"),
    Column("seconds"),
    Column("message", "text"),
]


def declared_columns(family: AnyFamily) -> list[Column]:
    """List every column of every file. Where two share a name, the later one holds."""
    every = [*_TUNING, *PREDICTIONS, *family.curve_columns, *_result_columns(family)]
    return list({each.name: each for each in every}.values())


def identity_columns(family: AnyFamily) -> list[Column]:
    fold = [Column("fold", "whole")] if family.options.folds else []
    return [Column("dataset", "text"), *family.setting_columns, *_METHOD, *fold]


def _result_columns(family: AnyFamily) -> list[Column]:
    return [*identity_columns(family), *_ABOUT, *family.metrics, *family.columns, *_COST]


def _names(columns: Sequence[Column]) -> list[str]:
    return [each.name for each in columns]


def identity(trial: Trial[Any]) -> dict[str, Any]:
    method = trial.method
    return {
        "dataset": trial.split.dataset.name,
        **vars(trial.setting),
        "train_rows": trial.split.plan.train_rows,
        "method": method.kind,
        "spec": method.spec,
        "repeat": trial.repeat,
        "name": method.name,
        "fold": trial.fold,
    }


def results_table(
    family: AnyFamily, trials: Sequence[Trial[Any]], outcomes: Sequence[TrialResult]
) -> pd.DataFrame:
    seed = {"seed": family.options.seed}
    rows = [identity(each) | _row(each, found) | seed for each, found in zip(trials, outcomes)]
    return pd.DataFrame(rows, columns=_names(_result_columns(family)))


def _row(trial: Trial[Any], found: TrialResult) -> dict[str, Any]:
    split = trial.split
    row: dict[str, Any] = {
        "message": found.message,
        "untuned": False,
        "params": trial.method.params,
        "scale": split.plan.scale.partition("-")[0],
        "positive": split.dataset.positive,
        "n_train": len(split.y),
        "n_test": len(split.test_rows),
    } | found.row
    row["params"] = _json(row["params"])
    return row


def _json(params: dict[str, Any]) -> str:
    return json.dumps(params, sort_keys=True, default=str)


def stacked(
    trials: Sequence[Trial[Any]], parts: Sequence[dict[str, Any]], names: list[str]
) -> pd.DataFrame:
    """Stack each trial's equally long columns, beside its identity."""
    lengths = [len(next(iter(part.values()), ())) for part in parts]
    known = pd.DataFrame(map(identity, trials))
    frame = known.iloc[np.repeat(np.arange(len(trials)), lengths)].reset_index(drop=True)
    filled = [(part, n) for part, n in zip(parts, lengths) if n]
    columns = {
        name: np.concatenate([part.get(name, np.full(n, np.nan)) for part, n in filled] or [[]])
        for name in names
        if name not in known
    }
    return frame.assign(**frame_of(columns))[names]


def curves_table(
    family: AnyFamily, trials: Sequence[Trial[Any]], outcomes: Sequence[TrialResult]
) -> pd.DataFrame:
    names = _names([*identity_columns(family), *family.curve_columns])
    return stacked(trials, [found.curve for found in outcomes], names)


def tuning_table(
    family: AnyFamily, trials: Sequence[Trial[Any]], outcomes: Sequence[TrialResult]
) -> pd.DataFrame:
    rows = [
        identity(trial)
        | {
            "candidate": number,
            "params": _json(trial.method.params | candidate.params),
            "criterion": found.tuning.criterion,
            "score": candidate.loss if math.isfinite(candidate.loss) else np.nan,
            "chosen": candidate.params == found.tuning.chosen,
            "seconds": candidate.seconds,
            "message": candidate.error
            or ("" if math.isfinite(candidate.loss) else "it diverged or collapsed"),
        }
        for trial, found in zip(trials, outcomes)
        for number, candidate in enumerate(found.tuning.candidates, 1)
    ]
    return pd.DataFrame(rows, columns=_names([*identity_columns(family), *_TUNING]))
