"""One function for each family, which the commands call too."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from benchctl.data.reader import PathLike
from benchctl.errors import InputError
from benchctl.experiment import pipeline
from benchctl.experiment.cluster import DaskEngine
from benchctl.experiment.engine import Engine, LocalEngine
from benchctl.experiment.family import Family
from benchctl.experiment.plan import name_sources, plan_resources, plan_trials
from benchctl.experiment.record import run_record
from benchctl.experiment.trial import Outcome
from benchctl.online import mpi
from benchctl.options import DEFAULT_DATA, FplOptions, KlrOptions, OnlineOptions, Options
from benchctl.report.csvfile import typed
from benchctl.report.folder import claim_folder, read_folder, write_folder
from benchctl.report.merge import merge
from benchctl.report.results import Results
from benchctl.report.summary import summarise


def run_online(*data: PathLike, **options: Any) -> Results:
    """`benchctl online`. Options have the flags' names, with lists for the repeatable ones.

    Files are written only if `out` is given. With network="mpi", call it on every rank; those
    but the first get empty tables.
    """
    checked = OnlineOptions(**options)
    if checked.network != "mpi":
        return _run("online", data, checked)
    if mpi.world().rank == 0:
        with mpi.leading():
            return _run("online", data, checked)
    mpi.follow()
    return Results(pd.DataFrame(), pd.DataFrame(), pd.DataFrame(), {})


def run_klr(*data: PathLike, **options: Any) -> Results:
    """`benchctl klr`. Options have the flags' names. Files are written only if `out` is given."""
    return _run("klr", data, KlrOptions(**options))


def run_fpl(*data: PathLike, **options: Any) -> Results:
    """`benchctl fpl`. Options have the flags' names. Files are written only if `out` is given."""
    return _run("fpl", data, FplOptions(**options))


def load_results(*folders: PathLike, out: PathLike | None = None) -> Results:
    """Read result folders and merge them; with `out`, also write them as `benchctl report` does."""
    if not folders:
        raise InputError("no folder to read; give at least one")
    found = merge({str(folder): read_folder(Path(folder)) for folder in folders})
    if out is None:
        return found
    claim_folder(Path(out), found.run)
    return write_folder(Path(out), found)


def _run(name: str, data: tuple[PathLike, ...], options: Options) -> Results:
    sources = name_sources(list(data) or [DEFAULT_DATA])
    with ExitStack() as stack:
        warnings = stack.enter_context(_collected_warnings(options.quiet))
        family: Family[Any] = import_module(f"benchctl.{name}.family").FAMILY(options)
        engine = stack.enter_context(closing(_engine(options)))
        trials = plan_trials(family, sources, engine.add)
        resources = plan_resources(family, trials)
        run = run_record(family, list(data), trials, resources) | {"warnings": list(warnings)}
        if options.dry_run:
            outcomes = [Outcome({"status": "planned", "cached": False})] * len(trials)
        else:
            if options.out:
                claim_folder(Path(options.out), run)
            outcomes = pipeline.run_trials(family, trials, engine, resources)
    results, curves = map(typed, pipeline.tabulate(family, trials, outcomes))
    found = Results(results, typed(summarise(results, run)), curves, run)
    return write_folder(Path(options.out), found) if options.out and not options.dry_run else found


def _engine(options: Options) -> Engine:
    if options.scheduler and not options.dry_run:
        return DaskEngine(options.scheduler)
    runs_user_code = any(":" in spec for spec in options.method)
    is_mpi = isinstance(options, OnlineOptions) and options.network == "mpi"
    return mpi.MpiEngine(runs_user_code) if is_mpi else LocalEngine(runs_user_code)


@contextmanager
def _collected_warnings(quiet: bool) -> Iterator[list[str]]:
    """Each warning is shown once, unless `quiet`, and kept for the record."""
    seen: list[str] = []

    class Once(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if (text := record.getMessage()) not in seen:
                seen.extend([text] * (record.levelno >= logging.WARNING))
                if not quiet or record.levelno < logging.WARNING:
                    logging.getLogger().handle(record)

    logger, handler = logging.getLogger("benchctl"), Once()
    logger.addHandler(handler)
    was_propagating, logger.propagate = logger.propagate, False
    try:
        yield seen
    finally:
        logger.removeHandler(handler)
        logger.propagate = was_propagating
