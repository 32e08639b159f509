"""Say what a numba loop cannot: keep these values in vector registers, prefetch, count bits.

This is the one module that writes LLVM code. Its functions work only inside compiled code. Their
arrays are contiguous, and no index is checked. LLVM cuts each vector to the width of the
machine's registers, so the same code serves AVX-512, AVX2, SSE and NEON.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANE_BYTES = 256  # four AVX-512 registers, or eight of AVX2's sixteen

# For each width of float: the bits of its fraction, the degree of the polynomial for 2^x, and the
# lowest x, which keeps products out of the subnormal range, where arithmetic is slow.
_EXP2 = {32: (23, 5, -60.0), 64: (52, 11, -300.0)}

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


class Lanes(types.Type):
    """This type holds LANE_BYTES of float32 or float64 in registers."""

    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 8 * LANE_BYTES // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


register_model(Lanes)(_LanesModel)


@_intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """Load the lanes that begin at array.flat[start]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return Lanes(array.dtype)(array, types.intp), generate


@_intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write the lanes from array.flat[start] on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, Lanes(array.dtype)), generate


@_intrinsic
def add(_: Any, lanes: Any, number: Any) -> Any:
    """Compute lanes + number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(arguments[0], _spread(builder, arguments[1], arguments[0].type))

    return lanes(lanes, lanes.dtype), generate


@_intrinsic
def add_times(_: Any, base: Any, number: Any, lanes: Any) -> Any:
    """Compute base + number * lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _add_times(builder, *arguments)

    return lanes(lanes, lanes.dtype, lanes), generate


@_intrinsic
def add_square(_: Any, base: Any, lanes: Any) -> Any:
    """Compute base + lanes^2."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _multiply_add(builder, arguments[1], arguments[1], arguments[0])

    return lanes(lanes, lanes), generate


@_intrinsic
def add_absolute(_: Any, base: Any, lanes: Any) -> Any:
    """Compute base + |lanes|."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(arguments[0], _of_each(builder, "fabs", arguments[1], lanes))

    return lanes(lanes, lanes), generate


