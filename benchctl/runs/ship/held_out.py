"""Pick the rows of a later file on which a threshold may be set: those new to the model."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from benchctl.base.errors import InputError, printable
from benchctl.data.newrows import NewRows
from benchctl.data.tables.spellings import known_groups
from benchctl.model.scored import Scored
from benchctl.saved.batch import TRAINED, Batch
from benchctl.saved.predictor import SavedModel

log = logging.getLogger(__name__)


def held_out(
    saved: SavedModel,
    folder: Path,
    rows: NewRows,
    group_column: str | None,
    drop_seen: bool,
    assume_new: bool,
) -> tuple[Scored, list[str]]:
    """Return the rows that count, and what is to be said of the others.

    A model keeps no names of groups, and one of format 1 no record of its rows, so those are
    sought in the run's data.
    """
    if group_column and rows.groups is None:
        raise InputError(
            f"{rows.path}: each row needs its {printable(group_column)}, since the rows of a group "
            "count as one; add that, or name its column with --group-column"
        )
    seen, trained_groups = saved._model.seen, np.empty(0, object)
    if (seen is None or saved._entry.group_column) and not assume_new:
        seen, trained_groups = _training_rows(saved, folder)
    batch = Batch.of(saved, rows, saved._model.seen or seen)
    batch.require_labels("threshold")
    if TRAINED in batch.left_out and not drop_seen:
        numbers = np.flatnonzero(batch.left_out[TRAINED]) + 1
        raise InputError(
            f"{rows.path}: the model was trained on {len(numbers):,} of its {rows.n_rows:,} rows, "
            f"such as row {numbers[0]:,}, and they would set too low a threshold; give new rows, "
            "or leave those out with --drop-seen"
        )
    if rows.groups is not None and len(trained_groups):
        known = known_groups(set(rows.groups), set(trained_groups))
        is_known = np.array([*map(known.__contains__, rows.groups)])
        batch.left_out["are of a group that the model was trained on"] = is_known
    return batch.scored[batch.counted], batch.notes("do not count")


def _training_rows(saved: SavedModel, folder: Path) -> tuple[Any, Any]:
    from benchctl.runs.logbook import logbook
    from benchctl.runs.ship.origin import training_rows

    try:
        with logbook(quiet=True):
            return training_rows(saved, folder)
    except InputError as error:
        what = "rows" if saved._model.seen is None else "groups"
        raise InputError(
            f"the run's data must show which {what} the model was trained on, but cannot be read "
            f"({str(error).partition(';')[0]}); if DATA has none of those {what}, say so with "
            "--assume-new"
        ) from None
