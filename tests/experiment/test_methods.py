import json
import sys

import pytest

from benchctl import InputError, load_results, run_fpl, run_klr, run_online
from benchctl.methods.spec import parse_spec, value_of
from tests.support import by_spec, invoke, write_code

pytestmark = pytest.mark.workers


def test_specs_hold_python_literals_or_text():
    spec = "a,b/c.py:M,sizes=(8,4), solver=pcg,tol=1e-3,flag=true,max-iter=None"
    expected = {"sizes": (8, 4), "solver": "pcg", "tol": 1e-3, "flag": True, "max_iter": None}
    name, written = parse_spec(spec)
    assert (name, {k: value_of(text) for k, text in written.items()}) == ("a,b/c.py:M", expected)
    assert [value_of(text) for text in ("inf", "1/30", "2024-01-02")] == [
        1e999,
        1 / 30,
        "2024-01-02",
    ]


def test_the_spec_column_sorts_its_parameters(toy):
    rows = run_online(
        toy, method=["dom,theta=0.5,inv_step=2", "dom,inv_step=2,theta=0.5"], dry_run=True
    ).results
    assert list(rows["spec"]) == ["dom,inv_step=2,theta=0.5", "libsvm"]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("dmo", "no such method"),
        ("dom,daol", "one --method per method"),
        ("dom,step=1", "no parameter step; it takes inv_step"),
        ("dom,theta=2", "at most 1"),
        ("dom,theta=0.5,theta=0.6", "exactly one value"),
        ("mine.py", "name its class"),
        ("absent.py:Mine", "no such file"),
        ("absent:Mine", "No module named"),
        ("mine.py:Absent", "Absent"),
        ("mine.py:NoStep", "it has no step"),
        ("mine.py:Mine,other=1", "unexpected keyword argument 'other'"),
        ("mine.py:BadGrid", "its grid must map"),
        ("broken.py:Mine", "broken.py:2"),
    ],
)
def test_a_bad_method_is_refused_before_any_work(toy, spec, cause):
    write_code(
        "mine.py",
        "class NoStep: ...\nclass Mine:\n step = 1\nclass BadGrid(Mine):\n grid = {'a': 1}",
    )
    write_code("broken.py", "\nclass Mine(")
    with pytest.raises(InputError, match=cause):
        run_online(toy, method=spec)


def test_any_scikit_learn_classifier_runs_and_is_seeded(toy):
    specs = [
        "sklearn.ensemble:RandomForestClassifier,n_estimators=5",
        "sklearn.svm:SVC,gamma=0.2",
        "sklearn.linear_model:LogisticRegression,max_iter=1",
    ]
    one, other = (
        run_klr(toy, method=[*specs, "platt"], tune=0, fresh=True, jobs=1).results for _ in "12"
    )
    assert list(one["log_loss"][:4]) == list(other["log_loss"][:4])
    assert one["log_loss"][1] == pytest.approx(one["log_loss"][3], abs=1e-4)  # Platt-scaled alike
    assert list(one["status"][:3]) == ["ok", "ok", "not_converged"]
    assert json.loads(one["params"][0]) == {"n_estimators": 5}


FAULTY = """
    import os, signal, sys
    import numpy as np

    class Sound:
        def fit(self, X, y):
            print("chatter")
            X[:] = 0
        def predict_proba(self, X):
            return 1 / (1 + np.exp(-X[:, 0]))

    class Raises(Sound):
        def fit(self, X, y):
            raise RuntimeError("no\\nluck")

    class Exits(Sound):
        def fit(self, X, y):
            sys.exit(0)

    class Nan(Sound):
        def predict_proba(self, X):
            return X[:, 0] * np.nan

    class Crashes(Sound):
        def fit(self, X, y):
            os.kill(os.getpid(), signal.SIGSEGV)

    class Spins(Sound):
        def fit(self, X, y):
            sum(range(10**15))  # holds the interpreter's lock
"""


@pytest.mark.slow
def test_a_method_that_fails_in_any_way_keeps_its_row_and_the_others_finish(toy):
    write_code("f.py", FAULTY)
    reasons = {
        "Crashes": ("failed", "died with SIGSEGV"),
        "Spins": ("timeout", "timeout of 3 s"),
        "Raises": ("failed", "RuntimeError: no luck"),
        "Exits": ("failed", "SystemExit"),
        "Nan": ("failed", "returned NaN"),
        "Sound": ("ok", ""),
    }
    flags = [f"--method=f.py:{name}" for name in reasons] + ["--method=logistic"]
    ended = invoke("klr", toy, *flags, "--tune=0", "--timeout=3", "--jobs=1", "--out=out")
    assert ended.exit_code == 1
    assert "chatter" not in ended.stdout
    rows = by_spec(load_results("out"))
    for name, (status, reason) in reasons.items():
        assert rows.loc[f"f.py:{name}", "status"] == status
        assert reason in rows.loc[f"f.py:{name}", "message"]
        assert f"f.py:{name}" in ended.stdout
    assert rows.loc["logistic", "error"] < 0.25  # its rows were not overwritten
    assert not run_klr(toy, method="f.py:Raises", tune=0, baseline=False).results["cached"].any()


def test_an_online_method_that_returns_nan_or_nothing_fails(toy):
    write_code(
        "f.py",
        """
        class Nan:
            def step(self, t, w, loss, net):
                return w * float("nan")
        class Nothing:
            def step(self, t, w, loss, net): ...
        class Narrow:
            def step(self, t, w, loss, net):
                return loss.subgradient(w[:, :1])
        """,
    )
    rows = run_online(
        toy, method=["f.py:Nan", "f.py:Nothing", "f.py:Narrow"], baseline=False, jobs=1
    ).results
    assert (rows["status"] == "failed").all()
    assert all(word in text for word, text in zip(["NaN", "None", "shape"], rows["message"]))


def test_editing_a_helper_in_a_folder_that_the_method_adds_recomputes(toy, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_code(
        "mine/main.py",
        """
        import os, sys
        sys.path.insert(0, os.path.join(os.path.dirname(__file__), "lib"))
        import far_helper

        class First:
            def __init__(self, tau):
                assert tau == 0.2
            def fit(self, X, y):
                pass
            def decision_function(self, X):
                return far_helper.SIGN * X[:, 0]
        """,
    )
    rates = []
    for sign in (1, -1):
        write_code("mine/lib/far_helper.py", f"SIGN = {sign}")
        found = run_fpl(toy, method="mine/main.py:First", tau=0.2, baseline=False)
        rates.append(found.results["tpr_at_tau"][0])
    assert rates[0] > 0.7 > 0.3 > rates[1]
