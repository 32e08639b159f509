"""Tune a method that solves one cost after another from the last solution."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.data.splitter import Division
from benchctl.experiment.trial import Candidate
from benchctl.experiment.tuning import Search
from benchctl.model.warp import Warped
from benchctl.numerics.kernels.rows import exact_rows

_TUNING_RANK = 512
_MOST_STORED = 2**22


class _HeldRows:
    """This scores a path's models, which share a basis, from one kernel matrix where that pays."""

    def __init__(self, X: Matrix) -> None:
        self._X = X
        self._K: Array | None = None

    def __call__(self, model: Any) -> Array:
        expansion: Any
        warp, expansion = (model.warp, model.scorer) if isinstance(model, Warped) else (None, model)
        if self._K is None:
            X = warp(self._X) if warp else self._X
            if expansion.basis is None or X.shape[0] * len(expansion.coef) > _MOST_STORED:
                return expansion(X)
            basis = exact_rows(expansion.kernel, expansion.basis, X.shape[0])
            if not basis.is_worth_storing:
                return expansion(X)
            self._K = basis.like(X).block(basis)
        return self._K @ expansion.coef + expansion.intercept


def search_paths(
    build: Callable[[dict[str, Any]], Any],
    rows: tuple[Matrix, Array, Array | None],
    folds: list[Division],
    search: Search,
    loss_of: Callable[[list[Array]], float],
) -> list[Candidate]:
    """Search the grid, with one path of costs for each fold.

    `loss_of` judges the folds' scores. Each fold keeps its solver's state between costs.
    """
    (X, y, weights), paths = rows, dict[str, list[Any]]()

    def loss(params: dict[str, Any]) -> float:
        klr = build(params)
        klr.rank = klr.rank if "rank" in params else klr.rank and min(klr.rank, _TUNING_RANK)
        if (problem := repr(sorted((params | {"cost": None}).items()))) not in paths:
            paths.clear()
            paths[problem] = [
                (
                    klr.path(X[kept], y[kept], None if weights is None else weights[kept]),
                    _HeldRows(X[held]),
                )
                for kept, held in folds
            ]
        tol = max(klr.tol, klr.tuning_tol)
        return loss_of(
            [held(path.fit(klr.cost, tol, klr.max_iter).model) for path, held in paths[problem]]
        )

    free, names = build({}).free_parameter, [name for name, _ in search.axes]
    if free not in names or len(names) == 1:
        return search.run(loss)
    return _with_free_axis(search, names.index(free), loss)


def _with_free_axis(
    search: Search, axis: int, loss: Callable[[dict[str, Any]], float]
) -> list[Candidate]:
    """Let each candidate walk along one axis, from the best place so far, while its loss falls."""
    axes, start = list(search.axes), list(search.start)
    (name, values), ends = axes.pop(axis), [(np.inf, start.pop(axis))]
    reached: dict[str, Any] = {}

    def least_loss(params: dict[str, Any]) -> float:
        first = place = min(ends)[1]
        least = loss(params | {name: values[place]})
        for step in (1, -1):
            while 0 <= place + step < len(values) and (step > 0 or place <= first):
                if not (found := loss(params | {name: values[place + step]})) < least:
                    break
                least, place = found, place + step
        ends.append((least, place))
        reached[repr(params)] = {name: values[place]}
        return least

    # Words have no order that a walk could follow, so each is tried at the start.
    openings = [
        [*start[:number], place, *start[number + 1 :]]
        for number, (_, own) in enumerate(axes)
        for place, value in enumerate(own)
        if isinstance(value, str) and place != start[number]
    ]
    candidates = Search(axes, start, search.budget, openings).run(least_loss)
    return [
        replace(each, params=reached.get(repr(each.params), {}) | each.params)
        for each in candidates
    ]
