"""Write an ONNX graph in float64, with Python's operators for its arithmetic."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from scipy import sparse

from benchctl.base.errors import InputError
from benchctl.numerics.matrices import dense

DOUBLE, WHOLE = TensorProto.DOUBLE, TensorProto.INT64
TEXT, FLAG = TensorProto.STRING, TensorProto.BOOL
MAX_BYTES = 2**31 - 2**26  # protobuf's limit, less room for the nodes

_ML_OPERATORS = ("LabelEncoder",)


def _operator(name: str, is_reflected: bool = False) -> Callable[["Value", Any], "Value"]:
    def apply(self: "Value", other: Any) -> "Value":
        return self.graph.op(name, *((other, self) if is_reflected else (self, other)))

    return apply


@dataclass(frozen=True, eq=False)
class Value:
    """This is a tensor of the graph. Beside it, Python's floats are doubles and its ints int64."""

    graph: "Graph"
    name: str

    __array_ufunc__ = None  # so that an array on the left leaves the operation to this class
    __add__, __radd__ = _operator("Add"), _operator("Add", True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", True)
    __gt__, __lt__, __le__ = _operator("Greater"), _operator("Less"), _operator("LessOrEqual")
    __matmul__ = _operator("MatMul")

    def op(self, kind: str, *more: Any, **attributes: Any) -> "Value":
        return self.graph.op(kind, self, *more, **attributes)

    def cast(self, to: int = DOUBLE) -> "Value":
        return self.op("Cast", to=to)

    def take(self, places: Any, axis: int = 1) -> "Value":
        return self.op("Gather", places, axis=axis)

    def span(self, start: int, stop: int, axis: int = 1) -> "Value":
        return self.op("Slice", [start], [stop], [axis])

    def reshape(self, *shape: int) -> "Value":
        """Reshape each row."""
        return self.op("Reshape", [-1, *shape])

    def sum(self, axis: int = 1, keep: bool = True) -> "Value":
        return self.op("ReduceSum", [axis], keepdims=int(keep))

    def choose(self, if_true: Any, if_false: Any) -> "Value":
        return self.op("Where", if_true, if_false)


class Graph:
    def __init__(self, prefix: str) -> None:
        """Start an empty graph, whose values' names have a prefix that no input may have."""
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.row_values = 1  # the most that any tensor holds for one row
        self._names, self._n_bytes = (f"{prefix}{number}" for number in count()), 0

    def value(self, name: str | None = None) -> Value:
        return Value(self, next(self._names) if name is None else name)

    def holds(self, row_values: int) -> None:
        self.row_values = max(self.row_values, row_values)

    def reserve(self, n_values: int) -> None:
        """Refuse constants that the file cannot hold, before they are made."""
        if self._n_bytes + 8 * n_values > MAX_BYTES:
            raise InputError(
                "--format onnx: a file holds 2 GB, and this model's arrays take more; export a "
                "linear or low-rank method, or use --format libsvm, which is sparse"
            )

    def constant(self, given: Any) -> Value:
        if isinstance(given, Value):
            return given
        self.reserve(int(np.prod(given.shape)) if sparse.issparse(given) else np.size(given))
        array, value = dense(given) if sparse.issparse(given) else np.asarray(given), self.value()
        widest = {"i": np.int64, "u": np.int64, "f": float}
        array = array.astype(widest.get(array.dtype.kind, array.dtype))
        self._n_bytes += array.nbytes
        self.constants.append(numpy_helper.from_array(array, value.name))
        return value

    def op(self, kind: str, *inputs: Any, name: str | None = None, **attributes: Any) -> Value:
        names, output = [self.constant(each).name for each in inputs], self.value(name)
        domain = "ai.onnx.ml" if kind in _ML_OPERATORS else ""
        # Older runtimes fail to optimise nodes that have no name.
        node = helper.make_node(kind, names, [output.name], output.name, None, domain, **attributes)
        self.nodes.append(node)
        return output

    def joined(self, parts: Sequence[Value], axis: int = 1) -> Value:
        return self.op("Concat", *parts, axis=axis) if parts[1:] else parts[0]

    def body(self, step: Callable[[Value, Value], Value], declare: Callable[[str], Any]) -> Any:
        """Write a Loop's body. `step` takes the turn's number and a state, and gives the next."""
        outer, self.nodes = self.nodes, []
        turn, going, state = self.value(), self.value(), self.value()
        after, still_going = step(turn, state), going.op("Identity")
        inputs = [typed(turn.name, WHOLE, []), typed(going.name, FLAG, []), declare(state.name)]
        outputs = [typed(still_going.name, FLAG, []), declare(after.name)]
        nodes, self.nodes = self.nodes, outer
        return helper.make_graph(nodes, self.value().name, inputs, outputs)

    def repeat(self, n_turns: int, step: Callable[[Value], Value], start: Value) -> Value:
        """Apply the step so many times to a matrix of whole numbers."""
        body = self.body(lambda _, state: step(state), lambda n: typed(n, WHOLE, [None, None]))
        return self.op("Loop", n_turns, True, start, body=body)

    def in_blocks(self, function: Callable[..., Value], inputs: list[Value], most: int) -> Value:
        """Apply the function to so few rows at a time that no tensor has over `most` values."""
        size = self.value()

        def step(turn: Value, parts: Value) -> Value:
            start = turn * size
            blocks = [each.op("Slice", start, start + size, [0]) for each in inputs]
            return parts.op("SequenceInsert", function(*blocks))

        body = self.body(step, lambda n: helper.make_tensor_sequence_value_info(n, DOUBLE, None))
        self.op("Identity", [max(most // self.row_values, 1)], name=size.name)
        n_blocks = ((inputs[0].op("Shape", end=1) + size - 1) / size).op("Max", 1).op("Squeeze")
        parts = self.op("Loop", n_blocks, True, self.op("SequenceEmpty", dtype=DOUBLE), body=body)
        return parts.op("ConcatFromSequence", axis=0)


def typed(name: str, kind: int, shape: list[Any]) -> Any:
    return helper.make_tensor_value_info(name, kind, shape)
