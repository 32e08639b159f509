"""The columns that a linear fit shifts or leaves out, against their plain definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from benchctl.numerics.centring import Centring
from benchctl.numerics.logistic import LogisticLoss


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_only_columns_far_from_zero_move(form, rng):
    X = rng.standard_normal((400, 60)) + np.linspace(-6, 6, 60)
    X[:, 0], X[:, 1], X[:, 2] = 0, 7, np.where(np.arange(400) < 9, -1e-9, 1)
    centring, mean = Centring.of(form(X)), X.mean(axis=0)
    assert_array_equal(centring.columns, np.arange(2, 60))
    assert_allclose(centring.origin, np.where(abs(mean) > 3 * X.std(axis=0), mean, 0)[2:])


def test_the_best_intercept_of_many_rows_matches_their_share_of_positives(rng):
    scores, y = 3 * rng.standard_normal(150_000), np.where(np.arange(150_000) < 9000, 1, -1)
    b = LogisticLoss.of_labels(y, 2.0).best_intercept(scores, 0.0)
    assert np.sum(1 / (1 + np.exp(-scores - b))) == pytest.approx(9000, rel=1e-9)
