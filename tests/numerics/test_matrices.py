"""The shortcuts over large matrices give what plain NumPy gives."""

import numpy as np
import pytest
from scipy import sparse

from benchctl.numerics.matrices import codes_by_appearance, column_extremes, copies_among


@pytest.mark.parametrize("n_rows", [1, 32, 33, 64, 1001])
@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_matrix])
def test_column_extremes_are_numpys(n_rows, form):
    X = np.random.default_rng(n_rows).standard_normal((n_rows, 40))
    X[-1, 0], X[0, 1] = 9, -9
    np.testing.assert_array_equal(column_extremes(form(X)), (X.min(axis=0), X.max(axis=0)))


@pytest.mark.parametrize("n_numeric", [0, 3, 6, 9])
@pytest.mark.parametrize("n_values", [2, 10**6])
@pytest.mark.parametrize("n_copied", [0, 5])
def test_copies_are_the_rows_that_are_equal_in_every_column(n_numeric, n_values, n_copied):
    rng = np.random.default_rng(n_numeric)
    rows = rng.integers(n_values, size=(60, n_numeric + 2))
    rows[:n_copied] = rows[30 : 30 + n_copied]
    rows[:2, -1] += 1  # these differ in their last column alone
    expected = codes_by_appearance(np.unique(rows, axis=0, return_inverse=True)[1].ravel())
    table = rows[:, :n_numeric] * 1.0, rows[:, n_numeric:].astype(np.int32)
    for blocks in (table, [rows * 1.0], [sparse.csr_matrix(rows * 1.0)]):
        found = copies_among(*blocks)
        assert (found is None) == (expected.max() == 59)
        assert found is None or (found == expected).all()
