"""Fit an SVM for each pair of more than two classes, on rows that are prepared only once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.classes import n_classes
from benchctl.numerics.copies import Copies
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.svm.dual import Dual
from benchctl.numerics.svm.path import check_problem, require_two_classes
from benchctl.numerics.svm.problem import PreparedRows, Problem
from benchctl.numerics.threads import block_threads, map_blocks

_ROUGH_COST = 3e4  # times the tolerance, below which float32 rounds scores by far less than that


@dataclass
class PairFits:
    """This holds what the pairs' fits found. A matrix has a row's value against each class."""

    alpha: Array
    margins: Array  # its score in that pair, signed so that above 0 is right; 0 without weight
    intercepts: Array  # this and the rest have an entry for each pair
    n_iter: Array
    converged: Array


def fit_pairs(
    X: Matrix,
    y: Array,
    weights: Array,
    kernel: Kernel,
    cost: float,
    max_bytes: int,
    tol: float = 1e-3,
    max_iter: int | None = None,
    start: Array | None = None,
    without: Sequence[Array] = (),
) -> list[PairFits]:
    """Solve each pair's problem of `SvmPath` on all rows, from their alpha `start` if it is given.

    Each mask in `without` adds a fit in which those rows have no weight.
    """
    check_problem(X, kernel, max_bytes)
    k, copies = n_classes(y), Copies.of(X, y, weights)
    costs = [cost * weights, *(cost * weights * ~is_held for is_held in without)]
    merged_costs = [copies.total(each) for each in costs]
    X, y = X[copies.first], y[copies.first]
    start = None if start is None else np.column_stack([*map(copies.total, start.T)])
    prepared = PreparedRows.of(kernel, X)
    if without:
        rough = prepared.fast if costs[0].max() <= _ROUGH_COST * tol else None
        prepared = replace(prepared, reused=rough or prepared.exact)
    members, pairs = [np.flatnonzero(y == c) for c in range(k)], list(combinations(range(k), 2))
    found = [
        PairFits(*np.zeros((2, len(y), k)), *(np.zeros(len(pairs), t) for t in (float, int, bool)))
        for _ in costs
    ]

    def solve(number: int) -> None:
        a, b = pairs[number]
        rows = np.sort(np.append(members[a], members[b]))
        signs, cells = np.where(y[rows] == a, 1.0, -1.0), (rows, np.where(y[rows] == a, b, a))
        for each in merged_costs:
            require_two_classes(signs, each[rows])
        problem = Problem(X[rows], signs, kernel, prepared[rows])
        known = Dual.at_zero(signs, merged_costs[0][rows])
        if start is not None:
            problem.move(known, signs * start[cells])
        for own_costs, into in zip(merged_costs, found):
            dual, into.n_iter[number] = problem.solve_from(known, own_costs[rows], tol, max_iter)
            into.intercepts[number] = problem.intercept(dual.beta, bias := dual.bias())
            into.alpha[cells] = abs(dual.beta)
            into.margins[cells] = 1 + signs * (bias - dual.gradient)
            into.converged[number] = dual.violation() < tol

    with block_threads():
        list(map_blocks(solve, range(len(pairs))))
    return [_for_given_rows(fits, copies, own) for fits, own in zip(found, costs)]


def _for_given_rows(fits: PairFits, copies: Copies, costs: Array) -> PairFits:
    """Deal each merged row's alpha out to its copies."""
    margins, most = np.zeros((len(costs), fits.alpha.shape[1])), copies.total(costs)
    margins[copies.used] = fits.margins[copies.place]
    alpha = [copies.deal(each, (each > 0) & (each < most), costs) for each in fits.alpha.T]
    return replace(fits, alpha=np.column_stack(alpha), margins=margins)
