"""Read a result folder's data files, and write them in place of an earlier run's."""

import json
import logging
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchctl.base.errors import InputError, describe
from benchctl.base.storage import locked
from benchctl.report.declared import Record, columns_of, identity
from benchctl.report.folder.csvfile import read_csv, write_csv
from benchctl.report.folder.earlier import editable_hashes, is_edited, keep_earlier
from benchctl.report.folder.migrate import FORMAT_VERSION, migrated_record, migrated_table
from benchctl.report.folder.ownership import PAPER, RECORD, Content, OwnedFolder
from benchctl.report.folder.scorefile import SCORES, read_scores, write_scores
from benchctl.report.results import Results, row_keys

log = logging.getLogger(__name__)

PAGE = "report.html"
DOCUMENTS = ("table.md", "table.tex", PAGE)
_NEEDED_TABLES = ("results", "summary", "curves")
_TABLES = (*_NEEDED_TABLES, "pairs", "across", "tuning", "confusion", "predictions")
_DATA_FILES = {RECORD, SCORES, *(f"{name}.csv" for name in _TABLES)}
_PREDICTIONS, _MODELS = "predictions.csv", "models/"
_RECORD_KEYS = {"family", "command", "options", "settings", "metrics", "data", "files", "columns"}


def read_folder(folder: Path, predictions: bool = True) -> Results:
    """Read a folder of any format so far. Only three of its tables must be there."""
    run = read_record(folder)
    # confusion.csv and across.csv are not read, since they follow from the others.
    names = [*_NEEDED_TABLES, "pairs", "tuning", *(["predictions"] if predictions else [])]
    tables = {
        name: _read_table(folder, name, run)
        for name in names
        if name in _NEEDED_TABLES or _has_file(folder, f"{name}.csv", run)
    }
    if _has_file(folder, SCORES, run):
        return Results(**tables, run=run, scores=read_scores(folder / SCORES, tables["results"]))
    if SCORES in run["files"]:
        log.warning("%s is missing, so nothing can be tested over the test rows", folder / SCORES)
    return Results(**tables, run=run)


def _has_file(folder: Path, name: str, run: Record) -> bool:
    return name in run["files"] and (folder / name).exists()


def _read_table(folder: Path, name: str, run: Record) -> pd.DataFrame:
    table = read_csv(folder / f"{name}.csv", run["columns"][name], columns_of(run))
    try:
        if len(table) != run["rows"][name] or not table["dataset"].isin(run["data"]).all():
            raise ValueError(f"its rows are not the {run['rows'][name]:,} that {RECORD} describes")
        for text in table["params"].unique() if "params" in table else ():
            json.loads(text or "{}")
    except ValueError as error:
        cause = "its params are not JSON" if isinstance(error, json.JSONDecodeError) else error
        raise InputError(
            f"{folder / name}.csv: {cause}; restore it, or run the command again"
        ) from None
    return migrated_table(name, table, run)


def read_record(folder: Path) -> Record:
    """Read run.json, with every key of the current format."""
    path = folder / RECORD
    if (folder / PAPER).exists() and not path.exists():
        runs = ", ".join(sorted(str(each.parent) for each in folder.glob(f"*/{RECORD}")))
        raise InputError(f"{folder}: it holds several runs; give one of {runs}")
    try:
        run = json.loads(path.read_text("utf-8-sig"))
        if run["format_version"] <= FORMAT_VERSION:
            if missing := {*_RECORD_KEYS, "rows"} - run.keys():
                raise KeyError(min(missing))
            return migrated_record(run)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: not the record of a finished run ({describe(error)}); give a result folder"
        ) from None
    raise InputError(f"{path}: format {run['format_version']} is too new; upgrade benchctl")


