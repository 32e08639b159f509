"""Which rows train and which test, and the seeded samples and folds inside the training rows."""

from dataclasses import dataclass

import numpy as np

from benchctl.arrays import Array, Matrix
from benchctl.data.dataset import Dataset
from benchctl.data.scaling import fit_scaler
from benchctl.seeds import stream


@dataclass(frozen=True)
class Split:
    """Scaled rows. `X_reserved` holds negatives that took no part in anything, scaling included."""

    X: Matrix
    y: Array
    X_test: Matrix
    y_test: Array
    X_reserved: Matrix | None = None


@dataclass(frozen=True)
class SplitPlan:
    """A recipe that gives the same Split in every process."""

    data: str  # the data set's hash
    seed: int  # of this repeat
    test_size: float | None  # None keeps the given test file
    scale: str
    reserve_negatives: bool = False

    def rows(self, dataset: Dataset) -> tuple[Array, Array, Array]:
        """Positions of the training, test and reserved rows."""
        y = dataset.y
        if self.test_size is None:
            train, test = np.split(np.arange(len(y)), [dataset.n_given_train or 0])
        else:
            strata = y if dataset.positive is not None else np.zeros(len(y))
            train, test = hold_out(strata, self.test_size, stream(self.seed, "split"))
        reserved = train[:0]
        if self.reserve_negatives:
            train, reserved = reserve_negatives(train, y, stream(self.seed, "reserve"))
        return train, test, reserved

    def make(self, dataset: Dataset, X: Matrix) -> Split:
        train, test, reserved = self.rows(dataset)
        X_train = X[train]
        scale = fit_scaler(self.scale, X_train)
        X_reserved = scale(X[reserved]) if len(reserved) else None
        return Split(scale(X_train), dataset.y[train], scale(X[test]), dataset.y[test], X_reserved)


def reserve_negatives(rows: Array, y: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """`rows` less half of their negatives, and that half."""
    negatives = rng.permutation(rows[y[rows] < 0])
    reserved = np.sort(negatives[: len(negatives) // 2])
    return np.setdiff1d(rows, reserved), reserved


# scikit-learn's stratified splitters refuse a class of one row and can empty a rare class, and
# real data has both. These keep at least one row of every class on the training side.


def hold_out(y: Array, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Sorted positions kept and held out; a class of two or more rows is on both sides."""
    held = np.zeros(len(y), bool)
    for label in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == label))
        held[rows[: min(max(round(share * len(rows)), 1), len(rows) - 1)]] = True
    return np.flatnonzero(~held), np.flatnonzero(held)


def stratified_sample(y: Array, n_rows: int, rng: np.random.Generator) -> Array:
    """At most `n_rows` sorted positions of -1/+1 labels. A rare class keeps up to five rows."""
    if len(y) <= n_rows:
        return np.arange(len(y))
    rare, common = sorted((np.flatnonzero(y > 0), np.flatnonzero(y <= 0)), key=len)
    n_rare = max(round(n_rows * len(rare) / len(y)), min(5, len(rare), n_rows // 2))
    drawn = [rng.permutation(rare)[:n_rare], rng.permutation(common)[: n_rows - n_rare]]
    return np.sort(np.concatenate(drawn))


def stratified_folds(y: Array, n_folds: int, rng: np.random.Generator) -> list[tuple[Array, Array]]:
    """(kept, held-out) positions of each fold; fewer folds if a class is too small to fill them."""
    n_folds = min(n_folds, smallest_class(y))
    if n_folds < 2:
        raise ValueError(f"cross-validation needs two rows of each class, but {class_counts(y)}")
    order = rng.permutation(len(y))
    fold = np.empty(len(y), int)
    fold[order[np.argsort(y[order], kind="stable")]] = np.arange(len(y)) % n_folds
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds)]


def smallest_class(y: Array) -> int:
    return int(min(np.sum(y > 0), np.sum(y <= 0)))


def class_counts(y: Array) -> str:
    return f"the training rows have {np.sum(y > 0):,} positive and {np.sum(y <= 0):,} negative"
