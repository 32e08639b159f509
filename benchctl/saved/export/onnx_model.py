"""Build a whole ONNX model, which takes raw columns and gives the user's labels."""

import json
from typing import Any

import numpy as np
from onnx import helper

from benchctl.data.labels import label_text
from benchctl.saved.columns import numeric_columns
from benchctl.saved.export.columns import category_codes, of_matrix, of_table
from benchctl.saved.export.graph import DOUBLE, TEXT, WHOLE, Graph, Value, typed
from benchctl.saved.export.parts import expit, model_scores
from benchctl.saved.predictor import SavedModel
from benchctl.version import __version__

IR_VERSION, OPSET, ML_OPSET = 9, 20, 2
OUTPUTS = ("predicted", "score", "probabilities")
MATRIX, ROWS = "X", "n"

_BLOCK_VALUES = 2**21


def input_names(saved: SavedModel) -> dict[str, str]:
    """Name each feature column's input. A graph cannot have an output of the same name."""
    header = saved._preparation.form.header
    columns = [*header.numeric, *header.text] if header else [MATRIX]
    names = {column: column for column in columns}
    for column in filter(names.__contains__, OUTPUTS):
        while names[column] in columns:
            names[column] = f"input_{names[column]}"
    return names


def class_names(saved: SavedModel) -> list[Any]:
    """List the labels, either all as numbers or all as text."""
    classes = saved._entry.classes
    if not any(isinstance(label, str) for label in classes):
        return classes
    return [label if isinstance(label, str) else label_text(label) for label in classes]


def onnx_model(saved: SavedModel) -> Any:
    names, prefix = input_names(saved), "_"
    while any(name.startswith(prefix) for name in names.values()):
        prefix += "_"
    graph = Graph(prefix)
    inputs, scores = _scores(graph, saved, names)
    outputs = _outputs(graph, saved, scores)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "model", inputs, outputs, graph.constants),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", ML_OPSET)],
        producer_name="benchctl",
        producer_version=__version__,
    )
    facts = {"classes": class_names(saved), "trial": saved.trial, "params": saved.params}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in facts.items()})
    return model


def _scores(graph: Graph, saved: SavedModel, names: dict[str, str]) -> tuple[list[Any], Value]:
    """Declare the inputs, and score them a block of rows at a time."""
    preparation, form = saved._preparation, saved._preparation.form
    graph.holds(max(form.width, preparation.width))
    if header := form.header:
        inputs = [typed(names[n], TEXT if n in header.text else DOUBLE, [ROWS, 1]) for n in names]
        columns = [graph.value(names[header.numeric[at]]) for at in numeric_columns(preparation)]
        for name, categories in zip(header.text, preparation.encoding.categories):
            columns.append(category_codes(graph.value(names[name]), categories))
    else:
        inputs, columns = [typed(MATRIX, DOUBLE, [ROWS, form.width])], [graph.value(MATRIX)]

    def of_block(*block: Value) -> Value:
        X = of_table(graph, preparation, [*block]) if header else of_matrix(preparation, *block)
        return model_scores(saved._model, X, preparation.width)

    return inputs, graph.in_blocks(of_block, columns, _BLOCK_VALUES)


def _outputs(graph: Graph, saved: SavedModel, scores: Value) -> list[Any]:
    model, classes = saved._model, class_names(saved)
    predicted, score, probabilities = OUTPUTS
    if classes[2:]:
        scores.op("ReduceMax", [1], keepdims=0, name=score)
        places = scores.op("ArgMax", axis=1, keepdims=0)
    else:
        margins = (scores - float(model.threshold)).op("Squeeze", [1], name=score)
        places = (margins > 0.0).cast(WHOLE)
    is_text = any(isinstance(label, str) for label in classes)
    if classes:
        graph.op("Gather", np.array(classes, object if is_text else float), places, name=predicted)
    else:
        graph.value(score).op("Identity", name=predicted)
    outputs = [typed(predicted, TEXT if is_text else DOUBLE, [ROWS]), typed(score, DOUBLE, [ROWS])]
    if model.link is None:
        return outputs
    shares = scores.op("Softmax", axis=1) if classes[2:] else expit(scores * [-1.0, 1.0])
    shares.op("Identity", name=probabilities)
    return [*outputs, typed(probabilities, DOUBLE, [ROWS, len(classes)])]
