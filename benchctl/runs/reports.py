"""Merge finished runs, report them anew, or compare two."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import fields
from itertools import product
from pathlib import Path
from typing import Any

from benchctl.base.errors import InputError, describe
from benchctl.base.storage import locked
from benchctl.cache.memoize import remembering
from benchctl.cache.store import Cache
from benchctl.data.libsvm.reader import PathLike
from benchctl.options.domains import CODE
from benchctl.options.fields import flag_of
from benchctl.report.assemble import assemble, check_verdict_options
from benchctl.report.changes import Changes, Gate, compare_runs
from benchctl.report.declared import Record, with_metrics
from benchctl.report.folder.experiment import EXPERIMENT, amended
from benchctl.report.folder.files import claim_folder, read_folder, write_folder
from benchctl.report.merge import merge
from benchctl.report.presentation import present
from benchctl.report.results import Results
from benchctl.report.selection import selected
from benchctl.report.view_checks import check_finished
from benchctl.report.views import FigureView, TableView, View, conditions, recorded, views_of


def load_results(
    *folders: PathLike,
    out: PathLike | None = None,
    metric: str | None = None,
    reference: str | None = None,
    where: Mapping[str, Any] | None = None,
    x: str | Sequence[str] | None = None,
    y: str | Sequence[str] | None = None,
    table: str | Sequence[str] | None = None,
    kind: str | Sequence[str] | None = None,
    plots: bool = True,
    overwrite: bool = False,
    **looks: Any,
) -> Results:
    """Read result folders and merge them; with `out`, also write them as `benchctl report` does.

    `where` maps a column to its allowed value or values. If `out` is one of the folders, that
    keeps all its rows, and `where` selects only those of the figures (`x` and `y`, or `kind`) and
    tables (`table`) that are added. `looks` are their other keys, such as `name` or `xscale`.
    """
    if not folders:
        raise InputError("no folder to read; give at least one")
    wanted = conditions(where or {})
    is_own = out is not None and Path(out).resolve() in [Path(each).resolve() for each in folders]
    looks |= {"where": wanted if is_own else {}}
    views = _views(_as_list(x), _as_list(y), _as_list(kind), _as_list(table), looks)
    if wanted and is_own and not views:
        raise InputError("--where would drop rows from the run's own folder; give another --out")
    stays = is_own and not folders[1:]  # and so do its predictions, unread
    with ExitStack() as stack:
        if is_own and out is not None and os.path.isdir(out):
            stack.enter_context(locked(Path(out)))
        stack.enter_context(remembering(stack.enter_context(closing(Cache(fresh=False)))))
        found = merge({str(each): read_folder(Path(each), not stays) for each in folders})
        found = found if is_own else selected(found, wanted)
        run = found.run | recorded([*(views_of(found.run) if stays else ()), *views])
        run["of_file"] = sorted({*run.get("of_file", ())} - {view.stem for view in views})
        asked = (name for name in [metric, *(v.tested for v in views)] if name in found.results)
        run = with_metrics(run, asked) | {"metric": metric or run["metric"]}
        check_verdict_options(run | {"reference": reference}, found.results.to_dict("records"))
        run["reference"] = reference or run["reference"]
        found = assemble(
            found.results, found.curves, run, found.scores, found.tuning, found.predictions
        )
        for view in views:
            check_finished(found, view)
        if out is None:
            return found
        if not is_own:
            claim_folder(Path(out))
            stack.enter_context(locked(Path(out)))
        is_changed = stays and bool(views or metric or reference)
        extras = _amended_experiment(Path(out), run, metric, reference) if is_changed else {}
        owned, found = write_folder(
            Path(out), found, extras, is_rereport=is_own, overwrite=overwrite
        )
        present(owned, found, plots)
        return found


def _as_list(given: str | Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _views(
    xs: list[str], ys: list[str], kinds: list[str], metrics: list[str], looks: dict[str, Any]
) -> list[View]:
    """Pair each x, or else each kind, with a y in order. One of either goes with all the other."""
    subjects = [{"x": x} for x in xs] + [{"kind": kind} for kind in kinds]
    is_uneven = len(subjects) != len(ys) and subjects[1:] and ys[1:]
    if is_uneven or (xs and not ys) or (ys and not subjects):
        raise InputError(
            "--x and --y make a figure together; give both, as often or one of them once"
        )
    shown = [{"y": y} for y in ys] or [{}]
    pairs = zip(subjects, shown) if len(subjects) == len(shown) else product(subjects, shown)
    asked: list[tuple[type[View], dict[str, Any]]] = []
    asked += [(FigureView, subject | y) for subject, y in pairs]
    asked += [(TableView, {"metric": metric}) for metric in metrics]
    keys = {kind: {each.name for each in fields(kind)} for kind, _ in asked}
    if idle := looks.keys() - {"where"}.union(*keys.values()):
        raise InputError(
            f"{flag_of(min(idle))}: no figure or table here takes it; add one that does"
        )
    if looks.get("name") and asked[1:]:
        raise InputError("--name is for one figure or table; add them one at a time")
    return [
        kind(**own | {k: v for k, v in looks.items() if k in keys[kind]}) for kind, own in asked
    ]


def _amended_experiment(
    folder: Path, run: Record, metric: str | None, reference: str | None
) -> dict[str, bytes]:
    """Write what was added into the folder's experiment.toml, so that a rerun makes it again."""

    def change(content: dict[str, Any]) -> dict[str, Any]:
        changed = {"reference": reference} if reference else {}
        if metric and not CODE.holds(content.get("metric")):  # a rerun needs the user's function
            changed["metric"] = metric
        # Its user may have added figures that have not been run yet.
        views = [*views_of(content), *views_of(run)]
        return changed | recorded(views)

    if EXPERIMENT not in run["files"] or not (folder / EXPERIMENT).exists():
        return {}
    try:
        return {EXPERIMENT: amended(folder / EXPERIMENT, change)}
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{folder / EXPERIMENT}: cannot add to it ({describe(error)}); mend it"
        ) from None


def compare_folders(old: PathLike, new: PathLike, fail: Sequence[str]) -> Changes:
    gates = list(map(Gate.of, fail))
    runs = [read_folder(Path(each), predictions=False) for each in (old, new)]
    with closing(Cache(fresh=False)) as cache, remembering(cache):
        return compare_runs(runs[0], runs[1], gates)
