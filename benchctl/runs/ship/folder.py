"""Write the folder of `refit` or `threshold`, which holds one model and its experiment."""

import json
import os
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchctl.base.errors import InputError
from benchctl.base.storage import locked
from benchctl.data.names import dataset_name
from benchctl.model import Model
from benchctl.options import IN_MEMORY
from benchctl.report.folder.experiment import EXPERIMENT, experiment_text
from benchctl.report.folder.ownership import RECORD, OwnedFolder
from benchctl.runs.file_paths import METHODS
from benchctl.saved.store import FORMAT_VERSION, Entry, model_files

_MADE_BY = "made_by"  # the key that tells this folder's record from a run's
_PREAMBLE = "# The experiment that this folder's model came from. `benchctl refit` reads it.\n"


def _record(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / RECORD).read_text("utf-8-sig")))
    return {}


def holds_run(folder: Path) -> bool:
    return "family" in _record(folder)


def recorded_columns(folder: Path, dataset: str) -> list[str] | None:
    """List a table's features, as a run has recorded them since format 3."""
    columns: list[str] | None = _record(folder).get("data", {}).get(dataset, {}).get("columns")
    return columns


def check_new(out: Path, origin: Path, names: Iterable[str] = ()) -> OwnedFolder:
    """Refuse a folder in which anything but an earlier such model would be replaced."""
    if out.resolve() in (origin.resolve(), (origin / "models").resolve()):
        raise InputError(f"--out {out}: that is DIR itself, whose model stays; give another folder")
    if os.path.lexists(out) and not out.is_dir():
        raise InputError(f"--out {out}: that is a file; give a folder")
    record = _record(out)
    owned = OwnedFolder(out, record.get("files", ()) if _MADE_BY in record else ())
    for name in [RECORD, EXPERIMENT, "models/index.json", *names]:
        if owned.is_strangers(name):
            raise InputError(
                f"{out / name}: it is not from refit or threshold, and would be replaced; give "
                "another --out"
            )
    return owned


def write_new(
    out: Path, origin: Path, command: str, entry: Entry, model: Model, more: dict[str, bytes]
) -> None:
    files = model_files([(entry, model)]) | more
    check_new(out, origin)
    with locked(out):
        owned = check_new(out, origin, files)
        owned.commit(files, owned.ours, {"format_version": FORMAT_VERSION, _MADE_BY: command})


def carried_experiment(
    origin: Path, to: Path, dataset: str, changes: dict[str, Any]
) -> dict[str, bytes]:
    """Copy the experiment file and the users' code for another folder, with its paths mended.

    The changes have no relative paths. A value of None removes its key.
    """
    try:
        content = tomllib.loads((origin / EXPERIMENT).read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}
    changes = dict.fromkeys(["figure", "table"]) | changes
    content = {
        key: v for key, v in (_for_one_dataset(content, dataset) | changes).items() if v is not None
    }
    names = content.setdefault("names", {})

    def moved(written: Any) -> Any:
        if isinstance(written, list):
            return [*map(moved, written)]
        path = origin.resolve() / written
        if written == IN_MEMORY or not (path.is_file() or "/" in written or written in names):
            return written
        relative = Path(os.path.relpath(path, to.resolve())).as_posix()
        names[relative] = names.pop(written, written)
        return relative

    content |= {key: moved(content[key]) for key in ("data", "test", "topology") if key in content}
    code = [name for name in _record(origin).get("files", ()) if name.startswith(f"{METHODS}/")]
    kept = OwnedFolder(origin, code).ours
    files = {name: (origin / name).read_bytes() for name in kept if (origin / name).is_file()}
    return files | {EXPERIMENT: experiment_text(content, _PREAMBLE)}


def _for_one_dataset(content: dict[str, Any], dataset: str) -> dict[str, Any]:
    """Keep only that data set's [[data]] table, and make its options the run's own."""
    data = content.get("data")
    for table in data if isinstance(data, list) else ():
        if isinstance(table, dict):
            path = table.pop("path", "")
            if dataset in (name := table.pop("name", path), dataset_name(name)):
                names = content.get("names", {}) | ({path: name} if name != path else {})
                return content | table | {"data": [path], "names": names}
    return content
