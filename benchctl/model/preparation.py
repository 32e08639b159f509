"""Turn raw rows into what a method sees. A split learns how from its training rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.model.cells import Cells, Raw
from benchctl.model.encoding import Encoding, joined_dense
from benchctl.model.form import Form
from benchctl.model.scaling import DENSIFYING, Scaling, Spread
from benchctl.numerics.matrices import MAX_DENSE_WIDTH, dense, map_rows, row_blocks

STANDARD_NUMBERS = "standard-numbers"  # `standard` on a table's numbers, and not its indicators
_BLOCK_VALUES = 2**22  # in a block of new rows


@dataclass(frozen=True)
class Preparation:
    """Data sets with one hash differ only in `form`, so a cached one may take another's."""

    form: Form
    encoding: Encoding
    scaling: Scaling
    scales_indicators: bool
    is_dense: bool

    @classmethod
    def fit(
        cls, form: Form, is_dense: bool, raw: Raw, train_rows: Array, scale: str
    ) -> "Preparation":
        """Learn the encoding and the scaling, which is any but `auto`."""
        kind, densifies = "standard" if scale == STANDARD_NUMBERS else scale, scale in DENSIFYING
        if isinstance(raw, Cells):
            encoding = Encoding.of_cells(raw, train_rows)
            encode = encoding.encoder(raw)
            width = encoding.width if densifies else len(encoding.fill)

            def block(rows: slice) -> Matrix:
                if densifies:
                    return joined_dense(*encode(train_rows[rows]), width)
                encoding.fill_gaps(numbers := raw.numbers.take(train_rows[rows], axis=0))
                return numbers

        else:
            encoding = Encoding.of_numbers(X := raw[train_rows])
            block, width = X.__getitem__, X.shape[1] if kind == "standard" else 0
        n_rows = 0 if kind == "none" else len(train_rows)
        # A block has at least 32 rows, or the spreads of wide rows would outweigh them.
        spreads = map_rows(lambda rows: Spread.of(block(rows), kind), n_rows, min(width, 2**13))
        return cls(form, encoding, Scaling.fit(kind, spreads), densifies, is_dense or densifies)

    @property
    def width(self) -> int:
        """The number of columns of the prepared rows."""
        return self.encoding.width

    def __call__(self, raw: Raw, rows: Array | slice) -> Matrix:
        """Encode and scale the given rows of `raw`, in a matrix of their own."""
        if isinstance(rows, slice):
            n_rows = len(raw.numbers) if isinstance(raw, Cells) else raw.shape[0]
            rows = np.arange(*rows.indices(n_rows))
        if not isinstance(raw, Cells):
            return self.scaling(dense(raw[rows]) if self.is_dense else sparse.csr_matrix(raw[rows]))
        is_dense = self.is_dense or self.scales_indicators
        return self._dense(raw, rows) if is_dense else self._sparse(raw, rows)

    def _dense(self, cells: Cells, rows: Array) -> Array:
        encode, X = self.encoding.encoder(cells), np.empty((len(rows), self.width))

        def fill(block: slice) -> None:
            numbers, ones = encode(rows[block])
            if self.scales_indicators:
                X[block] = self.scaling(joined_dense(numbers, ones, self.width))
            else:
                X[block] = joined_dense(self.scaling(numbers), ones, self.width)

        map_rows(fill, *X.shape)
        return X

    def _sparse(self, cells: Cells, rows: Array) -> Matrix:
        """Give each row a place for every cell and mark, and then close up the empty places."""
        encode, n_numeric = self.encoding.encoder(cells), len(self.encoding.fill)
        shape = len(rows), n_numeric + len(self.encoding.gapped) + len(self.encoding.categories)
        data, indices = np.empty(shape), np.empty(shape, np.int32)

        def fill(block: slice) -> None:
            numbers, ones = encode(rows[block])
            data[block, :n_numeric], data[block, n_numeric:] = self.scaling(numbers), ones >= 0
            indices[block, :n_numeric] = np.arange(n_numeric, dtype=np.int32)
            indices[block, n_numeric:] = np.maximum(ones, 0)

        map_rows(fill, *shape)
        indptr = shape[1] * np.arange(len(rows) + 1)
        X = sparse.csr_matrix((data.ravel(), indices.ravel(), indptr), (len(rows), self.width))
        X.eliminate_zeros()
        return X

    def blocks(self, raw: Raw, n_rows: int) -> Iterator[Matrix]:
        """Prepare the rows a few at a time, so that memory does not grow with them."""
        row_values = self.width if self.is_dense else min(self.width, MAX_DENSE_WIDTH)
        return (self(raw, rows) for rows in row_blocks(n_rows, row_values, _BLOCK_VALUES))
