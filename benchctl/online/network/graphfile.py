"""Read a user's graph: an edge list, an adjacency matrix, GraphML, GML or Matrix Market."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchctl.base.errors import InputError, describe, printable
from benchctl.base.inputs import note_file
from benchctl.data.text import OPENERS, read_number_chunks
from benchctl.online.network.graphs import MAX_EDGES, Graph
from benchctl.options.online import MAX_NODES, TOPOLOGIES

log = logging.getLogger(__name__)

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?\d?)?", re.ASCII)
_FIELD = re.compile(r"\"([^\"]*)\"|'([^']*)'|([^\s,;\"']+)")
_DELIMITED = re.compile(r"\s*(?:\"([^\"]*)\"|([^,;\t\"]*?))\s*(?:[,;\t]|$)")
_WEIGHT = re.compile(r"['\"]weight['\"]: *([^,}]+)")
_HEADING = re.compile(
    r"(source|target|from|to|src|dst|sender|receiver|(node|vertex|id)\w*).*", re.I
)
_OTHER_FORMS = {
    r"(strict +)?(di)?graph\b.*\{": "Graphviz's DOT",
    r"[\[{]": "JSON",
    r"<": "XML",
    r"\*(vertices|network)": "Pajek's format",
    r"p (edge|sp|col) ": "DIMACS format",
    r"graph *\[": "GML, whose name must end in .gml",
}
_FORMAT = "write one edge a line, as two nodes such as `0 1`"


@dataclass(frozen=True)
class _Edge:
    where: str
    ends: tuple[Any, Any]  # whole numbers, or names
    weight: float | None = None


@dataclass(frozen=True)
class _Line:
    where: str
    text: str
    fields: list[str]


def read_graph(path: str, directed: bool | None = None, first_line: str | None = None) -> Graph:
    """Read the graph. Nodes are numbered in the order of their names; `a b` goes from a to b."""
    if not os.path.exists(path):
        raise InputError(f"--topology {path}: no such file; give one, or {', '.join(TOPOLOGIES)}")
    note_file(path)
    plain = Path(path).with_suffix("") if Path(path).suffix.lower() in OPENERS else Path(path)
    form = plain.suffix.lower()
    is_text = form not in (".graphml", ".gml", ".mtx")
    lone, edges = _read_text(path, first_line) if is_text else _read_by_library(path, form)
    if not edges:
        raise InputError(f"{path}: the file has no edges; {_FORMAT}")
    _check_edges(edges)
    nodes = sorted({*lone, *(end for edge in edges for end in edge.ends)})
    if len(nodes) > MAX_NODES:
        raise InputError(f"{path}: over {MAX_NODES:,} nodes; use a smaller graph")
    number = {node: place for place, node in enumerate(nodes)}
    pairs = np.array([[number[end] for end in edge.ends] for edge in edges])
    graph = Graph.of(len(nodes), pairs, bool(directed))
    if len(graph.neighbours) > 2 * MAX_EDGES:
        raise InputError(f"{path}: over {MAX_EDGES:,} edges; use a sparser graph")
    _require_connected(path, graph, nodes)
    n_arcs, n_listed = len(graph.neighbours), len(Graph.of(len(nodes), pairs, True).neighbours)
    if directed is None and n_arcs // 2 < n_listed < n_arcs:
        raise InputError(
            f"{path}: it lists some edges both ways and {n_arcs - n_listed:,} one way only, so it "
            "looks directed; give --directed, or --no-directed to take all both ways"
        )
    _describe(path, graph, n_listed)
    return graph


def _check_edges(edges: list[_Edge]) -> None:
    for edge in edges:
        if edge.ends[0] == edge.ends[1]:
            raise InputError(f"{edge.where}: a self-loop at node {edge.ends[0]}; remove this line")
        if edge.weight != edges[0].weight or edge.weight == 0:
            raise InputError(
                f"{edge.where}: the edges have unlike or zero weights, and the mixing weights come "
                "from the degrees alone; list the edges that exist, with no weight"
            )


def _require_connected(path: str, graph: Graph, nodes: list[Any]) -> None:
    from scipy.sparse.csgraph import connected_components

    n_parts, part = connected_components(graph.mixing_matrix(), connection="strong")
    if n_parts > 1:
        one, other = (printable(str(nodes[at])) for at in (0, np.argmax(part != part[0])))
        fault = "not strongly connected" if graph.directed else "disconnected"
        way = "each way between" if graph.directed else "from"
        raise InputError(
            f"{path}: the graph is {fault}, with no path {way} node {one} "
            f"{'and' if graph.directed else 'to'} node {other}; add an edge"
        )


def _describe(path: str, graph: Graph, n_listed: int) -> None:
    n_arcs = len(graph.neighbours)
    edges = f"{n_arcs:,} one-way edges" if graph.directed else f"{n_arcs // 2:,} edges"
    if n_listed < n_arcs:
        edges += ", each taken both ways (--directed keeps them one-way)"
    log.warning("%s: %s nodes, %s", path, f"{graph.n_nodes:,}", edges, extra={"is_notice": True})


def _read_by_library(path: str, form: str) -> tuple[list[Any], list[_Edge]]:
    import networkx as nx
    from scipy.io import mminfo, mmread

    try:
        if form == ".mtx":
            if max(mminfo(path)[:2]) > MAX_NODES:
                raise ValueError(f"over {MAX_NODES:,} nodes")
            matrix = mmread(path)
            is_dense = isinstance(matrix, np.ndarray)
            build = nx.from_numpy_array if is_dense else nx.from_scipy_sparse_array
            graph = build(matrix, create_using=nx.DiGraph)
        else:
            graph = nx.read_graphml(path) if form == ".graphml" else nx.read_gml(path, label="id")
    except Exception as error:
        raise InputError(
            f"{path}: not a valid {form} file ({describe(error)}); export it again"
        ) from None
    names = dict(zip(graph, _nodes([str(node) for node in graph])))
    arcs = graph.to_directed().edges(data="weight")
    edges = [_Edge(path, (names[a], names[b]), weight) for a, b, weight in arcs]
    return list(names.values()), edges


def _nodes(names: list[str]) -> list[Any]:
    return [int(float(name)) for name in names] if all(map(_is_whole, names)) else names


def _is_whole(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field)) and float(field).is_integer()


def _lines(path: str) -> Iterator[_Line]:
    texts = (line for chunk in read_number_chunks(path) for line in chunk.decode().split("\n")[:-1])
    for number, text in enumerate(texts, 1):
        if number > 2 * MAX_EDGES + 1000:
            raise InputError(f"{path}:{number}: over {MAX_EDGES:,} edges; use a sparser graph")
        text = text.partition("#")[0].strip()
        if text.startswith("%%MatrixMarket"):
            raise InputError(f"{path}: this is Matrix Market format; end its name in .mtx")
        if text.strip(",; \t") and not text.startswith("%"):
            yield _Line(f"{path}:{number}", text, _fields(text.partition("{")[0]))


def _fields(text: str) -> list[str]:
    """Split a line. Where commas, semicolons or tabs part the fields, a name may have blanks."""
    fields = [field for parts in _DELIMITED.findall(text) if (field := "".join(parts))]
    if len(fields) > 1:
        return fields
    fields = ["".join(parts) for parts in _FIELD.findall(text)]
    return fields[0].split() if len(fields) == 1 else fields


def _read_text(path: str, first_line: str | None) -> tuple[list[Any], list[_Edge]]:
    lines = list(_lines(path))[first_line == "header" :]
    if not lines:
        return [], []
    _refuse_other_forms(lines[0])
    headings = [field.lower() for field in lines[0].fields] if _is_header(lines) else []
    n_skipped = int(bool(headings) and lines[0].text.startswith((",", ";", '"",')))  # pandas' index
    lines = lines[1:] if headings else lines
    if _is_matrix(lines):
        return list(range(len(lines))), [
            _Edge(line.where, (i, j), float(field))
            for i, line in enumerate(lines)
            for j, field in enumerate(line.fields)
            if float(field)
        ]
    for line in lines:
        if len(line.fields) < 2 + n_skipped or (len(line.fields) > 3 and not headings):
            kind = "an adjacency list's line" if line.fields[3:] else "not an edge"
            raise InputError(f"{line.where}: `{printable(line.text[:40])}` is {kind}; {_FORMAT}")
    ends = [field for line in lines for field in line.fields[n_skipped : n_skipped + 2]]
    _refuse_strays(lines, ends)
    nodes = _nodes(ends)
    weight_at = (
        headings.index("weight") + n_skipped if "weight" in headings else None if headings else 2
    )
    edges = [
        _Edge(line.where, pair, _weight(line, weight_at))
        for line, pair in zip(lines, zip(nodes[::2], nodes[1::2]))
    ]
    return [], edges if headings or first_line else _without_counts(edges, lines[0])


def _refuse_other_forms(first: _Line) -> None:
    for pattern, form in _OTHER_FORMS.items():
        if re.match(pattern, first.text, re.IGNORECASE):
            raise InputError(f"{first.where}: this looks like {form}; {_FORMAT}, or use .graphml")
    if "\ufffd" in first.text or "\0" in first.text:
        raise InputError(f"{first.where}: not UTF-8 text; save it as UTF-8")


def _is_header(lines: list[_Line]) -> bool:
    """Tell a header such as `source,target`. One word alone may be a mistyped number."""
    words = [field for field in lines[0].fields if field[0].isalpha()]
    if len(words) < 2:
        return False
    later = {field for line in lines[1:] for field in line.fields}
    if lines[1:] and not any(map(_is_whole, lines[1].fields[:2])):
        return all(_HEADING.fullmatch(word) and word not in later for word in words[:2])
    return True


def _is_matrix(lines: list[_Line]) -> bool:
    """Tell whether the lines are a square of numbers with a zero diagonal."""
    if len(lines) <= 2 or any(len(line.fields) != len(lines) for line in lines):
        return False
    are_numbers = all(_NUMBER.fullmatch(field) for line in lines for field in line.fields)
    return are_numbers and not any(float(line.fields[i]) for i, line in enumerate(lines))


def _refuse_strays(lines: list[_Line], ends: list[str]) -> None:
    """Refuse a word or a fraction among numbered nodes, since it is a mistake and no name."""
    strays = [at for at, end in enumerate(ends) if not _is_whole(end)]
    if strays and 2 * len(strays) <= len(ends):
        line = lines[strays[0] // 2]
        raise InputError(
            f"{line.where}: `{printable(line.text[:40])}` is not an edge between numbered nodes; "
            f"{_FORMAT}"
        )


def _weight(line: _Line, at: int | None) -> float | None:
    named = _WEIGHT.search(line.text)
    text = named[1].strip() if named else line.fields[at] if at and line.fields[at:] else ""
    return float(text) if _NUMBER.fullmatch(text) else None


def _without_counts(edges: list[_Edge], first: _Line) -> list[_Edge]:
    """Drop a first line that counts the nodes and edges, and refuse one that may be a header."""
    (a, b), rest = edges[0].ends, edges[1:]
    nodes = {end for edge in rest for end in edge.ends}
    may_be_counts = (a, b) == (len(nodes), len(rest))
    if may_be_counts and a == b:  # no edge is a loop
        return rest
    may_be_names = re.fullmatch(r"0[,;]1", first.text) and all(edge.ends != (0, 1) for edge in rest)
    if may_be_counts or (may_be_names and rest):
        raise InputError(
            f"{first.where}: `{first.text}` may be an edge, or a header (the counts of nodes and "
            "edges, or pandas' column numbers); give --first-line edge or --first-line header"
        )
    return edges
