"""refit, evaluate, threshold and explain, as an engineer uses them."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from benchctl import InputError, load_model, refit, run_fpl, run_klr, run_online
from tests.saved.customers import QUICK, ROLES, customers, visits
from tests.support import blobs, invoke, piped, write_code, write_rows, write_toy

STORED = Path(__file__).parent / "stored"
LOGISTIC = QUICK | {"method": "logistic", "baseline": False, "out": "run"}
slow = pytest.mark.slow


@pytest.fixture
def model():
    customers(900, 0).to_csv("may.csv", index=False)
    customers(600, 1).to_csv("june.csv", index=False)
    run_klr("may.csv", save=True, **ROLES, **LOGISTIC)
    return load_model("run")


def table(ended):
    return pd.read_csv(io.StringIO(ended.stdout), index_col=0)


def assert_refused(ended, words):
    assert (ended.exit_code, words in ended.stderr) == (2, True), ended.stderr


def test_refit_trains_the_winner_on_all_rows_with_its_tuned_parameters():
    X, y = blobs(300)
    train, test = write_rows("train", X[:200], y[:200]), write_rows("test", X[200:], y[200:])
    options = LOGISTIC | {"method": ["constant", "logistic"], "tune": 3, "grid": "cost=.02,.03"}
    found = run_klr(train, test=test, **options)
    assert invoke("refit", "run", "--method", "best", "--out", "new").exit_code == 0
    new, Z = load_model("new", "best"), StandardScaler().fit_transform(X)
    assert f'"cost": {new.params["cost"]}' in found.results.params[1]
    expected = LogisticRegression(C=new.params["cost"], tol=1e-10).fit(Z, y).predict_proba(Z)
    np.testing.assert_allclose(new.predict_proba(X), expected, atol=1e-4)
    at_training = new.evaluate(blobs(seed=1)).metrics.set_index("metric").at_training
    assert at_training["log_loss"] == pytest.approx(found.results.log_loss[1])


def test_a_new_folder_serves_every_command_and_is_refitted_on_later_rows(model):
    model.threshold("june.csv", 0.1, "deep/cut")
    shutil.rmtree("run")
    again = refit("deep/cut", "again")
    assert (again.trial["tau"], again.trial["dataset"]) == (0.1, "may.csv")
    Path("may.csv").unlink()
    assert_refused(invoke("refit", "again", "--out", "later"), "--data")
    assert invoke("refit", "again", "--data", "june.csv", "--out", "later").exit_code == 0
    assert "600 of 600 rows are training rows" in invoke("predict", "later", "june.csv").stderr
    rows = customers(50, 2)
    scores = (
        each.decision_function(rows) for each in (load_model("later"), refit("later", "last"))
    )
    np.testing.assert_array_equal(*scores)


def test_refit_refuses_changed_data_too_few_negatives_and_others_files(model):
    assert_refused(
        invoke("refit", "run", "--tau", "0.001", "--out", "new"), "needs 2,995 negatives"
    )
    assert_refused(invoke("refit", "run", "--tau", "2", "--out", "new"), "--tau")
    assert_refused(invoke("refit", "run", "--out", "run"), "DIR itself")
    shutil.copytree("run", "other")
    assert_refused(invoke("refit", "run", "--out", "other"), "would be replaced")
    assert_refused(invoke("refit", "run", "--out", "june.csv"), "that is a file")
    customers(900, 5).to_csv("may.csv", index=False)
    assert_refused(invoke("refit", "run", "--out", "new"), "has changed since the run")
    assert not Path("new").exists()


def test_a_threshold_leaves_the_probabilities_calibrated():
    run_klr(customers(3000, 0), save=True, **ROLES, **LOGISTIC)
    new, rows = load_model("run").refit("new", customers(3000, 0), tau=0.05), customers(9000, 1)
    assert new.predict_proba(rows)[:, 1].mean() == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize(
    ("run", "options", "choice"),
    [
        (run_klr, {"method": "logistic", "folds": 3, "tune": 2}, {}),
        pytest.param(run_online, {"nodes": [2, 4], "method": "dom"}, {"nodes": 4}, marks=slow),
        pytest.param(run_klr, {"method": "platt", "sweep": "cost=1,2"}, {}, marks=slow),
        pytest.param(run_klr, {"method": "libsvm", "baseline_rows": 50}, {}, marks=slow),
        pytest.param(run_fpl, {"tau": [0.1, 0.3]}, {"tau": 0.3}, marks=slow),
        pytest.param(run_fpl, {"tau": 0.3, "method": "bs-svm", "kernel": "rbf"}, {}, marks=slow),
        pytest.param(run_fpl, {"tau": 0.3, "method": "cs-svm-native"}, {}, marks=slow),
    ],
)
def test_every_family_is_refitted_and_limited(toy, run, options, choice):
    run(toy, **QUICK | {"out": "run", "baseline": False} | options)
    X, y = blobs(2000, seed=1)
    plain, limited = (refit("run", f"new{t}", "best", tau=t, where=choice) for t in (None, 0.1))
    assert plain.trial | choice == plain.trial
    assert metrics.roc_auc_score(y, plain.decision_function(X)) > 0.85
    assert 0 < np.mean(limited.predict(X[y < 0]) > 0) < 0.13
    assert "240 of 240 rows are training rows" in plain.evaluate(toy).notes[0]


def test_a_users_method_needs_trust_and_not_its_file(toy):
    write_code(
        "mine.py",
        """
        class Mine:
            grid = {"shape": [(1, 2), (3, 4)]}

            def __init__(self, shape=(0, 0)):
                assert isinstance(shape, tuple)

            def fit(self, X, y):
                self.w = X.T @ y

            def decision_function(self, X):
                return X @ self.w
        """,
    )
    run_klr(toy, **LOGISTIC | {"method": "own=mine.py:Mine", "tune": 2})
    Path("mine.py").unlink()
    assert_refused(invoke("refit", "run", "--out", "new"), "--trust")
    assert "benchctl predict" in invoke("refit", "run", "--out", "hinted", "--trust").stderr
    new = refit("run", "new", trust=True).threshold(blobs(seed=1), 0.1, "cut").refit("again")
    assert new.explain(blobs(seed=2)).importance.column[0] == "1"
    assert "error" in table(invoke("evaluate", "again", write_toy("b", seed=3), "--trust")).index


@slow
def test_a_data_set_is_refitted_with_its_own_options_and_the_users_code(toy):
    customers(300, 0).to_csv("may.csv", index=False)
    write_code(
        "own.py",
        """
        def dots(A, B, gamma):
            return A @ B.T

        def miss(y, p):
            return abs(y - p).mean()
        """,
    )
    write_code(
        "study.toml",
        """
        family = "klr"
        method = ["klr", "constant"]
        kernel = "own.py:dots"
        metric = "own.py:miss"
        tune = 0
        plots = false
        data = [
            {path = "toy"},
            {path = "may.csv", name = "loans", label_column = "label", positive = "bad"},
        ]
        """,
    )
    assert invoke("run", "study.toml", "--out", "run").exit_code == 0
    Path("own.py").unlink()
    assert_refused(invoke("refit", "run", "--method", "best", "--out", "a"), "dataset=loans")
    first = refit("run", "a", "best", where={"dataset": "loans"}, trust=True)
    rows = customers(100, 1)
    for new in (first.refit("b"), first.refit("c", "may.csv")):
        np.testing.assert_allclose(new.predict_proba(rows), first.predict_proba(rows))
    found = new.evaluate(rows, "miss:0.01")
    miss = np.mean(np.abs((rows.label == "bad") - new.predict_proba(rows)[:, 1]))
    assert found.metrics.set_index("metric").value["miss"] == pytest.approx(miss)
    assert (len(found.failures), new.explain(rows).metric) == (1, "miss")


def test_evaluate_counts_the_rows_whose_labels_have_arrived(model):
    rows = customers(600, 1)
    rows.loc[400:, "label"] = None
    rows.to_csv("june.csv", index=False)
    ended, known = invoke("evaluate", "run", "june.csv"), rows[:400]
    found, p = table(ended), model.predict_proba(known)[:, 1]
    assert (ended.exit_code, "200 of 600 rows have no label" in ended.stderr) == (0, True)
    assert list(found) == ["value", "ci_low", "ci_high", "at_training"]
    assert found.value["auc"] == pytest.approx(metrics.roc_auc_score(known.label == "bad", p))
    exact = binomtest(int(np.sum(model.predict(known) != known.label)), 400).proportion_ci()
    assert list(found.loc["error", ["ci_low", "ci_high"]]) == pytest.approx(list(exact))
    assert found.at_training["log_loss"] == pytest.approx(
        pd.read_csv("run/results.csv").log_loss[0]
    )


def test_evaluate_fails_on_a_limit_and_on_a_broken_promise(model):
    for gate, status in [("error:0.4", 0), ("error:0.01", 1), ("auc:0.99", 1), ("auc:.6", 0)]:
        assert invoke("evaluate", "run", "june.csv", "--fail", gate).exit_code == status
    assert "cannot be checked" in model.evaluate("june.csv", "mse:1").failures[0]
    assert_refused(invoke("evaluate", "run", "june.csv", "--fail", "eror:1"), "no such metric")
    assert_refused(invoke("evaluate", "run", "june.csv", "--out", "may.csv"), "--overwrite")
    model.threshold("june.csv", 0.05, "cut")
    rows = customers(600, 2)
    assert not load_model("cut").evaluate(rows).failures
    rows.assign(amount=2 * rows.amount).to_csv("july.csv", index=False)
    ended = invoke("evaluate", "cut", "july.csv")
    assert (ended.exit_code, "lies above tau = 0.05" in ended.stderr) == (1, True)


def test_evaluate_names_the_moved_column_without_labels(model):
    rows = customers(400, 1).drop(columns="label")
    assert model.evaluate(rows).moved == {}
    for name, values in [
        ("amount", 2 * rows.amount),
        ("noise", 2 * rows.noise),
        ("debt", rows.debt / 1000),
        ("income", np.nan),
        ("home", "boat"),
    ]:
        found = model.evaluate(rows.assign(**{name: values}), "moved:0")
        assert (list(found.moved), len(found.failures), len(found.metrics)) == ([name], 1, 0)


def test_threshold_keeps_the_scores_and_refuses_what_would_break_its_promise(model):
    new, rows = model.threshold("june.csv", 0.05, "cut"), pd.read_csv("june.csv")
    np.testing.assert_array_equal(new.predict_proba(rows), model.predict_proba(rows))
    n_flagged = int(np.sum(load_model("cut").predict(rows[rows.label == "good"]) == "bad"))
    n_good = int(np.sum(rows.label == "good"))
    risks = [binomtest(n_flagged + more, n_good, 0.05, "less").pvalue for more in (0, 1)]
    assert risks[0] <= 0.05 < risks[1]

    def threshold(data, *flags):
        return invoke("threshold", "run", data, "--out", "new", "--tau", *flags)

    assert_refused(threshold("may.csv", 0.05), "trained on 600 of its 900 rows")
    assert_refused(threshold("june.csv", 0.001), "needs 2,995 negatives")
    rows.drop(columns="label").to_csv("bare.csv", index=False)
    assert_refused(threshold("bare.csv", 0.05), "needs labels")
    assert threshold("may.csv", 0.05, "--drop-seen").exit_code == 0


def test_threshold_counts_each_new_group_once():
    visits(120, 0).to_csv("first.csv", index=False)
    run_klr("first.csv", group_column="patient", folds=2, save=True, **ROLES, **LOGISTIC)
    model = load_model("run")
    for rows, words in [
        (visits(50, 1, first=1000), "needs 59 groups with a negative"),
        (visits(120, 1), "the rows that count have 0"),  # later visits of the same patients
        (visits(200, 1, first=1000).drop(columns="patient"), "each row needs its patient"),
    ]:
        with pytest.raises(InputError, match=words):
            model.threshold(rows, 0.05)
    assert model.threshold(visits(300, 1), 0.05).trial["tau"] == 0.05
    Path("first.csv").unlink()
    with pytest.raises(InputError, match="--assume-new"):
        model.threshold(visits(300, 1), 0.05)


def test_groups_are_read_with_their_rows_so_that_a_pipe_will_do():
    run_klr(visits(120, 0), group_column="patient", save=True, **ROLES, **LOGISTIC)
    visits(30, 1, first=1000).to_csv("new.csv", index=False)
    with piped(Path("new.csv").read_bytes()) as path:
        found = table(invoke("evaluate", "run", path))
    pd.testing.assert_frame_equal(found, table(invoke("evaluate", "run", "new.csv")))


def test_more_classes_are_evaluated_explained_and_refitted():
    run_klr(customers(400, 0, 3), label_column="label", save=True, **LOGISTIC)
    new, rows = load_model("run").refit("new", customers(400, 0, 3)), customers(300, 1, 3)
    found = new.evaluate(rows).metrics.set_index("metric").value
    order = np.argsort(new.classes_)
    expected = metrics.log_loss(rows.label, new.predict_proba(rows)[:, order])
    assert found["log_loss"] == pytest.approx(expected)
    explained = new.explain(rows)
    assert (explained.importance.column[0], "weight_late" in explained.weights) == ("amount", True)
    with pytest.raises(InputError, match="needs two classes"):
        new.threshold(rows, 0.1)


@pytest.mark.parametrize("scale", ["auto", "minmax"])
def test_the_weights_give_the_score_from_the_users_own_values(scale):
    train, rows = customers(300, 0), customers(200, 1).dropna()
    run_klr(train, scale=scale, save=True, **ROLES, **LOGISTIC)
    model = load_model("run")
    found = model.explain(rows)
    assert sorted(found.importance.column) == sorted(train.columns[:-1])
    weights = found.weights.set_index(["column", "value"]).weight
    scores = weights["(intercept)", ""] + rows.home.replace("", "(empty)").map(weights["home"])
    scores += sum(weights[name, ""] * rows[name] for name in train.columns[:4])
    np.testing.assert_allclose(scores, model.decision_function(rows), atol=1e-9)


@pytest.mark.parametrize("share", [0.1, 0.7])  # sparse rows, of which few change; and dense ones
def test_importance_is_the_expected_loss_with_another_rows_value(share):
    rng = np.random.default_rng(0)
    X = (rng.random((2000, 4)) < share).astype(float)
    y = X @ [4, -3, 2, 0] + rng.logistic(size=2000) > 3 * share
    run_klr((X[:1000], y[:1000]), split="rows", save=True, **LOGISTIC)
    model, X, y = load_model("run"), X[1000:], y[1000:]

    def loss(column, value):
        return metrics.log_loss(y, model.predict_proba(np.where(np.arange(4) == column, value, X)))

    expected = [
        p * loss(at, 1) + (1 - p) * loss(at, 0) - loss(-1, 0) for at, p in enumerate(X.mean(0))
    ]
    found = model.explain((X, y)).importance.sort_values("column").importance
    np.testing.assert_allclose(found, expected, rtol=0.15, atol=0.002)


@slow
def test_explain_writes_its_files_in_the_place_of_its_own_only(model):
    for _ in range(2):
        assert invoke("explain", "run", "june.csv", "--out", "why.csv").exit_code == 0
    found = pd.read_csv("why.csv", index_col=0)
    assert (found.index[0], found.ci_low["amount"] > 0) == ("amount", True)
    assert "'=other" in Path("why.weights.csv").read_text("utf-8")
    assert pytest.importorskip("matplotlib.image").imread("why.png").std() > 0
    Path("why.png").write_bytes(b"a photograph")
    assert_refused(invoke("explain", "run", "june.csv", "--out", "why.csv"), "why.png")


@pytest.mark.parametrize(
    ("family", "method", "train", "new"),
    [
        ("klr", "platt", "rows", "rows.t"),
        pytest.param("fpl", "best", "table.csv", "table.t.csv", marks=slow),
        pytest.param("online", "dom", "targets", "targets.t", marks=slow),
    ],
)
def test_the_commands_work_on_format_1(family, method, train, new):
    model, train, new = load_model(STORED / family, method), STORED / train, STORED / new
    found = model.evaluate(new)
    known = found.metrics.dropna(subset="at_training")
    assert len(known)
    np.testing.assert_allclose(known.value, known.at_training, rtol=1e-4)
    assert "no summary" in found.notes[-1]
    assert model.explain(new).importance.importance[0] > 0
    assert model.refit("new").params == model.params
    if model.classes_ is not None:
        assert model.threshold(new, 0.4, "cut").trial["tau"] == 0.4
        with pytest.raises(InputError, match="was trained on"):
            model.threshold(train, 0.4)
