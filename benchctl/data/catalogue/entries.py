"""List the named data sets, and find their files."""

import difflib
import logging
import os
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchctl.base.errors import InputError
from benchctl.base.inputs import note_file
from benchctl.base.storage import downloads_folder
from benchctl.data.catalogue.download import RemoteFile, download, plain_sha256
from benchctl.data.libsvm.reader import read_files
from benchctl.data.part import Reading
from benchctl.data.text import OPENERS

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).resolve().parents[2]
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
    folders = [BUNDLED, os.environ.get("BENCHCTL_DATA"), downloads_folder()]
    for folder in filter(None, folders):
        for suffix in ("", *OPENERS):
            note_file(path := Path(folder, file_name + suffix))
            if os.path.isfile(path):
                return path
    return None


def whereabouts(entry: Entry) -> str:
    if entry.synthetic:
        return "generated"
    paths = [
        find_file(remote.name)
        for remote in (entry.train, entry.test)
        if remote and not remote.is_optional
    ]
    if not all(paths) or paths[0] is None:
        return "to download"
    places = {BUNDLED: "bundled", downloads_folder(): "cached"}
    return places.get(paths[0].parent, "$BENCHCTL_DATA")


def locate(name: str, *, progress: bool = False) -> list[Path]:
    """Find a named set's training file and any test file, and download them if need be."""
    entry = catalog().get(name)
    if entry is None:
        train = find_file(name) if Path(name).name == name else None
        if train is None:
            close = difflib.get_close_matches(name, catalog(), n=1)
            remedy = f"did you mean {close[0]}?" if close else "see `benchctl datasets list`"
            raise InputError(f"{name}: no such file or catalogue name; {remedy}")
        return [train, test] if (test := find_file(f"{name}.t")) else [train]
    is_at_hand = find_file(entry.train.name) is not None
    paths = [_obtain(entry.train, progress)]
    if entry.test is None:
        return paths
    if entry.test.is_optional and is_at_hand and not find_file(entry.test.name):
        log.warning(
            "%s has no %s beside it, so its rows are split, and the results are not those on the "
            "official test file; `benchctl datasets fetch %s` downloads that",
            *(paths[0], entry.test.name, name),
        )
        return paths
    return [*paths, _obtain(entry.test, progress)]


def fetch_all(name: str) -> list[Path]:
    """Do what `locate` does, and download an optional test file too."""
    if (entry := catalog().get(name)) is None:
        return locate(name)
    return [_obtain(remote, progress=True) for remote in (entry.train, entry.test) if remote]


def _obtain(remote: RemoteFile, progress: bool) -> Path:
    path = find_file(remote.name)
    if path is None:
        return download(remote, downloads_folder(), progress=progress)
    fault = remote.sha256 and plain_sha256(path) != remote.sha256 and "its SHA-256 differs"
    if remote.is_optional and (n_rows := len(read_files([path], Reading())[0].y)) != remote.rows:
        fault = f"it has {n_rows:,} rows, not {remote.rows:,}"
    if fault:
        raise InputError(
            f"{path}: this is not the catalogue's {remote.name} ({fault}); remove it to have that "
            "downloaded, or give its path as DATA to use it all the same"
        )
    return path
