"""Lay out the folder of a file with several runs: a folder for each, and named views on top.

Like a repeated command, this loads no numerical library.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchctl.base.errors import InputError
from benchctl.base.storage import locked
from benchctl.report.folder.earlier import keep_earlier
from benchctl.report.folder.ownership import PAPER, RECORD, Content, OwnedFolder
from benchctl.report.tables.cells import Table
from benchctl.report.template import embedded, rendered
from benchctl.runs.request import Request

_PAGE = "report.html"
_ENDINGS = ("png", "pdf", "csv", "tex", "md")


def _record(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if isinstance(found := json.loads(path.read_bytes()), dict) and "files" in found:
            return found
    return {}


def make_room(folder: Path, requests: Mapping[str, Request]) -> None:
    """Move a single run that the folder holds to earlier/, as another run would."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"--out {folder}: cannot write there ({error.strerror}); give another"
        ) from None
    inputs = [path for r in requests.values() for path in (r.own_file, *r.places.paths.values())]
    with locked(folder):
        if earlier := _record(folder / RECORD):
            owned = OwnedFolder(folder, earlier["files"], map(Path, filter(None, inputs)))
            if not any(request.options.overwrite for request in requests.values()):
                keep_earlier(owned, earlier.get("command", ""))
            owned.clear()
        if (folder / PAPER).exists() and not _record(folder / PAPER):
            raise InputError(f"{folder / PAPER}: it is not from benchctl; give another --out")


def gather(
    folder: Path, requests: Mapping[str, Request], tables: dict[str, list[Table]]
) -> list[str]:
    """Copy the named figures and tables to the top, with a page of them. Return their files."""
    files: dict[str, Content] = {}
    runs, figures, named = {}, [], []
    for name, request in requests.items():
        run, stems = _record(folder / name / RECORD), [view.stem for view in request.views]
        captions = {stem: each for stem, each in run.get("captions", {}).items() if stem in stems}
        stems += [page for _, _, *pages in captions.values() for page in pages]
        wanted = {f"{stem}.{ending}" for stem in stems for ending in _ENDINGS}
        copies = {n: (folder / name / n).read_bytes() for n in run["presented"] if n in wanted}
        for stem, (title, caption, *pages) in captions.items():
            pictures = [embedded(copies[n]) for page in pages if (n := f"{page}.png") in copies]
            figures += [(stem, title, caption, pictures)] if pictures else []
        named += [table for table in tables[name] if table.is_named and table.stem in stems]
        runs[name], files = run, files | copies
    title = next(str(r.own_file.name) for r in requests.values() if r.own_file)
    page = rendered("paper.html", title=title, runs=runs, figures=figures, tables=named)
    with locked(folder):
        owned = OwnedFolder(folder, _record(folder / PAPER).get("files", ()), record=PAPER)
        files = {n: each for n, each in (files | {_PAGE: page}).items() if owned.may_write(n)}
        owned.commit(files, owned.ours, {"runs": list(requests)})
    return sorted(files)
