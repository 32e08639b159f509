"""Checking all input, and expanding it into trials, before any work starts."""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import loky
import numpy as np

from benchctl.arrays import Matrix
from benchctl.data.dataset import Dataset, dataset_name, pool, read_source
from benchctl.data.reader import PathLike
from benchctl.data.scaling import DENSIFYING, resolve_scale
from benchctl.data.splits import SplitPlan
from benchctl.errors import InputError, printable
from benchctl.experiment.family import BASELINE, Family
from benchctl.experiment.method import Method, resolve
from benchctl.experiment.trial import Sample, Setting, Trial
from benchctl.memory import MB, format_size, parse_size
from benchctl.options import Options
from benchctl.seeds import derive

log = logging.getLogger(__name__)

PROCESS_BYTES = 230 * MB  # Python with the numerical libraries loaded
_MARGIN_BYTES = 128 * MB  # for compiling and plotting; optional caches leave it free
_COLUMN_BYTES = 48  # for scaling, whether or not a row uses the column
_UNSCALED_ABOVE = 100


@dataclass(frozen=True)
class Resources:
    cores: int
    workers: int
    job_bytes: int  # what a job may use beyond its split


def name_sources(sources: list[PathLike]) -> dict[str, PathLike]:
    """Each source by its name in the tables: the file's name, or its path if two have one name."""
    paths = list(dict.fromkeys(os.fspath(source) for source in sources))
    names = [dataset_name(path) for path in paths]
    return {
        printable(name if names.count(name) == 1 else path): path
        for name, path in zip(names, paths)
    }


def plan_trials(
    family: Family[Any], sources: dict[str, PathLike], keep: Callable[[Dataset, Matrix], None]
) -> list[Trial]:
    """Data sets x settings x methods x repeats. Each data set is read and handed to `keep`."""
    options: Options = family.options
    if options.test and len(sources) > 1:
        raise InputError(
            "--test goes with a single DATA; run each pair alone, then merge by report"
        )
    named = {spec: _resolve(family, spec) for spec in options.method if spec != "all"}
    settings, trials = family.settings(), {}
    for name, source in sources.items():
        samples = _Samples(_load(family, name, source, keep), options)
        for shared in settings:
            for method, repeat in product(
                _methods(family, named, samples.get(0, False), shared), range(options.repeats)
            ):
                setting = family.setting_for(method, shared)
                sample = samples.get(repeat, family.reserves_negatives(setting))
                trial = Trial(sample, repeat, setting, method)
                identity = (name, *setting.values(), method.spec, repeat)
                trials[identity] = replace(trial, method=family.prepare(trial))
    return list(trials.values())


def _resolve(family: Family[Any], spec: str) -> Method:
    return resolve(spec, family.methods, family.contract, family.supplied)


def _load(
    family: Family[Any], name: str, source: PathLike, keep: Callable[[Dataset, Matrix], None]
) -> Dataset:
    options: Options = family.options
    budget = max(parse_size(options.max_memory) - PROCESS_BYTES, 64 * MB)
    tables, positive = read_source(source, options.test, budget, not options.quiet)
    positive = positive if options.positive is None else options.positive
    dataset, X = pool(name, tables, positive, family.takes_real_targets)
    del tables
    keep(dataset, X)
    if options.test_size and dataset.n_given_train and not options.resplit:
        log.warning("%s has a test file, so --test-size applies only with --resplit", name)
    if options.scale == "none" and dataset.magnitude > _UNSCALED_ABOVE:
        log.warning(
            "%s has values up to %g and is not scaled, so fits may be slow and poor; "
            "try --scale auto",
            *(name, dataset.magnitude),
        )
    return dataset


