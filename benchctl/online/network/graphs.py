"""Build connected graphs, and find their mixing weights and their spectral gap."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix

MAX_EDGES = 2_000_000
_MAX_DENSE_NODES = 1500


@dataclass(frozen=True)
class Graph:
    """Edge e leads to `owners[e]` from `neighbours[e]`. Unless `directed`, so does one back."""

    indptr: Array  # node i owns the edges indptr[i]:indptr[i + 1]
    neighbours: Array
    directed: bool = False

    @classmethod
    def of(cls, n_nodes: int, pairs: Array, directed: bool = False) -> "Graph":
        """Build it from pairs (sender, receiver) of distinct nodes, in any order, with repeats."""
        a, b = np.reshape(pairs, (-1, 2)).astype(np.int64).T
        codes = np.unique(b * n_nodes + a if directed else [a * n_nodes + b, b * n_nodes + a])
        indptr = np.searchsorted(codes, np.arange(n_nodes + 1) * n_nodes)
        return cls(indptr, codes % n_nodes, directed)

    @property
    def n_nodes(self) -> int:
        return len(self.indptr) - 1

    @property
    def is_complete(self) -> bool:
        return len(self.neighbours) == self.n_nodes * (self.n_nodes - 1)

    @cached_property
    def degree(self) -> Array:
        return np.diff(self.indptr)

    @cached_property
    def owners(self) -> Array:
        return np.repeat(np.arange(self.n_nodes), self.degree)

    @cached_property
    def reverse(self) -> Array:
        """Find each edge's opposite."""
        return np.argsort(self.neighbours, kind="stable")

    @cached_property
    def weights(self) -> tuple[Array, Array]:
        """Return the edges' Metropolis weights, and what is left for each node itself."""
        of_edges = 1 / (1 + np.maximum(self.degree[self.owners], self.degree[self.neighbours]))
        return of_edges, 1.0 - np.bincount(self.owners, of_edges, self.n_nodes)

    @cached_property
    def push_weights(self) -> tuple[Array, Array]:
        """Return the edges' and nodes' weights when a node shares equally, itself included."""
        share = 1 / (1 + np.bincount(self.neighbours, minlength=self.n_nodes))
        return share[self.neighbours], share

    def mixing_matrix(self) -> Matrix:
        of_edges, own = self.push_weights if self.directed else self.weights
        shape = (self.n_nodes, self.n_nodes)
        edges = sparse.csr_matrix((of_edges, self.neighbours, self.indptr), shape)
        return edges + sparse.diags(own)

    def spectral_gap(self) -> float:
        """Return one less the second largest size of an eigenvalue of the mixing matrix."""
        if self.is_complete:
            return 1.0
        eigenvalues = _leading_eigenvalues(self.mixing_matrix(), self.directed)
        return float(1 - np.sort(np.abs(eigenvalues))[-2])


def _leading_eigenvalues(W: Matrix, directed: bool) -> Array:
    """Return some eigenvalues of W, among which are the two largest in size."""
    if W.shape[0] <= _MAX_DENSE_NODES:
        return (np.linalg.eigvals if directed else np.linalg.eigvalsh)(W.toarray())
    from scipy.sparse.linalg import ArpackNoConvergence, eigs, eigsh  # slow to import

    start = np.random.default_rng(0).standard_normal(W.shape[0])
    if directed:
        try:
            return eigs(W, 3, v0=start, maxiter=500, tol=1e-10)[0]
        except ArpackNoConvergence:  # it mixes slowly, so the largest lie near 1
            return eigs(W.tocsc(), 6, sigma=1 + 1e-8, v0=start)[0]
    try:
        return eigsh(W, 2, v0=start, maxiter=200, tol=1e-10)[0]
    except ArpackNoConvergence:  # a slowly mixing graph, whose factors are sparse
        largest = eigsh(W.tocsc(), 2, sigma=1 + 1e-8, v0=start)[0]
        floor = 2 * W.diagonal().min() - 1 - 1e-8  # below every eigenvalue (Gershgorin)
        if -floor > largest.min():
            largest = np.append(largest, eigsh(W.tocsc(), 1, sigma=floor, v0=start)[0])
        return largest


def build_graph(topology: str, n: int, seed: int) -> Graph:
    """Build a named topology. With one or two nodes, they are all the same graph."""
    if topology == "complete" or n < 3:
        return Graph.of(n, np.column_stack(np.triu_indices(n, 1)))
    nodes, width = np.arange(n), math.ceil(math.sqrt(n))
    ends: dict[str, Any] = {
        "ring": (nodes, (nodes + 1) % n),
        "line": (nodes[:-1], nodes[1:]),
        "star": (0 * nodes[1:], nodes[1:]),
        "grid": np.hstack(
            [np.array([nodes - 1, nodes])[:, nodes % width > 0], [nodes[:-width], nodes[width:]]]
        ),
    }
    if topology in ends:
        return Graph.of(n, np.transpose(ends[topology]))
    return _random_graph(topology, n, seed)


def _random_graph(topology: str, n: int, seed: int) -> Graph:
    """Draw a connected graph that is twice as dense as the threshold of connectivity."""
    import networkx as nx  # slow to import

    draws, density = np.random.RandomState(seed), 2 * math.log(n) / n
    while True:
        if topology == "random":
            graph = nx.fast_gnp_random_graph(n, density, seed=draws)
        else:
            graph = nx.random_geometric_graph(n, math.sqrt(density / math.pi), seed=draws)
        if nx.is_connected(graph):
            return Graph.of(n, np.array(graph.edges))
