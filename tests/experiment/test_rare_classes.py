"""Tuning sees enough of a rare class to tell a model from a constant."""

import numpy as np
import pytest

from benchctl.data.splitter import Splitter
from benchctl.experiment.tuning import tuning_folds


@pytest.mark.parametrize(
    ("sizes", "n_rows", "expected"),
    [
        ([100_000, 45], 4000, [3955, 45]),
        ([100_000, 500], 4000, [3900, 100]),
        ([90_000, 10_000], 4000, [3600, 400]),
        ([100_000, 45], 200, [195, 5]),
        ([100_000, *[200] * 39], 4000, [2050, *[50] * 39]),
    ],
)
def test_the_tuning_sample_keeps_a_rare_class(sizes, n_rows, expected):
    y = np.repeat([-1.0, 1.0] if len(sizes) == 2 else np.arange(len(sizes)) * 1.0, sizes)
    held = np.concatenate([rows for _, rows in tuning_folds(Splitter(y), n_rows, 0)])
    assert np.unique(y[held], return_counts=True)[1].tolist() == expected
