"""One search for every method, within one budget."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchctl.arrays import Array
from benchctl.errors import describe
from benchctl.experiment.method import Method, Recipe
from benchctl.experiment.trial import Job, Result, Steps, joined


@dataclass(frozen=True)
class Search:
    axes: list[tuple[str, list[Any]]]
    start: list[int]  # the default's place on each axis
    budget: int

    def run(self, loss: Callable[[dict[str, Any]], float], tolerant: bool = True) -> Result:
        """The candidate of least loss, as its place on each axis; the first tried wins a tie.

        From the default, each candidate is the untried one nearest to the best so far, except
        that a move which helped is repeated with twice the stride. So a budget as large as the
        grid tries all of it. A candidate that raises is passed over, if `tolerant`.
        """
        places = np.indices([len(values) for _, values in self.axes]).reshape(len(self.axes), -1).T
        untried = np.ones(len(places), bool)
        best = np.array(self.start)
        aim: Array | None = best
        tried: list[Array] = []
        least, errors = math.inf, []
        for _ in range(min(self.budget, len(places))):
            index = _nearest(places, untried, aim) if aim is not None else _farthest(places, tried)
            untried[index], place = False, places[index]
            tried.append(place)
            try:
                value = loss({name: values[at] for (name, values), at in zip(self.axes, place)})
            except Exception as error:
                if not tolerant:
                    raise
                value = math.inf
                errors.append(error)
            if value < least:
                onward = np.clip(place + 2 * (place - best), 0, places[-1])
                is_new = least < math.inf and untried[(places == onward).all(axis=1)].any()
                best, least, aim = place, value, onward if is_new else place
            else:
                aim = best if least < math.inf else None
        if len(errors) == len(tried):
            raise errors[0]
        note = (
            f"{len(errors)} of {len(tried)} candidates failed ({describe(errors[0])})"
            if errors
            else ""
        )
        return {"choice": best.tolist() if least < math.inf else None, "message": note}


def _nearest(places: Array, untried: Array, aim: Array) -> int:
    """On a tie, a move along an earlier axis comes first, and upward before downward."""
    candidates = np.flatnonzero(untried)
    moves = places[candidates] - aim
    order = np.lexsort([*-moves.T[::-1], *-np.abs(moves.T[::-1]), (moves**2).sum(axis=1)])
    return int(candidates[order[0]])


def _farthest(places: Array, tried: list[Array]) -> int:
    """Explore, while every candidate has diverged or collapsed."""
    return int(np.min([np.abs(places - place).sum(axis=1) for place in tried], axis=0).argmax())


@dataclass(frozen=True)
class Tuned:
    params: dict[str, Any]
    recipe: Recipe
    seconds: float = 0.0
    message: str = ""

    @classmethod
    def of(cls, method: Method, chosen: dict[str, Any], seconds: float, message: str) -> "Tuned":
        params = method.params | chosen
        return cls(params, method.recipe.having(**params), seconds, message)

    def row(self, *messages: str | None) -> dict[str, Any]:
        message = joined(*messages, self.message)
        return {"params": self.params, "tune_seconds": self.seconds, "message": message}


def tune(method: Method, budget: int, job: Job, obstacle: str = "") -> Steps[Tuned]:
    """Run `job`, which also gets `recipe` and `search`, unless there is nothing to tune."""
    if not budget or not method.grid:
        return Tuned.of(method, {}, 0.0, "")
    if obstacle:
        return Tuned.of(method, {}, 0.0, f"not tuned: {obstacle}")
    axes = list(method.grid.items())
    search = Search(axes, [_place(method.defaults[name], values) for name, values in axes], budget)
    arguments = job.arguments | {"recipe": method.recipe.having(**method.params), "search": search}
    [result] = yield [Job(job.function, arguments, collective=job.collective)]
    chosen = {name: values[at] for (name, values), at in zip(axes, result["choice"] or [])}
    edges = [_edge_note(name, value, method.grid[name]) for name, value in chosen.items()]
    return Tuned.of(method, chosen, result["job_seconds"], joined(result["message"], *edges))


def _are_numbers(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def _place(default: Any, values: list[Any]) -> int:
    if _are_numbers([default, *values]):
        return int(np.abs(np.subtract(values, default)).argmin())
    return values.index(default) if default in values else len(values) // 2


def _edge_note(name: str, value: Any, values: list[Any]) -> str:
    if len(values) > 1 and _are_numbers(values) and value in (min(values), max(values)):
        side = "lower" if value == min(values) else "upper"
        return f"{name}={value:g} is at the {side} edge of its range"
    return ""


def powers(base: float, low: int, high: int, centre: float = 1.0) -> list[float]:
    return [centre * float(base) ** exponent for exponent in range(low, high + 1)]
