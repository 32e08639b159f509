"""Tune every method by one search, within one budget. Each candidate is a job of its own."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import TrialError, describe
from benchctl.base.seeds import stream
from benchctl.base.timing import stopwatch
from benchctl.data.splitter import Division, Splitter, stratified_sample
from benchctl.experiment.trial import (
    Candidate,
    Failure,
    Job,
    Steps,
    Tuning,
    run_job,
)
from benchctl.methods.method import Method, Parameter, Recipe
from benchctl.numerics.classes import n_classes

R = TypeVar("R")

_RARE_ROWS = 100
INNER_FOLDS = 3
_PLATEAU = 1e-3  # the relative difference within which two losses show no slope


@dataclass(frozen=True)
class Search:
    axes: list[tuple[str, list[Any]]]
    start: list[int]  # the default's place on each axis
    budget: int
    openings: list[list[int]] = field(default_factory=list)  # places to try after the default

    @classmethod
    def of(cls, method: Method, budget: int) -> "Search":
        axes = [(name, list(values)) for name, values in method.grid.items()]
        return cls(axes, [_place(method.params[name], values) for name, values in axes], budget)

    def walk(self) -> Generator[dict[str, Any] | None, float, None]:
        """Yield each candidate and receive its loss; then yield None.

        From the default, each candidate is the untried one nearest to the best so far, except
        that a move which helped is repeated with twice the stride. So a budget as large as the
        grid tries all of it. If the default diverged, the search jumps far away instead, and again
        whenever it finds itself on a plateau there.
        """
        places = np.indices([len(values) for _, values in self.axes]).reshape(len(self.axes), -1).T
        untried = np.ones(len(places), bool)
        best, least = np.array(self.start), math.inf
        aim: Array | None = best
        tried: list[Array] = []
        has_jumped = False
        for number in range(min(self.budget, len(places))):
            aim = np.array(self.openings[number - 1]) if 0 < number <= len(self.openings) else aim
            index = _nearest(places, untried, aim) if aim is not None else _farthest(places, tried)
            untried[index], place = False, places[index]
            tried.append(place)
            loss = yield {name: values[at] for (name, values), at in zip(self.axes, place)}
            if loss < least:
                onward = np.clip(place + 2 * (place - best), 0, places[-1])
                is_new = least < math.inf and untried[(places == onward).all(axis=1)].any()
                best, least, aim = place, loss, onward if is_new else place
            else:
                has_jumped |= least == math.inf
                is_flat = has_jumped and math.isclose(loss, least, rel_tol=_PLATEAU)
                aim = None if is_flat or least == math.inf else best
        yield None

    def run(self, loss_of: Callable[[dict[str, Any]], float]) -> list[Candidate]:
        """Search in this one process, where each candidate starts from the last one's fit."""
        walk, candidates = self.walk(), []
        params = next(walk)
        while params is not None:
            with stopwatch() as elapsed:
                try:
                    loss, cause = float(loss_of(params)), ""
                except Exception as error:
                    loss, cause = math.inf, describe(error)
            candidates.append(Candidate(params, loss, elapsed.seconds, cause))
            params = walk.send(loss)
        if all(each.error for each in candidates):
            raise TrialError(candidates[0].error)
        return candidates


def _nearest(places: Array, untried: Array, aim: Array) -> int:
    """Find the untried place that is nearest to the aim.

    On a tie, a move along an earlier axis comes first, and upward before downward.
    """
    candidates = np.flatnonzero(untried)
    moves = places[candidates] - aim
    order = np.lexsort([*-moves.T[::-1], *-np.abs(moves.T[::-1]), (moves**2).sum(axis=1)])
    return int(candidates[order[0]])


def _farthest(places: Array, tried: list[Array]) -> int:
    """Find the place that is farthest from all that were tried."""
    return int(np.min([np.abs(places - place).sum(axis=1) for place in tried], axis=0).argmax())


def untuned(method: Method, budget: int, obstacle: str = "") -> Tuning | None:
    """Return what stands in for a search that is not needed or not possible."""
    if not budget or not method.grid:
        return Tuning()
    return Tuning(why_untuned=obstacle) if obstacle else None


def tune(
    method: Method,
    budget: int,
    criterion: str,
    job_for: Callable[[Recipe], Job[R]],
    loss_of: Callable[[R], float],
) -> Steps[Tuning]:
    """Search with a job for each candidate. One whose job fails is passed over."""
    walk, candidates = Search.of(method, budget).walk(), []
    params = next(walk)
    while params is not None:
        [done] = yield [replace(job_for(method.recipe_at(params)), may_fail=True)]
        if isinstance(done, Failure):
            candidates.append(Candidate(params, math.inf, 0.0, done.message))
        else:
            candidates.append(Candidate(params, float(loss_of(done.value)), done.seconds))
        params = walk.send(candidates[-1].loss)
    if all(each.error for each in candidates):
        raise TrialError(candidates[0].error)
    return _concluded(method, criterion, candidates)


def tune_along_path(method: Method, criterion: str, search: Job[list[Candidate]]) -> Steps[Tuning]:
    return _concluded(method, criterion, (yield from run_job(search)).value)


def _concluded(method: Method, criterion: str, candidates: list[Candidate]) -> Tuning:
    """Choose the candidate of least loss; the first tried wins a tie."""
    sound = [each for each in candidates if each.loss < math.inf]
    chosen = min(sound, key=lambda each: each.loss).params if sound else {}
    notes = [_edge_note(name, value, method.parameters[name]) for name, value in chosen.items()]
    if errors := [each.error for each in candidates if each.error]:
        notes.insert(0, f"{len(errors)} of {len(candidates)} candidates failed ({errors[0]})")
    return Tuning(criterion, candidates, chosen, notes)


def _are_numbers(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def _place(default: Any, values: list[Any]) -> int:
    if default in values:
        return values.index(default)
    if _are_numbers([default, *values]):
        return int(np.abs(np.subtract(values, default)).argmin())
    return len(values) // 2


def _edge_note(name: str, value: Any, parameter: Parameter) -> str:
    """Say that the value is at an edge, if a wider range could have done better."""
    values = list(parameter.values)
    if len(values) < 2 or not _are_numbers(values) or value not in (min(values), max(values)):
        return ""
    is_lowest = value == min(values)
    if math.isinf(value) or (is_lowest and value == 0):
        return ""
    step = -1 if is_lowest else 1
    beyond = value + step if type(value) is int else value + step * 1e-6 * abs(value)
    if parameter.domain and not parameter.domain.holds(beyond):
        return ""
    return f"{name}={value:g} is at the {'lower' if is_lowest else 'upper'} edge of its range"


def tuning_folds(splitter: Splitter, n_rows: int, seed: int) -> list[Division]:
    """Draw the (kept, held-out) training rows on which every method is tuned.

    A rare class gets more than its share, since a few of its rows would favour a constant model.
    """
    least = max(min(_RARE_ROWS, n_rows // 40, n_rows // (2 * n_classes(splitter.y))), 5)
    rows = stratified_sample(splitter.y, n_rows, stream(seed, "tuning rows"), least)
    folds = splitter[rows].inner_folds(INNER_FOLDS, stream(seed, "tuning folds"))
    return [(rows[kept], rows[held]) for kept, held in folds]


def why_no_folds(splitter: Splitter) -> str:
    return f"cross-validation needs {splitter.shortage()}"
