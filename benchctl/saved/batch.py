"""Take new rows as evidence about a model: score them, and decide which may count."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError
from benchctl.data.labels import OTHER, coded, label_text, listed_labels
from benchctl.data.newrows import NewRows
from benchctl.data.splitter import CopySplitter, keeping_copies_together
from benchctl.metrics.metric import METRICS, Metric, measure
from benchctl.model import Model
from benchctl.model.scored import Scored
from benchctl.model.seen import SeenRows
from benchctl.model.summary import sampled_rows
from benchctl.numerics.matrices import copy_codes, row_hashes
from benchctl.saved.predictor import SavedModel
from benchctl.saved.store import Entry

TRAINED = "are training rows"
_UNLABELLED, _UNKNOWN = "have no label", "have a label that training never saw"
_FATE = "are left out of the metrics"


@dataclass(frozen=True)
class Batch:
    saved: SavedModel
    rows: NewRows
    scored: Scored  # of all rows; `y` means nothing in those that are left out
    left_out: dict[str, Array]  # marks, by the words that end "So many rows ..."
    remarks: list[str]

    @classmethod
    def of(cls, saved: SavedModel, rows: NewRows, seen: SeenRows | None) -> "Batch":
        model, entry = saved._model, saved._entry
        scores = saved._each_row(rows, model.scores)
        labels = np.full(rows.n_rows, np.nan) if rows.labels is None else rows.labels
        hashes = saved._each_row(rows, seen.hashes_of if seen else row_hashes)
        trained, remarks = training_rows(seen, seen and seen.matches(hashes))
        left_out = unusable_labels(saved, labels) | trained
        _refuse_other_labels(saved, rows.path, labels, left_out)
        y = coded(labels, tuple(entry.classes))
        groups = _groups(rows, y, None if seen and seen.chance else hashes)
        scored = scored_by(model, entry, Scored(y, scores, groups=groups))
        return cls(saved, rows, scored, left_out, remarks)

    @property
    def counted(self) -> Array:
        """List the positions of the rows that have a known label, and are new to the model."""
        return np.flatnonzero(~np.any(list(self.left_out.values()), axis=0))

    def notes(self, fate: str = _FATE) -> list[str]:
        return self.remarks + left_out_notes(self.left_out, fate)

    def require_labels(self, purpose: str) -> None:
        if self.rows.labels is None:
            header = self.saved._preparation.form.header
            remedy = f"add the column {header.label}" if header and header.label else "add them"
            raise InputError(
                f"{self.rows.path}: {purpose} needs labels; {remedy}, or in Python give (X, y)"
            )

    def sample(self, rows: Array, most: int) -> tuple[Matrix, Scored]:
        """Prepare those rows, or so many of them."""
        rows = rows[sampled_rows(len(rows), most)]
        return self.saved._preparation(self.rows.raw, rows), self.scored[rows]


def training_rows(seen: SeenRows | None, matches: Any) -> tuple[dict[str, Array], list[str]]:
    """Judge the rows that equal a training row. Return what to leave out, and what to remark."""
    if seen is None:
        return {}, ["this model keeps no record of its training rows; any among these flatter it"]
    if seen.is_beyond_chance(matches):
        return {TRAINED: matches}, []
    remark = f"{matches.sum():,} rows equal a training row, as by chance, and are counted"
    return {}, [remark] if matches.any() else []


def left_out_notes(left_out: dict[str, Array], fate: str = _FATE) -> list[str]:
    return [
        f"{marks.sum():,} of {len(marks):,} rows {cause}, and {fate}"
        for cause, marks in left_out.items()
        if marks.any()
    ]


def unusable_labels(saved: SavedModel, labels: Array) -> dict[str, Array]:
    is_missing = labels == "" if labels.dtype == object else np.isnan(labels)
    found = {_UNLABELLED: is_missing}
    classes = saved._entry.classes
    if classes and (saved._preparation.form.labels or OTHER not in classes):  # all are on record
        is_known = pd.Series(labels, dtype=labels.dtype).isin(saved._labels).to_numpy()
        found[_UNKNOWN] = ~is_known & ~is_missing
    return found


def _refuse_other_labels(
    saved: SavedModel, path: str, labels: Array, left_out: dict[str, Array]
) -> None:
    """Refuse unknown labels that are the most, or that stand in the place of a whole class."""
    if not (is_unknown := left_out.get(_UNKNOWN, np.zeros(0, bool))).any():
        return
    known = labels[~is_unknown & ~left_out[_UNLABELLED]]
    if is_unknown.sum() > len(known) or len(set(known)) < 2:
        raise InputError(
            f"{path}: {is_unknown.sum():,} of its labels, such as "
            f"{label_text(labels[is_unknown][0])}, are not among the model's "
            f"({listed_labels(saved._labels)}); spell them so, or leave them empty"
        )


def _groups(rows: NewRows, y: Array, hashes: Array | None) -> Array | None:
    """Number the groups. Without any, copies form them, unless rows are often equal by chance."""
    if rows.groups is not None:
        return pd.factorize(rows.groups, sort=True)[0]
    if hashes is None or not rows.n_rows:
        return None
    splitter = keeping_copies_together(np.nan_to_num(y), copy_codes(hashes))
    return splitter.groups if isinstance(splitter, CopySplitter) else None


def scored_by(model: Model, entry: Entry, scored: Scored) -> Scored:
    """Complete the scores with what the model says of them."""
    return replace(
        scored,
        threshold=model.threshold,
        is_log_odds=model.link is not None,
        has_classes=bool(entry.classes),
        estimates_y=not entry.classes or entry.trial.get("loss") == "squared",
        tau=entry.trial.get("tau", 0.0),
        row_losses={},
    )


def watched_metrics(entry: Entry) -> list[Metric]:
    """List those of `predict`, those of the ranking, and the one of the run's verdict."""
    return [
        each
        for each in METRICS.values()
        if "predict" in each.reported_by or each.is_ranking or each.name == entry.metric
    ]


def measured_on(model: Model, entry: Entry, scored: Scored) -> dict[str, float]:
    """Compute the watched metrics, as an entry holds them."""
    found = measure(watched_metrics(entry), scored_by(model, entry, scored))
    found |= {name: draws[0] for name, draws in scored.draws.items()}  # the user's own metrics
    return {name: float(value) for name, value in found.items() if np.isfinite(value)}
