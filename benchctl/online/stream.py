"""Which row each node receives in each round."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from benchctl.arrays import Array, Matrix
from benchctl.seeds import stream

N_CHECKPOINTS = 20


@dataclass(frozen=True)
class Dealing:
    n_nodes: int
    partition: str = "iid"
    epochs: int = 1
    shuffle: bool = True

    def n_rounds(self, n_rows: int) -> int:
        return n_rows // self.n_nodes * self.epochs

    def checkpoints(self, n_rows: int) -> list[int]:
        spaced = np.geomspace(1, self.n_rounds(n_rows), N_CHECKPOINTS)
        return np.unique(spaced.round().astype(int)).tolist()

    def deal(self, y: Array, seed: int) -> Iterator[Array]:
        """For each epoch, its rows as (rounds, nodes). Those that fill no round are dropped."""
        rng, n = stream(seed, "order"), self.n_nodes
        for _ in range(self.epochs):
            rows = (rng.permutation(len(y)) if self.shuffle else np.arange(len(y)))[
                : len(y) // n * n
            ]
            if self.partition == "label":
                yield rows[np.argsort(y[rows], kind="stable")].reshape(n, -1).T
            else:
                yield rows.reshape(-1, n)


def design(X: Matrix, intercept: bool) -> Matrix:
    """X as CSR, with a last column of ones for an intercept."""
    X = sparse.csr_matrix(X)
    return (
        sparse.hstack([X, sparse.csr_matrix(np.ones((X.shape[0], 1)))], "csr") if intercept else X
    )
