"""Exported files, run by onnxruntime and by upstream LIBSVM, give what `predict` gives."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from benchctl import InputError, load_libsvm, load_model, run_fpl, run_klr, run_online
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels import Kernel
from tests.saved.customers import QUICK, ROLES, customers
from tests.support import blobs, invoke, write_code, write_rows

STORED = Path(__file__).parent / "stored"
SAVED = QUICK | {"save": True, "out": "run"}
slow = pytest.mark.slow
needs_tools = pytest.mark.skipif(not shutil.which("svm-scale"), reason="it needs libsvm-tools")


def models(folder):
    index = json.loads(Path(folder, "models/index.json").read_text("utf-8"))
    return [load_model(folder, entry["trial"]["spec"]) for entry in index["models"]]


def served(path, rows):
    session = onnxruntime.InferenceSession(path)
    if isinstance(rows, pd.DataFrame):
        feed = {each.name: rows[[each.name]].to_numpy() for each in session.get_inputs()}
    else:
        feed = {"X": rows}
    return dict(zip([each.name for each in session.get_outputs()], session.run(None, feed)))


def assert_serves(model, rows):
    model.export("model.onnx")
    found, scores = served("model.onnx", rows), model.decision_function(rows)
    best = scores.max(axis=1) if scores.ndim == 2 else scores
    np.testing.assert_allclose(found["score"], best, atol=1e-8, err_msg=repr(model))
    if model.classes_ is not None:
        assert found["predicted"].tolist() == model.predict(rows).tolist(), model
    assert ("probabilities" in found) == hasattr(model, "predict_proba")
    if "probabilities" in found:
        np.testing.assert_allclose(found["probabilities"], model.predict_proba(rows), atol=1e-9)
    for n_rows in (0, 1):
        alone = served("model.onnx", rows[:n_rows])["score"]
        np.testing.assert_allclose(alone, best[:n_rows], atol=1e-8)


def awkward(n_classes):
    """New rows and training rows, with new gaps, new categories and other spellings."""
    rows = pd.concat([customers(60, 1, n_classes), customers(240, 0, n_classes)[:30]])
    rows = rows.reset_index(drop=True)
    rows.loc[:4, "home"] = ["boat", " RENT ", "e\u0301glise (OLD)", "rent\xa0", "rental"]
    rows.loc[5:7, "amount"] = [np.nan, 1e7, -1e7]
    return rows


@pytest.mark.parametrize(
    ("run", "n_classes", "options"),
    [
        (run_klr, 2, {"method": ["klr", "isotonic", "venn-abers", "beta", "logistic"]}),
        (run_klr, 3, {"method": ["platt"]}),
        pytest.param(run_klr, 2, {"method": "all", "scale": "minmax"}, marks=slow),
        pytest.param(run_klr, 4, {"method": "all"}, marks=slow),
        pytest.param(run_klr, 3, {"method": ["boosting", "klr"], "scale": "maxabs"}, marks=slow),
        *(
            pytest.param(run_klr, k, {"method": ["klr", "platt"], "kernel": kernel}, marks=slow)
            for k, kernel in [(2, "laplace"), (3, "laplace-l1"), (3, "linear"), (2, "poly")]
        ),
        pytest.param(run_klr, 2, {"method": "libsvm", "kernel": "sigmoid"}, marks=slow),
        pytest.param(run_klr, 2, {"method": "klr", "scale": "none", "gamma": 0.1}, marks=slow),
        pytest.param(run_fpl, 2, {"method": ["patmat", "boosting", "klr"], "tau": 0.2}, marks=slow),
        pytest.param(
            run_fpl,
            2,
            {"method": "patmat", "tau": 0.2, "kernel": "rbf", "threshold_rule": "oob", "rank": 20},
            marks=slow,
        ),
        pytest.param(run_online, 2, {"nodes": 2, "method": "dom", "loss": "logistic"}, marks=slow),
    ],
)
def test_onnx_takes_a_tables_raw_columns(run, n_classes, options):
    roles = ROLES if n_classes == 2 else {"label_column": "label"}
    run(customers(240, 0, n_classes), **roles, **SAVED, **options)
    for model in models("run"):
        assert_serves(model, awkward(n_classes))


@pytest.mark.parametrize("most_letters", [1, 20_000])
def test_onnx_knows_a_code_as_any_writer_spells_it(most_letters, monkeypatch):
    monkeypatch.setattr("benchctl.saved.export.columns._MOST_PATTERN_LETTERS", most_letters)
    rows = customers(240, 0).assign(home=["1", "2.0", "3", "3.0", "2024-01-01", "x"] * 40)
    run_klr(rows, method="logistic", category_column="home", **ROLES, **SAVED)
    later = ["1.0", "2", "3", "3.0", "3,0", "2024-01-01 00:00:00", "1.00", "x.0"]
    assert_serves(load_model("run", "logistic"), rows[:8].assign(home=later))


@pytest.mark.parametrize("family", ["klr", "fpl", "online"])
def test_onnx_takes_the_models_of_format_1(family):
    if family == "fpl":
        rows = pd.read_csv(STORED / "table.t.csv", keep_default_na=False, na_values=[""])
        rows = rows.fillna(dict.fromkeys(rows.select_dtypes(exclude="number"), ""))
        rows = rows.astype(dict.fromkeys(rows.select_dtypes("number"), float))
    else:
        rows = load_libsvm(STORED / ("rows.t" if family == "klr" else "targets.t"))[0].toarray()
    for model in models(STORED / family):
        assert_serves(model, rows)


@slow
def test_onnx_takes_wide_sparse_rows_and_leaves_out_an_id(rng):
    X, y = np.zeros((300, 1500)), np.resize([1.0, -1.0], 300)
    X[:, :1400:7] = rng.exponential(size=(300, 200)) * (rng.random((300, 200)) < 0.03)
    X[:, 0], X[:, 1499] = (y > 0) * rng.random(300), np.arange(300) + 1
    run_klr(write_rows("wide", X, y), method=["klr", "boosting"], id_column="1500", **SAVED)
    for model in models("run"):
        assert_serves(model, X)


def test_a_column_with_an_outputs_name_is_renamed():
    rows = customers(120, 0).rename(columns={"amount": "score", "debt": "_1"})
    run_klr(rows, method="logistic", baseline=False, **ROLES, **SAVED)
    ended = invoke("export", "run", "--format", "onnx", "--out", "model.onnx")
    assert "the column score is the input input_score" in ended.stderr
    found = served("model.onnx", rows.rename(columns={"score": "input_score"}))
    np.testing.assert_allclose(found["score"], load_model("run").decision_function(rows))


SERVE = """
import sys, numpy, onnxruntime
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
session, X = onnxruntime.InferenceSession("model.onnx"), numpy.load("X.npy")
before = peak()
numpy.save("scores.npy", session.run(["score"], {"X": X})[0])
print(peak() - before, "benchctl" in sys.modules)
"""


@slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("kernel", ["rbf", "laplace-l1"])
def test_a_large_batch_takes_little_memory(toy, rng, kernel):
    run_klr(toy, method="klr", baseline=False, **SAVED)
    model, (basis, X) = load_model("run"), rng.standard_normal((2, 10_000, 5))
    scorer = Expansion(Kernel(kernel, 0.2), basis, rng.standard_normal(len(basis)), 0.0)
    model._model = replace(model._model, scorer=scorer)
    model.export("model.onnx")
    np.save("X.npy", X)
    kilobytes, has_us = subprocess.check_output([sys.executable, "-c", SERVE], text=True).split()
    assert (int(kilobytes) < 200_000, has_us) == (True, "False")  # the kernel matrix has 800 MB
    np.testing.assert_allclose(np.load("scores.npy"), model.decision_function(X), atol=1e-8)


def test_a_file_that_differs_from_predict_is_not_put_in_place(toy, monkeypatch):
    run_klr(toy, method="logistic", baseline=False, **SAVED)
    assert invoke("export", "run", "--format", "onnx", "--out", "model.onnx").exit_code == 0
    before = Path("model.onnx").read_bytes()
    monkeypatch.setattr("benchctl.saved.export.onnx_model.expit", lambda x: x * 0.0 + 0.5)
    ended = invoke("export", "run", "--format", "onnx", "--out", "model.onnx")
    assert (ended.exit_code, "differs from predict" in ended.stderr) == (1, True)
    assert Path("model.onnx").read_bytes() == before


def upstream(model, X, y, *flags):
    """Scale and predict with LIBSVM's own programs."""
    model.export("model", "libsvm")
    path = write_rows("new", X, y)
    if Path("model.range").exists():
        scaled = subprocess.run(["svm-scale", "-r", "model.range", path], capture_output=True)
        Path(path := "scaled").write_bytes(scaled.stdout)
    subprocess.run(["svm-predict", "-q", *flags, path, "model", "out"], check=True)
    if not flags:
        return np.loadtxt("out")
    found = pd.read_csv("out", sep=" ")
    return found["labels"], found[[f"{label:g}" for label in model.classes_]]