def _methods(
    family: Family[Any], named: dict[str, Method], sample: Sample, setting: Setting
) -> Iterator[Method]:
    options: Options = family.options
    everything = [name for name in family.methods if name != BASELINE]
    for spec in options.method or family.usual(sample, setting):
        for each in everything if spec == "all" else [spec]:
            method = named.get(each) or _resolve(family, each)
            if not (objection := family.objection(method, setting)):
                yield method
            elif spec == "all":
                log.warning("%s is left out: %s", method.name, objection)
            else:
                raise InputError(f"--method {method.name}: {objection}")
    if options.baseline and all(method.name != BASELINE for method in named.values()):
        yield _resolve(family, BASELINE)


class _Samples:
    """A data set's splits, each made once."""

    def __init__(self, dataset: Dataset, options: Options) -> None:
        self._dataset, self._options = dataset, options
        self._made: dict[tuple[int, bool], Sample] = {}

    def get(self, repeat: int, reserve: bool) -> Sample:
        if (repeat, reserve) not in self._made:
            self._made[repeat, reserve] = self._make(repeat, reserve)
        return self._made[repeat, reserve]

    def _make(self, repeat: int, reserve: bool) -> Sample:
        dataset, options, width = self._dataset, self._options, self._dataset.n_features
        is_drawn = options.resplit or dataset.n_given_train is None
        test_size = (options.test_size or 1 / 3) if is_drawn else None
        plan = SplitPlan(dataset.sha256, derive(options.seed, repeat), test_size, "none", reserve)
        train, test, reserved = plan.rows(dataset)
        if not len(test):
            raise InputError(f"{dataset.name}: too few rows to hold any out; add rows or --test")
        is_binary = bool(dataset.row_is_binary[train].all())
        scale = resolve_scale(
            options.scale, is_binary, width if is_drawn else dataset.n_train_features
        )
        is_dense = dataset.is_dense or scale in DENSIFYING
        row_bytes = np.where(is_dense, 8 * width, 12 * dataset.row_nnz.astype(int))
        return Sample(
            dataset,
            replace(plan, scale=scale),
            dataset.y[train],
            dataset.y[test],
            len(reserved),
            X_bytes=int(row_bytes[train].sum()),
            n_bytes=int(row_bytes.sum()) + 24 * len(dataset.y) + _COLUMN_BYTES * width,
        )


def plan_resources(family: Family[Any], trials: list[Trial]) -> Resources:
    """As many workers as the cores and the memory allow, if the largest job ran in each."""
    options: Options = family.options
    budget = parse_size(options.max_memory)
    split_bytes = max(trial.sample.n_bytes for trial in trials)
    needs = [(trial, *family.memory(trial)) for trial in trials]
    largest, job_bytes, alternative = max(needs, key=lambda need: need[1] + need[0].sample.n_bytes)
    # Making a split holds the data twice.
    worker_bytes = PROCESS_BYTES + split_bytes + max(job_bytes, split_bytes)
    if PROCESS_BYTES + worker_bytes > budget:
        if split_bytes > job_bytes:
            is_widened = (
                largest.sample.plan.scale in DENSIFYING and not largest.sample.dataset.is_dense
            )
            alternative = "keep it sparse with --scale maxabs" if is_widened else "use less data"
        if 2 * _COLUMN_BYTES * (width := largest.sample.dataset.n_features) > split_bytes:
            alternative += f"; if few of its {width:,} columns are in use, renumber them"
        raise InputError(
            f"{largest.method.spec} on {largest.sample.dataset.name} needs "
            f"{format_size(PROCESS_BYTES + worker_bytes)}, over the {format_size(budget)} allowed; "
            f"raise --max-memory, or {alternative}"
        )
    cores = options.jobs or loky.cpu_count()
    workers = 1 if options.scheduler else min(cores, (budget - PROCESS_BYTES) // worker_bytes)
    share = (budget - PROCESS_BYTES) // workers
    room = share - PROCESS_BYTES - split_bytes
    needed = max(n_bytes for _, n_bytes, _ in needs)
    return Resources(cores, workers, max(room - _MARGIN_BYTES, min(needed, room)))
