"""Plan a data set's splits, and refuse those that cannot be used."""

import logging
from dataclasses import replace

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.base.seeds import derive
from benchctl.data.dataset import Dataset
from benchctl.data.labels import label_text
from benchctl.data.part import group_column_of
from benchctl.data.split import AllRows, Fold, GivenTestFile, Holdout, SplitPlan
from benchctl.data.splitter import class_counts, has_two
from benchctl.experiment.trial import SplitInfo
from benchctl.model.preparation import STANDARD_NUMBERS
from benchctl.model.scaling import DENSIFYING
from benchctl.numerics.matrices import MAX_DENSE_WIDTH
from benchctl.options import Options

log = logging.getLogger(__name__)

_COLUMN_BYTES = 48  # for scaling, whether or not a row uses the column


class SplitInfos:
    """This makes and checks each split of one data set once."""

    def __init__(self, dataset: Dataset, options: Options, scale: str) -> None:
        self._dataset, self._options, self._scale = dataset, options, scale
        self._is_drawn = options.resplit or dataset.n_given_train is None
        self._made: dict[tuple[int, int | None, bool, int | None], SplitInfo] = {}
        self.folds: list[int | None] = [*range(options.folds)] if options.folds else [None]
        self.sizes: list[int | None] = [*options.train_rows] or [None]
        self._check_options()

    def get(
        self, repeat: int, fold: int | None, reserve: bool, size: int | None = None
    ) -> SplitInfo:
        """Return that split. Under --folds, no fold means all rows. `size` is one of `sizes`."""
        if (key := (repeat, fold, reserve, size)) not in self._made:
            self._made[key] = self._make(*key)
        return self._made[key]

    def _check_options(self) -> None:
        options, dataset = self._options, self._dataset
        if options.folds and not self._is_drawn:
            raise InputError(
                f"--folds: {dataset.name} has a test file; add --resplit to pool its rows with the "
                "training rows, or leave --folds out"
            )
        if options.folds and options.folds > len(dataset.y):
            raise InputError(f"--folds: {dataset.name} has {len(dataset.y):,} rows; give fewer")
        if options.test_size and options.folds:
            log.warning("--test-size has no effect with --folds")
        elif options.test_size and not self._is_drawn:
            log.warning(
                "%s has a test file, so --test-size applies only with --resplit", dataset.name
            )
        if not self._is_drawn:
            self._check_test_file()

    def _check_test_file(self) -> None:
        """Check that a given test file keeps to the groups or times.

        The user made this split, but asked that groups or times hold at every level.
        """
        dataset, n = self._dataset, self._dataset.n_given_train
        remedy = "mend the files, or pool and split them with --resplit"
        if dataset.groups is not None and self._options.split_kind == "group":
            if shared := len(np.intersect1d(dataset.groups[:n], dataset.groups[n:])):
                raise InputError(
                    f"{dataset.name}: {shared:,} groups are in both the training and the test "
                    f"file, which flatters every method; {remedy}"
                )
        elif dataset.times is not None and dataset.times[:n].max() > dataset.times[n:].min():
            raise InputError(
                f"{dataset.name}: the training file has rows that are later than rows of the "
                f"test file; {remedy}"
            )

    def _test(self, fold: int | None) -> GivenTestFile | Holdout | Fold | AllRows:
        if self._options.folds:
            return AllRows() if fold is None else Fold(fold, self._options.folds)
        return Holdout(self._options.test_size or 1 / 3) if self._is_drawn else GivenTestFile()

    def _make(self, repeat: int, fold: int | None, reserve: bool, size: int | None) -> SplitInfo:
        dataset, options = self._dataset, self._options
        seed, test = derive(options.seed, repeat), self._test(fold)
        plan = SplitPlan(dataset.sha256, seed, options.split_kind, test, "none", reserve, size)
        if size:
            self._check_size(
                size, len(replace(plan, train_rows=None, reserve_negatives=False).rows(dataset)[0])
            )
        train, test_rows, reserved = plan.rows(dataset)
        is_strict = self._is_drawn and (plan.kind in ("group", "time") or fold is not None)
        if (is_strict or dataset.classes[2:]) and not isinstance(test, AllRows):
            self._check_classes(plan, train, test_rows, fold)
        if not len(test_rows):
            raise InputError(f"{dataset.name}: too few rows to hold any out; add rows or --test")
        scale = _resolved_scale(self._scale, dataset, train, self._is_drawn)
        X_bytes, n_bytes = _split_bytes(dataset, train, scale)
        return SplitInfo(
            dataset=dataset,
            plan=replace(plan, scale=scale),
            splitter=plan.inner_splitter(dataset, train),
            y=dataset.y[train],
            test_rows=test_rows,
            test_groups=plan.test_groups(dataset, test_rows),
            reserved=plan.splitter(dataset)[reserved],
            X_bytes=X_bytes,
            n_bytes=n_bytes,
            group_column=group_column_of(options.group_column, options.split),
        )

    def _check_size(self, size: int, n_rows: int) -> None:
        name, n_classes = self._dataset.name, len(self._dataset.classes)
        if size > n_rows:
            raise InputError(
                f"--train-rows {size}: {name} has {n_rows:,} training rows; give at most that"
            )
        if size < n_classes:
            raise InputError(
                f"--train-rows {size}: {name} has {n_classes:,} classes; give at least that"
            )

    def _check_classes(self, plan: SplitPlan, train: Array, test: Array, fold: int | None) -> None:
        dataset, y = self._dataset, self._dataset.y
        is_regression = not dataset.classes
        part = f"the {plan.kind} split" + ("" if fold is None else f"'s fold {fold}")
        remedy = "change --test-size" if fold is None else "give fewer --folds"
        if dataset.classes[2:]:
            if len(missing := np.setdiff1d(y, y[train])):
                counts = [
                    f"{label_text(dataset.classes[int(c)])} (rows: {np.sum(y == c):,})"
                    for c in missing[:6]
                ]
                raise InputError(
                    f"{dataset.name}: {part} has no training row of the class {', '.join(counts)}; "
                    f"{remedy}, add rows of it, or leave its rows out"
                )
            return
        if all(len(rows) if is_regression else has_two(y[rows]) for rows in (train, test)):
            return
        counts = [
            f"{len(rows):,}" if is_regression else class_counts(y[rows]) for rows in (train, test)
        ]
        raise InputError(
            f"{dataset.name}: {part} leaves {'a side empty' if is_regression else 'a class out'}, "
            f"with {counts[0]} rows to train on and {counts[1]} to test; {remedy}, or add rows"
        )


