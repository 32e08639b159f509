"""Load a saved model, which has a method for each command that ships it.

Each method imports what it needs, so that a service which only predicts starts quickly.
"""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchctl.base.errors import InputError
from benchctl.data.libsvm.reader import PathLike
from benchctl.data.newrows import NewRows
from benchctl.data.part import EVERY_COLUMN, Reading
from benchctl.metrics.metric import METRICS, Metric
from benchctl.model import Model
from benchctl.options.domains import one_of, whole
from benchctl.options.shared import Options
from benchctl.runs.ship.files import check_target, header, is_marked, write_file, write_table
from benchctl.saved.batch import Batch
from benchctl.saved.choose import choose
from benchctl.saved.predictor import SavedModel
from benchctl.saved.store import FOLDER, INDEX, Entry, models_folder, read_index, read_model

if TYPE_CHECKING:
    from benchctl.saved.evaluate import Evaluation
    from benchctl.saved.explain import Explanation

log = logging.getLogger(__name__)

BEST = "best"
READING = ("encoding", "decimal", "index_base", "keep_column")  # the options for new rows
_OF_REFIT = (*READING, "ignore_column", "jobs", "max_memory", "timeout", "quiet")


def load_model(
    dir: PathLike, method: str | None = None, repeat: int = 0, trust: bool = False, **where: Any
) -> "LoadedModel":
    """Open one saved model, by its SPEC, its name or "best", and by columns such as tau=0.05.

    It has `predict`, `decision_function` and, where the method gives probabilities,
    `predict_proba`. They take raw rows: an array, a sparse matrix, a DataFrame, a dict, a list of
    dicts, or a file's path. `encoding`, `decimal`, `index_base` and `keep_column` say how to read
    those. A user's own model is a pickle, which runs code as it loads; that needs `trust`.

    Its methods `refit`, `evaluate`, `threshold`, `explain` and `export` are the commands of those
    names. Their DATA may also be a DataFrame or a pair (X, y).
    """
    reading = Reading.of(Options(**{name: where.pop(name) for name in READING if name in where}))
    models = models_folder(Path(dir))
    entries, home = read_index(models), _home(models)
    method, where = _resolve_best(entries, home, method, where)
    entry = choose(entries, method, repeat, where)
    if not entry.files:
        raise InputError(f"{entry.trial['name']} left no model ({entry.status}: {entry.message})")
    return LoadedModel(read_model(models, entry, trust), entry, reading, home, trust)


def refit(
    dir: PathLike,
    out: PathLike,
    method: str | None = None,
    *,
    data: Any = None,
    tau: float | None = None,
    delta: float | None = None,
    where: Mapping[str, Any] | None = None,
    repeat: int = 0,
    trust: bool = False,
    **options: Any,
) -> "LoadedModel":
    """Train a run's method on all rows, as `benchctl refit` does, and return the model in `out`.

    The run may be with or without `save`. `where` picks the model by its columns, and the other
    keywords are the command's options.
    """
    from benchctl.report.folder.files import read_folder
    from benchctl.runs.ship import choice, origin
    from benchctl.runs.ship.folder import holds_run

    folder, wanted = Path(dir), dict(where or {})
    if is_unsaved := holds_run(folder) and not (folder / FOLDER / INDEX).is_file():
        entries = choice.run_entries(read_folder(folder, predictions=False))
    else:
        entries, folder = read_index(models := models_folder(folder)), _home(models)
    if tau and any(entry.trial.get("tau") == tau for entry in entries):
        wanted.setdefault("tau", tau)  # the row that was tuned for this limit
    method, wanted = _resolve_best(entries, folder, method, wanted)
    entry = (choice.unsaved_entry if is_unsaved else choose)(entries, method, repeat, wanted)
    columns = None if data is None else origin.columns_of(folder, entry, trust)
    return _refit(folder, entry, columns, Path(out), data, tau, delta, trust, options)


def _home(models: Path) -> Path:
    """Find the folder that has the run's other files, unless the models were copied out alone."""
    return models.parent if models.name == FOLDER else models


