"""Write and read `models/`: index.json, and for each model N a tree N.json and its arrays N.npz.

The index has each file's SHA-256. Reading builds only the dataclasses in `KINDS`, from numbers and
text, so a built-in model runs no code from the folder. A user's is a pickle inside an array.
"""

import hashlib
import io
import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchctl.base.errors import InputError, describe
from benchctl.base.packing import pack, unpack
from benchctl.data.part import Label
from benchctl.model import Model
from benchctl.model.preparation import Preparation
from benchctl.saved.kinds import KINDS, RUNS_CODE

FORMAT_VERSION = 2
FOLDER, INDEX = "models", "index.json"

_RESTORE = "restore it, or run the command again with --save"


@dataclass(frozen=True, kw_only=True)
class Entry:
    """An entry is what the index says of one trial."""

    trial: dict[str, Any]  # its identifying columns in results.csv
    status: str
    message: str
    params: dict[str, Any]
    is_measured: bool  # False for the refit on all rows under --folds
    positive: Label | None  # None unless there are two classes
    negative: Label | None
    classes: list[Label]  # none for real targets
    metric_names: dict[str, str]  # where its family has other names for error and mse
    files: dict[str, str]  # each one's SHA-256; empty if the trial left no model
    metric: str = ""  # of the run's verdict
    measured: dict[str, float] = field(default_factory=dict)  # on the run's test rows
    group_column: str | None = None  # of a run that kept groups apart; it may be `QID`


def model_files(models: Iterable[tuple[Entry, Model | None]]) -> dict[str, bytes]:
    """Return the folder's files, by their paths below the result folder."""
    files: dict[str, bytes] = {}
    index, names = [], {cls: name for name, cls in KINDS.items()}
    for number, (entry, model) in enumerate(models):
        own = {}
        if model:
            tree, arrays = pack(model, names.__getitem__)
            np.savez(buffer := io.BytesIO(), **arrays)  # type: ignore[arg-type]
            own[f"{number}.json"] = _json(_about(entry) | {"model": tree})
            own[f"{number}.npz"] = buffer.getvalue()
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in own.items()}
        index.append(vars(entry) | {"files": digests})
        files |= own
    files[INDEX] = _json({"models": index})
    return {f"{FOLDER}/{name}": data for name, data in files.items()}


def _about(entry: Entry) -> dict[str, Any]:
    """Return what a model's own file repeats of the index, and so what its SHA-256 covers."""
    return {name: value for name, value in vars(entry).items() if name != "files"}


def _json(content: dict[str, Any]) -> bytes:
    return json.dumps({"format_version": FORMAT_VERSION} | content, indent=1).encode() + b"\n"


def models_folder(folder: Path) -> Path:
    """Find the models in a result folder, or in the folder itself if it was copied out alone."""
    for candidate in (folder / FOLDER, folder):
        if (candidate / INDEX).is_file():
            return candidate
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; give the --out of a run with --save")
    raise InputError(f"{folder}: it holds no saved models; run the command again with --save")


def read_index(folder: Path) -> list[Entry]:
    content = _read_json(folder / INDEX)
    try:
        entries = content["models"]
        for entry in entries if content["format_version"] == 1 else ():
            is_real = entry["positive"] is None
            entry["classes"] = [] if is_real else [entry["negative"], entry["positive"]]
        return [Entry(**entry) for entry in entries]
    except (KeyError, TypeError) as error:
        raise _damaged(folder / INDEX, error) from None


def read_model(folder: Path, entry: Entry, trust: bool) -> Model:
    tree_path, arrays_path = (folder / Path(name).name for name in sorted(entry.files))
    content = _read_json(tree_path)
    stored = {path: _read(path) for path in (tree_path, arrays_path)}
    for path, data in stored.items():
        # Git may have changed a text file's line ends.
        plain = data.replace(b"\r\n", b"\n") if path is tree_path else data
        if hashlib.sha256(plain).hexdigest() != entry.files.get(path.name):
            raise InputError(f"{path}: it is damaged, cut short or edited (SHA-256); {_RESTORE}")

    if content["format_version"] == 1:
        content = _about(entry) | _classes_in_record(folder, entry) | content
    if any(content.get(name) != value for name, value in _about(entry).items()):
        raise InputError(
            f"{folder / INDEX}: it is edited, and contradicts {tree_path.name}; {_RESTORE}"
        )

    def class_of(kind: str) -> type:
        if KINDS[kind] in RUNS_CODE and not trust:
            raise InputError(
                f"{tree_path}: the model of {entry.trial['spec']} is a pickle, and loading it runs "
                "its code; if you trust its source, add --trust (in Python, trust=True)"
            )
        return KINDS[kind]

    try:
        with np.load(io.BytesIO(stored[arrays_path]), allow_pickle=False) as arrays:
            model = unpack(content["model"], dict(arrays), class_of)
        if not (isinstance(model, Model) and isinstance(model.preparation, Preparation)):
            raise TypeError("it holds no model")
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise _damaged(tree_path, error) from None
    return model if content["format_version"] > 1 else _with_usage(model, model.preparation)


def _classes_in_record(folder: Path, entry: Entry) -> dict[str, Any]:
    """Read the classes from any run.json, since only it can confirm them in format 1."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        run = json.loads((folder.parent / "run.json").read_bytes())
        facts = run["data"][entry.trial["dataset"]]
        return {name: facts[name] for name in ("positive", "negative")}
    return {}


def _with_usage(model: Model, preparation: Preparation) -> Model:
    """Estimate from its means how often each column is used, which format 1 did not count."""
    form, means = preparation.form, np.abs(preparation.encoding.fill)
    columns = np.arange(len(means)) if form.in_use is None else form.in_use
    shares = means > 0 if preparation.is_dense else np.minimum(means, 1)
    usage = {int(column): float(share) for column, share in zip(columns, shares) if share > 0.01}
    return replace(model, preparation=replace(preparation, form=replace(form, usage=usage)))


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; {_RESTORE}") from None


def _read_json(path: Path) -> dict[str, Any]:
    text = _read(path)
    try:
        content = json.loads(text)
        is_known = content["format_version"] <= FORMAT_VERSION
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise _damaged(path, error) from None
    if not is_known:
        raise InputError(f"{path}: format {content['format_version']} is too new; upgrade benchctl")
    return content


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path}: it is damaged or cut short ({describe(error)}); {_RESTORE}")
