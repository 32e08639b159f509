"""A row's score does not depend on how its file is written, or on the rows beside it."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchctl import InputError, load_model, refit, run_klr
from benchctl.data.tables.spellings import known_groups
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
        ({}, 'a,b\n"0,25",1.200\n', "thousands separator"),
        ({"sep": ";", "decimal": ","}, "a;b;version\n1;1.200;2.5\n", "thousands separator"),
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


def labelled(names, seed=0, n_rows=300):
    X, y = blobs(n_rows, 2, seed=seed)
    return pd.DataFrame(X, columns=["a", "b"]).assign(y=np.where(y > 0, *names))


@pytest.mark.parametrize(
    ("old", "later"),
    [
        (("fraud", "other"), ("Fraud", "other")),
        (("True", "False"), ("TRUE", "FALSE")),
        (("True", "False"), (1.0, 0.0)),
        ((1, 0), (True, False)),
    ],
)
def test_a_label_is_known_as_any_writer_spells_it(old, later):
    run_klr(labelled(old), label_column="y", positive=old[0], **LOGISTIC)
    expected, found = (load_model("run").evaluate(labelled(each, 1)) for each in (old, later))
    assert found.notes == expected.notes
    pd.testing.assert_frame_equal(found.metrics, expected.metrics)


@pytest.mark.parametrize("third", ["other", "dog"])
def test_an_unknown_label_is_not_taken_for_a_class_named_other(third):
    rows = labelled(("cat", "other"))
    rows.loc[:49, "y"] = third
    run_klr(rows, label_column="y", positive="cat" if third == "other" else None, **LOGISTIC)
    model, later = load_model("run"), labelled(("cat", "other"), 1)
    later.loc[:9, "y"] = "bird"
    assert "10 of 300 rows have a label that training never saw" in model.evaluate(later).notes[0]
    with pytest.raises(InputError, match="300 of its labels, such as bird"):
        model.evaluate(later.assign(y="bird"))


def test_training_rows_are_known_with_fifteen_digits():
    rows = labelled((1, 0)).eval("a = 48.137 + a / 100")
    run_klr(rows, label_column="y", **LOGISTIC)
    [note, *_] = load_model("run").evaluate(new(rows.to_csv(float_format="%.15g"))).notes
    assert note.startswith("200 of 300 rows are training rows")


@pytest.mark.parametrize("save", [True, False])
def test_refit_takes_the_runs_features_and_no_others(save):
    run_klr(labelled((1, 0)), label_column="y", **LOGISTIC | {"save": save})
    later = labelled((1, 0), 1)
    with pytest.raises(InputError, match="features a are not among"):
        refit("run", "out", data=later.drop(columns="a"))
    with pytest.raises(InputError, match="as the run's data did"):
        refit("run", "out", data=labelled(("yes", "no")))
    path = new(later.assign(refund=later.a**2).to_csv(index=False))
    with pytest.raises(InputError, match=r"did not measure \(refund\)"):
        refit("run", "out", data=path)
    model = refit("run", "out", data=path, ignore_column="refund")
    with pytest.raises(InputError, match="features a are not among"):
        model.refit("again", later.drop(columns="a").assign(refund=0))
    np.testing.assert_allclose(
        refit("out", "again").predict_proba(later), model.predict_proba(later)
    )


@pytest.mark.parametrize(("old", "later"), [("{:05}", "{}"), ("{}00000", "{}e+05"), ("P{}", "p{}")])
def test_groups_are_known_in_another_files_spelling(old, later):
    first, second = (
        visits(120, seed).assign(patient=[spelling.format(k // 5 + 1) for k in range(600)])
        for seed, spelling in enumerate([old, later])
    )
    first.to_csv("old.csv", index=False)
    path, options = new(second.to_csv(index=False)), {"group_column": "patient"} | ROLES | LOGISTIC
    with pytest.raises(InputError, match="120 groups are in both"):
        run_klr("old.csv", test=path, **options)
    run_klr("old.csv", folds=2, **options)
    with pytest.raises(InputError, match="the rows that count have 0"):
        load_model("run").threshold(path, 0.05)


@pytest.mark.parametrize(
    ("names", "known", "pairs"),
    [
        ({"a", "B"}, {"A", "b", "B"}, {"B": "B"}),  # case tells the known ones apart
        ({"7", "007", "x", "X"}, {"07", "08"}, {"7": "07", "007": "07"}),
        ({"1.10"}, {"1.1"}, {}),
    ],
)
def test_groups_are_paired_unless_their_spelling_tells_them_apart(names, known, pairs):
    assert known_groups(names, known) == pairs


@pytest.mark.parametrize("later", [("yes", "no"), (1, -1)])
def test_a_class_under_another_name_is_refused(later):
    run_klr(labelled((1, 0)), label_column="y", **LOGISTIC)
    rows = labelled(later, 1).sort_values("y")[100:]
    with pytest.raises(InputError, match="are not among the model's"):
        load_model("run").evaluate(rows)


def test_a_named_decimal_mark_holds_for_files_with_the_same_separator():
    model = trained({"sep": ";", "decimal": ","}, decimal=",")
    expected = model.decision_function([[2316.5, 1200]])
    np.testing.assert_allclose(model.decision_function(new("a;b\n2.316,5;1.200\n")), expected)
    with pytest.raises(InputError, match="thousands separator"):
        model.predict(new("a\tb\n2\t1.200\n"))


def test_labels_whose_index_is_in_another_order_are_refused():
    y = (X := labelled((1, 0))).pop("y")
    run_klr((X, y.set_axis(y.index + 1)), **LOGISTIC)
    for call in (partial(run_klr, **LOGISTIC), load_model("run").evaluate):
        with pytest.raises(InputError, match="index in another order"):
            call((X, y[::-1]))


def test_times_need_a_zone_in_all_rows_or_in_none():
    times = pd.date_range("2024-01-01", periods=300, freq="h").astype(str)
    rows = labelled((1, 0)).assign(t=[*times[:200], *times[200:] + "+00:00"])
    with pytest.raises(InputError, match=r"row 1: column t: .* has no time zone"):
        run_klr(rows, label_column="y", time_column="t", **LOGISTIC)
