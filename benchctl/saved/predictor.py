"""Offer a saved model as users meet it, with raw rows in and their own labels out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.data.labels import label_text
from benchctl.data.newrows import NewRows, new_rows
from benchctl.data.part import Label, Reading
from benchctl.model import Model
from benchctl.model.scored import predicted_classes, probabilities
from benchctl.saved.store import Entry


class SavedModel:
    """This saved model takes raw rows.

    `classes_` is (negative, positive), more classes in order, or None for real targets. `trial`
    holds the columns that identify its row in results.csv, and `params` its parameters.
    `is_measured` is False for a refit on all rows.
    """

    def __init__(self, model: Model, entry: Entry, reading: Reading) -> None:
        assert model.preparation is not None
        self._model, self._entry, self._reading = model, entry, reading
        self._preparation = model.preparation
        self.trial, self.params, self.is_measured = entry.trial, entry.params, entry.is_measured
        self.classes_ = classes_of(entry.classes)

    def __repr__(self) -> str:
        return f"<SavedModel {self.trial['name']} of {self.trial['dataset']}, with {self.params}>"

    def decision_function(self, X: Any) -> Array:
        """Return the scores less the threshold: above 0 means the positive class.

        More than two classes have a column each, of which the largest wins.
        """
        return self._each_row(self._rows(X), self._model.margins)

    def predict(self, X: Any) -> Array:
        """Return the training data's own labels, or real targets."""
        return labelled(self.decision_function(X), self.classes_)

    @property
    def predict_proba(self) -> Any:
        """Map X to the probabilities of `classes_`. Only a model with probabilities has this."""
        if self._model.link is None:
            raise AttributeError(f"{self.trial['name']} gives scores, and no probabilities")
        return lambda X: probabilities(self._each_row(self._rows(X), self._model.scores))

    @property
    def _labels(self) -> list[Label]:
        """List the training rows' labels, as far as they are known."""
        return [] if self.classes_ is None else self._preparation.form.labels or [*self.classes_]

    def _rows(self, X: Any, **reading: Any) -> NewRows:
        return new_rows(X, self._preparation, self._labels, replace(self._reading, **reading))

    def _each_row(self, rows: NewRows, function: Callable[[Matrix], Array]) -> Array:
        blocks = self._preparation.blocks(rows.raw, rows.n_rows)
        return np.concatenate(
            [*map(function, blocks)]
            or [np.empty((0, k) if (k := len(self._entry.classes)) > 2 else 0)]
        )


def classes_of(classes: Sequence[Label]) -> Array | None:
    are_numbers = not any(isinstance(label, str) for label in classes)
    return np.array(classes, float if are_numbers else object) if classes else None


def labelled(margins: Array, classes: Array | None) -> Array:
    return margins if classes is None else classes[predicted_classes(margins)]


def prediction_columns(
    scores: Array, threshold: float, has_link: bool, classes: Array | None
) -> dict[str, Array]:
    """Make the columns.

    `score` and `probability` are of the positive class, or of many the best.
    """
    margins, k = scores - threshold, 2 if classes is None else len(classes)
    p = probabilities(scores) if has_link else np.full((len(scores), k), np.nan)
    columns = {"score": margins, "probability": p[:, 1], "predicted": labelled(margins, classes)}
    if classes is None or k == 2:
        return columns
    names = (each if isinstance(each, str) else label_text(each) for each in classes.tolist())
    by_class = {f"probability_{name}": column for name, column in zip(names, p.T)}
    return columns | {"score": scores.max(axis=1), "probability": p.max(axis=1)} | by_class
