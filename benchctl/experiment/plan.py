"""Check all input, and expand it into trials, before any work starts."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import product
from typing import Any

from benchctl.base.errors import InputError, printable
from benchctl.base.memory import MB, parse_size
from benchctl.data.dataset import Dataset, load_dataset
from benchctl.data.names import dataset_name
from benchctl.data.part import Reading, Source
from benchctl.experiment.family import AnyFamily
from benchctl.experiment.method_list import MethodList
from benchctl.experiment.resources import PROCESS_BYTES
from benchctl.experiment.split_plan import SplitInfos
from benchctl.experiment.trial import Trial
from benchctl.model.cells import Raw
from benchctl.options import Options
from benchctl.options.fields import flag_of

log = logging.getLogger(__name__)

_UNSCALED_ABOVE = 100


@dataclass(frozen=True)
class Plan:
    trials: list[Trial[Any]]
    refits: list[Trial[Any]]  # on all rows, for --folds with --save; never measured
    method_list: MethodList


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def name_sources(sources: Sequence[Source]) -> dict[str, Source]:
    """Name each source for the tables: by its file's name, or its path if two have one name."""
    paths = list(dict.fromkeys(os.fspath(source) for source in sources if is_path(source)))
    names = [dataset_name(path) for path in paths]
    named: dict[str, Source] = {}
    for number, source in enumerate(sources, 1):
        if not is_path(source):
            named[f"data{number}" if sources[1:] else "data"] = source
            continue
        name, path = dataset_name(source), os.fspath(source)
        named[printable(name if names.count(name) == 1 else path)] = path
    return named


def plan_run(
    family: AnyFamily,
    sources: dict[str, Source],
    keep: Callable[[Dataset, Raw], None],
    data_options: Mapping[str, Options] | None = None,
) -> Plan:
    """Expand data sets x settings x methods x splits. Each data set is handed to `keep`.

    One that has `data_options`, under its name, is read and split by those.
    """
    options: Options = family.options
    if options.test is not None and len(sources) > 1:
        raise InputError(
            "--test goes with a single DATA; an experiment file gives each [[data]] its own `test`"
        )
    method_list = MethodList(family)
    trials = list[Trial[Any]]()
    refits = list[Trial[Any]]()
    for name, source in sources.items():
        own = (data_options or {}).get(name)
        reader = type(family)(own, family.places) if own else family
        dataset = _load(reader, name, source, keep)
        splits = SplitInfos(dataset, reader.options, reader.scale_for(dataset))
        for trial in _trials(reader, method_list, dataset, splits):
            is_refit = options.folds and trial.fold is None
            (refits if is_refit else trials).append(replace(trial, method=family.prepare(trial)))
    method_list.warn_of_unused(family.flags_in_use(trials))
    idle = _idle_options(family, trials) | family.idle_options(trials)
    for name in options.given():
        if name in idle:
            flag = flag_of(f"no_{name}" if getattr(options, name) is False else name)
            log.warning("%s has no effect, as %s", flag, idle[name])
    return Plan(trials, refits, method_list)


def _trials(
    family: AnyFamily, method_list: MethodList, dataset: Dataset, splits: SplitInfos
) -> Iterator[Trial[Any]]:
    options, seen = family.options, set()
    parts = list(product(range(options.repeats), splits.folds))
    if options.folds and options.save:
        parts.append((0, None))
    for shared, size in product(family.settings(dataset), splits.sizes):
        for method in method_list.methods(splits.get(0, splits.folds[0], False, size), shared):
            setting = family.setting_for(method, shared)
            if (identity := (astuple(setting), size, method.spec)) in seen:
                continue
            seen.add(identity)
            for repeat, fold in parts:
                split = splits.get(repeat, fold, family.reserves_negatives(setting), size)
                yield Trial(split, repeat, fold, setting, method)


def _reading(family: AnyFamily) -> Reading:
    options = family.options
    return replace(
        Reading.of(options),
        many_classes=family.takes_many_classes,
        real_targets=family.takes_real_targets,
        budget=max(parse_size(options.max_memory) - PROCESS_BYTES, 64 * MB),
        progress=not options.quiet,
    )


def _load(
    family: AnyFamily, name: str, source: Source, keep: Callable[[Dataset, Raw], None]
) -> Dataset:
    source = family.places.of(source) if isinstance(source, str) else source
    dataset, raw = load_dataset(name, source, _reading(family))
    keep(replace(dataset, ids=None), raw)  # only the results name the rows
    if dataset.description:
        log.warning("%s: %s", name, dataset.description, extra={"is_notice": True})
    if family.options.scale == "none" and dataset.magnitude > _UNSCALED_ABOVE:
        log.warning(
            "%s has values up to %g and is not scaled, so fits may be slow and poor; "
            "try --scale auto",
            *(name, dataset.magnitude),
        )
    return dataset


def _idle_options(family: AnyFamily, trials: Sequence[Trial[Any]]) -> dict[str, str]:
    options, used = family.options, {name for each in trials for name in each.method.uses}
    idle = dict.fromkeys(family.method_options - used, "no method here uses it")
    if not any(trial.method.grid for trial in trials):
        nothing = "no method has a parameter to tune"
        idle |= {"tune_rows": nothing} | ({"tune": nothing} if options.tune else {})
    if not options.tune:
        idle |= dict.fromkeys(["grid", "tune_rows"], "--tune is 0")
    if all(trial.split.dataset.n_given_train is None for trial in trials):
        idle["resplit"] = "there is no test file"
    return idle
