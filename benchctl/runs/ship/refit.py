"""Train one trial of a run again, with its tuned parameters, on all rows."""

import json
import logging
import os
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchctl.base.errors import InputError, TrialError, printable
from benchctl.cache.store import Cache
from benchctl.data.dataset import Dataset
from benchctl.data.labels import label_text
from benchctl.data.part import Source
from benchctl.data.splitter import GroupSplitter
from benchctl.data.tables.table import listed, name_key
from benchctl.experiment.family import AnyFamily, baseline_rows
from benchctl.experiment.method_list import MethodList
from benchctl.experiment.pipeline import run_trials
from benchctl.experiment.plan import is_path, name_sources
from benchctl.experiment.resources import plan_resources
from benchctl.experiment.schedule import Schedule
from benchctl.experiment.split_plan import SplitInfos
from benchctl.experiment.trial import Trial, TrialResult
from benchctl.methods.method import Method, Parameter
from benchctl.model import Model, Sigmoid
from benchctl.model.cells import Raw
from benchctl.model.links import Linked
from benchctl.model.scored import Scored
from benchctl.online.settings import is_drift
from benchctl.options import IN_MEMORY, Options
from benchctl.options.domains import CODE
from benchctl.options.where import matches
from benchctl.runs.logbook import logbook
from benchctl.runs.request import Request
from benchctl.runs.run import engine_for, family_of
from benchctl.runs.ship import origin
from benchctl.saved.collect import entry_of
from benchctl.saved.store import Entry
from benchctl.saved.threshold import UMBRELLA, refuse_too_few, thresholded, with_limit

log = logging.getLogger(__name__)

_LIMIT = ("tau", "delta", "threshold_rule")
_REMEDY = "name the rows to train on with --data"


def refitted(
    folder: Path,
    entry: Entry,
    columns: list[str] | None,
    data: Source,
    tau: float | None,
    delta: float | None,
    trust: bool,
    overrides: dict[str, Any],
) -> tuple[Model, Entry, dict[str, Any]]:
    """Return the new model, its entry, and what has changed in its experiment file.

    Other `data` must have the `columns` that the run's table had, if those are known.
    """
    entry = _limited(entry, tau, delta)
    with (
        _request(folder, entry.trial["dataset"], data) as request,
        logbook(overrides.get("quiet", False)),
    ):
        options = _options(request.options, entry, overrides)
        _require_trust(options, trust)
        dataset, raw = _load(request, options, entry, data)
        if data is not None:
            _refuse_other_columns(dataset, columns)
        if is_drift(dataset):
            raise InputError(f"{dataset.name}: it is one stream, all of which the run has played")
        family = family_of(request.family, _on_all_rows(options, dataset), request.places)
        trial = _trial(family, dataset, entry)
        found = _run(family, trial, raw)
    if found.model is None or found.row["status"] in ("failed", "timeout"):
        raise TrialError(f"{entry.trial['name']} left no model: {found.message}")
    model, new = found.model, entry_of(family, trial, replace(found, scored=None))
    limit = {name: entry.trial[name] for name in _LIMIT if name in entry.trial}
    identity = {name: value for name, value in (new.trial | limit).items() if name != "fold"}
    new = replace(new, trial=identity, metric=entry.metric, measured=entry.measured)
    new = replace(new, message="") if new.status == "ok" else new  # it speaks of test rows
    if trial.split.plan.reserve_negatives and not family.reserves_negatives(trial.setting):
        model, new = _with_umbrella(model, new, trial, raw)
    changes = {} if data is None else _other_data(data) | {"sha256": {dataset.name: dataset.sha256}}
    if overrides.get("ignore_column"):
        changes["ignore_column"] = list(options.ignore_column)
    return model, new, changes


def _limited(entry: Entry, tau: float | None, delta: float | None) -> Entry:
    """Put the limit on false positives into the entry. One that had the umbrella keeps it."""
    rule = entry.trial.get("threshold_rule")
    if tau is not None or rule == UMBRELLA:
        return with_limit(entry, entry.trial["tau"] if tau is None else tau, delta)
    if delta is not None:
        raise InputError("--delta is the umbrella's risk of passing tau; give --tau too")
    if rule:
        log.warning("the threshold rule %s promises nothing of the FPR; --tau T does", rule)
    return entry


def _other_data(data: Source) -> dict[str, Any]:
    changes: dict[str, Any] = {"data": [IN_MEMORY], "test": None, "sha256": None}
    if is_path(data):
        changes["data"] = [os.path.abspath(data) if os.path.exists(data) else os.fspath(data)]
    return changes


def _request(folder: Path, dataset: str, data: Source) -> AbstractContextManager[Request]:
    if data is not None:
        return origin.without_data(folder, dataset)
    try:
        return nullcontext(origin.request_of(folder, dataset))
    except InputError as error:
        if "in memory" not in str(error):
            raise
        raise InputError(f"{folder}: its data were passed in memory; {_REMEDY}") from None


def _options(options: Options, entry: Entry, overrides: dict[str, Any]) -> Options:
    """Narrow the run's options to this one method, untuned, and under the entry's limit."""
    name, spec = entry.trial["name"], entry.trial["spec"]
    changes: dict[str, Any] = {
        "method": spec if name == spec else f"{name}={spec}",
        "baseline": False,
        "save": True,
        "tune": 0,
        "sweep": (),
        "train_rows": (),
        "metric": None,
        "tune_metric": None,
    }
    if entry.trial.get("threshold_rule") == UMBRELLA:
        changes |= {
            each.name: entry.trial[each.name] for each in fields(options) if each.name in _LIMIT
        }
    for each in filter(overrides.get, ("keep_column", "ignore_column")):
        added = getattr(Options(**{each: overrides[each]}), each)
        overrides = overrides | {each: getattr(options, each) + added}
    return replace(options, **changes | overrides)