def _resolve_best(
    entries: list[Entry], home: Path, method: str | None, where: dict[str, Any]
) -> tuple[str | None, dict[str, Any]]:
    """Put the winner's columns in the place of the method "best"."""
    if method != BEST or any(entry.trial["name"] == BEST for entry in entries):
        return method, where
    if len({entry.trial["spec"] for entry in entries}) == 1:
        return None, where
    from benchctl.runs.ship.choice import winner

    won = winner(home, where)
    return None, {name: won[name] for name in won if name in entries[0].trial} | where


def _refit(
    folder: Path,
    entry: Entry,
    columns: list[str] | None,
    out: Path,
    data: Any,
    tau: float | None,
    delta: float | None,
    trust: bool,
    options: dict[str, Any],
) -> "LoadedModel":
    from benchctl.runs.ship.choice import with_run_facts
    from benchctl.runs.ship.folder import carried_experiment, check_new, write_new
    from benchctl.runs.ship.refit import refitted

    if unknown := options.keys() - set(_OF_REFIT):
        raise InputError(f"refit has no option {min(unknown)}; it has {', '.join(_OF_REFIT)}")
    if entry.status in ("failed", "timeout"):
        raise InputError(f"{entry.trial['name']} has no result ({entry.status}: {entry.message})")
    check_new(out, folder)
    entry = with_run_facts(entry, folder)
    model, new, changes = refitted(folder, entry, columns, data, tau, delta, trust, options)
    more = carried_experiment(folder, out, entry.trial["dataset"], changes)
    write_new(out, folder, "refit", new, model, more)
    return LoadedModel(model, new, Reading(), out, trust)


