"""Set a new threshold for a saved model, by the umbrella."""

from dataclasses import replace

import numpy as np

from benchctl.base.errors import InputError
from benchctl.base.seeds import stream
from benchctl.data.splitter import GroupSplitter
from benchctl.metrics.metric import METRICS
from benchctl.model import Model
from benchctl.model.scored import Scored
from benchctl.model.umbrella import umbrella_size, umbrella_threshold
from benchctl.options.domains import SHARE
from benchctl.saved.batch import measured_on
from benchctl.saved.store import Entry

UMBRELLA = "umbrella"


def with_limit(entry: Entry, tau: float, delta: float | None) -> Entry:
    """Note the promise in the entry. Its measures of the labels, which now change, are dropped."""
    if len(entry.classes) != 2:
        has = f"{len(entry.classes)} classes" if entry.classes else "real targets"
        raise InputError(
            f"--tau: a false positive needs two classes, and this model has {has}; run again with "
            "--positive"
        )
    delta = entry.trial.get("delta", 0.05) if delta is None else delta
    limit = {"tau": SHARE.check("--tau", tau), "delta": SHARE.check("--delta", delta)}
    trial = entry.trial | limit | {"threshold_rule": UMBRELLA}
    if trial == entry.trial:
        return entry
    return replace(entry, trial=trial, measured=_unchanged_measures(entry, tau))


def refuse_too_few(where: str, entry: Entry, n_held: int, has_groups: bool, how: str) -> None:
    tau, delta = entry.trial["tau"], entry.trial["delta"]
    if n_held < (needed := umbrella_size(tau, delta)):
        raise InputError(
            f"{where}: the umbrella needs {needed:,} "
            f"{'groups with a negative' if has_groups else 'negatives'} at tau = {tau:g} and "
            f"delta = {delta:g}, and {how} {n_held:,}; add rows, or raise --tau or --delta"
        )


def thresholded(where: str, model: Model, entry: Entry, held: Scored) -> tuple[Model, Entry]:
    """Set the threshold on one negative from each group of the held-out rows.

    The entry, which is `with_limit`, takes the measures that the threshold changes from those rows.
    """
    negatives = held[held.y < 0]
    n_rows = len(negatives.y)
    if negatives.groups is not None:
        splitter = GroupSplitter(negatives.y, negatives.groups)
        negatives = negatives[splitter.independent_rows(stream(0, UMBRELLA))]
    n_held = len(negatives.y)
    refuse_too_few(where, entry, n_held, n_held < n_rows, "the rows that count have")
    tau, delta = entry.trial["tau"], entry.trial["delta"]
    model = replace(model, threshold=umbrella_threshold(negatives.scores, negatives.y, tau, delta))
    found = measured_on(model, entry, held)
    found = {name: found[name] for name in found if np.ptp(held.y) or METRICS[name].among}
    return model, replace(entry, measured=found | _unchanged_measures(entry, tau))


def _unchanged_measures(entry: Entry, tau: float) -> dict[str, float]:
    """Keep the measures that a new threshold for this tau does not change."""
    return {
        name: value
        for name, value in entry.measured.items()
        if (metric := METRICS.get(name))
        and metric.needs != "labels"
        and (tau == entry.trial.get("tau") or not metric.needs_tau)
    }
