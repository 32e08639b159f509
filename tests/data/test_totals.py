import numpy as np
import pandas as pd
import pytest

from benchctl import InputError
from benchctl.data.dataset import load_dataset
from benchctl.data.part import Reading


def load(source, **options):
    return load_dataset("t", source, Reading(label_column="label", positive="bad", **options))[0]


def table(numbers):
    return (
        pd.DataFrame(numbers).add_prefix("x").assign(label=np.resize(["good", "bad"], len(numbers)))
    )


@pytest.mark.parametrize(("is_first", "line"), [(False, 62), (True, 2)])
@pytest.mark.parametrize("n_sums", [1, 3])
def test_a_row_of_totals_is_refused_with_its_line(is_first, line, n_sums):
    rows = table(np.random.default_rng(0).lognormal(3, 1, (60, 3)))
    rows.loc[5, "x0"] = np.nan
    totals = pd.DataFrame([{**rows.iloc[:, :n_sums].sum().round(), "label": "Total"}])
    rows.to_csv("clean.csv", index=False)
    pd.concat([totals, rows] if is_first else [rows, totals]).to_csv("t.csv", index=False)
    with pytest.raises(InputError, match=f"t.csv:{line}: this row holds the sum"):
        load("t.csv")
    with pytest.raises(InputError, match=f"t.csv:{line}: this row holds the sum"):
        load("clean.csv", test="t.csv", keep_column=("label",))
    assert len(load("t.csv", keep_column=("*",)).y) == 61


def test_no_sample_is_taken_for_totals():
    rng = np.random.default_rng(0)
    for shape in [(12, 200), (19, 1)] * 10:
        for numbers in (rng.integers(-2, 3, shape), rng.poisson(0.1, shape), rng.zipf(2, shape)):
            assert len(load(table(numbers)).y) == shape[0]
