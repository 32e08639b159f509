"""Run the perceptron learning algorithm (PLA) and its pocket variant, with any kernel."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.kernels.plain import Rows64

_KEPT_VALUES = 2**20


@dataclass(frozen=True)
class Perceptron:
    model: Expansion
    n_basis: int
    n_updates: int
    separated: bool


def fit_perceptron(
    X: Matrix,
    y: Array,
    kernel: Kernel,
    intercept: bool,
    max_updates: int,
    pocket: bool,
    rng: np.random.Generator,
) -> Perceptron:
    """Run the kernel perceptron until the rows are separated or the updates are spent.

    Each epoch visits the rows in a new order, and adds y_i to beta_i and b where y_i f_i <= 0.

    The pocket keeps the first iterate with the fewest training errors; PLA keeps the last.
    """
    rows, scores = Rows64.of(kernel, X), np.zeros(len(y))

    @lru_cache(_KEPT_VALUES // len(y))  # the same rows are wrong again and again
    def column(i: int) -> Array:
        return rows.block(rows[i : i + 1])[:, 0] + intercept

    updates: list[int] = []
    is_wrong, fewest, n_kept, unvisited = np.ones(len(y), bool), len(y), 0, np.empty(0, int)
    while is_wrong.any() and len(updates) < max_updates:
        if not (ahead := is_wrong[unvisited]).any():
            unvisited = rng.permutation(len(y))
            continue
        i, unvisited = unvisited[ahead.argmax()], unvisited[ahead.argmax() + 1 :]
        updates.append(i)
        scores += y[i] * column(i)
        is_wrong = y * scores <= 0
        if (n_wrong := int(is_wrong.sum())) < fewest or not pocket or not n_kept:
            fewest, n_kept = n_wrong, len(updates)
    basis, counts = np.unique(updates[:n_kept], return_counts=True)
    beta = y[basis] * counts
    model = Expansion.of(kernel, X[basis], beta, beta.sum() * intercept)
    return Perceptron(model, len(basis), len(updates), not is_wrong.any())
