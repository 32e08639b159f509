"""One experiment file makes every run, figure and table."""

import json
import shlex
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from benchctl import load_model, load_results, run_klr
from benchctl.runs.experiment_file import read_runs
from tests.support import ROOT, assert_same_rows, blobs, invoke, write_code, write_toy

SHARED = 'family = "klr"\nmethod = ["logistic", "constant"]\ntune = 0\nbaseline = false\n'
DATA = """
[[data]]
path = "credit.csv"
label_column = "Status"
positive = "bad"
ignore_column = "c"

[[data]]
path = "train"
test = "test"

[[data]]
path = "train"
name = "halves"
test_size = 0.5
"""
NAMED = """
[[run]]
name = "sizes"
data = ["credit.csv"]
train_rows = [20, 60]

[[figure]]
name = "learning"
run = "sizes"
x = "train_rows"
y = "log_loss"
xscale = "log"

[[table]]
name = "main"
metric = "log_loss"
"""
QUICK = {"method": ["logistic", "constant"], "tune": 0, "baseline": False}


@pytest.fixture
def run_file():
    Path("p").mkdir()
    X, y = blobs(120, 3)
    frame = pd.DataFrame(X, columns=[*"abc"]).assign(Status=["bad" if v > 0 else "ok" for v in y])
    frame.to_csv("p/credit.csv", index=False)
    write_toy("p/train", seed=1, n_rows=90), write_toy("p/test", seed=2, n_rows=50)

    def run(text, *flags, status=0):
        Path("p/paper.toml").write_text(SHARED + text)
        ended = invoke("run", "p/paper.toml", "--out=out", *flags)
        assert ended.exit_code == status, ended.output
        return ended

    return run


def test_each_data_set_is_read_and_split_by_its_own_options(run_file):
    run_file(DATA, "--no-plots")
    alone = [
        run_klr("p/credit.csv", label_column="Status", positive="bad", ignore_column="c", **QUICK),
        run_klr("p/train", test="p/test", **QUICK),
        run_klr("p/train", test_size=0.5, **QUICK),
    ]
    first = load_results("out").results
    assert list(first.log_loss) == [loss for each in alone for loss in each.results.log_loss]
    run_klr("p/train", out="out", plots=False, **QUICK)
    assert invoke("run", "out/earlier/1/experiment.toml", "--out=again").exit_code == 0
    assert_same_rows(load_results("again").results, first)


@pytest.mark.slow
def test_what_the_file_names_is_gathered_and_goes_with_its_line(run_file):
    run_file(DATA, "--no-plots")
    ended = run_file(DATA + NAMED)
    assert "log-loss across 3 data sets" in ended.stdout
    assert ended.stderr.splitlines()[-1].startswith("Next: benchctl refit out/main ")
    for name in ("learning.png", "learning.pdf", "learning.csv"):
        assert Path("out", name).read_bytes() == Path("out/sizes", name).read_bytes()
    assert r"\label{tab:main}" in Path("out/main.tex").read_text()
    assert 'href="sizes/report.html"' in Path("out/report.html").read_text()
    assert len(load_results("out/earlier/1").results) == 6
    assert "out/main, out/sizes" in invoke("report", "out").stderr
    run_file(DATA + NAMED.replace('"learning"', '"curve"'))
    assert [path.name for path in Path("out").glob("*.png")] == ["curve.png"]


@pytest.mark.slow
def test_what_report_adds_is_made_again_by_a_rerun(toy):
    command = ["klr", toy, "--method=logistic", "--tune=0", "-c1", "-c9", "--out=out"]
    invoke(*command)
    invoke("report", "out", "--x=cost", "--y=error", "--name=sweep", '--xlabel=a "b"\\')
    invoke("report", "out", "--table=auc", "--where=method=logistic", "--metric=brier")
    [figure] = tomllib.loads(Path("out/experiment.toml").read_text())["figure"]
    assert figure == {"name": "sweep", "x": "cost", "y": "error", "xlabel": 'a "b"\\'}
    invoke("run", "out/experiment.toml", "--out=again")
    assert json.loads(Path("again/run.json").read_text())["metric"] == "brier"
    invoke(*command, "--repeats=2")
    for folder, n_values in (("again", 1), ("out", 2)):
        assert set(pd.read_csv(f"{folder}/sweep.csv").n_values) == {n_values}
        assert Path(folder, "table_auc_method_logistic.tex").exists()
    shutil.rmtree("out")
    invoke(*command, "--repeats=2")
    assert not Path("out/sweep.csv").exists()


def test_a_users_functions_are_found_beside_the_file_and_copied(run_file):
    code = """
        import numpy as np

        def dot(A, B, gamma):
            return (1 + gamma * A @ B.T) ** 2

        def spread(y, prediction):
            return float(np.ptp(prediction))
    """
    write_code("p/own.py", code)
    text = 'data = "train"\nkernel = "own.py:dot"\nmetric = "own.py:spread"\n'
    Path("p/e.toml").write_text(SHARED.replace("logistic", "klr") + text)
    ended = invoke("run", "p/e.toml", "--out=out", "--no-plots")
    assert "On spread, " in ended.stdout, ended.output
    Path("p/own.py").unlink()
    shutil.rmtree("cache")
    assert invoke("run", "out/experiment.toml", "--out=again", "--no-plots").exit_code == 0
    first, again = load_results("out"), load_results("again")
    assert_same_rows(again.results, first.results)
    assert list(first.pairs.query("metric == 'spread'").test) == ["paired bootstrap"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[data]]\npath = "train"\ntune = 3', "tune is the same for all"),
        ('[[data]]\npath = "train"\nlable_column = "a"', "did you mean label_column"),
        ('[[data]]\npath = "train"\n[[data]]\npath = "train"', "give one a `name`"),
        ('[[run]]\nname = "../up"', "needs a `name`"),
        ('[run]\nname = "a"', "[[run]]"),
        ('[[table]]\nmetric = "error"\nrun = "b"', "no run is called b"),
        ('[[table]]\nname = "roc"\nmetric = "auc"\n[[figure]]\nname = "roc"', "rename one"),
        ('[[figure]]\nname = "mine"', "needs x and y"),
        ('data = "train"\n[[figure]]\nx = "costs"\ny = "error"', "did you mean cost"),
        ('data = "train"\n[[run]]\nname = "a"\n[[run]]\nname = "b"\npositive = 7', "7"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_any_work(run_file, text, cause):
    assert cause in run_file(text, status=2).stderr
    assert not list(Path("cache").rglob("*.job"))


def test_the_projects_experiment_files_are_valid():
    files = list(ROOT.glob("experiments/**/*.toml"))
    assert files
    assert all(read_runs(file, {}) for file in files)


def test_the_last_line_trains_the_winner_with_its_data_sets_own_options(run_file):
    line = run_file(DATA, "--no-plots").stderr.splitlines()[-1]
    ended = invoke(*shlex.split(line.removeprefix("Next: benchctl ")))
    assert ended.exit_code == 0, ended.output
    assert invoke("refit", "out-model", "--data=p/credit.csv", "--out=newer").exit_code == 0
    rows = pd.read_csv("p/credit.csv")
    for folder in ("out-model", "newer"):
        model = load_model(folder)
        assert (model.predict_proba(rows) == model.predict_proba(rows.assign(c=9.0))).all()
