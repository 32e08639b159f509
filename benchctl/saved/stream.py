"""Score a file a block of rows at a time, as `benchctl predict` does."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.data.labels import coded
from benchctl.data.libsvm.reader import PathLike
from benchctl.data.newrows import NewRows, new_row_blocks
from benchctl.metrics.metric import measure, metrics_of
from benchctl.model.scored import Scored
from benchctl.numerics.threads import read_ahead
from benchctl.saved.batch import left_out_notes, scored_by, training_rows, unusable_labels
from benchctl.saved.predictor import SavedModel, prediction_columns


class Predictions:
    """Iterating gives the columns of each block. Only labelled rows leave anything behind."""

    def __init__(self, saved: SavedModel, path: PathLike) -> None:
        self._saved, self._path = saved, path
        self._evidence: list[tuple[Array, Array, Array, dict[str, Array]]] = []

    def __iter__(self) -> Iterator[dict[str, Array]]:
        saved, model, n_rows = self._saved, self._saved._model, 0
        reading = replace(saved._reading, is_in_blocks=True)
        for rows in read_ahead(
            new_row_blocks(self._path, saved._preparation, saved._labels, reading)
        ):
            numbers = np.arange(n_rows, n_rows := n_rows + rows.n_rows) + 1
            ids = np.full(rows.n_rows, "", object) if rows.ids is None else rows.ids
            scores = self._scores(rows)
            yield {"row": numbers, "id": ids} | prediction_columns(
                scores, model.threshold, model.link is not None, saved.classes_
            )

    def _scores(self, rows: NewRows) -> Array:
        saved, seen, matches = self._saved, self._saved._model.seen, [np.empty(0, bool)]

        def scored(X: Matrix) -> Array:
            if seen and rows.labels is not None:
                matches.append(seen.matches(seen.hashes_of(X)))
            return saved._model.scores(X)

        scores = saved._each_row(rows, scored)
        if rows.labels is not None:
            y = coded(rows.labels, tuple(saved._entry.classes))
            unusable = unusable_labels(saved, rows.labels)
            self._evidence.append((y, scores, np.concatenate(matches), unusable))
        return scores

    def metric_lines(self) -> list[str]:
        """Measure the model on the labelled rows that were new to it, and count the others."""
        if not self._evidence:
            return []
        model = self._saved._model
        entry = self._saved._entry
        (*arrays, unusable) = zip(*self._evidence)
        y, scores, matches = map(np.concatenate, arrays)
        trained, remarks = training_rows(model.seen, matches)
        left_out = {
            cause: np.concatenate([each[cause] for each in unusable]) for cause in unusable[0]
        } | trained
        counted = scored_by(model, entry, Scored(y, scores))[
            ~np.any(list(left_out.values()), axis=0)
        ]
        measured = measure(metrics_of("predict"), counted) if len(counted.y) else {}
        lines = [
            f"{entry.metric_names.get(name, name)}: {value!r}" for name, value in measured.items()
        ]
        return remarks + left_out_notes(left_out) + lines
