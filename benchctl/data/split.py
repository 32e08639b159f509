"""Decide which rows of a data set train and which test, and prepare them for the methods."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.seeds import stream
from benchctl.data.dataset import Dataset
from benchctl.data.splitter import (
    CopySplitter,
    Division,
    GroupSplitter,
    Splitter,
    TimeSplitter,
    alike_in_label,
    keeping_copies_together,
    nested_sample,
)
from benchctl.model.preparation import Preparation


@dataclass(frozen=True)
class Split:
    """A split holds prepared rows. The negatives `X_reserved` took no part even in scaling."""

    X: Matrix
    y: Array
    X_test: Matrix
    y_test: Array
    X_reserved: Matrix | None
    splitter: Splitter  # of the training rows
    preparation: Preparation


@dataclass(frozen=True)
class GivenTestFile:
    def divide(self, splitter: Splitter, dataset: Dataset, rng: np.random.Generator) -> Division:
        rows, n_train = np.arange(len(splitter)), dataset.n_given_train
        return rows[:n_train], rows[n_train:]


@dataclass(frozen=True)
class Holdout:
    share: float

    def divide(self, splitter: Splitter, dataset: Dataset, rng: np.random.Generator) -> Division:
        return splitter.hold_out(self.share, rng)


@dataclass(frozen=True)
class Fold:
    number: int
    n_folds: int

    def divide(self, splitter: Splitter, dataset: Dataset, rng: np.random.Generator) -> Division:
        return splitter.folds(self.n_folds, rng)[self.number]


@dataclass(frozen=True)
class AllRows:
    """Train on all rows, for a model that is not measured. One row stands in for the test rows."""

    def divide(self, splitter: Splitter, dataset: Dataset, rng: np.random.Generator) -> Division:
        return np.arange(len(splitter)), np.arange(1)


@dataclass(frozen=True)
class SplitPlan:
    """This recipe gives the same Split in every process."""

    data: str  # the data set's hash
    seed: int  # of this repeat
    kind: str  # random, rows, group or time
    test: GivenTestFile | Holdout | Fold | AllRows
    scale: str = "none"
    reserve_negatives: bool = False
    train_rows: int | None = None  # how many of the training rows are kept

    def rows(self, dataset: Dataset) -> tuple[Array, Array, Array]:
        """Return the positions of the training, the test and the reserved rows."""
        splitter = self.splitter(dataset)
        train, test = self.test.divide(splitter, dataset, stream(self.seed, "split"))
        if self.train_rows:
            train = train[
                nested_sample(splitter.y[train], self.train_rows, stream(self.seed, "size"))
            ]
        if isinstance(splitter, TimeSplitter):
            train = train[np.argsort(splitter.times[train], kind="stable")]
        if not self.reserve_negatives:
            return train, test, train[:0]
        kept, reserved = splitter[train].reserve_negatives(stream(self.seed, "reserve"))
        return train[kept], test, train[reserved]

    def splitter(self, dataset: Dataset) -> Splitter:
        """Return what divides the data set's rows."""
        y = dataset.y if dataset.classes else np.zeros(len(dataset.y))
        if self.kind == "group" and dataset.groups is not None:
            return GroupSplitter(y, dataset.groups)
        if self.kind == "time":
            return TimeSplitter(y, np.arange(len(y)) if dataset.times is None else dataset.times)
        if self.kind == "random" and dataset.copies is not None and dataset.copies_are_related:
            return CopySplitter(y, alike_in_label(y, dataset.copies))
        return Splitter(y)

    def inner_splitter(self, dataset: Dataset, train: Array) -> Splitter:
        """Return what divides the training rows. It judges their copies without the test rows."""
        splitter = self.splitter(dataset)[train]
        if self.kind in ("group", "time") or dataset.copies is None:
            return splitter
        return keeping_copies_together(splitter.y, dataset.copies[train])

    def test_groups(self, dataset: Dataset, test: Array) -> Array | None:
        """Return the units of tests over the test rows, unless the rows themselves will do."""
        splitter = self.splitter(dataset)[test]
        if isinstance(splitter, CopySplitter) and not splitter.has_many_copies:
            return None
        return splitter.groups if isinstance(splitter, GroupSplitter) else None

    def make(self, dataset: Dataset, raw: Any) -> Split:
        train, test, reserved = self.rows(dataset)
        prepare = Preparation.fit(dataset.form, dataset.is_dense, raw, train, self.scale)
        return Split(
            prepare(raw, train),
            dataset.y[train],
            prepare(raw, test),
            dataset.y[test],
            prepare(raw, reserved) if len(reserved) else None,
            self.inner_splitter(dataset, train),
            prepare,
        )
