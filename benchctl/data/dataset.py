"""Make a data set ready for a run, by pooling, labelling and hashing its rows."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError
from benchctl.base.memory import return_freed_memory
from benchctl.data.labels import choose_classes, coded
from benchctl.data.libsvm.index_base import column_usage
from benchctl.data.libsvm.precomputed import refuse_precomputed_kernel
from benchctl.data.part import LABEL, Label, Loaded, Part, Reading, Source
from benchctl.data.sources import load
from benchctl.data.splitter import are_related
from benchctl.data.suspects import refuse_suspects
from benchctl.model.cells import Cells, Raw
from benchctl.model.form import Form
from benchctl.numerics import matrices
from benchctl.numerics.matrices import MAX_DENSE_WIDTH, first_row
from benchctl.numerics.threads import own_threads

DENSE_ABOVE = 0.5  # the share of non-zeros from which matrix products beat sparse loops
_FEW_COLUMNS = 30
MAX_MAGNITUDE = 1e100  # beyond this, sums of squares overflow


@dataclass(frozen=True)
class Dataset:
    """This holds all that is known of a data set but its features, which only workers need."""

    name: str
    sha256: str  # of the parsed rows, classes, groups and times, so spelling does not matter
    y: Array  # -1 and +1, 0 to k - 1 for more classes, or real targets
    classes: tuple[Label, ...]  # in that order; the negative one may be "other"
    ids: Array | None  # objects that are text
    groups: Array | None  # a code for each row
    times: Array | None  # a rank for each row; equal times have equal ranks
    copies: Array | None  # a code that rows with equal features share; None if all differ
    copies_are_related: bool  # and not equal by chance
    positions: Array  # each row's place in its own file, from 0
    n_given_train: int | None  # where the test file's rows start, if there is one
    n_features: int  # the largest index; for a table, the columns after encoding
    n_train_features: int  # the training file's own width, which sets LIBSVM's default gamma
    n_columns: int  # the most that a method sees
    n_indicators: int  # the 0/1 columns that encoding adds for categories and gaps
    n_test_only: int  # numeric columns that are zero in the training file, and not in the test file
    row_nnz: Array
    row_is_binary: Array
    magnitude: float  # the largest absolute feature value
    is_dense: bool
    description: str  # what was done with the columns, or ""
    form: Form

    @property
    def positive(self) -> Label | None:
        return self.classes[1] if len(self.classes) == 2 else None

    @property
    def negative(self) -> Label | None:
        return self.classes[0] if len(self.classes) == 2 else None


def load_dataset(name: str, source: Source, reading: Reading) -> tuple[Dataset, Raw]:
    """Read and check DATA. A matrix is dense if most of its entries are non-zero."""
    with own_threads(reading.n_threads):
        loaded = load(name, source, reading)
        return_freed_memory()  # what parsing left is in pieces too small for the matrices to come
        return _pool(name, loaded, reading)


def _pool(name: str, loaded: Loaded, reading: Reading) -> tuple[Dataset, Raw]:
    parts, train = loaded.parts, loaded.parts[0]
    named = (
        loaded.positive
        if reading.positive is None and not reading.all_classes
        else reading.positive
    )
    label_column = (loaded.header and loaded.header.label) or LABEL
    classes = choose_classes(parts, named, reading, label_column)
    refuse_precomputed_kernel(train)
    magnitude = max(map(checked_magnitude, parts))
    y = np.concatenate([coded(part.y, classes) for part in parts])
    times = loaded.times
    if times is None and reading.split == "time":
        times = np.arange(len(y))
    n_given_train = len(train.y) if parts[1:] else None
    X = _stack([_numbers(part.X) for part in parts])
    cells = train.X if isinstance(train.X, Cells) else None
    if cells and parts[1:]:
        cells = Cells(X, _stack([part.X.codes for part in parts]), cells.categories)
    head = repr((X.shape, n_given_train, train.own_width)).encode()
    with ThreadPoolExecutor(1) as aside:
        sha256 = aside.submit(_sha256, head, y, cells or X, groups=loaded.groups, times=times)
        raw, in_use, facts = _encodable(cells, train) if cells else _plain(X, train)
        copies, n_train = facts["copies"], len(train.y)
        own_copies = None if copies is None else copies[:n_train]
        refuse_suspects(loaded, y[:n_train], bool(classes), own_copies, reading)
    ids = [part.ids if part.ids is not None else np.full(len(part.y), "", object) for part in parts]
    dataset = Dataset(
        name=name,
        sha256=sha256.result(),
        y=y,
        classes=classes,
        ids=None if train.ids is None else np.concatenate(ids),
        groups=loaded.groups,
        times=times,
        copies_are_related=are_related(y, copies) and not _are_coincidences(raw, copies),
        positions=np.concatenate(
            [np.arange(len(p.y)) if p.positions is None else p.positions for p in parts]
        ),
        n_given_train=n_given_train,
        n_test_only=_n_test_only(parts),
        row_is_binary=matrices.row_is_binary(X),
        magnitude=magnitude,
        description=loaded.description,
        form=_form(loaded, X.shape[1], in_use, bool(classes)),
        **facts,
    )
    return dataset, raw


def _sha256(head: bytes, y: Array, raw: Raw, **codes: Array | None) -> str:
    digest = hashlib.sha256(head)
    digest.update(y.data)
    if isinstance(raw, Cells):
        for part in (
            repr(raw.categories).encode(),
            raw.codes.ravel().data,
            raw.numbers.ravel().data,
        ):
            digest.update(part)
    else:
        matrices.hash_as_csr(digest, raw)
    for kind, values in codes.items():
        if values is not None:
            digest.update(kind.encode() + values.tobytes())
    return digest.hexdigest()


def _are_coincidences(raw: Raw, copies: Array) -> bool:
    """Tell whether a few coarse columns would make as many rows equal if they were independent."""
    first = np.unique(copies, return_index=True)[1]
    blocks = (raw.numbers, raw.codes) if isinstance(raw, Cells) else (raw,)
    if sum(block.shape[1] for block in blocks) > _FEW_COLUMNS:
        return False
    expected = len(copies) * (len(copies) - 1) / 2
    for column in (column for block in blocks for column in matrices.dense(block[first]).T):
        counts = np.unique(column, return_counts=True)[1]
        expected *= float(counts @ (counts - 1)) / max(len(first) * (len(first) - 1), 1)
    sizes = np.bincount(copies)
    return bool(sizes @ (sizes - 1) / 2 <= 2 * expected + 3 * np.sqrt(expected))


def _form(loaded: Loaded, width: int, in_use: Array | None, has_classes: bool) -> Form:
    train, usage = loaded.parts[0], None
    if not loaded.header:
        rows = sparse.csr_matrix(train.X[:2000])
        usage = column_usage(rows.indptr, rows.indices, rows.data)
    return Form(
        width=width,
        train_width=train.own_width,
        in_use=in_use,
        index_base=train.index_base,
        header=loaded.header,
        labels=train.labels if has_classes else None,
        ignored=loaded.ignored,
        id_column=loaded.id_column,
        usage=usage,
    )


def _numbers(features: Raw) -> Matrix:
    return features.numbers if isinstance(features, Cells) else features


def _stack(blocks: list[Matrix]) -> Matrix:
    if not any(map(sparse.issparse, blocks)):
        return np.concatenate(blocks) if blocks[1:] else blocks[0]
    for block in filter(sparse.issparse, blocks):
        block.eliminate_zeros()
    if not blocks[1:]:
        return blocks[0]
    X = sparse.vstack([*map(sparse.csr_matrix, blocks)], "csr")
    if sparse.issparse(first := blocks[0]):  # from here on it shares X's memory
        first.data, first.indices = X.data[: first.nnz], X.indices[: first.nnz]
    return X


def _plain(X: Matrix, train: Part) -> tuple[Raw, Array | None, dict[str, Any]]:
    """Return rows of numbers as workers get them, the columns kept, and the Dataset's facts."""
    n_features, in_use = X.shape[1], None
    # Otherwise every column keeps its place, on which a user's method may count.
    if (
        n_features > MAX_DENSE_WIDTH
        and 0 < len(used := matrices.columns_in_use(X)) < n_features / 2
    ):
        X, in_use = matrices.take_columns(X, used), used
    row_nnz, n_train = matrices.row_nnz(X), len(train.y)
    is_dense = bool(row_nnz[:n_train].sum() > DENSE_ABOVE * n_train * X.shape[1])
    facts = {
        "n_features": n_features,
        "n_train_features": train.own_width,
        "n_columns": X.shape[1],
        "n_indicators": 0,
        "row_nnz": row_nnz,
        "is_dense": is_dense,
        "copies": matrices.copies_among(X),
    }
    return matrices.dense(X) if is_dense else sparse.csr_matrix(X), in_use, facts