def labelled_blobs(n_classes, seed):
    X, y = blobs(150, seed=seed)
    y = (
        np.where(y > 0, 4.0, 2.0)
        if n_classes == 2
        else np.digitize(X[:, 0] + X[:, 1], [0, 1.5]) - 1.0
    )
    return X * [1, 10, 0.1, 0, 1] + [0, 50, 0, 7, 0], y


@needs_tools
@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (2, {"method": ["klr", "platt", "svm", "logistic", "klr-nystrom,rank=20"]}),
        (3, {"method": ["platt", "svm"], "scale": "minmax"}),
        pytest.param(2, {"method": "klr", "kernel": "poly", "scale": "maxabs"}, marks=slow),
        pytest.param(2, {"method": "platt", "scale": "none", "ignore_column": "2"}, marks=slow),
        pytest.param(3, {"method": "platt", "kernel": "linear", "scale": "none"}, marks=slow),
    ],
)
def test_svm_predict_gives_our_labels_and_probabilities(n_classes, options):
    run_klr(write_rows("train", *labelled_blobs(n_classes, 0)), **SAVED, **options)
    X, y = labelled_blobs(n_classes, 1)
    for model in models("run"):
        has_probabilities = hasattr(model, "predict_proba")
        if n_classes == 2 or not has_probabilities:
            np.testing.assert_array_equal(upstream(model, X, y), model.predict(X))
        if has_probabilities:
            labels, p = upstream(model, X, y, "-b", "1")
            np.testing.assert_array_equal(labels, model.predict(X))
            # LIBSVM's coupling stops early, and svm-scale writes six digits.
            tolerance = 2e-5 if n_classes == 2 else 5e-3
            np.testing.assert_allclose(p, model.predict_proba(X), atol=tolerance)


