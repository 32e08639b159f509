"""Two things that a numba loop cannot say: keep these sums in vector registers, and prefetch.

numba's cache does not see edits here: delete the callers' __pycache__.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_DOUBLE = ir.DoubleType()


def row_times_columns(n_lanes: int, *, adds_hinge: bool) -> Callable[..., None]:
    """For compiled code, f(indices, values, start, stop, matrix, b, out). For j < n_lanes, with

        score = sum of values[e] * matrix[indices[e], j], e in start:stop

    it sets out[j] = score, or adds max(0, 1 - b score) to out[j]. A plain loop sends the sums to
    memory and back for every non-zero. n_lanes is a multiple of 4, all arrays are contiguous,
    indices are unsigned, and nothing is checked.
    """
    # LLVM keeps a vector in registers only if its length is a power of two.
    vectors = {at: ir.VectorType(_DOUBLE, min(8, n_lanes - at)) for at in range(0, n_lanes, 8)}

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


def _add_times(builder: Any, base: Any, number: Any, vector: Any) -> Any:
    """base + number * vector."""
    first = builder.insert_element(vector.type(None), number, cgutils.int32_t(0))
    lane_zero = ir.VectorType(cgutils.int32_t, vector.type.count)(None)
    spread = builder.shuffle_vector(first, first, lane_zero)
    return builder.fadd(base, builder.fmul(spread, vector, flags=["contract"]), flags=["contract"])


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """For compiled code: start loading array[index]. An index out of range is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(array, types.intp), generate
