"""A row's score does not depend on how its file is written, or on the rows beside it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchctl import InputError, load_model, run_klr
from tests.saved.customers import QUICK, ROLES, visits
from tests.support import blobs, invoke

LOGISTIC = QUICK | {"method": "logistic", "baseline": False, "out": "run", "save": True}


def trained(writing=None, columns=None, **options):
    X, y = blobs(90, 2)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(y=y, **columns or {})
    frame.to_csv("old.csv", **{"index": False} | (writing or {}))
    run_klr("old.csv", label_column="y", **LOGISTIC, **options)
    return load_model("run")


def new(text):
    Path("new.csv").write_text(text)
    return "new.csv"


@pytest.mark.parametrize(
    ("codes", "spellings"),
    [
        ([1, 2, 3], ["1", "1.0", 1.0]),
        ([1, 2, np.nan], ["1.0", "1", 1]),
        (pd.date_range("2024-01-01", periods=3).tolist(), ["2024-01-01", pd.Timestamp(2024, 1, 1)]),
    ],
)
def test_a_code_is_known_as_any_writer_spells_it(codes, spellings):
    model = trained(columns={"k": codes * 30}, category_column="k")
    rows = ({"a": 0, "b": 0, "k": k} for k in ["?", *spellings])
    unseen, *scores = (model.decision_function(row)[0] for row in rows)
    assert len(set(scores)) == 1
    assert scores[0] != unseen


@pytest.mark.parametrize(
    ("writing", "text", "cause"),
    [
        ({}, 'a,b,tags\n"1,234",2,"3,7"\n', "thousands separator"),
        ({}, 'a,b\n"1,234",2.5\n2,"3,7"\n', "thousands separator"),
        ({"sep": ";", "decimal": ","}, "a\tb\n1.234\t2\n", "thousands separator"),
        ({"sep": "\t"}, "a;b\n1,234;2\n", "thousands separator"),
        ({}, "id;note;a;b\nk7;hello; world;1;2\n", ":2: the row has 5 fields"),
        ({}, "a,b\n1,2\n,,,\n3,4\n", ":3: the row has 4 fields"),
        ({}, "a,b,y,note\n1,2,,x\n,,,\n3,4,,\n", ":3: every cell is empty"),
    ],
)
def test_a_small_batch_is_not_guessed_at(writing, text, cause):
    with pytest.raises(InputError, match=cause):
        trained(writing).predict(new(text))


def test_the_training_files_decimal_mark_settles_a_doubt():
    model = trained({"sep": ";", "decimal": ","})
    expected = model.decision_function([[1.234, 2], [987, 2]])
    np.testing.assert_allclose(model.decision_function(new("a;b\n1,234;2\n987;2\n")), expected)


@pytest.mark.parametrize("tags", [[], ["x", "y", "z"]])
def test_a_dict_is_one_row_whatever_else_it_holds(tags):
    assert len(trained().predict({"a": 1, "b": 2, "tags": tags})) == 1


def test_ids_in_a_column_without_a_name_stay_as_written():
    trained({"index": True}, id_column="Unnamed: 0")
    ids = ["000", "001", "002", "003"]
    written = invoke("predict", "run", new(",a,b\n" + "".join(f"{each},1,2\n" for each in ids)))
    assert [line.split(",")[1] for line in written.stdout.split()[1:]] == ids


def test_new_rows_need_their_groups_in_any_spelling():
    first, later = (visits(120, seed).assign(patient=np.arange(600) // 5) for seed in (0, 1))
    first.to_csv("old.csv", index=False)
    run_klr("old.csv", group_column="patient", folds=2, **ROLES, **LOGISTIC)
    model = load_model("run")
    with pytest.raises(InputError, match="row 1: its patient is missing"):
        model.evaluate(later.assign(patient=np.nan))
    with pytest.raises(InputError, match="the rows that count have 0"):
        model.threshold(new(later.astype({"patient": float}).to_csv(index=False)), 0.05)
