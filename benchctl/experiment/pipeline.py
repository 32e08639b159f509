"""Take planned trials through the cache and the schedule, and return what they found."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array
from benchctl.base.inputs import note_states
from benchctl.cache.keys import FAMILIES, code_version, key_of
from benchctl.cache.store import Cache
from benchctl.data.split import Split
from benchctl.data.splitter import CopySplitter, GroupSplitter, TimeSplitter
from benchctl.experiment import judge
from benchctl.experiment.family import AnyFamily
from benchctl.experiment.progress import progress
from benchctl.experiment.schedule import Schedule, TrialState
from benchctl.experiment.trial import (
    Done,
    Failure,
    JobContext,
    Steps,
    Trial,
    TrialResult,
    job,
    run_job,
)
from benchctl.methods.users_metric import UsersMetric
from benchctl.metrics.metric import measure
from benchctl.model.preparation import Preparation
from benchctl.model.scored import Scored
from benchctl.model.seen import SeenRows
from benchctl.model.summary import Summary
from benchctl.numerics.matrices import copy_codes, row_hashes
from benchctl.numerics.threads import block_threads
from benchctl.options import INCIDENTAL, Options
from benchctl.options.fields import about

# These choose which trials there are, or how they are compared, and change none.
_OUTSIDE_TRIALS = (INCIDENTAL - {"network"}) | {
    "repeats",
    "metric",
    "reference",
    "baseline",
    "test",
}


def run_trials(
    family: AnyFamily, trials: Sequence[Trial[Any]], schedule: Schedule, cache: Cache
) -> list[TrialResult]:
    """Run the trials. A whole one is cached too, but for its model, and then costs one read."""
    options = family.options
    shared = key_of(
        code_version(*FAMILIES),
        family.name,
        _shaping(options),
        family.other_inputs,
        [metric.name for metric in family.metrics],
        family.users_metrics,
    )
    outcomes: list[TrialResult] = [TrialResult({})] * len(trials)

    def take(place: int, done: Done[TrialResult], is_cached: bool) -> None:
        note_states(done.inputs)
        outcomes[place] = replace(done.value, row=done.value.row | {"cached": is_cached})

    def keep(place: int, key: str, state: TrialState) -> None:
        found = state.value
        if isinstance(found, Failure):
            found = TrialResult({"status": found.status}, [found.message])
        done = Done(found if options.save else replace(found, model=None), 0.0, 0, state.inputs)
        if state.is_flawless and not options.save:
            cache.put(key, done)
        take(place, done, state.is_cached)

    names: dict[TrialState, str] = {}
    for place, trial in enumerate(trials):
        key = key_of(shared, trial.split.plan, trial.setting, trial.method, [*trial.method.grid])
        if not options.save and (done := cache.get_current(key)):
            take(place, done, is_cached=True)
        else:
            steps = _judged(family, trial)
            state = TrialState(trial.split.plan, steps, partial(keep, place, key))
            names[state] = trial.method.name
    with progress(family.name, names, options.quiet) as report:
        schedule.run(list(names), report)
    return _with_preparations(trials, outcomes, schedule) if options.save else outcomes


def are_flawless(outcomes: Sequence[TrialResult]) -> bool:
    """Tell whether no job failed, so that running them again would try nothing anew."""
    errors = (candidate.error for found in outcomes for candidate in found.tuning.candidates)
    return not any(errors) and all(
        found.row["status"] not in ("failed", "timeout") for found in outcomes
    )


def _shaping(options: Options) -> dict[str, Any]:
    """List the options that may change a trial in ways that its setting and method do not show."""
    return {
        each.name: getattr(options, each.name)
        for each in fields(options)
        if each.name not in _OUTSIDE_TRIALS
        and (not isinstance(each.default, tuple) or about(each).is_bare_if_single)
    }


def _judged(family: AnyFamily, trial: Trial[Any]) -> Steps[TrialResult]:
    found = yield from family.evaluate(trial)
    if found.scored and family.users_metrics:
        found = replace(found, scored=(yield from _with_draws(found.scored, family.users_metrics)))
    scored, tuning = found.scored, found.tuning
    row = measure(family.metrics, scored) if scored else {}
    is_weak = scored and found.row["status"] != "degenerate" and judge.is_near_constant(scored)
    why_untuned = tuning.why_untuned
    if family.options.tune and trial.method.lacks_grid:
        why_untuned = "it has no grid; give it one with --grid PARAM=V1,V2"
    added = {
        "params": trial.method.params | tuning.chosen,
        "untuned": bool(why_untuned),
        "tune_seconds": sum(candidate.seconds for candidate in tuning.candidates),
    }
    notes = [
        *found.notes,
        found.row.get("cut_down", ""),
        judge.NEAR_CONSTANT if is_weak else "",
        *tuning.notes,
        why_untuned and f"untuned: {why_untuned}",
    ]
    return replace(found, row=row | added | found.row, notes=notes)


def _with_draws(scored: Scored, metrics: list[UsersMetric]) -> Steps[Scored]:
    """Have workers run the user's metrics on the test scores."""
    metrics = [each for each in metrics if each.applies_to(scored)]
    done = (yield [job(_draws, each, scored) for each in metrics]) if metrics else []
    return replace(scored, draws={each.name: its.value for each, its in zip(metrics, done)})


