"""Find the data that a model came from, by way of its folder's experiment file."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.base.memory import parse_size
from benchctl.data.dataset import Dataset, load_dataset
from benchctl.data.part import Reading, Source
from benchctl.experiment.plan import name_sources
from benchctl.experiment.split_plan import SplitInfos
from benchctl.methods.plugin import Plugin
from benchctl.methods.users_metric import UsersMetric
from benchctl.metrics.metric import Metric
from benchctl.model.cells import Raw
from benchctl.model.seen import SeenRows
from benchctl.numerics.matrices import row_hashes
from benchctl.options import DEFAULT_DATA, Options
from benchctl.options.domains import CODE
from benchctl.report.folder.experiment import EXPERIMENT
from benchctl.runs.experiment_file import read_runs
from benchctl.runs.request import Request
from benchctl.runs.ship.folder import carried_experiment, recorded_columns
from benchctl.saved.predictor import SavedModel
from benchctl.saved.store import Entry, models_folder, read_model

log = logging.getLogger(__name__)


def request_of(folder: Path, dataset: str) -> Request:
    """Read the experiment, for that one of its data sets, with any options of its own."""
    if not (folder / EXPERIMENT).is_file():
        raise InputError(f"{folder}: it has no {EXPERIMENT}, which says how the model was trained")
    request, *others = read_runs(folder / EXPERIMENT, {}).values()
    if others:
        raise InputError(f"{folder}: it holds several runs; give the folder of one")
    sources = name_sources(list(request.data) or [DEFAULT_DATA])
    if dataset not in sources and len(sources) > 1:
        raise InputError(f"{request.own_file}: it no longer has the data set {dataset}")
    source = sources.get(dataset, next(iter(sources.values())))
    return replace(request, data=[request.places.of(source)], options=request.options_of(source))


@contextmanager
def without_data(folder: Path, dataset: str) -> Iterator[Request]:
    """Read a copy of the experiment that names no data, since its own may be gone."""
    with TemporaryDirectory() as scratch:
        changes: dict[str, Any] = {"data": [], "test": None, "sha256": None}
        files = carried_experiment(folder, Path(scratch), dataset, changes)
        for name, content in files.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(content)
        yield request_of(Path(scratch) if files else folder, dataset)


def columns_of(folder: Path, entry: Entry, trust: bool) -> list[str] | None:
    """List a table's features as the model has them, or else as the run's record does."""
    if entry.files and (preparation := read_model(models_folder(folder), entry, trust).preparation):
        return preparation.form.columns
    return recorded_columns(folder, entry.trial["dataset"])


def users_metric(folder: Path, entry: Entry, trust: bool) -> dict[str, Metric]:
    """Load the run's metric under its name, if it is the user's own."""
    if not (folder / EXPERIMENT).is_file():
        return {}
    name = entry.metric
    with without_data(folder, entry.trial["dataset"]) as request:
        if not CODE.holds(spec := request.options.metric or ""):
            return {}
        if not trust:
            log.warning("the run's metric %s is left out, since its code needs --trust", name)
            return {}
        own = UsersMetric.of(Plugin.of(spec, request.places))
    return {name: Metric(name, direction="lower", needs=own.needs, reported_by=(), value=own.loss)}


def load(name: str, source: Source, options: Options, entry: Entry) -> tuple[Dataset, Raw]:
    """Read data as the run did, and for the same classes."""
    reading = replace(
        Reading.of(options),
        positive=entry.positive if options.positive is None else options.positive,
        many_classes=len(entry.classes) > 2,
        real_targets=not entry.classes,
        budget=parse_size(options.max_memory),
    )
    return load_dataset(name, source, reading)


def load_unchanged(request: Request, options: Options, entry: Entry) -> tuple[Dataset, Raw]:
    name = entry.trial["dataset"]
    dataset, raw = load(name, source := request.data[0], options, entry)
    if request.hashes.get(name, dataset.sha256) != dataset.sha256:
        raise InputError(f"{source}: it has changed since the run (its SHA-256 differs)")
    return dataset, raw


def training_rows(saved: SavedModel, folder: Path) -> tuple[SeenRows, Array]:
    """Return what tells the model's training rows, and the names of their groups."""
    request, entry = request_of(folder, saved.trial["dataset"]), saved._entry
    options = request.options
    dataset, raw = load_unchanged(request, options, entry)
    rows = np.arange(len(dataset.y))
    if entry.is_measured:
        splits = SplitInfos(dataset, options, "none")
        split = splits.get(entry.trial["repeat"], entry.trial.get("fold"), False)
        rows = split.plan.rows(dataset)[0]
    X = saved._preparation(raw, rows)
    hashes, counts = np.unique(row_hashes(X, is_rounded=True), return_counts=True)
    chance = 0.0 if dataset.copies_are_related else counts[counts > 1].sum() / len(rows)
    seen = SeenRows(hashes, float(chance), is_rounded=True)
    if not entry.group_column:
        return seen, np.empty(0, object)
    reading = vars(Reading.of(options)) | {
        "group_column": entry.group_column,
        "keep_column": ("*",),
    }
    n_first, names = dataset.n_given_train or len(dataset.y), []
    files = request.data[0], options.test
    for path, own in zip(files, (rows[rows < n_first], rows[rows >= n_first])):
        if len(own) and (groups := saved._rows(path, **reading).groups) is not None:
            names += groups[dataset.positions[own]].tolist()
    return seen, np.array(names, object)
