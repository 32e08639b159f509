"""Two things that a numba loop cannot say: keep these sums in vector registers, and prefetch.

numba's cache does not see edits here: delete the callers' __pycache__.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def row_times_columns(n_lanes: int) -> Callable[..., None]:
    """For compiled code, f(indices, values, start, stop, matrix, first, out), which sets

        out[first + j] = sum of values[e] * matrix[indices[e], first + j], e in start:stop

    for j < n_lanes. A plain loop sends the sums to memory and back for every non-zero.
    All arrays are contiguous, indices are unsigned, and nothing is checked.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        indices, values, start, stop, matrix, first, out = (
            context.make_array(kind)(context, builder, argument)
            if isinstance(kind, types.Array)
            else argument
            for kind, argument in zip(signature.args, arguments)
        )
        lanes = ir.VectorType(context.get_data_type(signature.args[1].dtype), n_lanes)
        width = builder.extract_value(matrix.shape, 1)
        lane_zero = ir.Constant(ir.VectorType(ir.IntType(32), n_lanes), None)

        def vector_at(array: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), lanes.as_pointer())

        total = cgutils.alloca_once_value(builder, ir.Constant(lanes, None))
        with cgutils.for_range_slice(builder, start, stop, start.type(1)) as (e, _):
            row = builder.zext(builder.load(builder.gep(indices.data, [e])), width.type)
            value = builder.load(builder.gep(values.data, [e]))
            one = builder.insert_element(ir.Constant(lanes, None), value, ir.IntType(32)(0))
            part = builder.load(
                vector_at(matrix, builder.add(builder.mul(row, width), first)), align=4
            )
            term = builder.fmul(
                builder.shuffle_vector(one, one, lane_zero), part, flags=["contract"]
            )
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        builder.store(builder.load(total), vector_at(out, first), align=4)

    def typed(
        _: Any, indices: Any, values: Any, start: Any, stop: Any, matrix: Any, first: Any, out: Any
    ) -> Any:
        signature = types.void(indices, values, types.intp, types.intp, matrix, types.intp, out)
        return signature, generate

    return intrinsic(typed)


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
