"""Named data sets, and where their files are."""

import difflib
import logging
import os
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchctl.data.download import RemoteFile, download, plain_sha256
from benchctl.data.text import OPENERS
from benchctl.errors import InputError
from benchctl.storage import cache_folder

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the folder inside the package; a checkout has it beside the package.
BUNDLED = next(p for p in (_PACKAGE / "_datasets", _PACKAGE.parent / "datasets") if p.is_dir())


@dataclass(frozen=True)
class Entry:
    name: str
    credit: str
    train: RemoteFile
    test: RemoteFile | None = None
    positive: float | None = None
    synthetic: bool = False


@cache
def catalog() -> dict[str, Entry]:
    entries = {}
    for name, fields in tomllib.loads((BUNDLED / "catalog.toml").read_text("utf-8")).items():
        for part, file_name in (("train", name), ("test", f"{name}.t")):
            if part in fields:
                fields[part] = RemoteFile(file_name, **fields[part])
        entries[name] = Entry(name, **fields)
    return entries


def find_file(file_name: str) -> Path | None:
    """Look among the bundled files, then in $BENCHCTL_DATA, then in the cache."""
    folders = [BUNDLED, os.environ.get("BENCHCTL_DATA"), cache_folder() / "datasets"]
    for folder in filter(None, folders):
        for suffix in ("", *OPENERS):
            if os.path.isfile(path := Path(folder, file_name + suffix)):
                return path
    return None


def whereabouts(entry: Entry) -> str:
    if entry.synthetic:
        return "generated"
    paths = [find_file(remote.name) for remote in (entry.train, entry.test) if remote]
    if not all(paths) or paths[0] is None:
        return "to download"
    places = {BUNDLED: "bundled", cache_folder() / "datasets": "cached"}
    return places.get(paths[0].parent, "$BENCHCTL_DATA")


def locate(name: str, *, progress: bool = False) -> list[Path]:
    """The training file of a named set and its test file if any, downloaded if need be."""
    entry = catalog().get(name)
    if entry is None:
        train = find_file(name) if Path(name).name == name else None
        if train is None:
            close = difflib.get_close_matches(name, catalog(), n=1)
            remedy = f"did you mean {close[0]}?" if close else "see `benchctl datasets list`"
            raise InputError(f"{name}: no such file or catalogue name; {remedy}")
    else:
        train = _obtain(entry.train, progress)
    test = _obtain(entry.test, progress) if entry and entry.test else find_file(f"{name}.t")
    return [train, test] if test else [train]


def _obtain(remote: RemoteFile, progress: bool) -> Path:
    path = find_file(remote.name)
    if path is None:
        return download(remote, cache_folder() / "datasets", progress=progress)
    if remote.sha256 and plain_sha256(path) != remote.sha256:
        log.warning("%s differs from the catalogue's %s (SHA-256)", path, remote.name)
    return path
