"""Count how many test rows of each class got each prediction, for confusion.csv."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchctl.base.arrays import Array
from benchctl.model.scored import Scored
from benchctl.report.declared import Record, table_columns, unit_columns

MAX_FULL_CLASSES = 100  # beyond, counts of zero are left out


def confusion_matrix(scored: Scored) -> Array:
    k = scored.n_classes
    return np.bincount(k * scored.actual + scored.predicted, minlength=k * k).reshape(k, k)


def confusion(results: pd.DataFrame, run: Record, scores: Sequence[Scored | None]) -> pd.DataFrame:
    places, labels, predicted, counts = [], [], [], []
    for place, (scored, dataset) in enumerate(zip(scores, results["dataset"])):
        if scored is None or not (k := len(classes := run["data"][dataset]["classes"])):
            continue
        found = confusion_matrix(scored).ravel()
        cells = np.arange(k * k) if k <= MAX_FULL_CLASSES else np.flatnonzero(found)
        places += [place] * len(cells)
        labels += [classes[code] for code in cells // k]
        predicted += [classes[code] for code in cells % k]
        counts += found[cells].tolist()
    if not places:
        return pd.DataFrame()
    trials = results[[*table_columns(run), "method", "spec", "name", *unit_columns(run)]].iloc[
        places
    ]
    return trials.reset_index(drop=True).assign(label=labels, predicted=predicted, count=counts)
