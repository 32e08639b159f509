"""Make the contents of run.json: what was run, on what, and with what."""

import os
import platform
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchctl.cache.keys import library_versions
from benchctl.data.dataset import Dataset
from benchctl.data.part import Source
from benchctl.data.split import Fold, GivenTestFile, Holdout
from benchctl.experiment.family import AnyFamily
from benchctl.experiment.plan import Plan, is_path
from benchctl.experiment.resources import Resources
from benchctl.experiment.tabulate import declared_columns
from benchctl.experiment.trial import SplitInfo
from benchctl.numerics.classes import codes
from benchctl.options import IN_MEMORY, INCIDENTAL, Options
from benchctl.version import __version__


def run_record(
    family: AnyFamily, sources: Sequence[Source], plan: Plan, resources: Resources
) -> dict[str, Any]:
    options = as_text(family.options, plan)
    splits = {trial.split.dataset.name: trial.split for trial in plan.trials}
    words = [os.fspath(each) if is_path(each) else IN_MEMORY for each in sources]
    codes = {trial.method.kind: trial.method.recipe.code for trial in plan.trials}
    metrics = [*family.metrics, *family.columns]
    return {
        "family": family.name,
        "command": shlex.join(["benchctl", family.name, *words, *options.words()]),
        "command_with_repeats": _with_repeats(family.name, words, options, splits.values()),
        "options": options.recorded() | {"jobs": resources.cores},
        "settings": [column.name for column in family.setting_columns],
        "metrics": {column.name: column.direction for column in metrics if column.direction},
        "data": {name: _facts(split) for name, split in splits.items()},
        "other_inputs": family.other_inputs,
        "versions": {"benchctl": __version__, "python": platform.python_version()}
        | library_versions(),
        "hardware": hardware(),
        "declared": [column.declaration() for column in declared_columns(family)],
        "shown": list(family.shown),
        "ranked": list(family.ranked),
        "metric": family.verdict_metric,
        "reference": options.reference,
        "baselines": plan.method_list.baselines,
        "own_method": family.own_method,
        "methods": {kind: code.own_digest for kind, code in codes.items() if code},
    }


def _with_repeats(
    family: str, data: list[str], options: Options, splits: Iterable[SplitInfo]
) -> str:
    """Write the command that compares the methods over drawn splits."""
    more: dict[str, Any] = {"folds": 5} if options.split_kind == "time" else {"repeats": 10}
    more["resplit"] = any(split.dataset.n_given_train for split in splits)
    more |= {
        each.name: each.default for each in fields(options) if each.name in INCIDENTAL - {"save"}
    }
    return shlex.join(["benchctl", family, *data, *replace(options, **more).words()])


def as_text(options: Options, plan: Plan) -> Options:
    """Put words in place of the objects that a Python caller passed."""
    methods = []
    for given, source in zip(options.method, plan.method_list.named):
        if not isinstance(given, str):
            spec = ",".join([source.kind, *map("=".join, source.written.items())])
            given = f"{source.label}={spec}" if source.label else spec
        methods.append(given)
    test = options.test if options.test is None or is_path(options.test) else IN_MEMORY
    return replace(options, method=tuple(methods), test=test)


def _facts(split: SplitInfo) -> dict[str, Any]:
    dataset, test = split.dataset, split.plan.test
    has_two, has_file = len(dataset.classes) == 2, isinstance(test, GivenTestFile)
    share = test.share if isinstance(test, Holdout) else None
    return {
        "sha256": dataset.sha256,
        "test_size": 1 / test.n_folds if isinstance(test, Fold) else share,
        "split": "file" if has_file else split.plan.kind.replace("rows", "random"),
        "folds": test.n_folds if isinstance(test, Fold) else None,
        "same_test_rows": has_file or (split.plan.kind == "time" and share is not None),
        "n_rows": len(dataset.y),
        "n_features": dataset.n_features,
        "columns": dataset.form.columns,
        "n_positive": int(np.sum(dataset.y > 0)) if has_two else None,
        "n_negative": int(np.sum(dataset.y < 0)) if has_two else None,
        "positive": dataset.positive,
        "negative": dataset.negative,
        "classes": list(dataset.classes),
        "class_rows": np.bincount(codes(dataset.y)).tolist() if dataset.classes else [],
        "n_groups": None if dataset.groups is None else int(dataset.groups.max()) + 1,
        "n_test_in_training": _n_test_in_training(dataset) if has_file else 0,
        "keeps_copies_apart": split.keeps_copies_apart,
        "description": dataset.description,
    }


def _n_test_in_training(dataset: Dataset) -> int:
    copies, n_train = dataset.copies, dataset.n_given_train
    return 0 if copies is None else int(np.isin(copies[n_train:], copies[:n_train]).sum())


def hardware() -> dict[str, Any]:
    processor = platform.machine()
    with suppress(OSError, IndexError):
        text = Path("/proc/cpuinfo").read_text()
        processor = text.split("model name")[1].partition("\n")[0].strip("\t: ")
    return {
        "processor": processor,
        "cores": psutil.cpu_count(),
        "memory_bytes": psutil.virtual_memory().total,
        "system": f"{platform.system()} {platform.machine()}",
    }