@needs_tools
def test_svm_predict_keeps_a_threshold_and_gives_real_targets():
    X, y = labelled_blobs(2, 1)
    for model in models(STORED / "online"):
        rows = load_libsvm(STORED / "targets.t")[0].toarray()
        found = upstream(model, rows, np.zeros(len(rows)))
        np.testing.assert_allclose(found, model.predict(rows), atol=1e-4 * np.ptp(found))
    run_klr(write_rows("train", *labelled_blobs(2, 0)), method="klr", baseline=False, **SAVED)
    model = load_model("run").threshold((X, y), tau=0.05)
    assert (model.predict(X) != load_model("run").predict(X)).any()
    np.testing.assert_array_equal(upstream(model, X, y), model.predict(X))
    assert "probA" not in Path("model").read_text()  # with -b 1, LIBSVM would cut at one half


def test_upstreams_library_reads_the_model():
    svmutil = pytest.importorskip("libsvm.svmutil")
    X, y = blobs()
    run_klr(write_rows("train", X, y), method="platt", baseline=False, scale="none", **SAVED)
    (model := load_model("run")).export("model", "libsvm")
    labels, _, p = svmutil.svm_predict(y, X, svmutil.svm_load_model("model"), "-b 1 -q")
    np.testing.assert_array_equal(labels, model.predict(X))
    np.testing.assert_allclose(p, model.predict_proba(X)[:, ::-1], atol=1e-7)


def test_what_a_format_cannot_hold_is_refused(toy):
    write_code("mine.py", "def dots(A, B, gamma):\n    return A @ B.T")
    run_klr(toy, method=["isotonic", "sklearn.naive_bayes:GaussianNB"], baseline=False, **SAVED)
    run_klr(toy, method="klr", kernel="mine.py:dots", baseline=False, **SAVED | {"out": "own"})
    for folder, method, format, reason in [
        ("run", "isotonic", "libsvm", "one sum of kernels and a sigmoid"),
        ("run", "sklearn.naive_bayes:GaussianNB", "onnx", "Python code"),
        ("own", "klr", "onnx", "mine.py:dots is Python code"),
        ("own", "klr", "libsvm", "no kernel mine.py:dots"),
        (STORED / "fpl", "libsvm", "libsvm", "categories and gaps"),
        ("run", "isotonic", "pmml", "onnx, libsvm"),
    ]:
        with pytest.raises(InputError, match=reason):
            load_model(folder, method, trust=True).export("model", format)
    assert not Path("model").exists()
    with pytest.raises(InputError, match="--trust"):
        load_model("own")


def test_export_replaces_only_an_export():
    model = load_model(STORED / "klr", "klr")
    for name, text in [("m", "svm_type c_svc\n"), ("m.range", "x\n-1 1\n1 0 1\n")]:
        Path(name).write_text(text)
        with pytest.raises(InputError, match="--overwrite"):
            model.export("m", "libsvm")
        assert [(each.name, each.read_text()) for each in Path().glob("m*")] == [(name, text)]
        Path(name).unlink()
    for format in ("libsvm", "libsvm"):
        model.export("m", format)
    with pytest.raises(InputError, match="--overwrite"):
        model.export("m.range")


@pytest.mark.parametrize("format", ["onnx", "libsvm"])
def test_a_model_that_rejects_everything_is_refused(format):
    noise = np.random.default_rng(0).standard_normal((300, 2)), np.arange(300) % 2
    run_fpl(noise, method="tau-fpl", tau=0.1, baseline=False, **SAVED)
    with pytest.raises(InputError, match="degenerate"):
        load_model("run").export("model", format)
    assert not Path("model").exists()
