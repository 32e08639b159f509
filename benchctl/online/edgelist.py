"""A user's graph: one edge a line, as two node numbers counted from 0 or from 1."""

import os
import re
from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import connected_components

from benchctl.arrays import Array
from benchctl.data.text import read_chunks
from benchctl.errors import InputError, printable
from benchctl.online.graphs import MAX_EDGES, Graph
from benchctl.options import MAX_NODES, TOPOLOGIES

# Besides the separators: a spreadsheet's quotes, and the empty attributes that NetworkX writes.
_FIELD = re.compile(r"[^\s,;\"'{}]+")
_WHOLE = re.compile(r"\+?\d+(\.\d*)?([eE]\+?\d\d?)?", re.ASCII)  # as numpy.savetxt writes them
_FORMAT = "write one edge a line, as two node numbers such as `0 1`"


def read_edge_list(path: str) -> Graph:
    if not os.path.exists(path):
        raise InputError(f"--topology {path}: no such file; give one, or {', '.join(TOPOLOGIES)}")
    pairs: Array = np.fromiter(_edges(path), np.dtype((int, 2)))
    if not len(pairs):
        raise InputError(f"{path}: the file has no edges; {_FORMAT}")
    first = min(pairs.min(), 1)
    if (n_nodes := pairs.max() - first + 1) > MAX_NODES:
        raise InputError(f"{path}: over {MAX_NODES:,} nodes; use a smaller graph")
    graph = Graph.of(n_nodes, pairs - first)
    if len(graph.neighbours) > 2 * MAX_EDGES:
        raise InputError(f"{path}: over {MAX_EDGES:,} edges; use a sparser graph")
    n_parts, part = connected_components(graph.mixing_matrix())
    if n_parts > 1:
        raise InputError(
            f"{path}: the graph is disconnected, with no path from node {first} to node "
            f"{np.argmax(part != part[0]) + first}; add an edge, and number the nodes without gaps"
        )
    return graph


def _edges(path: str) -> Iterator[tuple[int, int]]:
    lines = (line for chunk in read_chunks(path) for line in chunk.decode().split("\n")[:-1])
    n_rows = 0
    for number, line in enumerate(lines, 1):
        fields = _FIELD.findall(line.partition("#")[0])
        if not fields:
            continue
        n_rows += 1
        if n_rows == 1 and _is_header(fields):
            continue
        if n_rows > 2 * MAX_EDGES + 1:
            raise InputError(f"{path}:{number}: over {MAX_EDGES:,} edges; use a sparser graph")
        yield _edge(fields, f"{path}:{number}", line)


def _is_header(fields: list[str]) -> bool:
    """Such as `source,target` or `Node 1;Node 2`. One word may be a mistyped number."""
    return sum(field[0].isalpha() for field in fields) >= 2


def _edge(fields: list[str], where: str, line: str) -> tuple[int, int]:
    if len(fields) != 2 or not all(_WHOLE.fullmatch(f) and float(f) % 1 == 0 for f in fields):
        shown = printable(line.strip()[:40])
        raise InputError(f"{where}: `{shown}` is not an edge; {_FORMAT}, with no weight")
    a, b = (int(float(field)) for field in fields)
    if a == b:
        raise InputError(f"{where}: a self-loop at node {a}; remove this line")
    if max(a, b) > MAX_NODES:
        raise InputError(
            f"{where}: node {max(a, b)} is past the limit of {MAX_NODES:,} nodes; "
            "number them from 0 or 1, without gaps"
        )
    return a, b
