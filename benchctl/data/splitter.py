"""Divide rows in two: for testing, tuning, Platt's folds, thresholds and the umbrella.

scikit-learn's stratified splitters refuse a class of one row and can empty a rare class, and real
data has both. These keep a row of every class on the training side wherever the rows allow it.
"""

from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.classes import codes, n_classes

Division: TypeAlias = tuple[Array, Array]  # sorted positions kept, and those held out

_FEW_DISTINCT_ROWS, _MANY_COPIES = 64, 10


@dataclass(frozen=True)
class Splitter:
    """A splitter divides rows. This one takes them to be independent draws."""

    y: Array  # the classes; all 0 for real targets, which have no classes to balance

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Array) -> Self:
        return replace(self, **{name: column[rows] for name, column in vars(self).items()})

    @property
    def is_random(self) -> bool:
        """Tell whether another draw gives another division."""
        return True

    @property
    def most_folds(self) -> int:
        """Count how many folds can each have a row of both classes, or of the two commonest."""
        return _second_largest(np.unique(self.y, return_counts=True)[1])

    def hold_out(self, share: float, rng: np.random.Generator) -> Division:
        """Hold out that share of each class. A class of two or more rows is on both sides."""
        held = np.zeros(len(self), bool)
        for label in np.unique(self.y):
            rows = rng.permutation(np.flatnonzero(self.y == label))
            held[rows[: min(max(round(share * len(rows)), 1), len(rows) - 1)]] = True
        return _division(held)

    def folds(self, n_folds: int, rng: np.random.Generator) -> list[Division]:
        order = rng.permutation(len(self))
        fold = np.empty(len(self), int)
        fold[order[np.argsort(self.y[order], kind="stable")]] = np.arange(len(self)) % n_folds
        return [_division(fold == k) for k in range(n_folds)]

    def reserve_negatives(self, rng: np.random.Generator) -> Division:
        """Set about half of the negatives apart from the rows that may still be trained on."""
        negatives = rng.permutation(np.flatnonzero(self.y < 0))
        return _division(np.isin(np.arange(len(self)), negatives[: len(negatives) // 2]))

    def inner_folds(self, n_folds: int, rng: np.random.Generator) -> list[Division]:
        """Make at most `n_folds` that can be fitted, and none unless one can also be scored."""
        n_folds = min(n_folds, self.most_folds)
        folds = self.folds(n_folds, rng) if n_folds > 1 else []
        if n_classes(self.y) > 2 and self.is_random:
            folds = [self._keeping_every_class(*fold) for fold in folds]
        usable = [(kept, held) for kept, held in folds if self.has_all(kept) and len(held)]
        return usable if any(has_two(self.y[held]) for _, held in usable) else []

    def has_all(self, rows: Array) -> bool:
        """Tell whether these rows hold every class, as those of a fit must."""
        return len(np.unique(self.y[rows])) == n_classes(self.y)

    def _keeping_every_class(self, kept: Array, held: Array) -> Division:
        """Keep a class in training if it is one of many, and too rare to be on both sides."""
        rare = held[~np.isin(self.y[held], self.y[kept])]
        is_moved = np.isin(self._units[held], self._units[rare])
        return np.union1d(kept, held[is_moved]), held[~is_moved]

    @property
    def _units(self) -> Array:
        """Number the rows, so that those which must stay together share a number."""
        return np.arange(len(self))

    def independent_rows(self, rng: np.random.Generator) -> Array:
        """Draw as many of the rows as are independent of each other."""
        return np.arange(len(self))

    def shortage(self) -> str:
        """Say what a division needs and these rows lack."""
        return f"two rows of each class, but the training rows have {class_counts(self.y)}"


@dataclass(frozen=True)
class GroupSplitter(Splitter):
    """This splitter puts no group on both sides."""

    groups: Array

    @property
    def most_folds(self) -> int:
        return _second_largest(np.unique(self._one_for_each_group, return_counts=True)[1])

    @property
    def _units(self) -> Array:
        return self.groups

    @property
    def _one_for_each_group(self) -> Array:
        """List the classes, each as often as it has groups."""
        keys = n_classes(self.y) * self.groups + codes(self.y)
        return self.y[np.unique(keys, return_index=True)[1]]

    def hold_out(self, share: float, rng: np.random.Generator) -> Division:
        return _division(self._parts([1 - share], rng) == 1)

    def folds(self, n_folds: int, rng: np.random.Generator) -> list[Division]:
        fold = self._parts([k / n_folds for k in range(1, n_folds)], rng)
        return [_division(fold == k) for k in range(n_folds)]

    def reserve_negatives(self, rng: np.random.Generator) -> Division:
        kept, held = self.hold_out(1 / 2, rng)
        return kept, held[self.y[held] < 0]

    def independent_rows(self, rng: np.random.Generator) -> Array:
        order = rng.permutation(len(self))
        return np.sort(order[np.unique(self.groups[order], return_index=True)[1]])

    def _parts(self, cuts: list[float], rng: np.random.Generator) -> Array:
        """Find each row's part.

        Class by class from the rarest, the groups that hold it are dealt by its rows.
        """
        group = np.unique(self.groups, return_inverse=True)[1]
        (labels, counts) = np.unique(self.y, return_counts=True)
        part = np.full(group.max() + 1, -1)
        for number, label in enumerate(labels[np.argsort(counts, kind="stable")]):
            weights = np.bincount(group, self.y == label)
            order = rng.permutation(np.flatnonzero((weights > 0) & (part < 0)))
            dealt = _cut(weights[order], cuts)
            # Many classes of a few groups each would otherwise all fill the first folds.
            is_short = len(labels) > 2 and len(order) <= len(cuts) > 1
            part[order] = (dealt + number * is_short) % (len(cuts) + 1)
        return part[group]

    def shortage(self) -> str:
        counts = class_counts(self._one_for_each_group)
        return f"each class in two groups, but the training rows have {counts} groups"


@dataclass(frozen=True)
class CopySplitter(GroupSplitter):
    """Equal rows form a group, since a model scored on copies of its own rows looks too good."""

    def reserve_negatives(self, rng: np.random.Generator) -> Division:
        """Set some negatives apart.

        Only copies of the reserved rows must stay out of training.
        """
        negatives = rng.permutation(np.unique(self.groups[self.y < 0]))
        is_held = np.isin(self.groups, negatives[: len(negatives) // 2])
        return np.flatnonzero(~is_held), np.flatnonzero(is_held & (self.y < 0))

    @property
    def has_many_copies(self) -> bool:
        """Tell whether over a fifth of some class repeats a row, which makes tests too sure."""
        classes = (self.groups[self.y == label] for label in np.unique(self.y))
        return any(len(np.unique(groups)) < 0.8 * len(groups) for groups in classes)

    def shortage(self) -> str:
        counts = class_counts(self._one_for_each_group)
        return f"two distinct rows of each class, but there are {counts}"


@dataclass(frozen=True)
class TimeSplitter(Splitter):
    """No kept row is later than a held-out one, and equal times stay together."""

    times: Array

    @property
    def is_random(self) -> bool:
        return False

    @property
    def most_folds(self) -> int:
        return len(np.unique(self.times)) - 1

    def hold_out(self, share: float, rng: np.random.Generator) -> Division:
        return _division(self._periods([1 - share]) == 1)

    def folds(self, n_folds: int, rng: np.random.Generator) -> list[Division]:
        """Make folds that train on all that came before, so the first period is never held out."""
        period = self._periods([k / (n_folds + 1) for k in range(1, n_folds + 1)])
        return [
            (np.flatnonzero(period < k), np.flatnonzero(period == k)) for k in range(1, n_folds + 1)
        ]

    def reserve_negatives(self, rng: np.random.Generator) -> Division:
        is_late = self._periods([1 / 2], self.y < 0) == 1
        return np.flatnonzero(~is_late), np.flatnonzero(is_late & (self.y < 0))

    def _periods(self, cuts: list[float], counted: Array | None = None) -> Array:
        moment = np.unique(self.times, return_inverse=True)[1]
        return _cut(np.bincount(moment, counted), cuts)[moment]

    def shortage(self) -> str:
        return (
            "every class among the earlier and among the later training rows, which have "
            f"{class_counts(self.y)} in all"
        )


def _cut(weights: Array, cuts: list[float]) -> Array:
    """Find each item's part, when they are cut in order at these shares of their whole weight.

    No part is empty unless there are fewer items than parts.
    """
    middles = np.cumsum(weights) - weights / 2
    starts = [0]
    for n_later, cut in zip(range(len(cuts), 0, -1), cuts):
        nearest = int(np.searchsorted(middles, cut * weights.sum()))
        starts.append(max(min(nearest, len(weights) - n_later), starts[-1] + 1))
    return np.searchsorted(starts, np.arange(len(weights)), side="right") - 1


def _division(is_held: Array) -> Division:
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def are_related(y: Array, copies: Array | None) -> bool:
    """Tell whether equal rows, which share a number in `copies`, are copies of one another.

    Discrete data repeat rows by chance, and new rows will repeat them as often, so there equal
    rows are independent draws. The signs of that are few distinct rows that all recur, or equal
    rows that mostly disagree on their label.
    """
    if copies is None:
        return False
    _, block, sizes = np.unique(copies, return_inverse=True, return_counts=True)
    is_repeated, is_mixed = sizes > 1, _is_mixed(y, block)
    is_few = len(sizes) <= _FEW_DISTINCT_ROWS and sizes.mean() >= _MANY_COPIES
    return bool(is_repeated.any() and not is_few and 2 * is_mixed.sum() <= is_repeated.sum())


def _is_mixed(y: Array, block: Array) -> Array:
    one_label = np.empty(block.max() + 1)
    one_label[block] = y
    return np.bincount(block, y != one_label[block]) > 0


def alike_in_label(y: Array, copies: Array) -> Array:
    """Part the equal rows that disagree on their label, since those are no copies."""
    return np.where(_is_mixed(y, copies)[copies], copies.max() + 1 + np.arange(len(y)), copies)


def keeping_copies_together(y: Array, copies: Array | None) -> Splitter:
    if copies is None or not are_related(y, copies):
        return Splitter(y)
    # Numbered by their first rows, so that the folds do not depend on how rows were compared.
    _, first, block = np.unique(copies, return_index=True, return_inverse=True)
    return CopySplitter(y, first[block])


def stratified_sample(y: Array, n_rows: int, rng: np.random.Generator, least: int = 5) -> Array:
    """Draw `n_rows` sorted positions. A rare class keeps up to `least` rows, and at least one."""
    if len(y) <= n_rows:
        return np.arange(len(y))
    classes = sorted((np.flatnonzero(y == label) for label in np.unique(y)[::-1]), key=len)
    drawn, least, left, n_left = [], min(max(n_rows // len(classes), 1), least), n_rows, len(y)
    for rows in classes:
        drawn.append(rng.permutation(rows)[: max(round(left * len(rows) / n_left), least)])
        left, n_left = left - len(drawn[-1]), n_left - len(rows)
    return np.sort(np.concatenate(drawn))


def nested_sample(y: Array, n_rows: int, rng: np.random.Generator) -> Array:
    """Draw sorted positions that keep the classes' shares. A larger draw holds a smaller one."""
    turn = np.empty(len(y))
    for label in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == label))
        turn[rows] = np.arange(len(rows)) / len(rows)
    return np.sort(np.argsort(turn, kind="stable")[:n_rows])


def _second_largest(counts: Array) -> int:
    return int(np.sort(counts)[-2:][0])


def has_two(y: Array) -> bool:
    """Tell whether the rows hold at least two classes."""
    return len(y) > 0 and bool(np.ptp(y))


def class_counts(y: Array) -> str:
    if not len(y) or (n_classes(y) == 2 and y.min() != 0):
        return f"{np.sum(y > 0):,} positive and {np.sum(y < 0):,} negative"
    counts = np.bincount(codes(y))
    return f"{len(counts):,} classes of {counts.min():,} to {counts.max():,}"
