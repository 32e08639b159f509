import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest

import benchctl
from benchctl import InputError, run_fpl, run_klr, run_online
from benchctl.options import OPTIONS
from tests.support import BENCHCTL, ROOT, blobs, invoke, shell, write_rows, write_toy

COMMON = """dataset method spec repeat seed status message params scale positive n_train n_test
    error log10_error n_iter fit_seconds tune_seconds threads cached"""
COLUMNS = {
    "online": """nodes topology partition loss kappa intercept epochs shuffle wake drop delay rounds
        spectral_gap regret_nominal regret_global regret_per_sample regret_is_bound comparator_loss
        comparator_gap worst_error mse consensus_error floats_sent rounds_to_baseline""",
    "klr": """kernel degree coef0 intercept tol log_loss brier ece auc hinge_loss
        scaled_cross_entropy objective gap gap_precision n_basis platt_a platt_b""",
    "fpl": """tau threshold_rule delta tol kernel rank threshold n_collapsed fpr tpr np_score
        over_limit tpr_at_tau partial_auc objective gap""",
}


@pytest.mark.parametrize("family", COLUMNS)
def test_a_command_prints_a_narrow_table_and_writes_its_columns(family):
    ended = invoke(family, "wdbc", "--tune", 2, "--repeats", 2)
    assert ended.exit_code == 0
    assert max(map(len, ended.stdout.splitlines())) <= 80
    assert "…" not in ended.stdout
    assert re.search(r"\d←", ended.stdout)
    assert "*" not in ended.stdout
    assert ended.stderr.splitlines()[-1].startswith(f"Next: benchctl refit results/{family}/wdbc ")
    rows = pd.read_csv(f"results/{family}/wdbc/results.csv")
    assert set(rows) >= set(f"{COMMON} {COLUMNS[family]}".split())
    assert rows["method"].iloc[-1] == "libsvm"
    assert (rows["positive"] == 0).all()
    assert np.allclose(
        rows["log10_error"], np.log10(np.maximum(rows["error"], 0.5 / rows["n_test"]))
    )


def test_help_loads_no_numerical_library():
    ended = subprocess.run(
        [sys.executable, "-X", "importtime", *BENCHCTL[1:], "--help"],
        capture_output=True,
        text=True,
    )
    assert not [name for name in ("numpy", "pandas", "numba", "sklearn") if name in ended.stderr]
    assert [
        line.split()[0] for line in ended.stdout.split("Commands:\n")[1].splitlines()[:3]
    ] == list(COLUMNS)
    assert invoke("--version").stdout == f"benchctl {benchctl.__version__}\n"


@pytest.mark.parametrize("family", COLUMNS)
def test_help_lists_every_method_with_its_parameters(family, toy):
    listed = import_module(f"benchctl.{family}.listing").METHODS
    for each in listed:
        domains = resolve_name(f"benchctl.{each.target}").domains
        assert set(each.parameters.split()) <= set(domains), each.name
    usual = getattr(benchctl, f"run_{family}")(toy, dry_run=True).results["method"]
    assert {each.name for each in listed if each.usual and not each.is_for_tables} | {
        "libsvm"
    } == set(usual)
    shown = invoke(family, "--help").stdout
    assert all(each.name in shown for each in listed)
    assert "Examples" in shown


def test_libsvms_flags_and_lambda(toy):
    invoke(
        "klr",
        toy,
        "-t",
        1,
        "-d",
        2,
        "-r",
        1,
        "-g",
        0.5,
        "--lambda",
        0.25,
        "--method",
        "libsvm",
        "--out",
        "out",
    )
    row = pd.read_csv("out/results.csv").iloc[0]
    assert list(row[["kernel", "degree", "coef0", "params"]]) == [
        "poly",
        2,
        1,
        '{"cost": 2.0, "gamma": 0.5}',
    ]
    assert invoke("klr", toy, "-c", 1, "--lambda", 1).exit_code == 2


@pytest.mark.parametrize("family", COLUMNS)
def test_every_option_refuses_values_beyond_its_range(family, toy):
    for option in fields(OPTIONS[family]):
        if option.type in (bool, bool | None) or option.name in ("out", "scheduler"):
            continue
        for value in ("nan", "inf", "-1e300", "1" + "0" * 400, ""):
            ended = invoke(family, toy, f"--{option.name.replace('_', '-')}={value}", "--dry-run")
            assert ended.exit_code == 2, (option.name, value, ended.output)
    assert not Path("results").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ["--test-size=0"], ["--test-size=1"], ["--jobs=0"], ["--repeats=0"], ["--max-memory=10M"],
        ["--out=toy/sub"], ["absent"], ["wdbc", "--test=toy"], ["--positive=7"], ["--scheduler=no://where"],
    ],
)  # fmt: skip
def test_bad_input_is_one_line_and_status_2(toy, arguments):
    ended = invoke("klr", toy, *arguments)
    assert (ended.exit_code, ended.stdout) == (2, "")
    assert ended.stderr.startswith("error: ")
    assert ended.stderr.count("\n") == 1
    assert not list(Path("cache").rglob("*.job"))


