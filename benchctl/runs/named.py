"""Choose a run's figures and tables: its file's, and those that `report` added to its folder."""

from contextlib import suppress
from pathlib import Path

from benchctl.base.errors import InputError
from benchctl.base.inputs import note_file
from benchctl.report.declared import Record
from benchctl.report.folder.experiment import EXPERIMENT
from benchctl.report.folder.files import earlier_record
from benchctl.report.results import Results
from benchctl.report.view_checks import check_finished, check_plan
from benchctl.report.views import recorded, views_of
from benchctl.runs.request import Request


def check_views(request: Request, planned: Results) -> None:
    for view in request.views:
        try:
            check_plan(planned, view)
        except InputError as error:
            raise InputError(f"{request.own_file}: [[{view.key}]] {view.stem}: {error}") from None


def views_record(request: Request, found: Results, folder: Path | None) -> Record:
    """Return what run.json holds of the run's figures and tables.

    Its `of_file` names those of an experiment file other than the folder's own, which last only
    while it names them. The others stay while the folder gets runs on the same data.
    """
    file = request.own_file
    is_own = bool(folder and file and file.resolve() == (folder / EXPERIMENT).resolve())
    earlier, kept = earlier_record(folder) if folder and not is_own else {}, []
    is_same_family = earlier.get("family") == request.family
    if is_same_family and earlier["data"].keys() == found.run["data"].keys():
        for view in views_of(earlier):
            with suppress(InputError):
                if view.stem not in earlier.get("of_file", ()):
                    check_finished(found, view)
                    kept.append(view)
    if folder and kept:
        note_file(folder / EXPERIMENT)  # a repeated command must not bring them to a new folder
    of_file = [] if is_own else [view.stem for view in request.views]
    views = recorded([*kept, *request.views])
    return views | {"of_file": of_file, "company": list(request.company)}
