"""Seeded streams with a known true model. Features and true weights are standard normal."""

import numpy as np
from scipy import sparse
from scipy.special import expit

from benchctl.data.catalog import Entry
from benchctl.data.reader import Table
from benchctl.seeds import stream


def generate(entry: Entry) -> list[Table]:
    """The training and test rows of a synthetic catalogue entry."""
    assert entry.test is not None
    rng = stream(0, entry.name)
    width = entry.train.features
    w = rng.standard_normal(width)
    tables = []
    for part in (entry.train, entry.test):
        X = rng.standard_normal((part.rows, width))
        score = (X * w).sum(axis=1)  # not BLAS, whose rounding differs between machines
        if entry.name == "synthetic-squared":
            y = score + 0.1 * rng.standard_normal(part.rows)
        else:
            y = np.where(rng.random(part.rows) < expit(score), 1.0, -1.0)
        tables.append(Table(part.name, sparse.csr_matrix(X), y, np.arange(part.rows) + 1, width))
    return tables
