"""Refuse columns that would let a model score well on the test rows and on no others.

They identify rows, copy the label, or number groups of rows that share one label. Each column is
screened on a sample of the rows, and only a suspect is judged on all of them.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError, printable
from benchctl.data.numbered import column_values
from benchctl.data.part import Loaded, Reading
from benchctl.data.splitter import stratified_sample
from benchctl.model.cells import Cells
from benchctl.numerics.matrices import codes_by_appearance, take_columns

_FEWEST = 20  # rows, codes or coincidences, below which nothing can be told from chance
_SAMPLE_ROWS = 5000
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)|unnamed: \d+)$|[a-z](Id|ID)$")
_DATE = re.compile(r"\d{1,4}[./-]\d\d?[./-]\d{1,4}(\b|T)")


@dataclass(frozen=True)
class _Column:
    name: str
    number: int
    categories: list[str] | None = None  # of a column of text


def refuse_suspects(
    loaded: Loaded, y: Array, has_classes: bool, copies: Array | None, reading: Reading
) -> None:
    """Check the training rows. `y` has their classes or targets; equal rows share `copies`."""
    train = loaded.parts[0]
    if len(y) < _FEWEST:
        return
    # Copies of whole rows stay together anyway, and would make every column look like a group's.
    distinct = np.arange(len(y)) if copies is None else np.unique(copies, return_index=True)[1]
    rng = np.random.default_rng(0)
    sample = stratified_sample(y if has_classes else 0 * y, _SAMPLE_ROWS, rng)
    is_distinct = np.full(len(sample), True) if copies is None else np.isin(sample, distinct)
    wants_groups = has_classes and loaded.groups is None
    grouping = []
    for column, values in _candidates(loaded, sample, y[sample], has_classes):
        if reading.keeps(column.name):
            continue
        is_twin = _is_twin(values, y[sample], has_classes)
        may_identify = _may_identify(column, values[is_distinct])
        may_group = wants_groups and _purity(values[is_distinct], y[sample][is_distinct]) > 3
        if not (is_twin or may_identify or may_group):
            continue
        values = _values(train.X, column)
        if is_twin and _is_twin(values, y, has_classes):
            raise _refusal(train.path, column, "equals the label, or all but", "--ignore-column")
        if may_identify and (cause := _identifies(column, values[distinct])):
            raise _refusal(train.path, column, cause, "--ignore-column")
        if may_group and _numbers_groups(column, values[distinct], y[distinct]):
            grouping.append((len(np.unique(values)), column))
    if grouping:  # a group's own number has more values than what else is the same within it
        n_codes, column = max(grouping, key=lambda each: each[0])
        cause = f"has {n_codes:,} values whose rows share one label, as a patient's visits do"
        raise _refusal(train.path, column, cause, "--group-column")


def _refusal(path: str, column: _Column, cause: str, flag: str) -> InputError:
    name = printable(shlex.quote(column.name))
    other = ", carry it along with --id-column" if "identif" in cause else ""
    return InputError(
        f"{path}: the column {name} {cause}, so the results would not hold for new rows; give "
        f"{flag} {name}{other}, or --keep-column {name} if it is a real feature"
    )


def _candidates(
    loaded: Loaded, sample: Array, y: Array, has_classes: bool
) -> Iterator[tuple[_Column, Array]]:
    """Yield each column with its sampled values, but for those too sparse to be suspect."""
    train, header = loaded.parts[0], loaded.header
    X: Matrix = (train.X.numbers if isinstance(train.X, Cells) else train.X)[sample]
    if not isinstance(X, np.ndarray):
        least = np.unique(y, return_counts=True)[1].min() if has_classes else len(y) / 2
        numbers, counts = np.unique(X.indices, return_counts=True)
        numbers = numbers[counts >= max(0.9 * least, len(y) / 200)]
        X = take_columns(X, numbers).tocsc() if len(numbers) else X
    else:
        numbers = np.arange(X.shape[1])
    for at, number in enumerate(numbers.tolist()):
        name = header.numeric[number] if header else str(number + train.index_base)
        yield _Column(name, number), _sampled(X, at)
    for number, name in enumerate(header.text if header else []):
        yield _Column(name, number, train.X.categories[number]), train.X.codes[sample, number]


def _sampled(X: Matrix, column: int) -> Array:
    if not sparse.issparse(X):
        return np.nan_to_num(X[:, column], nan=np.inf)
    entries = slice(*X.indptr[column : column + 2])
    return np.bincount(X.indices[entries], X.data[entries], X.shape[0])


def _values(X: Cells | Array, column: _Column) -> Array:
    """Return the whole column, with infinity for a gap, which unlike NaN equals itself."""
    if not isinstance(X, Cells):
        return column_values(X, column.number)
    if column.categories is not None:
        return X.codes[:, column.number]
    return np.nan_to_num(X.numbers[:, column.number], nan=np.inf)


def _is_twin(values: Array, y: Array, has_classes: bool) -> bool:
    """Tell whether the values, or their gaps, are the label respelt in all but 1% of a class."""
    if not has_classes:
        return bool(np.mean(values == y) >= 0.99)
    labels, sizes = np.unique(y, return_counts=True)
    allowed = max(sizes.min() // 100, int(sizes.min() >= _FEWEST))
    for each in (values, np.isinf(values)):
        distinct = np.unique_counts(each).values
        if len(sizes) <= len(distinct) <= len(sizes) + allowed:
            classes, codes = np.searchsorted(labels, y), np.searchsorted(distinct, each)
            table = np.bincount(classes * len(distinct) + codes, None, len(sizes) * len(distinct))
            table = table.reshape(len(sizes), -1)
            is_paired = len(set(table.argmax(axis=1))) == len(sizes)
            if is_paired and len(y) - table.max(axis=1).sum() <= allowed and sizes.min() > 4:
                return True
    return False


def _may_identify(column: _Column, values: Array) -> bool:
    if column.categories is not None:
        return len(column.categories) > _FEWEST
    values = values[np.isfinite(values)]
    return bool((values == np.round(values)).all()) and len(np.unique(values)) >= _FEWEST


def _identifies(column: _Column, values: Array) -> str:
    """Say how the column identifies rows, if it does."""
    values = values[np.isfinite(values)]
    distinct, steps = np.unique(values), np.diff(values)
    if column.categories and all(map(_DATE.match, filter(None, column.categories[:100]))):
        return "holds dates, each of which would be a category (--time-column splits by them)"
    is_named = _ID_NAME.search(column.name) and len(distinct) > len(values) / _FEWEST
    if column.categories:
        return "identifies rows" if is_named or len(distinct) > len(values) / 2 else ""
    # Measurements that lie as close together as these would often be equal.
    n_neighbours, n_repeats = np.sum(np.diff(distinct) == 1), len(values) - len(distinct)
    is_serial = n_neighbours >= _FEWEST - 1 + 10 * n_repeats
    is_sorted = (steps > 0).all() or (steps < 0).all()
    return "identifies rows" if is_named or is_serial or is_sorted else ""


def _purity(values: Array, y: Array) -> float:
    """If rows of one value nearly always share a label, count the pairs that chance would part."""
    order = np.lexsort([np.random.default_rng(0).random(len(y)), values])  # files are often sorted
    is_pair = values[order][1:] == values[order][:-1]
    shares = np.unique(y, return_counts=True)[1] / len(y)
    expected = is_pair.sum() * (1 - shares @ shares)
    n_parted = np.sum(is_pair & (y[order][1:] != y[order][:-1]))
    return float(expected) if n_parted <= 0.02 * expected else 0.0


def _numbers_groups(column: _Column, values: Array, y: Array) -> bool:
    """Tell whether the column numbers groups of rows that share a label.

    A measurement that separates the classes has the labels in a few runs when it is sorted.
    """
    sizes = np.bincount(codes_by_appearance(values))
    is_repeated = np.sum(sizes > 1) >= _FEWEST and sizes[sizes > 1].sum() > len(values) / 2
    if not is_repeated or sizes.max() > len(values) / 5 or _purity(values, y) < _FEWEST:
        return False
    n_runs = np.count_nonzero(np.diff(y[np.argsort(values, kind="stable")])) + 1
    is_in_blocks = np.count_nonzero(np.diff(values)) < len(sizes)
    return bool(column.categories or is_in_blocks or n_runs > 3 * len(np.unique(y)))
