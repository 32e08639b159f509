"""What a user's code reads is part of its result, and the labels that it gets suit it."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import LabelSpreading

from benchctl import PlattSVM, run_klr
from tests.support import blobs, invoke, write_code

METHOD = """
import os, subprocess, sys
import numpy as np
class Picks:
    def fit(self, X, y):
        self.j = int({})
    def predict_proba(self, X):
        return 1 / (1 + np.exp(-4 * X[:, self.j]))
"""
WAYS = {
    "a file": "open('col' + 'umn').read()",
    "a late import": "sys.path.insert(0, 'lib') or __import__('pi' + 'ck').J",
    "a variable": "os.environ['COLUMN']",
    "a listing": "os.listdir('choice')[0]",
    "a process": "subprocess.check_output('cat col*', shell=True)",
}
QUICK = {"baseline": False, "tune": 0}


def error_with(column, monkeypatch):
    write_code("column", str(column))
    write_code("lib/pick.py", f"J = {column}" + "\n" * column)
    write_code(f"choice/{column}", "")
    Path(f"choice/{1 - column}").unlink(missing_ok=True)
    monkeypatch.setenv("COLUMN", str(column))
    flags = ["--method=m.py:Picks", "--no-baseline", "--tune=0", "--no-plots", "--out=out"]
    assert invoke("klr", "toy", *flags).exit_code == 0
    row = pd.read_csv("out/results.csv").iloc[0]
    return row.error, row.cached


@pytest.mark.workers
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.slow
def test_a_changed_input_is_computed_again(way, toy, monkeypatch):
    write_code("m.py", METHOD.format(WAYS[way]))
    (wrong, _), (right, _), (again, is_cached) = (error_with(j, monkeypatch) for j in (1, 0, 0))
    assert right == again < 0.3 < wrong
    assert is_cached == (way != "a process")


@pytest.mark.workers
@pytest.mark.parametrize("is_namespace", [False, True])
def test_an_editable_package_travels_with_the_job(toy, monkeypatch, is_namespace):
    """An import hook serves it from outside sys.path, as setuptools' does."""
    from importlib.machinery import PathFinder

    class Hook:
        @staticmethod
        def find_spec(name, path=None, target=None):
            return (
                PathFinder.find_spec(name, [os.path.abspath("project")]) if name == "flat" else None
            )

    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, Hook])
    errors = []
    for column in (1, 0):
        write_code("project/flat/model.py", METHOD.format(column))
        write_code("project/flat/" + ("notes.txt" if is_namespace else "__init__.py"), "")
        errors.append(run_klr(toy, method="flat.model:Picks", **QUICK).results.error[0])
    assert errors[1] < 0.3 < errors[0]


class OnlyZeroAndOne(LogisticRegression):
    def fit(self, X, y):
        assert set(y) == {0, 1}
        return super().fit(X, y)


class ReadsSigns(LogisticRegression):
    def fit(self, X, y):
        return super().fit(X, np.where(y < 0, "no", "yes"))


@pytest.mark.parametrize(
    "method",
    [
        LogisticRegression(class_weight={0: 1, 1: 2}),
        LogisticRegression(class_weight={-1: 1, 1: 2}),
        LabelSpreading(gamma=1),
        OnlyZeroAndOne,
        ReadsSigns,
    ],
)
def test_a_classifier_gets_labels_that_it_can_use(method, toy):
    row = run_klr(toy, method=method, **QUICK).results.iloc[0]
    assert (row.status, row.error < 0.3) == ("ok", True)


def test_weights_that_sum_to_one_do_not_flatten_platts_probabilities():
    X, y = blobs()
    plain, shares = PlattSVM().fit(X, y), PlattSVM(C=240).fit(X, y, np.full(240, 1 / 240))
    np.testing.assert_allclose(shares.predict_proba(X), plain.predict_proba(X), atol=0.01)
