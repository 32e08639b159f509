"""Play a `Tape` for a block of rounds, in one compiled loop.

It calls the functions that `Loss` and `Network` call, on the same numbers, so no digit changes.
"""

from typing import Any

from benchctl.base.arrays import Array
from benchctl.numerics.compiled import jit_bare, jit_inline
from benchctl.online.losses.steps import (
    NO_BALL,
    dom_round,
    edge_round,
    largest_size,
    lmo_rows,
    mix_and_move,
    move,
    project_rows,
    subgradient,
)
from benchctl.online.network.rowwise import compress, mix, stretch
from benchctl.online.regret import charge_directly, charge_transposed

ADD, SUBTRACT, MULTIPLY, SCALE, INVERT, COPY, SUM, DIVIDE, SKIP = range(9)
PROJECT, LMO, SUBGRADIENT, MOVE, MIX, MIX_AND_MOVE, DOM_ROUND, EDGE_ROUND = range(9, 17)
CHARGE, FEED, SPHERE, COMPRESS, FIRST_ROW, ZERO = range(17, 23)


@jit_bare
def replay(
    tape: Any, pool: Array, places: Array, stream: Any, loss: Any, wiring: Any, regret: Any
) -> float:
    """Play the rounds, and return the size of the largest point that was played in a ball.

    An operation is a code, five arrays of which the first is its result, and the row of `numbers`
    at which its own start. Array a is pool[places[a, 0] :], in the shape places[a, 1:]. Array 0
    is w. After each round, the arrays in a row of `swaps` change places. SKIP goes on at the
    operation that its number names.
    """
    operations, numbers, swaps = tape
    samples, first, indices, values = stream
    kind, kappa, norm, _ = loss
    judges, space, is_transposed = regret
    n, largest = places[0, 1], 0.0
    for number in range(len(numbers)):
        at, resumed = first + number * n, 0
        for step in range(len(operations)):
            if step < resumed:
                continue
            operation = operations[step]
            own = numbers[number, operation[6] :]
            if operation[0] == SKIP:
                resumed = int(own[0])
                continue
            if operation[0] != CHARGE:
                _apply(operation, own, pool, places, samples, at, indices, values, loss, wiring)
                continue
            ledger, w = _array(pool, places, operation[1]), _array(pool, places, operation[2])
            if norm != NO_BALL:
                largest = max(largest, largest_size(norm, w))
            if is_transposed:
                charge_transposed(
                    samples, at, n, 0, indices, values, kind, kappa, w, judges, ledger, space
                )
            else:
                charge_directly(
                    samples, at, n, 0, indices, values, kind, kappa, w, judges, ledger, space
                )
        for row in range(len(swaps)):
            a, b = swaps[row, 0], swaps[row, 1]
            places[a, 0], places[b, 0] = places[b, 0], places[a, 0]
    return largest


@jit_inline
def _array(pool: Array, places: Array, number: int) -> Array:
    start, n_rows, width = places[number, 0], places[number, 1], places[number, 2]
    return pool[start : start + n_rows * width].reshape(n_rows, width)


@jit_bare
def _apply(
    operation: Array, own: Array, pool: Array, places: Array, samples: Array, at: int,
    indices: Array, values: Array, loss: Any, wiring: Any,
) -> None:  # fmt: skip
    kind, kappa, norm, radius = loss
    indptr, sources, weights, own_weights, degree, reverse, is_new = wiring
    code, out = operation[0], _array(pool, places, operation[1])
    a, b = _array(pool, places, operation[2]), _array(pool, places, operation[3])
    c = _array(pool, places, operation[4])
    if code == DOM_ROUND:
        dom_round(
            samples, at, indices, values, kind, kappa, norm, radius, indptr, sources, c, degree,
            own[0], own[1], own[2], a, b, out,
        )  # fmt: skip
    elif code == MIX_AND_MOVE:
        mix_and_move(
            samples, at, indices, values, kind, own[1], indptr, sources, weights, own_weights, c,
            a, b, own[0], out,
        )  # fmt: skip
    elif code == EDGE_ROUND:
        edge_round(
            samples, at, indices, values, kind, kappa, norm, radius, degree, own[0], own[1:2],
            a, b, c, is_new, out, _array(pool, places, operation[5]), reverse,
        )  # fmt: skip
    elif code == MOVE:
        move(samples, at, indices, values, kind, own[1], a, b, own[0], out)
    elif code == SUBGRADIENT:
        subgradient(samples, at, indices, values, kind, own[0], a, out)
    elif code == MIX:
        mix(indptr, sources, weights, own_weights, b, a, out)
    elif code == PROJECT:
        project_rows(norm, own[0] * radius, out)
    elif code == LMO:
        lmo_rows(norm, radius, a, out)
    elif code == SPHERE:
        stretch(out, own[0])
    elif code == COMPRESS:
        compress(int(own[0]), own[1], a, b, out)
    elif code in (FEED, FIRST_ROW):
        start = int(own[0]) if code == FEED else places[operation[2], 0]
        source = pool[start : start + out.size].reshape(out.shape)
        _arithmetic(COPY, source, source, 0.0, out)
    elif code == ZERO:
        out[:] = 0
    else:
        _arithmetic(code, a, b, own[0], out)


@jit_bare
def _arithmetic(code: int, a: Array, b: Array, number: float, out: Array) -> None:
    """Apply an operation row by row. One row `a` stands for all, and a factor `b` is a column."""
    for i in range(len(a) if code == SUM else len(out)):
        x = a[min(i, len(a) - 1)]
        z, u = b[min(i, len(b) - 1)], out[min(i, len(out) - 1)]
        if code == ADD:
            for k in range(len(u)):
                u[k] = x[k] + z[k]
        elif code == SUBTRACT:
            for k in range(len(u)):
                u[k] = x[k] - z[k]
        elif code in (SCALE, MULTIPLY):
            factor = number if code == SCALE else z[0]
            for k in range(len(u)):
                u[k] = x[k] * factor
        elif code in (INVERT, DIVIDE):
            for k in range(len(u)):
                u[k] = number / x[k] if code == INVERT else x[k] / number
        elif code == SUM and i > 0:
            for k in range(len(u)):
                u[k] += x[k]
        else:
            for k in range(len(u)):
                u[k] = x[k]
