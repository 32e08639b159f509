"""Do one run: plan it, compute its trials, assemble the tables and write the folder."""

import os
import shlex
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from benchctl.base.errors import InputError
from benchctl.base.inputs import note_unrepeatable
from benchctl.base.memory import return_freed_memory
from benchctl.base.storage import locked
from benchctl.cache.memoize import remembering
from benchctl.cache.store import Cache
from benchctl.experiment import pipeline, tabulate
from benchctl.experiment.engine import Engine, LocalEngine
from benchctl.experiment.family import AnyFamily
from benchctl.experiment.plan import Plan, is_path, name_sources, plan_run
from benchctl.experiment.record import run_record
from benchctl.experiment.resources import plan_resources
from benchctl.experiment.schedule import Schedule
from benchctl.experiment.trial import TrialResult
from benchctl.numerics.threads import own_threads
from benchctl.options import DEFAULT_DATA, Options
from benchctl.report.assemble import assemble, check_verdict_options, with_evidence
from benchctl.report.declared import Record, with_metrics
from benchctl.report.figures.render import stop_drawing
from benchctl.report.folder.files import claim_folder, write_folder
from benchctl.report.presentation import present
from benchctl.report.results import Results
from benchctl.runs.archive import experiment_files
from benchctl.runs.logbook import logbook
from benchctl.runs.named import check_views, views_record
from benchctl.runs.request import Request
from benchctl.saved import collect

_WRITING_THREADS = 2  # more would wait for Python


def family_of(name: str, options: Options, *more: Any) -> AnyFamily:
    return import_module(f"benchctl.{name}.family").FAMILY(options, *more)


def run(request: Request) -> Results:
    """Do the run. Under MPI every rank calls this, and all but the first get empty tables."""
    if getattr(request.options, "network", None) != "mpi":
        return _run(request, engine_for(request.options))
    from benchctl.online.network import mpi

    if mpi.world().rank == 0:
        with mpi.leading():
            return _run(request, mpi.MpiEngine())
    mpi.follow()
    return Results(pd.DataFrame(), pd.DataFrame(), pd.DataFrame(), {})


def engine_for(options: Options) -> Engine:
    if not options.scheduler or options.dry_run:
        return LocalEngine()
    from benchctl.experiment.cluster import DaskEngine

    return DaskEngine(options.scheduler)


def _run(request: Request, engine: Engine) -> Results:
    options, sources = request.options, list(request.data) or [DEFAULT_DATA]
    folder = Path(options.out) if options.out and not options.dry_run else None
    with ExitStack() as stack:
        book = stack.enter_context(logbook(options.quiet))
        cache = stack.enter_context(closing(Cache(options.fresh)))
        stack.enter_context(remembering(cache))
        with closing(engine):
            family = family_of(request.family, options, request.places)
            named = name_sources(sources)
            own = {
                name: request.options_of(source)
                for name, source in named.items()
                if isinstance(source, str) and source in request.data_options
            }
            plan = plan_run(family, named, engine.add, own)
            return_freed_memory()  # from here on, only the workers hold the rows
            resources = plan_resources(family, plan.trials)
            record = run_record(family, request.data, plan, resources)
            record = with_metrics(record, (view.tested for view in request.views))
            record |= _of_data_options(request, record, own) if own else {}
            check_verdict_options(record, map(tabulate.identity, plan.trials))
            _check_hashes(request, record)
            record |= {"warnings": book.warnings, "notices": book.notices}
            if options.dry_run or request.views:
                planned = [TrialResult({"status": "planned", "cached": False})] * len(plan.trials)
                check_views(request, found := _tables(family, plan, planned, record))
                if options.dry_run:
                    return found
            if folder:
                claim_folder(folder, len(plan.trials + plan.refits) if options.save else 0)
            if resources.is_tight:
                stop_drawing()
            engine.warm([f"benchctl.{family.name}.jobs"])
            schedule = Schedule(engine, cache, resources, options.timeout)
            trials = plan.trials + (plan.refits if folder else [])
            outcomes = pipeline.run_trials(family, trials, schedule, cache)
        found = _tables(family, plan, outcomes[: len(plan.trials)], record)
        found.run.update(views_record(request, found, folder))
        if folder is None:
            return found
        extras = experiment_files(request, sources, plan, found.run, folder)
        extras |= collect.files(family, trials, outcomes) if options.save else {}
        inputs = _inputs(request, plan, sources)
        n_said = len(book.warnings)
        with locked(folder), own_threads(min(resources.cores, _WRITING_THREADS)):
            owned, found = write_folder(folder, found, extras, inputs, overwrite=options.overwrite)
            present(owned, found, options.plots, options.jobs)
        if book.warnings[n_said:] or not pipeline.are_flawless(outcomes):
            note_unrepeatable()
        return found


def _of_data_options(request: Request, record: Record, own: dict[str, Options]) -> Record:
    """Record the data sets' own options. No flags give those, so the command names the file."""
    data = {name: record["data"][name] | {"options": own[name].recorded()} for name in own}
    command = shlex.join(["benchctl", "run", str(request.own_file)])
    return {"data": record["data"] | data, "command": command, "command_with_repeats": None}


def _check_hashes(request: Request, record: Record) -> None:
    for name, expected in request.hashes.items():
        if name in record["data"] and record["data"][name]["sha256"] != expected:
            raise InputError(
                f"{request.own_file}: {name} has changed since this was written, or is now read "
                "differently (its SHA-256 differs); to run on it as it is, remove its line under "
                "[sha256]"
            )


def _tables(family: AnyFamily, plan: Plan, outcomes: list[TrialResult], record: Record) -> Results:
    trials, scores = plan.trials, [found.scored for found in outcomes]
    family.finish(trials, outcomes)
    is_saved = family.options.save and not family.options.dry_run
    return assemble(
        with_evidence(tabulate.results_table(family, trials, outcomes), scores, family.metrics),
        tabulate.curves_table(family, trials, outcomes),
        record | {"shown": family.shown_for(outcomes)},
        scores,
        tabulate.tuning_table(family, trials, outcomes),
        collect.predictions(family, trials, outcomes) if is_saved else None,
    )


def _inputs(request: Request, plan: Plan, sources: list[Any]) -> list[Path]:
    """List the files that the run read, which its folder may hold."""
    codes = {code.digest: code for each in plan.trials if (code := each.method.recipe.code)}
    paths = [path for code in codes.values() for path in code.paths.values()]
    given: list[Any] = [
        *sources,
        request.options.test,
        *(values.get("test") for values in request.data_options.values()),
        request.own_file,
        *request.places.paths.values(),
    ]
    return [Path(os.fspath(each)) for each in [*paths, *given] if is_path(each)]