def _require_trust(options: Options, trust: bool) -> None:
    named = [*options.method, getattr(options, "kernel", "")]
    if not trust and (code := next(filter(CODE.holds, named), None)):
        raise InputError(
            f"{printable(code)}: training it runs code from the folder; if you trust its source, "
            "add --trust (in Python, trust=True)"
        )


def _load(request: Request, options: Options, entry: Entry, data: Source) -> tuple[Dataset, Raw]:
    if data is None:
        try:
            return origin.load_unchanged(request, options, entry)
        except InputError as error:
            raise InputError(f"{error}; {_REMEDY}") from None
    [(name, source)] = name_sources([data]).items()
    try:
        dataset, raw = origin.load(name, source, options, entry)
    except InputError as error:
        cause, is_of_labels, _ = str(error).partition("; give --positive")
        remedy = "; spell the labels as the run's data did" if is_of_labels else ""
        raise InputError(cause + remedy) from None
    if list(dataset.classes) != entry.classes:
        shown = [", ".join(map(label_text, each[:9])) for each in (dataset.classes, entry.classes)]
        log.warning("%s has the classes %s, where the run had %s", name, *shown)
    return dataset, raw


def _refuse_other_columns(dataset: Dataset, trained: list[str] | None) -> None:
    """Refuse other features than those with which the method was tuned and measured."""
    if trained is None:
        return
    then, now = ({name_key(n): n for n in each} for each in (trained, dataset.form.columns or []))
    if missing := [then[key] for key in then if key not in now]:
        raise InputError(
            f"{dataset.name}: the run's features {listed(missing)} are not among its own; add "
            "them, or start a new run"
        )
    if added := [now[key] for key in now if key not in then]:
        raise InputError(
            f"{dataset.name}: it has columns that the run did not measure ({listed(added)}); "
            "leave them out with --ignore-column, or start a new run"
        )


def _on_all_rows(options: Options, dataset: Dataset) -> Options:
    """Ask for folds, whose split of no fold has all rows, and lift LIBSVM's limit on rows."""
    n_rows, solver = len(dataset.y), options.baseline_solver
    if n_rows > baseline_rows(options, n_rows) and solver == "auto":
        solver = "fast"  # for the methods that start from the baseline's SVM
    return replace(
        options,
        folds=2,
        resplit=True,
        test_size=None,
        baseline_rows=max(n_rows, 2),
        baseline_solver=solver,
    )


def _trial(family: AnyFamily, dataset: Dataset, entry: Entry) -> Trial[Any]:
    def agreement(setting: Any) -> int:
        return sum(matches(value, entry.trial.get(name)) for name, value in vars(setting).items())

    has_umbrella, repeat = entry.trial.get("threshold_rule") == UMBRELLA, entry.trial["repeat"]
    splits = SplitInfos(dataset, family.options, family.scale_for(dataset))
    split = splits.get(repeat, None, has_umbrella)
    if has_umbrella:
        n_held = n_rows = len(split.reserved)
        if getattr(family.options, "umbrella_unit", "") != "rows":
            n_held = len(split.reserved.independent_rows(np.random.default_rng(0)))
        refuse_too_few(
            dataset.name, entry, n_held, n_held < n_rows, "the half that it holds out has"
        )
    shared = max(family.settings(dataset), key=agreement)
    method = MethodList(family).methods(split, shared)[0]
    trial = Trial(split, repeat, None, family.setting_for(method, shared), method)
    prepared = family.prepare(replace(trial, fold=1))  # a first split would warn of its test rows
    return replace(trial, method=_as_tuned(prepared, entry.params))


def _as_tuned(method: Method, params: dict[str, Any]) -> Method:
    """Fix the parameters. JSON has made lists of tuples, so each is sought among its own values."""

    def tuned(recorded: Any, parameter: Parameter) -> Parameter:
        known = {json.dumps(v, default=str): v for v in (*parameter.values, parameter.value)}
        return replace(parameter, value=known.get(json.dumps(recorded), recorded), values=())

    own = method.parameters
    fixed = {name: tuned(params[name], own[name]) for name in own if name in params}
    return replace(method, parameters=own | fixed)


def _run(family: AnyFamily, trial: Trial[Any], raw: Raw) -> TrialResult:
    options, resources = family.options, plan_resources(family, [trial])
    with closing(Cache(options.fresh)) as cache, closing(engine_for(options)) as engine:
        engine.add(trial.split.dataset, raw)
        schedule = Schedule(engine, cache, resources, options.timeout)
        with np.errstate(invalid="ignore"):  # a method's own rule finds no positive in the reserve
            return run_trials(family, [trial], schedule, cache)[0]


def _with_umbrella(model: Model, entry: Entry, trial: Trial[Any], raw: Raw) -> tuple[Model, Entry]:
    """Set the threshold on the reserved negatives."""
    split, dataset = trial.split, trial.split.dataset
    if model.link:
        shift = Sigmoid(1.0, split.log_odds_shift)
        model = replace(model, scorer=Linked(model.scorer, model.link), link=shift)
    assert model.preparation is not None
    rows = split.plan.rows(dataset)[2]
    groups = split.reserved.groups if isinstance(split.reserved, GroupSplitter) else None
    held = Scored(dataset.y[rows], model.scores(model.preparation(raw, rows)), groups=groups)
    return thresholded(dataset.name, model, entry, held)
