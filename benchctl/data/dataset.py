"""A data set ready for a run: training and test rows pooled, labelled and hashed."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from benchctl.arrays import Array, Matrix
from benchctl.data import synthetic
from benchctl.data.catalog import catalog, locate
from benchctl.data.labels import choose_positive
from benchctl.data.reader import PathLike, Table, read_tables
from benchctl.errors import InputError

DENSE_ABOVE = 0.5  # the share of non-zeros from which matrix products beat sparse loops
MAX_MAGNITUDE = 1e100  # beyond this, sums of squares overflow


@dataclass(frozen=True)
class Dataset:
    """All but the feature matrix, which only workers need."""

    name: str
    sha256: str  # of the parsed rows and labels, so the file's spelling does not matter
    y: Array  # -1 and +1, or real targets
    positive: float | None  # None for real targets
    n_given_train: int | None  # where the test file's rows start, if there is one
    n_features: int
    n_train_features: int  # the training file's own width, which sets LIBSVM's default gamma
    row_nnz: Array
    row_is_binary: Array
    magnitude: float  # the largest absolute feature value
    is_dense: bool


def read_source(
    source: PathLike, test: PathLike | None, budget: int, progress: bool = False
) -> tuple[list[Table], float | None]:
    """The tables of a path or catalogue name, and the positive label that the catalogue names."""
    name = os.fspath(source)
    entry = catalog().get(name)
    if os.path.exists(name) and not (entry and os.path.isdir(name)):
        return read_tables([name] if test is None else [name, test], budget), None
    if entry and entry.synthetic:
        if test is not None:
            raise InputError(f"--test: {name} generates its own test rows; leave --test out")
        return synthetic.generate(entry), None
    paths: list[PathLike] = [*locate(name, progress=progress)]
    tables = read_tables(paths if test is None else [paths[0], test], budget)
    return tables, entry.positive if entry else None


def dataset_name(source: PathLike) -> str:
    path = Path(source)
    return path.stem if path.suffix.lower() in (".gz", ".bz2", ".xz") else path.name


def pool(
    name: str, tables: list[Table], named_positive: float | None, real_targets: bool
) -> tuple[Dataset, Matrix]:
    """Join the tables' rows. The matrix is dense if most of its entries are non-zero."""
    positive = choose_positive(tables, named_positive, real_targets)
    for table in tables:
        _refuse_huge(table)
    X = sparse.vstack([t.X for t in tables], format="csr") if tables[1:] else tables[0].X
    X.eliminate_zeros()
    y = np.concatenate([table.y for table in tables])
    if positive is not None:
        y = np.where(y == positive, 1.0, -1.0)
    n_given_train = len(tables[0].y) if tables[1:] else None
    digest = hashlib.sha256(repr((X.shape, n_given_train, tables[0].own_width)).encode())
    for array in (y, X.indptr, X.indices, X.data):
        digest.update(array.data)
    not_one = sparse.csr_matrix((X.data != 1, X.indices, X.indptr), shape=X.shape)
    train = tables[0].X
    dataset = Dataset(
        name=name,
        sha256=digest.hexdigest(),
        y=y,
        positive=positive,
        n_given_train=n_given_train,
        n_features=X.shape[1],
        n_train_features=tables[0].own_width,
        row_nnz=np.diff(X.indptr),
        row_is_binary=~(not_one @ np.ones(X.shape[1], bool)),
        magnitude=_magnitude(X.data),
        is_dense=bool(np.count_nonzero(train.data) > DENSE_ABOVE * train.shape[0] * X.shape[1]),
    )
    return dataset, X.toarray() if dataset.is_dense else X


def _magnitude(values: Array) -> float:
    return float(max(values.max(initial=0), -values.min(initial=0)))


def _refuse_huge(table: Table) -> None:
    if max(_magnitude(table.X.data), _magnitude(table.y)) > MAX_MAGNITUDE:
        entries = np.flatnonzero(np.abs(table.X.data) > MAX_MAGNITUDE)[:1]
        rows = np.searchsorted(table.X.indptr, entries, side="right") - 1
        row = min([*rows, *np.flatnonzero(np.abs(table.y) > MAX_MAGNITUDE)[:1]])
        raise InputError(
            f"{table.path}:{table.lines[row]}: a value is beyond {MAX_MAGNITUDE:g}, where sums of "
            "squares overflow; rescale it, or leave it out if it stands for a missing value"
        )
