"""A command's --out loses nothing of the user's."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from benchctl import run_klr
from tests.saved.customers import QUICK, ROLES, customers
from tests.support import invoke


@pytest.fixture(autouse=True)
def _run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers(200, 0).to_csv("may.csv", index=False)
    customers(90, 1).to_csv("june.csv", index=False)
    run_klr("may.csv", method="logistic", baseline=False, save=True, out="run", **ROLES, **QUICK)


@pytest.mark.parametrize(
    "command", ["predict", "evaluate", pytest.param("explain", marks=pytest.mark.slow)]
)
def test_a_column_that_the_user_added_is_not_lost(command):
    rows = customers(300, 0, 3).replace("late", 'late, "very"')
    rows.to_csv("three.csv", index=False)
    run_klr(
        rows,
        label_column="label",
        method="logistic",
        baseline=False,
        save=True,
        out="three",
        **QUICK,
    )
    words = command, "three", "three.csv", "--out", "out.csv"
    assert [invoke(*words).exit_code for _ in range(2)] == [0, 0]
    Path("out.csv").write_text(noted := Path("out.csv").read_text().replace("\n", ",mine\n"))
    assert (invoke(*words).exit_code, Path("out.csv").read_text()) == (2, noted)


def test_a_link_is_followed_and_a_private_file_stays_private():
    Path("real.csv").touch(0o600)
    Path("link.csv").symlink_to("real.csv")
    invoke("predict", "run", "june.csv", "--out", "link.csv")
    assert Path("real.csv").read_text() == invoke("predict", "run", "june.csv").stdout
    assert stat.S_IMODE(os.stat("real.csv").st_mode) == 0o600


def test_csv_is_not_written_under_another_formats_name():
    assert "no .gz file" in invoke("predict", "run", "june.csv", "--out", "out.csv.gz").stderr


@pytest.mark.slow
def test_a_name_of_stdout_adds_to_what_the_shell_opened():
    Path("log.txt").write_text("before\n")
    Path("stdout").symlink_to("/dev/fd/1")
    words = [sys.executable, "-m", "benchctl", "predict", "run", "june.csv", "--out", "stdout"]
    with open("log.txt", "a") as log:
        subprocess.run(words, stdout=log, check=True)
    assert Path("log.txt").read_text().startswith("before\nrow,id,")


def test_the_same_run_again_keeps_an_edited_experiment():
    words = "klr", "may.csv", "--label-column", "label", "--positive", "bad", "--method", "constant"
    for _ in range(2):
        invoke(*words, "--no-baseline", "--no-plots", "--out", "again")
    assert not Path("again/earlier").exists()
    with open("again/experiment.toml", "a") as file:
        file.write("seed = 77\n")
    invoke(*words, "--no-baseline", "--no-plots", "--out", "again")
    assert "seed = 77" in Path("again/earlier/1/experiment.toml").read_text()