def _encodable(cells: Cells, train: Part) -> tuple[Raw, None, dict[str, Any]]:
    """Do the same for a table with text or gaps, which each split encodes for itself."""
    (n_rows, n_numeric), n_text = cells.numbers.shape, cells.codes.shape[1]
    n_gapped = len(cells.gapped)
    n_indicators = n_gapped + sum(map(len, cells.categories))
    n_train_features = n_numeric + len(train.X.gapped)
    n_train_features += sum(np.count_nonzero(np.bincount(codes)) for codes in train.X.codes.T)
    facts = {
        "n_features": n_numeric + n_indicators,
        "n_train_features": int(n_train_features),
        "n_columns": n_numeric + n_indicators,
        "n_indicators": n_indicators,
        "row_nnz": np.full(n_rows, n_numeric + n_gapped + n_text, np.int32),
        "is_dense": bool(n_numeric + n_text > DENSE_ABOVE * n_train_features),
        "copies": matrices.copies_among(cells.numbers, cells.codes),
    }
    return cells, None, facts


def _n_test_only(parts: list[Part]) -> int:
    if not parts[1:]:
        return 0
    train, test = (matrices.columns_in_use(_numbers(part.X)) for part in parts)
    return len(np.setdiff1d(test, train))


def checked_magnitude(part: Part) -> float:
    """Return the largest absolute feature value, and refuse a value or a target that is huge."""
    blocks = [_numbers(part.X), *([] if part.y.dtype == object else [part.y[:, None]])]
    sizes = [matrices.magnitude(matrices.values_of(X)) for X in blocks]
    rows = [
        first_row(X, np.abs(matrices.values_of(X)) > MAX_MAGNITUDE)
        for X, size in zip(blocks, sizes)
        if size > MAX_MAGNITUDE
    ]
    if rows:
        raise InputError(
            f"{part.where(min(rows))}: a value is beyond {MAX_MAGNITUDE:g}, where sums of "
            "squares overflow; rescale it, or leave it out if it stands for a missing value"
        )
    return sizes[0]