def _draws(_: JobContext, metric: UsersMetric, scored: Scored) -> Array:
    return metric.draws(scored)


def _preparation(
    context: JobContext, are_copies_apart: bool
) -> tuple[Preparation, SeenRows, Summary]:
    """Return the split's encoding and scaling, and what a model keeps of its training rows."""
    split, hashes_of = context.split, partial(row_hashes, is_rounded=True)
    with block_threads():
        trained = [X for X in (split.X, split.X_reserved) if X is not None]
        hashes = np.concatenate([*map(hashes_of, trained)])
    distinct, counts = np.unique(hashes, return_counts=True)
    # New rows recur about as often as the training rows have a copy, or as the test rows recur.
    chance = counts[counts > 1].sum() / len(hashes)
    chance = chance and min(chance, np.isin(hashes_of(split.X_test), distinct).mean())
    seen = SeenRows(distinct, 0.0 if are_copies_apart else float(chance), is_rounded=True)
    return split.preparation, seen, _summary(split, hashes)


def _summary(split: Split, hashes: Array) -> Summary:
    """Summarise the training rows.

    Reserved negatives complete the classes' mix, unless whole groups or periods were taken.
    """
    X, splitter = split.X, split.splitter
    if split.X_reserved is None or type(splitter) in (GroupSplitter, TimeSplitter):
        return Summary.of(X, splitter.groups if isinstance(splitter, GroupSplitter) else None)
    stack = partial(sparse.vstack, format="csr") if sparse.issparse(X) else np.vstack
    copies = copy_codes(hashes) if isinstance(splitter, CopySplitter) else None
    return Summary.of(stack([X, split.X_reserved]), copies)


def _with_preparations(
    trials: Sequence[Trial[Any]], outcomes: list[TrialResult], schedule: Schedule
) -> list[TrialResult]:
    """Complete each model with the encoding and scaling of its split."""
    splits = {trial.split.plan: trial.split for trial, each in zip(trials, outcomes) if each.model}
    states = {
        plan: TrialState(
            plan, run_job(replace(job(_preparation, split.keeps_copies_apart), threaded=True))
        )
        for plan, split in splits.items()
    }
    schedule.run(list(states.values()), lambda _: None)
    completed = []
    for trial, found in zip(trials, outcomes):
        if found.model and isinstance(done := states[trial.split.plan].value, Failure):
            row = found.row | {"status": done.status}
            found = replace(found, row=row, notes=[done.message], model=None)
        elif found.model:
            preparation, seen, summary = done.value
            preparation = replace(preparation, form=trial.split.dataset.form)
            model = replace(found.model, preparation=preparation, seen=seen, summary=summary)
            found = replace(found, model=model)
        completed.append(found)
    return completed