@_intrinsic
def root(_: Any, lanes: Any) -> Any:
    """Take the square roots."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _of_each(builder, "sqrt", arguments[0], lanes)

    return lanes(lanes), generate


@_intrinsic
def dot(_: Any, one: Any, other: Any) -> Any:
    """Sum one * other, by folding it in halves."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        terms = builder.fmul(*arguments, flags=["contract"])
        while (half := terms.type.count // 2) > 0:
            picks = ir.VectorType(cgutils.int32_t, half)
            low, high = (
                builder.shuffle_vector(terms, terms, picks(list(range(first, first + half))))
                for first in (0, half)
            )
            terms = builder.fadd(low, high, flags=["contract"])
        return builder.extract_element(terms, cgutils.int32_t(0))

    return one.dtype(one, one), generate


@_intrinsic
def exp2(_: Any, lanes: Any) -> Any:
    """Compute 2^x for x up to about 0, as a polynomial in x - round(x) times 2^round(x).

    A very low x, or NaN, gives a tiny positive number. The caller must not be `jit_sums`: the
    rounding adds and subtracts one large number, which reordering would cancel.
    """
    n_bits, degree, floor = _EXP2[lanes.dtype.bitwidth]
    series = _exp2_series(degree)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats = arguments[0].type
        integers = ir.VectorType(ir.IntType(lanes.dtype.bitwidth), lanes.count)
        lowest, rounder = _constant(floats, floor), _constant(floats, 1.5 * 2**n_bits)
        x = builder.select(builder.fcmp_ordered(">", arguments[0], lowest), arguments[0], lowest)
        rounded = builder.fadd(x, rounder)  # its lowest bits now hold round(x)
        fraction = builder.fsub(x, builder.fsub(rounded, rounder))
        power = _constant(floats, series[-1])
        for coefficient in reversed(series[:-1]):
            power = _multiply_add(builder, power, fraction, _constant(floats, coefficient))
        exponent = builder.shl(builder.bitcast(rounded, integers), _constant(integers, n_bits))
        return builder.bitcast(builder.add(builder.bitcast(power, integers), exponent), floats)

    return lanes(lanes), generate


def row_times_columns(n_lanes: int, *, adds_hinge: bool) -> Callable[..., None]:
    """Make f(indices, values, start, stop, matrix, b, out). For j < n_lanes, with

        score = sum of values[e] * matrix[indices[e], j], e in start:stop

    it sets out[j] = score, or adds max(0, 1 - b score) to out[j]. A plain loop sends the sums to
    memory and back for every non-zero. n_lanes is a multiple of 4, and indices are unsigned.
    """
    # LLVM keeps a vector in registers only if its length is a power of two.
    vectors = {
        at: ir.VectorType(ir.DoubleType(), min(8, n_lanes - at)) for at in range(0, n_lanes, 8)
    }

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        indices, values, start, stop, matrix, b, out = (
            context.make_array(kind)(context, builder, argument)
            if isinstance(kind, types.Array)
            else argument
            for kind, argument in zip(signature.args, arguments)
        )
        width = builder.extract_value(matrix.shape, 1)

        def part(pointer: Any, at: int) -> Any:
            return builder.bitcast(builder.gep(pointer, [width.type(at)]), vectors[at].as_pointer())

        totals = {at: cgutils.alloca_once_value(builder, v(None)) for at, v in vectors.items()}
        with cgutils.for_range_slice(builder, start, stop, start.type(1)) as (e, _):
            index = builder.zext(builder.load(builder.gep(indices.data, [e])), width.type)
            row = builder.gep(matrix.data, [builder.mul(index, width)])
            value = builder.load(builder.gep(values.data, [e]))
            for at, total in totals.items():
                entries = builder.load(part(row, at), align=8)
                builder.store(_add_times(builder, builder.load(total), value, entries), total)
        for at, total in totals.items():
            result, target = builder.load(total), part(out.data, at)
            if adds_hinge:
                zero, one = result.type(None), result.type([1.0] * result.type.count)
                slack = _add_times(builder, one, builder.fneg(b), result)
                hinge = builder.select(builder.fcmp_ordered(">", zero, slack), zero, slack)
                result = builder.fadd(builder.load(target, align=8), hinge)
            builder.store(result, target, align=8)

    def typed(
        _: Any, indices: Any, values: Any, start: Any, stop: Any, matrix: Any, b: Any, out: Any
    ) -> Any:
        return types.void(indices, values, types.intp, types.intp, matrix, b, out), generate

    return intrinsic(typed)


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading array[index]. An index out of range is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(array, types.intp), generate


@_intrinsic
def trailing_zeros(_: Any, bits: Any) -> Any:
    """Find the position of an integer's lowest set bit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return bits(bits), generate


def _exp2_series(degree: int) -> list[float]:
    """Return Taylor's series of 2^x, less its high Chebyshev terms on [-1/2, 1/2]."""
    taylor = np.polynomial.Polynomial([math.log(2) ** k / math.factorial(k) for k in range(20)])
    shorter = taylor.convert(kind=np.polynomial.Chebyshev, domain=(-0.5, 0.5)).cutdeg(degree)
    return [float(c.real) for c in shorter.convert(kind=np.polynomial.Polynomial).coef]


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Find the address of the lanes in the first argument, an array, that begin at the second."""
    kind = signature.args[0]
    first = builder.gep(
        context.make_array(kind)(context, builder, arguments[0]).data, [arguments[1]]
    )
    return builder.bitcast(first, context.get_value_type(Lanes(kind.dtype)).as_pointer())


def _of_each(builder: Any, name: str, vector: Any, lanes: Lanes) -> Any:
    kind = ir.FunctionType(vector.type, [vector.type])
    full_name = f"llvm.{name}.v{lanes.count}f{lanes.dtype.bitwidth}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [vector])


def _constant(kind: Any, number: float) -> Any:
    return kind([number] * kind.count)


def _spread(builder: Any, number: Any, kind: Any) -> Any:
    first = builder.insert_element(kind(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, kind.count)(None))


def _multiply_add(builder: Any, one: Any, other: Any, base: Any) -> Any:
    """Multiply and add, in one fused step where the machine can."""
    return builder.fadd(base, builder.fmul(one, other, flags=["contract"]), flags=["contract"])


def _add_times(builder: Any, base: Any, number: Any, vector: Any) -> Any:
    return _multiply_add(builder, _spread(builder, number, vector.type), vector, base)
