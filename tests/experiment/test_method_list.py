"""No parameter or flag that the user gave is dropped without a word."""

import json
import shutil

import pytest

from benchctl import InputError, load_results, run_fpl, run_klr, run_online
from tests.support import INPUTS, write_code, write_toy

QUICK = {"tune": 0, "baseline": False, "plots": False}
MINE = """
    class Mine:
        def __init__(self, max_memory=7, k=1):
            assert (max_memory, type(k)) == (7, type(k * 1.0)) or k == 1

        def fit(self, X, y):
            self.w = X.T @ y

        def decision_function(self, X):
            return X @ self.w
"""


def test_every_cost_runs(toy):
    found = run_klr(toy, method="logistic", cost=[1, 4], **QUICK).results
    assert [json.loads(params)["cost"] for params in found.params] == [1, 4]


@pytest.mark.parametrize(
    ("run", "options", "parameter"),
    [
        (run_klr, {"kernel": "linear", "method": "klr-nystrom,rank=2"}, "rank"),
        (run_klr, {"kernel": "linear", "method": "klr", "gamma": 3}, "gamma"),
        (run_fpl, {"method": "tau-fpl,projection=sort", "tau": 0.2}, "projection"),
    ],
)
def test_an_unused_parameter_is_named_and_left_out(toy, caplog, run, options, parameter):
    row = run(toy, **options, **QUICK).results.iloc[0]
    assert row.spec == options["method"]
    assert parameter not in json.loads(row.params)
    assert parameter in caplog.text


@pytest.mark.parametrize(
    ("run", "options", "flag"),
    [
        (run_klr, {"method": "logistic", "degree": 2}, "--degree"),
        (run_fpl, {"method": "patmat", "rank": 5}, "--rank"),
        (run_fpl, {"method": "patmat", "delta": 0.2}, "--delta"),
        (run_online, {"method": "dom", "tune_rows": 50}, "--tune-rows"),
    ],
)
def test_an_unused_flag_is_named(toy, caplog, run, options, flag):
    run(toy, **options, **QUICK)
    assert flag in caplog.text


def test_a_users_parameters_arrive_as_given(toy, caplog):
    write_code("mine.py", MINE)
    specs = ["mine.py:Mine,k=inf", "mine.py:Mine,k=1/30"]
    found = run_klr(toy, method=specs, **QUICK).results
    assert found.status[0] == "ok"
    assert found.status[1] == "ok" or "1/30" in caplog.text


def test_two_versions_of_a_method_do_not_merge():
    for number in (0, 1):
        write_code("mine.py", MINE.replace("X.T @ y", f"X.T @ y + {number}"))
        data = write_toy(f"toy{number}", seed=number)
        run_klr(data, method="mine.py:Mine", out=f"run{number}", **QUICK)
    with pytest.raises(InputError, match=r"mine\.py"):
        load_results("run0", "run1")


def test_one_method_in_three_spellings_is_one_row(toy):
    specs = ["klr,cost=1", "klr,cost=1.0", "klr,C=1"]
    assert len(run_klr(toy, method=specs, **QUICK).results) == 1


@pytest.mark.slow
@pytest.mark.workers
def test_a_class_that_sends_itself_to_joblib(toy):
    shutil.copy(INPUTS / "bagged.py", ".")
    assert run_klr(toy, method="bagged.py:Bagged", **QUICK).results.status[0] == "ok"