class LoadedModel(SavedModel):
    """This saved model knows its folder, so it can be refitted, measured and exported."""

    def __init__(
        self, model: Model, entry: Entry, reading: Reading, home: Path, trust: bool
    ) -> None:
        super().__init__(model, entry, reading)
        self._home, self._trust = home.absolute(), trust
        if entry.status != "ok":
            name = entry.trial["name"]
            log.warning("%s has the status %s: %s", name, entry.status, entry.message)

    def refit(
        self,
        out: PathLike,
        data: Any = None,
        tau: float | None = None,
        delta: float | None = None,
        **options: Any,
    ) -> "LoadedModel":
        """Train the method with its tuned parameters on all rows, and return the new model."""
        columns = self._preparation.form.columns
        return _refit(
            self._home, self._entry, columns, Path(out), data, tau, delta, self._trust, options
        )

    def evaluate(
        self,
        data: Any,
        fail: str | Sequence[str] = (),
        out: PathLike | None = None,
        *,
        group_column: str | None = None,
        overwrite: bool = False,
    ) -> "Evaluation":
        """Measure it on later rows. The result has `metrics`, `moved`, `failures` and `notes`."""
        from benchctl.saved.evaluate import COLUMNS, evaluate, limits_of

        known = self._metrics()
        limits = limits_of([fail] if isinstance(fail, str) else fail, known)
        if out:
            check_target(Path(out), header(COLUMNS), "an earlier evaluation", overwrite, data)
        # A column that `predict` would refuse is one that has moved.
        rows = self._grouped_rows(data, group_column, keep_column=(EVERY_COLUMN,))
        found = evaluate(Batch.of(self, rows, self._model.seen), limits, known)
        if out:
            write_table(found.metrics, Path(out))
        return found

    def threshold(
        self,
        data: Any,
        tau: float,
        out: PathLike | None = None,
        delta: float | None = None,
        *,
        group_column: str | None = None,
        drop_seen: bool = False,
        assume_new: bool = False,
    ) -> "LoadedModel":
        """Return the model with a threshold at which P(FPR > tau) <= delta. `out` saves it."""
        from benchctl.runs.ship.folder import carried_experiment, check_new, write_new
        from benchctl.runs.ship.held_out import held_out
        from benchctl.saved.threshold import thresholded, with_limit

        if out:
            check_new(Path(out), self._home)
        rows = self._grouped_rows(data, group_column)
        entry = with_limit(self._entry, tau, delta)
        column = group_column or self._entry.group_column
        held, notes = held_out(self, self._home, rows, column, drop_seen, assume_new)
        for note in notes:
            log.warning("%s", note, extra={"is_notice": True})
        model, entry = thresholded(rows.path, self._model, entry, held)
        if out:
            more = carried_experiment(self._home, Path(out), entry.trial["dataset"], {})
            write_new(Path(out), self._home, "threshold", entry, model, more)
        return LoadedModel(model, entry, self._reading, Path(out or self._home), self._trust)

    def explain(
        self,
        data: Any,
        out: PathLike | None = None,
        *,
        metric: str | None = None,
        rows: int = 5000,
        group_column: str | None = None,
        overwrite: bool = False,
    ) -> "Explanation":
        """Shuffle each column. The result has `importance`, `weights`, `metric` and `notes`."""
        from benchctl.runs.ship.explanation import check_files, write_files
        from benchctl.saved.explain import explain, weights_of

        rows = whole(10).check("--rows", rows)
        if out:
            check_files(Path(out), data, overwrite, weights_of(self) is not None)
        batch = Batch.of(self, self._grouped_rows(data, group_column), self._model.seen)
        found = explain(batch, metric, rows, self._metrics())
        if out and (written := write_files(found, Path(out), self.trial["name"])):
            found.notes.append(f"wrote {', '.join(map(str, written))}")
        return found

    def export(
        self, out: PathLike, format: str = "onnx", *, check: Any = None, overwrite: bool = False
    ) -> list[str]:
        """Write it for onnxruntime or for svm-predict, and return notes on using the file.

        An ONNX file is first compared with `predict`, on made-up rows and on those of `check`.
        """
        from benchctl.saved.export import libsvm

        if self._entry.status == "degenerate":
            raise InputError(
                f"{self.trial['name']} is degenerate, and its file could not say so "
                f"({self._entry.message}); export another method"
            )
        out, what = Path(out), "an earlier export"
        if one_of("onnx", "libsvm").check("--format", format) == "onnx":
            from benchctl.saved.export.checked import MARK, onnx_file

            check_target(out, MARK, what, overwrite, check)
            content, notes = onnx_file(self, None if check is None else self._rows(check))
            write_file([content], out)
            return notes
        if check is not None:
            raise InputError("--check: only an ONNX file can be run here; leave it out")
        check_target(out, libsvm.MODEL_MARK, what, overwrite)
        text, ranges, notes = libsvm.libsvm_files(self)
        beside = out.with_name(f"{out.name}.range")
        if ranges:
            check_target(beside, libsvm.RANGE_MARK, what, overwrite)
            write_file([ranges], beside)
        elif beside.is_file() and is_marked(beside, libsvm.RANGE_MARK):
            beside.unlink()  # it would pass for this model's
        write_file(text, out)
        return [f"scale the rows first, with svm-scale -r {beside}"] * bool(ranges) + notes

    def _metrics(self) -> dict[str, Metric]:
        """List the built-in metrics and, if its code is trusted, the user's own of the run."""
        if self._entry.metric in ("", *METRICS):
            return METRICS
        from benchctl.runs.ship.origin import users_metric

        return METRICS | users_metric(self._home, self._entry, self._trust)

    def _grouped_rows(self, data: Any, group_column: str | None, **reading: Any) -> NewRows:
        """Read rows with their groups, by the run's column unless another is named."""
        if not self._entry.metric:
            from benchctl.runs.ship.choice import with_run_facts

            self._entry = with_run_facts(self._entry, self._home)
        column = group_column or self._entry.group_column
        rows = self._rows(data, group_column=column, **reading)
        if not rows.n_rows:
            raise InputError(f"{rows.path}: it has no rows; check how it was made")
        if group_column and rows.groups is None:
            raise InputError(f"--group-column {group_column}: {rows.path} has no such column")
        if rows.groups is not None and (is_missing := rows.groups == "").any():
            raise InputError(
                f"{rows.path}, row {is_missing.argmax() + 1:,}: its {column} is missing, as in "
                f"{is_missing.sum():,} rows in all; give each row its group, or remove those"
            )
        return rows