def _resolved_scale(scale: str, dataset: Dataset, train_rows: Array, is_drawn: bool) -> str:
    """Decide what `--scale` means for this split.

    `is_drawn` is false if a test file makes the split.
    """
    if scale == "auto":
        width = dataset.form.width if is_drawn else dataset.form.train_width
        if dataset.row_is_binary[train_rows].all():
            scale = "none"
        elif width > MAX_DENSE_WIDTH:
            scale = "maxabs"
        else:
            scale = STANDARD_NUMBERS if dataset.n_indicators else "standard"
    if dataset.n_test_only and not is_drawn and scale != "none":
        log.warning(
            "%s: %s of the test rows' columns are zero in every training row, so they have no "
            "scale and are ignored",
            *(dataset.name, f"{dataset.n_test_only:,}"),
        )
    return scale


def _split_bytes(dataset: Dataset, train_rows: Array, scale: str) -> tuple[int, int]:
    """Count the bytes of the prepared training rows, and of the whole split."""
    width, is_dense = dataset.n_columns, dataset.is_dense or scale in DENSIFYING
    row_bytes = np.where(is_dense, 8 * width, 12 * dataset.row_nnz.astype(int))
    overhead = 24 * len(dataset.y) + _COLUMN_BYTES * width
    return int(row_bytes[train_rows].sum()), int(row_bytes.sum()) + overhead