def hard_rows(case):
    X, y = blobs(60, 3)
    if case in ("one positive", "two positives", "one negative"):
        y = np.where(np.arange(60) < 1 + (case == "two positives"), 1, -1) * (
            -1 if "negative" in case else 1
        )
    X[:, 1] = 7 if case == "constant column" else X[:, 1]
    X[::2] *= case != "zero rows"
    return np.ones_like(X) if case == "equal rows" else X, y


@pytest.mark.parametrize(
    "run", [run_klr, *(pytest.param(run, marks=pytest.mark.slow) for run in (run_online, run_fpl))]
)
@pytest.mark.parametrize(
    "case",
    [
        "one positive",
        "two positives",
        "one negative",
        "constant column",
        "zero rows",
        "equal rows",
        "one-class test",
    ],
)
def test_hard_data_ends_in_results_or_a_clear_refusal(run, case):
    X, y = hard_rows(case)
    test = write_rows("test", X[y > 0], y[y > 0]) if case == "one-class test" else None
    options = {"method": "all", "tune": 2, "test": test} | ({"tau": 0.2} if run is run_fpl else {})
    if run is run_fpl and case in ("one positive", "two positives", "one negative"):
        with pytest.raises(InputError, match=r"two rows of each class.*have \d+ positive"):
            run(write_rows("data", X, y), **options)
        options |= {"threshold_rule": "train", "method": ["tau-fpl", "patmat", "cs-svm"]}
    rows = run(write_rows("data", X, y), **options).results
    assert not rows["status"].isin(["failed", "diverged"]).any(), rows["message"].tolist()
    assert rows["error"].between(0, 1).all()


def test_unscaled_data_warns_and_ends():
    found = run_klr(
        ROOT / "tests/data/inputs/unscaled.txt", scale="none", kernel="linear", method="all"
    )
    assert "not scaled" in found.run["warnings"][0]
    assert found.results["error"].notna().all()


@pytest.mark.slow
def test_a_closed_pipe_and_an_unwritable_home_lose_no_file(toy):
    reader, writer = os.pipe()
    os.close(reader)
    home = {
        name: str(Path(toy, "home").resolve())
        for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")
    }
    command = [*BENCHCTL, "online", toy, "--tune=0", "--out=out"]
    environment = os.environ | home | {"BENCHCTL_CACHE": ""}
    ended = subprocess.run(
        command, stdout=writer, stderr=subprocess.PIPE, text=True, env=environment
    )
    os.close(writer)
    assert ended.returncode == 141
    assert [line.split(":")[0] for line in ended.stderr.splitlines()] == ["warning"]
    assert len(pd.read_csv("out/results.csv")) == 4


@pytest.mark.slow
def test_progress_shows_on_a_terminal_and_not_in_a_pipe(toy):
    leader, follower = pty.openpty()
    environment, shown = os.environ | {"TERM": "xterm"}, b""
    with subprocess.Popen(
        [*BENCHCTL, "online", toy, "--jobs=1"],
        stdout=subprocess.DEVNULL,
        stderr=follower,
        env=environment,
    ):
        os.close(follower)
        with suppress(OSError):  # the far end has closed
            while chunk := os.read(leader, 4096):
                shown += chunk
    os.close(leader)
    assert b"left" in shown
    assert shell("online", toy).stderr.startswith("Files are in results/online/toy\nNext: ")


def test_the_public_names_load():
    assert all(getattr(benchctl, name) for name in benchctl.__all__)


@pytest.mark.slow
def test_a_method_that_walks_a_set_gives_one_result_and_cannot_write_to_the_table():
    Path("mine.py").write_text(
        "class Mine:\n"
        "    def fit(self, X, y):\n"
        "        print('chatter')\n"
        "        self.w = [float(word) for word in set(map(str, range(X.shape[1])))]\n"
        "    def decision_function(self, X):\n"
        "        return X @ self.w\n"
    )
    words, losses = ["klr", write_toy("toy"), "--method", "mine.py:Mine", "--no-baseline"], set()
    for seed in ("1", "2", "random"):
        environment = os.environ | {"PYTHONHASHSEED": seed}
        ended = shell(*words, "--fresh", "--no-plots", "--out", "out", env=environment)
        assert "chatter" in ended.stderr
        assert "chatter" not in ended.stdout
        losses.add(pd.read_csv("out/results.csv").log_loss.item())
    assert len(losses) == 1


@pytest.mark.slow
@pytest.mark.parametrize("closed", [">&-", "<&-"])
def test_a_run_writes_its_folder_with_a_stream_closed(closed):
    words = ["klr", write_toy("toy"), "--method", "logistic", "--tune", 0, "--no-plots"]
    ended = shell(*words, "--out", "out", before=["sh", "-c", f'exec "$@" {closed}', "sh"])
    assert ended.returncode == 0, ended.stderr
    assert set(pd.read_csv("out/results.csv").status) == {"ok"}
