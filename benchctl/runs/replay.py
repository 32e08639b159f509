"""Answer a repeated command without loading a numerical library.

A finished command leaves in the cache what it printed, the files that it wrote, and a hash of each
file that it read or looked for. If all of those, benchctl's source and the installed packages are
as they were, the answer is too. Without this, importing pandas alone would take longer than a
repeated command may.
"""

import hashlib
import json
import os
import sys
import zipfile
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from benchctl.base.inputs import state_of
from benchctl.base.storage import LOCK, locked, staged
from benchctl.cache import eviction
from benchctl.cache.keys import PACKAGE
from benchctl.report.folder.ownership import RECORD, OwnedFolder, record_bytes
from benchctl.report.tables.cells import Cell, Table
from benchctl.runs.request import Request

_MOST_BYTES = 64 * 2**20
_ABOUT = "about"  # a member's name that no result file has


@dataclass(frozen=True)
class Answer:
    tables: list[Table]
    messages: dict[str, bool]  # each warning or notice, and whether it is a notice
    has_failed: bool = False  # such an answer is never kept


def is_replayable(request: Request) -> bool:
    options = request.options
    is_local = not options.scheduler and getattr(options, "network", None) != "mpi"
    return is_local and not options.dry_run


def _path(request: Request) -> Path:
    sources = [
        (str(path), path.stat().st_mtime_ns)
        for path in PACKAGE.rglob("*.*")
        if path.suffix in (".py", ".html", ".toml")
    ]
    # Installing or removing a package changes its folder's time.
    packages = [
        (entry, os.stat(entry).st_mtime_ns)
        for entry in sys.path
        if entry.endswith("-packages") and os.path.isdir(entry)
    ]
    variables = sorted(
        item for item in os.environ.items() if item[0].startswith(("BENCHCTL_", "NUMBA_"))
    )
    asked = replace(request, options=replace(request.options, fresh=False))
    parts = [
        asked,
        os.getcwd(),
        sorted(sources),
        packages,
        variables,
        sys.path,
        sys.version,
        os.uname().nodename,
    ]
    return eviction.results_folder() / f"{hashlib.sha256(ascii(parts).encode()).hexdigest()}.replay"


def record(
    request: Request,
    answer: Answer,
    inputs: dict[str, str | None],
    run: Any,
    files: dict[str, bytes],
) -> None:
    """Keep the answer and the folder of `run`. `files` are those that differ in a replay."""
    folder = Path(request.options.out or "")
    with suppress(OSError), locked(folder):
        if (folder / RECORD).read_bytes() != record_bytes(run):  # another command came after
            return
        names = run["files"]
        if sum((folder / name).stat().st_size for name in names) > _MOST_BYTES:
            return
        written = {name: (folder / name).read_bytes() for name in names}
        about = {
            "answer": asdict(answer),
            "inputs": inputs,
            "first": {name: _digest(written[name]) for name in files},
        }
        with (
            staged(_path(request), durable=False) as partial,
            zipfile.ZipFile(partial, "w") as archive,
        ):
            archive.writestr(_ABOUT, json.dumps(about))
            for name, data in (written | files).items():
                archive.writestr(name, data)


def replay(request: Request) -> Answer | None:
    """Return the earlier answer, if the folder is missing, empty or as the command left it."""
    try:
        with zipfile.ZipFile(path := _path(request)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        about = json.loads(files.pop(_ABOUT))
        if any(state_of(name) != state for name, state in about["inputs"].items()):
            return None
        with locked(folder := Path(request.options.out or "")):
            if not _restore(folder, files, about["first"]):
                return None
        os.utime(path)
    except (OSError, ValueError, KeyError, zipfile.BadZipFile, NotImplementedError):
        return None
    return Answer(list(map(_table, about["answer"]["tables"])), about["answer"]["messages"])


def _restore(folder: Path, files: dict[str, bytes], first: dict[str, str]) -> bool:
    if os.listdir(folder) == [LOCK]:
        changed = files
    else:
        changed = {n: data for n, data in files.items() if (folder / n).read_bytes() != data}
        if any(_digest((folder / name).read_bytes()) != first.get(name) for name in changed):
            return False
    if changed:
        others = {name: data for name, data in changed.items() if name != RECORD}
        OwnedFolder(folder, files).commit(others, (), json.loads(files[RECORD]))
    return True


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _table(fields: dict[str, Any]) -> Table:
    rows = [[Cell(**cell) for cell in row] for row in fields.pop("rows")]
    return Table(rows=rows, **fields)
