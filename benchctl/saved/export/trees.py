"""Write a sum of trees in ONNX. Every row steps down every tree at once, until all are at leaves.

ONNX's own operators for trees compute in float32, or are too new for many runtimes.
"""

import numpy as np

from benchctl.model.layout import Layout
from benchctl.model.trees import Trees
from benchctl.saved.export.graph import WHOLE, Value


def tree_scores(trees: Trees, X: Value, width: int) -> Value:
    graph, n_trees, n_nodes = X.graph, len(trees.roots), len(trees.feature)
    graph.holds(8 * n_trees)

    def places(children: np.ndarray) -> np.ndarray:
        """Number the children so that the leaves come after the nodes."""
        return np.where(children < 0, n_nodes + ~children, children)

    at = (X.span(0, 1) > np.inf).cast(WHOLE) + places(trees.roots)
    if n_nodes:
        cells = (_cells(trees.layout, X, width) if trees.layout else X).take(trees.columns)
        leaves = np.arange(len(trees.leaves)) + n_nodes
        children = np.append(places(trees.children), np.repeat(leaves, 2))  # a leaf leads to itself

        def step(at: Value) -> Value:
            goes_left = _goes_left(trees, cells, at.op("Min", n_nodes - 1))
            return graph.op("Gather", children, at * 2 + 1 - goes_left.cast(WHOLE))

        at = graph.repeat(_depth(trees), step, at)
    sums = np.arange(n_trees)[:, None] % trees.n_scores == np.arange(trees.n_scores)
    return graph.op("Gather", trees.leaves, at - n_nodes) @ sums.astype(float)


def _goes_left(trees: Trees, cells: Value, node: Value) -> Value:
    def of_node(values: np.ndarray) -> Value:
        return node.graph.op("Gather", values, node)

    value = cells.op("GatherElements", of_node(trees.feature), axis=1)
    is_gap = value.op("IsNaN")
    goes_left = is_gap.op("And", of_node(trees.gap_goes_left.astype(bool)))
    goes_left = goes_left.op("Or", value <= of_node(trees.threshold))
    if not len(trees.members):
        return goes_left
    # A table has a row for each node with members, and a first row and a last column of False.
    sizes, beyond = np.diff(trees.bounds), int(trees.members.max()) + 1
    rows = np.cumsum(sizes > 0) * (sizes > 0)
    node.graph.reserve((rows.max() + 1) * (beyond + 1) // 8)
    table = np.zeros((rows.max() + 1, beyond + 1), bool)
    table[np.repeat(rows, sizes), trees.members.astype(int)] = True
    code = is_gap.choose(float(beyond), value).op("Clip", 0.0, float(beyond)).cast(WHOLE)
    is_member = node.graph.op("Gather", table.ravel(), of_node(rows * (beyond + 1)) + code)
    return goes_left.op("Or", is_member)


def _depth(trees: Trees) -> int:
    nodes, depth = trees.roots[trees.roots >= 0], 0
    while len(nodes):
        below = np.unique(trees.children[nodes])
        nodes, depth = below[below >= 0], depth + 1
    return depth


def _cells(layout: Layout, X: Value, width: int) -> Value:
    n_numbers, n_marks = width - len(layout.cuts), len(layout.gapped)
    ones = (X.span(n_numbers, width) > layout.cuts).cast()
    parts = [X.span(0, n_numbers)] if n_numbers else []
    if n_marks:
        mark_of = np.zeros(n_numbers, int)
        mark_of[layout.gapped] = np.arange(n_marks)
        has_mark = np.isin(np.arange(n_numbers), layout.gapped).astype(float)
        is_gap = ones.take(mark_of) * has_mark > 0.0
        parts = [is_gap.choose(np.nan, parts[0])]
    ends = (n_marks + np.cumsum(layout.sizes)).tolist()
    for start, end in zip([n_marks, *ends], ends):
        number = ones.span(start, end) @ np.arange(1.0, end - start + 1)[:, None]
        parts.append((number > 0.0).choose(number - 1.0, np.nan))
    return X.graph.joined(parts)