def claim_folder(folder: Path, n_models: int = 0) -> None:
    """Refuse a folder that cannot be written, or where others' files would be lost."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"--out {folder}: cannot write there ({error.strerror}); give another"
        ) from None
    names = (_DATA_FILES - {_PREDICTIONS}) | set(DOCUMENTS)
    if n_models:
        names |= {_PREDICTIONS, f"{_MODELS}index.json"}
        names |= {f"{_MODELS}{n}.{kind}" for n in range(n_models) for kind in ("json", "npz")}
    with locked(folder):
        _refuse_foreign_files(OwnedFolder(folder, earlier_record(folder).get("files", ())), names)


def earlier_record(folder: Path) -> Record:
    """Read the record of the run that the folder holds, if it holds one."""
    with suppress(InputError):
        return read_record(folder)
    return {}


def _refuse_foreign_files(folder: OwnedFolder, names: Iterable[str]) -> None:
    for name in sorted(names):
        if folder.is_strangers(name):
            raise InputError(
                f"{folder.path / name}: it is not from a run of this benchctl, and would be "
                "replaced; move it, or give another --out"
            )


def write_folder(
    folder: Path,
    found: Results,
    extras: Mapping[str, Content] | None = None,
    keep: Iterable[Path] = (),
    *,
    is_rereport: bool = False,
    overwrite: bool = False,
) -> tuple[OwnedFolder, Results]:
    """Write the data files and `extras`, whole or not at all. The caller holds the folder's lock.

    No path in `keep` is overwritten or removed. The same experiment keeps its saved models, and
    another one's files move to earlier/, unless `overwrite`. With `is_rereport`, the folder's own
    run is being reported again, and all that it stored stays.
    """
    earlier = earlier_record(folder)
    owned = OwnedFolder(folder, earlier.get("files", ()), keep)
    files, shown = _data_files(found), set(earlier.get("presented", ()))
    _refuse_foreign_files(owned, [*files, RECORD, *DOCUMENTS])
    files |= {name: each for name, each in (extras or {}).items() if owned.may_write(name)}
    spared = set()
    if is_rereport:
        spared = (owned.ours - shown - _DATA_FILES) | {_PREDICTIONS}
    elif earlier and _holds_same_run(folder, earlier, found):
        spared = {name for name in owned.ours if name.startswith((_MODELS, _PREDICTIONS))}
        if not overwrite and is_edited(owned, earlier.get("editable", {})):
            keep_earlier(owned, earlier["command"])
    elif earlier and not overwrite:
        keep_earlier(owned, earlier["command"])
    run = _record(found, earlier if spared else {})
    run |= {"presented": sorted(shown), "pictures": earlier.get("pictures", {})}
    run["editable"] = (earlier.get("editable", {}) if is_rereport else {}) | editable_hashes(files)
    owned.commit(files, (owned.ours - spared - shown) | set(DOCUMENTS), run)
    return owned, replace(found, run=run)


def _holds_same_run(folder: Path, earlier: Record, found: Results) -> bool:
    """Tell whether the folder holds the same trials on the same data, with the same results."""

    def about(run: Record) -> list[object]:
        facts = ("sha256", "classes", "description")
        data = {name: [each[fact] for fact in facts] for name, each in run["data"].items()}
        return [data, identity(run), run["methods"], run["other_inputs"]]

    if about(earlier) != about(found.run):
        return False
    try:
        tables = [_read_table(folder, "results", earlier), found.results]
    except InputError:
        return False
    metrics = [name for name in earlier["metrics"] if name in found.results]
    old, new = (row_keys(each, [*identity(earlier), "name", "params"]) for each in tables)
    values = [each[metrics].to_numpy(float, na_value=np.nan) for each in tables]
    return old == new and np.allclose(values[0], values[1], rtol=1e-6, equal_nan=True)


def _frames(found: Results) -> dict[str, pd.DataFrame]:
    frames = {name: getattr(found, name) for name in _TABLES}
    return {name: frame for name, frame in frames.items() if frame is not None and frame.shape[1]}


def _data_files(found: Results) -> dict[str, Content]:
    columns = columns_of(found.run)
    files: dict[str, Content] = {
        f"{name}.csv": partial(write_csv, frame, columns=columns)
        for name, frame in _frames(found).items()
    }
    return files | ({SCORES: partial(write_scores, found)} if any(found.scores) else {})


def _record(found: Results, own: Record) -> Record:
    """Make run.json, which describes the tables too. `own` is the one whose predictions stay."""
    frames = _frames(found)
    columns = {name: list(frame) for name, frame in frames.items()}
    rows = {name: len(frame) for name, frame in frames.items()}
    if "predictions" not in frames and "predictions" in own.get("rows", ()):
        columns["predictions"] = own["columns"]["predictions"]
        rows["predictions"] = own["rows"]["predictions"]
    version = {"format_version": FORMAT_VERSION}
    return version | found.run | version | {"columns": columns, "rows": rows}
