"""Find the columns that a model relies on (Breiman 2001), and a linear model's weights."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError
from benchctl.base.seeds import stream
from benchctl.data.labels import label_text
from benchctl.metrics.declared import ERROR, LOG_LOSS, MSE
from benchctl.metrics.metric import Metric
from benchctl.metrics.test_rows import RowEvidence
from benchctl.model.scored import Scored
from benchctl.model.summary import most_used
from benchctl.saved.batch import Batch
from benchctl.saved.columns import sources, units
from benchctl.saved.evaluate import metric_named
from benchctl.saved.flatten import flattened
from benchctl.saved.predictor import SavedModel

COLUMNS = ["column", "importance", "ci_low", "ci_high"]

_FEWEST_ROWS, _MOST_COLUMNS = 10, 500
_MOST_SHUFFLES, _SHUFFLED_ROWS = 10, 10_000  # few rows are shuffled more often
_MOST_RESAMPLED = 3  # shuffles, where each may need a bootstrap


@dataclass(frozen=True)
class Explanation:
    importance: pd.DataFrame  # the most important column first
    weights: pd.DataFrame | None  # of a linear model
    metric: str
    notes: list[str]


def explain(
    batch: Batch, metric_name: str | None, most_rows: int, known: Mapping[str, Metric]
) -> Explanation:
    saved, notes = batch.saved, batch.notes()
    batch.require_labels("explain")
    if len(batch.counted) < _FEWEST_ROWS:
        causes = "".join(f"; {note}" for note in notes)
        raise InputError(
            f"{batch.rows.path}: explain needs {_FEWEST_ROWS} labelled rows that are new to the "
            f"model, and has {len(batch.counted)}{causes}"
        )
    X, scored = batch.sample(batch.counted, most_rows)
    if len(scored.y) < len(batch.counted):
        notes.append(f"a sample of {most_rows:,} rows is used; --rows takes more")
    metric = _metric(metric_name, saved._entry.metric, scored, known)
    places = _prepared_columns(saved, X)
    if X.shape[1] > _MOST_COLUMNS and not saved._preparation.form.header:
        notes.append(f"only the {_MOST_COLUMNS} most used columns are shuffled")
    scored = replace(scored, scores=saved._model.scores(X))  # rounded as the shuffled rows are
    before, rows = metric.evidence_of([scored]), []
    for name, columns in places.items():
        shuffles = islice(_shuffles(X, columns), None if metric.per_row else _MOST_RESAMPLED)
        after = [replace(scored, scores=_rescored(saved, X, scored.scores, Z)) for Z in shuffles]
        rows.append((name, *_worsening(metric, before, after)))
    table = pd.DataFrame(rows, columns=COLUMNS)
    table = table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
    weights = weights_of(saved)
    if weights is not None:
        numbers = weights[1:].query("value == ''").drop(columns="value")
        table = table.merge(numbers, "left", "column")
    return Explanation(table, weights, metric.name, notes)


def _metric(named: str | None, of_run: str, scored: Scored, known: Mapping[str, Metric]) -> Metric:
    """Take the named metric, else the run's, else the first usual one that the model has."""
    if named:
        candidates = [metric_named("--metric", named, known)]
    else:
        candidates = [*filter(None, [known.get(of_run)]), LOG_LOSS, ERROR, MSE]
    for metric in candidates:
        if metric.is_tested and metric.applies_to(scored):
            return metric
    raise InputError(f"--metric {named}: it has no interval for this model on these rows")


def _prepared_columns(saved: SavedModel, X: Matrix) -> dict[str, list[int]]:
    """List the prepared columns that each original one became."""
    form, named = saved._preparation.form, sources(saved._preparation)
    ignored = {str(column + form.index_base) for column in form.ignored}
    places: dict[str, list[int]] = {}
    for column in range(len(named)) if form.header else most_used(X, _MOST_COLUMNS).tolist():
        if named[column].column not in ignored:
            places.setdefault(named[column].column, []).append(column)
    return places


def _shuffles(X: Matrix, columns: list[int]) -> Iterator[Matrix]:
    n_rows, is_moved = X.shape[0], np.isin(np.arange(X.shape[1]), columns)
    rng = stream(0, "explain", columns[0])
    for _ in range(min(max(_SHUFFLED_ROWS // n_rows, 1), _MOST_SHUFFLES)):
        order = rng.permutation(n_rows)
        if sparse.issparse(X):
            moved = X @ sparse.diags(is_moved.astype(float))
            yield (X - moved + moved[order]).sorted_indices()
        else:
            yield np.where(is_moved, X[order], X)


def _rescored(saved: SavedModel, X: Matrix, scores: Array, shuffled: Matrix) -> Array:
    """Score the shuffled rows. A rare value's column changes few, and the rest keep their score."""
    changed = np.flatnonzero((shuffled != X).sum(axis=1))
    if 2 * len(changed) > len(scores):
        return saved._model.scores(shuffled)
    scores = scores.copy()
    if len(changed):
        scores[changed] = saved._model.scores(shuffled[changed])
    return scores


def _worsening(metric: Metric, before: RowEvidence, shuffles: list[Scored]) -> Array:
    """Return the paired difference and its interval, whose ends are averaged over the shuffles."""
    is_by_row = metric.per_row and not metric.evidence  # then each row is averaged first
    found = []
    for repeats in [shuffles] if is_by_row else [[each] for each in shuffles]:
        change = metric.evidence_of(repeats).less(before)[0]  # type: ignore[arg-type]
        is_nil = change.value == 0 and np.isnan(change.low)  # no row has changed
        ends = (0.0, 0.0) if is_nil else (change.low, change.high)
        found.append([change.value, *ends])
    value, low, high = np.mean(found, axis=0)
    worsening = [value, low, high] if metric.direction == "lower" else [-value, -high, -low]
    return np.array(worsening) + 0  # which turns -0.0 into 0.0


def weights_of(saved: SavedModel) -> pd.DataFrame | None:
    """Tabulate the intercept, then what a unit of each number, a gap or a category adds to `score`.

    A gap counts as the column's mean in training, and adds its own weight to that.
    """
    linear = flattened(saved._model)
    if linear is None or linear.basis is not None:
        return None
    origin, unit = units(saved._preparation)
    weights = linear.coef.reshape(len(unit), -1) / unit[:, None]
    intercept = linear.intercept - saved._model.threshold - origin @ weights
    classes = saved._entry.classes
    names = [f"weight_{label_text(each)}" for each in classes] if classes[2:] else ["weight"]
    named = sources(saved._preparation)
    return pd.DataFrame(
        {
            "column": ["(intercept)", *(each.column for each in named)],
            "value": ["", *(each.value or "" for each in named)],
        }
        | dict(zip(names, np.vstack([intercept, weights]).T))
    )
