"""A saved model is the measured one, and scores raw rows as the run did."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics

from benchctl import InputError, load_model, run_fpl, run_klr, run_online
from tests.support import blobs, invoke, write_code, write_rows, write_toy

RUNS = {
    "online": (run_online, {"nodes": 4, "method": ["dom", "gt", "svm"]}),
    "klr": (run_klr, {"method": "all", "scale": "standard"}),
    "fpl": (run_fpl, {"method": "all", "tau": 0.2, "threshold_rule": ["oob", "umbrella"]}),
    "fpl-rbf": (run_fpl, {"tau": 0.2, "kernel": "rbf", "rank": 20, "threshold_rule": "train"}),
}


@pytest.fixture
def saved():
    write_toy("train")
    write_toy("test", seed=1, n_rows=100)
    run_klr("train", test="test", method="klr", tune=0, save=True, out="run", plots=False)


def printed_metrics(ended):
    pairs = (line.split(": ") for line in ended.stderr.splitlines() if "warning" not in line)
    return {name: float(value) for name, value in pairs if name != "model"}


@pytest.mark.parametrize("step", [20, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", RUNS)
def test_every_model_gives_its_row_again_after_the_folder_moved(name, step):
    run, options = RUNS[name]
    X, y = blobs(100, seed=1)
    write_toy("train")
    write_rows("test", X, y)
    found = run("train", test="test", tune=0, save=True, out="run", plots=False, **options)
    shutil.move("run", "moved")
    shutil.rmtree("cache")
    Path("train").unlink()
    rules = ["threshold_rule"] if run is run_fpl else []
    measured = {run_online: ["mean_model_error"], run_klr: ["error"], run_fpl: ["fpr", "tpr"]}[run]
    for _, row in found.results.iterrows():
        where = {column: row[column] for column in rules}
        flags = [f"--where={column}={value}" for column, value in where.items()]
        ended = invoke("predict", "moved", "test", "--method", row.spec, *flags)
        printed = printed_metrics(ended)
        assert [printed[metric] for metric in measured] == list(row[measured]), row.spec
        if pd.notna(row.get("log_loss")):
            assert printed["log_loss"] == pytest.approx(row.log_loss, rel=1e-12)

        stored = found.predictions
        stored = stored[(stored[["spec", *rules]] == row[["spec", *rules]]).all(axis=1)]
        scored = pd.read_csv(io.StringIO(ended.stdout))
        np.testing.assert_allclose(scored.score, stored.score, rtol=1e-9, atol=1e-12)
        model = load_model("moved", row.spec, **where)
        alone = np.concatenate([model.predict(X[[i]]) for i in range(0, len(X), step)])
        np.testing.assert_array_equal(alone, scored.predicted[::step])
        for predicted in (model.predict(X), model.predict(sparse.csr_array(X))):
            np.testing.assert_array_equal(predicted, scored.predicted)


def test_the_metrics_follow_from_predictions_csv(toy):
    found = run_klr(toy, tune=0, save=True, out="run", plots=False, baseline=False)
    for spec, rows in pd.read_csv("run/predictions.csv").groupby("spec"):
        row = found.results.set_index("spec").loc[spec]
        assert row.error == np.mean(rows.label != rows.predicted)
        assert row.auc == pytest.approx(metrics.roc_auc_score(rows.label, rows.score))
        assert row.log_loss == pytest.approx(metrics.log_loss(rows.label, rows.probability))
        np.testing.assert_array_equal(blobs()[1][rows.row - 1], rows.label)


def test_adding_save_recomputes_nothing_and_without_out_writes_nothing(toy):
    run_fpl(toy, tau=0.2, tune=2, threshold_rule="umbrella")
    found = run_fpl(toy, tau=0.2, tune=2, save=True)
    assert found.results.cached.all()
    assert len(found.predictions) == found.results.n_test.sum()
    assert sorted(path.name for path in Path().iterdir()) == ["cache", "toy"]


def test_narrower_wider_and_unlabelled_files(saved):
    Path("full").write_text("1 1:0.5 2:1 5:0\n")
    Path("narrow").write_text("1:0.5 2:1\n")
    Path("wide").write_text("1 1:0.5 2:1 9:3\n")
    full, narrow, wide = (
        invoke("predict", "run", name, "--method", "klr") for name in ("full", "narrow", "wide")
    )
    assert full.stdout == narrow.stdout == wide.stdout
    assert "warning" in wide.stderr
    assert "error" not in narrow.stderr


def test_an_ambiguous_choice_lists_the_models(saved):
    ended = invoke("predict", "run", "test")
    assert ended.exit_code == 2
    assert "--method klr; --method libsvm" in ended.stderr


@pytest.mark.parametrize("name", ["0.npz", "0.json", "index.json"])
@pytest.mark.parametrize("harm", [lambda data: data[: len(data) // 2], lambda data: b""])
def test_a_damaged_model_is_refused(saved, name, harm):
    path = Path("run/models", name)
    path.write_bytes(harm(path.read_bytes()))
    with pytest.raises(InputError, match=f"{name}: it is damaged"):
        load_model("run", "klr")


def test_a_newer_model_is_refused(saved):
    path = Path("run/models/index.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="upgrade benchctl"):
        load_model("run", "klr")


def test_a_users_model_needs_trust_and_not_its_file(toy):
    write_code(
        "mine.py",
        """
        class Mine:
            def fit(self, X, y):
                self.w = X.T @ y

            def decision_function(self, X):
                return X @ self.w
        """,
    )
    found = run_klr(
        toy,
        test=write_toy("new", seed=1),
        method="mine.py:Mine",
        baseline=False,
        save=True,
        out="run",
    )
    Path("mine.py").unlink()
    refused = invoke("predict", "run", toy)
    assert (refused.exit_code, "--trust" in refused.stderr) == (2, True)
    printed = printed_metrics(invoke("predict", "run", "new", "--trust"))
    assert printed["log_loss"] == pytest.approx(found.results.log_loss[0], rel=1e-12)


def test_folds_add_an_unmeasured_refit(toy):
    run_klr(toy, method="logistic", baseline=False, tune=0, folds=3, save=True, out="run")
    assert not load_model("run").is_measured
    assert load_model("run", fold=1).is_measured


def test_real_targets_keep_their_unit(rng):
    X = rng.standard_normal((200, 3))
    y = 1000 + 50 * X[:, 0]
    write_rows("prices", X, y)
    options = {"loss": "squared", "nodes": 2, "method": "dom", "tune": 4, "plots": False}
    found = run_online("prices", test="prices", save=True, out="run", **options)
    for _, row in found.results.iterrows():
        mse = np.mean((load_model("run", row.spec).predict(X) - y) ** 2)
        assert mse == pytest.approx(row.mean_model_mse)


def test_a_report_into_the_runs_folder_keeps_its_models(saved):
    before = Path("run/predictions.csv").read_bytes()
    assert invoke("report", "run", "--metric", "error", "--no-plots").exit_code == 0
    assert Path("run/predictions.csv").read_bytes() == before
    assert load_model("run", "klr").predict_proba("test").shape == (100, 2)
