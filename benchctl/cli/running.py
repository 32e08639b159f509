"""Answer a run's command from the cache if that is possible, and else compute the run."""

import logging
from dataclasses import replace
from pathlib import Path

import typer

from benchctl.base import inputs
from benchctl.base.errors import printable
from benchctl.cli import terminal
from benchctl.cli.ending import FAILED
from benchctl.cli.next_step import show_ending
from benchctl.data.names import dataset_name
from benchctl.options import DEFAULT_DATA
from benchctl.runs import replay
from benchctl.runs.logbook import logbook
from benchctl.runs.replay import Answer
from benchctl.runs.request import Request

log = logging.getLogger(__name__)


def run_request(request: Request) -> None:
    names = "+".join(map(dataset_name, request.data or [DEFAULT_DATA])).encode(errors="replace")
    usual = Path("results", request.family, names[:200].decode(errors="ignore"))
    request = request if request.options.out else request.into(usual)
    if answer := _replayed(request) or _computed(request):
        terminal.show_tables(answer.tables)
        if not request.options.quiet:
            show_ending(str(request.options.out), request.options, answer.tables)
        if answer.has_failed:
            raise typer.Exit(FAILED)


def run_paper(file: Path, requests: dict[str, Request]) -> None:
    """Run each request into a folder of its own, and print the tables that the file names."""
    from benchctl.runs import paper

    options = next(iter(requests.values())).options
    folder = Path(options.out or Path("results", file.stem))
    requests = {name: request.into(folder / name) for name, request in requests.items()}
    is_written = not any(request.options.dry_run for request in requests.values())
    if is_written:
        paper.make_room(folder, requests)
    answers = {name: _replayed(request) for name, request in requests.items()}
    pending = [name for name, answer in answers.items() if not answer]
    for name in pending[1:] if is_written else ():
        _check(requests[name])
    for name in pending:
        if not options.quiet:
            typer.echo(f"Run {name}", err=True)
        answers[name] = _computed(requests[name])
    tables = {name: answer.tables for name, answer in answers.items() if answer}
    if tables.keys() != requests.keys():  # a dry run, or an MPI rank other than the first
        return
    files = paper.gather(folder, requests, tables)
    for name, own in tables.items():
        terminal.show_tables([t for t in own if t.is_named or not requests[name].views])
    if not options.quiet:
        listed = ", ".join(name for name in files if name.endswith((".pdf", ".tex", ".html")))
        first = next(iter(requests))
        show_ending(f"{folder}: {printable(listed)}", requests[first].options, tables[first])
    if failed := [name for name, answer in answers.items() if answer and answer.has_failed]:
        log.warning("some trials failed; see the tables of the runs %s", ", ".join(failed))
        raise typer.Exit(FAILED)


def _replayed(request: Request) -> Answer | None:
    options = request.options
    if options.fresh or not replay.is_replayable(request) or not (found := replay.replay(request)):
        return None
    with logbook(options.quiet):
        for text, is_notice in found.messages.items():
            log.warning("%s", text, extra={"is_notice": is_notice})
    return found


def _check(request: Request) -> None:
    """Refuse a later run's bad input before the first run starts."""
    from benchctl.runs.run import run

    run(replace(request, options=replace(request.options, dry_run=True, quiet=True)))


def _computed(request: Request) -> Answer | None:
    """Compute the run. A dry run, and an MPI rank other than the first, have no answer."""
    from benchctl.runs.warming import warm_workers

    warm_workers(request.family, request.options, is_command=True)

    from benchctl.report.declared import columns_of
    from benchctl.report.folder.csvfile import csv_bytes
    from benchctl.report.results import FAILED as NO_RESULT
    from benchctl.runs.run import run

    with inputs.noting() as noted:
        found = run(request)
    if found.run and request.options.dry_run:
        terminal.show_plan(found)
    if not found.run or request.options.dry_run:
        return None
    messages = dict.fromkeys(found.run["notices"], True)
    messages |= dict.fromkeys(found.run["warnings"], False)
    has_failed = bool(found.results["status"].isin(NO_RESULT).any())
    answer = Answer(found.presented_tables, messages, has_failed)
    if inputs.UNREPEATABLE not in noted.values() and replay.is_replayable(request):
        cached = csv_bytes(found.results.assign(cached=True), columns_of(found.run))
        replay.record(request, answer, noted, found.run, {"results.csv": cached})
    return answer
