"""New rows score as they should, or are refused; and only new rows count in the metrics."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from benchctl import InputError, load_libsvm, load_model, run_klr
from tests.support import blobs, invoke, write_rows

SAVE = {
    "method": "logistic",
    "baseline": False,
    "tune": 0,
    "save": True,
    "out": "run",
    "plots": False,
}


@pytest.fixture
def table():
    X, y = blobs(200, 2)
    places = np.where(X[:, 1] + y > 0, "New\xa0York", "Zürich")
    ids = [f"a\u2212{n}" for n in range(200)]
    frame = pd.DataFrame(
        {"id": ids, "x": X[:, 0], "place": places, "y": np.where(y > 0, "yes", "no")}
    )
    frame.to_csv("t.csv", index=False)
    run_klr("t.csv", label_column="y", positive="yes", id_column="id", **SAVE)
    return frame


def test_a_file_its_frame_its_dicts_and_other_spellings_score_alike(table):
    model = load_model("run")
    expected, places = model.decision_function("t.csv"), table.place.str
    respelt = [table.assign(place=each) for each in (places.upper(), places.normalize("NFD"))]
    for rows in (table, table.to_dict("records"), table.to_dict("list"), *respelt):
        np.testing.assert_allclose(model.decision_function(rows), expected)
    np.testing.assert_allclose(model.decision_function(dict(table.iloc[0])), expected[:1])
    assert invoke("predict", "run", "t.csv").stdout.splitlines()[1].startswith("1,a\u22120,")


@pytest.mark.parametrize("change", [{"place": "Oslo"}, {"x": np.nan}])
def test_a_batch_that_lost_a_column_is_refused_and_a_few_rows_score(table, change):
    [name], changed = change, table.assign(**change)
    with pytest.raises(InputError, match=f"column {name} .*--keep-column {name}"):
        load_model("run").predict(changed)
    assert len(load_model("run").predict(changed[:3])) == 3
    assert len(load_model("run", keep_column=name).predict(changed)) == 200


def test_training_rows_and_unlabelled_rows_are_left_out_of_the_metrics(table):
    said = invoke("predict", "run", "t.csv").stderr
    assert "133 of 200 rows are training rows" in said
    assert f"error: {float(pd.read_csv('run/results.csv').error[0])!r}" in said
    table.assign(x=table.x + 1e-3, y=table.y.mask(table.index < 9)).to_csv("new.csv", index=False)
    said = invoke("predict", "run", "new.csv").stderr
    assert ("9 of 200 rows have no label" in said, "log_loss" in said) == (True, True)


@pytest.mark.parametrize(("trained", "is_first_rare"), [(0, False), (1, False), (1, True)])
def test_another_index_base_is_refused_until_it_is_named(trained, is_first_rare):
    for name, seed, base in (("train", 0, trained), ("new", 1, 1 - trained)):
        X, y = blobs(seed=seed)
        X = np.column_stack([(np.arange(240) < 4) * (1 - seed), X]) if is_first_rare else X
        dump_svmlight_file(X, y, name, zero_based=base == 0)
    with pytest.raises(InputError, match=f"--index-base {1 - trained}"):
        load_libsvm("train", "new")
    error = run_klr("train", test="new", index_base=1 - trained, **SAVE).results.error[0]
    assert error < 0.25
    assert invoke("predict", "run", "new").exit_code == 2
    assert (
        f"error: {float(error)!r}"
        in invoke("predict", "run", "new", f"--index-base={1 - trained}").stderr
    )


def test_single_sparse_rows_are_not_taken_for_another_base(rng):
    X = 1.0 * (rng.random((400, 30)) < np.linspace(0.9, 0.02, 30)[rng.permutation(30)])
    run_klr(write_rows("train", X, y := rng.choice([-1, 1], 400)), **SAVE)
    model = load_model("run")
    assert all(len(model.predict(write_rows("one", X[[n]], y[[n]]))) == 1 for n in range(100))


def test_an_empty_line_among_unlabelled_rows_is_refused(toy):
    run_klr(toy, **SAVE)
    Path("new").write_text("# two rows\n1:2\n\n1:-2\n\n")
    assert "new:3: an empty line" in invoke("predict", "run", "new").stderr
    Path("new").write_text("# two rows\n1:2\n1:-2\n\n")
    assert invoke("predict", "run", "new").exit_code == 0


def test_only_earlier_predictions_are_replaced_unasked(toy):
    run_klr(toy, **SAVE)
    before = Path("run/results.csv").read_bytes()
    assert invoke("predict", "run", toy, "--out=run/results.csv").exit_code == 2
    assert Path("run/results.csv").read_bytes() == before
    assert [invoke("predict", "run", toy, "--out=p.csv").exit_code for _ in range(2)] == [0, 0]
    assert invoke("predict", "run", toy, "--out=run/table.md", "--overwrite").exit_code == 0


@pytest.mark.parametrize("is_stored", [False, True])
def test_swapped_classes_in_the_index_are_refused(toy, is_stored):
    if is_stored:
        shutil.copytree(Path(__file__).with_name("stored") / "klr", "run")
    else:
        run_klr(toy, **SAVE)
    index = json.loads((path := Path("run/models/index.json")).read_text())
    entry = index["models"][0]
    entry["positive"], entry["negative"] = entry["negative"], entry["positive"]
    path.write_text(json.dumps(index))
    with pytest.raises(InputError, match="edited"):
        load_model("run", entry["trial"]["spec"])


@pytest.mark.parametrize("kind", ["table", "libsvm"])
def test_a_file_scored_in_blocks_is_judged_and_measured_as_a_whole(kind, monkeypatch):
    (X, y), flags = blobs(3000), ["--method", "logistic", "--tune", 0, "--no-baseline", "--save"]
    frame = pd.DataFrame(X).add_prefix("x").assign(c=["a", "b"] * 1300 + ["new"] * 400, y=y)
    for name, rows in (("old", slice(300)), ("new", slice(None))):
        frame[rows].to_csv(name, index=False) if kind == "table" else write_rows(
            name, X[rows], y[rows]
        )
    invoke(
        "klr", "old", *flags, "--out", "run", *(["--label-column", "y"] if kind == "table" else [])
    )
    whole = invoke("predict", "run", "new")
    monkeypatch.setattr("benchctl.data.tables.csv._BLOCK_BYTES", 1)
    monkeypatch.setattr("benchctl.data.libsvm.reader._BLOCK_BYTES", 1)
    monkeypatch.setattr("benchctl.data.text._CHUNK", 40_000)
    blocks = invoke("predict", "run", "new")
    assert "200 of 3,000 rows are training rows" in blocks.stderr
    assert blocks.stderr.split("log_loss")[0] == whole.stderr.split("log_loss")[0]
    pd.testing.assert_frame_equal(
        *(pd.read_csv(io.StringIO(each.stdout)) for each in (whole, blocks))
    )
    with open("new", "a") as file:
        file.write("1,2 broken\n")
    ended = invoke("predict", "run", "new")
    assert (ended.exit_code, ended.stdout) == (2, "")
    assert f"new:{3001 + (kind == 'table')}:" in ended.stderr


@pytest.mark.parametrize("parts", [None, ["c"]])
def test_parquet_in_blocks_gives_what_it_gives_whole(parts, monkeypatch):
    X, y = blobs(600)
    frame = (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(
            c=["a", "b", "c"] * 200,
            size=pd.Categorical([1, 2, None] * 200),
            count=pd.array([3, None, 5, 7] * 150, "Int64"),
            flag=pd.array([True, None, False, True, False] * 120, "boolean"),
            month=list(pd.period_range("2020-01", periods=4, freq="M")) * 150,
            key=2**60 + np.arange(600),
            y=y,
        )
    )
    given = {"method": "logistic", "tune": 0, "baseline": False, "save": True, "out": "run"}
    run_klr(frame[:300], label_column="y", id_column="key", **given)
    frame.to_parquet("new.parquet", partition_cols=parts, row_group_size=150)
    whole = invoke("predict", "run", "new.parquet")
    monkeypatch.setattr("benchctl.data.tables.frames._BLOCK_VALUES", 1000)
    blocks = invoke("predict", "run", "new.parquet")
    assert f",{2**60 + 599}," in blocks.stdout
    pd.testing.assert_frame_equal(*(pd.read_csv(io.StringIO(e.stdout)) for e in (whole, blocks)))
    frame.assign(x0=np.where(frame.index == 470, np.inf, 1)).to_parquet("bad.parquet")
    assert "row 471" in invoke("predict", "run", "bad.parquet").stderr


@pytest.mark.parametrize(
    ("lines", "n_scored"),
    [
        (["a,b", "1,2", "NA,NA", "3,4", "5,6"], 4),
        (["a,b", "1,2", "", "3,4", "5,6", ",", ","], 3),
        (["a,b,y", "1,2,1", ",,", "3,4,1", "5,6,1"], 3),
        (["a,b", "1,2", ",", "3,4", "5,6"], None),
    ],
)
def test_a_row_of_gaps_does_not_shift_the_later_predictions(lines, n_scored):
    X, y = blobs(60, 2)
    run_klr(pd.DataFrame(X, columns=["a", "b"]).assign(y=y), label_column="y", **SAVE)
    Path("new.csv").write_text("\n".join(lines))
    model = load_model("run")
    if n_scored is None:
        with pytest.raises(InputError, match=r"new\.csv:3: every cell is empty"):
            model.predict("new.csv")
    else:
        scores = model.decision_function("new.csv")
        assert len(scores) == n_scored
        assert scores[-1] == pytest.approx(model.decision_function({"a": 5, "b": 6})[0])
