"""A result folder: written whole or not at all, and never over a file that is not ours."""

import json
import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from benchctl.errors import InputError, describe
from benchctl.report import markup, page, plots
from benchctl.report.csvfile import read_csv, write_csv
from benchctl.report.results import Results
from benchctl.report.tables import build_tables
from benchctl.storage import staged, sweep_partial

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
RECORD = "run.json"
# The options that change how a run is computed, but not what it finds.
INCIDENTAL = {"jobs", "scheduler", "network", "timeout", "max_memory", "out", "fresh"}
INCIDENTAL |= {"quiet", "debug", "dry_run"}

_TABLES = ("results", "summary", "curves")
_FIXED_NAMES = {RECORD, "table.md", "table.tex", "report.html", *(f"{t}.csv" for t in _TABLES)}
_RECORD_KEYS = {"family", "command", "options", "settings", "metrics", "data", "files", "columns"}


def read_folder(folder: Path) -> Results:
    run = _read_record(folder)
    tables = {name: read_csv(folder / f"{name}.csv", run["columns"][name]) for name in _TABLES}
    for name, table in tables.items():
        if len(table) != run["rows"][name] or not set(table["dataset"]) <= run["data"].keys():
            raise InputError(
                f"{folder / name}.csv: its rows are not the {run['rows'][name]:,} that {RECORD} "
                "describes; restore it, or run the command again"
            )
    return Results(**tables, run=run)


def _read_record(folder: Path) -> dict[str, Any]:
    path = folder / RECORD
    try:
        run = json.loads(path.read_text("utf-8-sig"))
        is_newer = run["format_version"] > FORMAT_VERSION
        if not is_newer and (missing := _RECORD_KEYS - run.keys()):
            raise KeyError(min(missing))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}: not the record of a finished run ({describe(error)}); give a result folder"
        ) from None
    if is_newer:
        raise InputError(f"{path}: format {run['format_version']} is too new; upgrade benchctl")
    return run


def claim_folder(folder: Path, run: dict[str, Any]) -> None:
    """Before any work: refuse a folder that cannot be written, or where others' files would be."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"--out {folder}: cannot write there ({error.strerror}); give another"
        ) from None
    names = [path.name for path in folder.iterdir()]
    _refuse_strangers(
        folder, [n for n in names if n in _FIXED_NAMES or plots.is_plot(n, run["family"])]
    )
    if (earlier := _earlier(folder)) and _purpose(earlier) != _purpose(run):
        log.warning("%s held the results of `%s`; they are replaced", folder, earlier["command"])


def _earlier(folder: Path) -> dict[str, Any]:
    with suppress(InputError):
        return _read_record(folder)
    return {}


def _refuse_strangers(folder: Path, names: list[str]) -> None:
    ours = _earlier(folder).get("files", [])
    for name in sorted(names):
        if os.path.lexists(folder / name) and (name not in ours or (folder / name).is_dir()):
            raise InputError(
                f"{folder / name}: it is not from a run of this benchctl, and would be replaced; "
                "move it, or give another --out"
            )


def _purpose(run: dict[str, Any]) -> str:
    options = {name: value for name, value in run["options"].items() if name not in INCIDENTAL}
    return json.dumps([run["family"], run["data"], options, run.get("merged")], sort_keys=True)


def write_folder(folder: Path, found: Results) -> Results:
    """Every file is complete before the first one takes its name."""
    tables, figures = build_tables(found), plots.draw(found)
    frames = {name: getattr(found, name) for name in _TABLES}
    texts = {
        "table.md": markup.markdown(tables),
        "table.tex": markup.latex(tables),
        "report.html": page.render(found.run, tables, figures),
    }
    contents = figures | {name: text.encode() for name, text in texts.items()}
    run: dict[str, Any] = {"format_version": FORMAT_VERSION} | found.run
    run["columns"] = {name: list(frame) for name, frame in frames.items()}
    run["rows"] = {name: len(frame) for name, frame in frames.items()}
    run["files"] = sorted(_FIXED_NAMES | contents.keys())
    writers: dict[str, Callable[[Path], Any]] = {
        f"{name}.csv": partial(write_csv, frame) for name, frame in frames.items()
    }
    # The record is staged last and so renamed first: it marks the other files as ours.
    contents[RECORD] = json.dumps(run, indent=1).encode() + b"\n"
    writers |= {name: partial(Path.write_bytes, data=data) for name, data in contents.items()}
    _refuse_strangers(folder, run["files"])
    outdated = set(_earlier(folder).get("files", [])) - writers.keys()
    sweep_partial(folder)
    with ExitStack() as stack:
        for name, write in writers.items():
            write(stack.enter_context(staged(folder / name)))
        for path in folder.iterdir():
            if path.name in outdated:
                path.unlink()
    return Results(**frames, run=run)
