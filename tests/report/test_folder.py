import csv
import errno
import json
import os
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from benchctl import InputError, load_results, run_klr, run_online
from benchctl.report.folder import files as folder
from tests.support import assert_same_tables, invoke, shell, write_code, write_toy

INFERRED = ["ci_low", "ci_high", "diff_ci_low", "diff_ci_high", "p_value", "p_holm"]  # made anew
QUICK = {"method": "logistic", "tune": 0}
STORED = Path(__file__).parent / "format_1"


def contents(path):
    return {file.name: file.read_bytes() for file in Path(path).iterdir() if file.is_file()}


@pytest.mark.figures
def test_a_folder_holds_every_file_and_reads_back_exactly(toy):
    found = run_klr(toy, out="out", repeats=2, **QUICK)
    stems = ("roc", "reliability", "confusion")
    plots = [f"{stem}.{kind}" for stem in stems for kind in ("pdf", "png")]
    tables = ["curves.csv", "results.csv", "summary.csv", "table.md", "table.tex"]
    tables += ["pairs.csv", "tuning.csv", "reliability.csv", "confusion.csv", "roc.csv"]
    records = ["run.json", "experiment.toml", "scores.npz"]
    assert set(contents("out")) == {"report.html", *records, *plots, *tables}
    stored = load_results("out")
    for name in ("results", "summary", "curves"):
        assert_frame_equal(getattr(stored, name), getattr(found, name), check_exact=True)
    assert (
        stored.run["command"] == "benchctl klr toy --method logistic --tune 0 --repeats 2 --out out"
    )
    assert stored.run["format_version"] == 3
    assert "http" not in Path("out/report.html").read_text().replace("base64", "\0").split("\0")[0]


@pytest.mark.parametrize("family", ["online", "klr", "fpl"])
def test_stored_folders_of_format_1_open_whole(family):
    assert invoke("report", STORED / family, "--out", "out").exit_code == 0
    for name in ("results.csv", "curves.csv", "summary.csv"):
        stored = pd.read_csv(STORED / family / name)
        stored = stored.drop(columns=INFERRED, errors="ignore")
        assert_frame_equal(pd.read_csv(f"out/{name}")[stored.columns], stored, check_dtype=False)


def test_a_table_saved_again_by_a_spreadsheet_reads_the_same():
    path = Path(shutil.copytree(STORED / "fpl", "saved"), "results.csv")
    text = path.read_text().replace("True", "TRUE").replace("False", "FALSE")
    path.write_bytes(("\ufeff" + text.replace("\n", ",\r\n") + ",,,\r\n").encode())
    assert_same_tables(load_results("saved"), load_results(STORED / "fpl"))


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("run.json", lambda text: text[:50], "not the record"),
        (
            "run.json",
            lambda text: text.replace('"format_version": 1', '"format_version": 9'),
            "upgrade",
        ),
        ("results.csv", lambda text: text[:-30], "results.csv"),
        ("curves.csv", lambda text: "".join(text.splitlines(True)[:-1]), "rows are not"),
    ],
)
def test_a_damaged_folder_is_refused(name, damage, cause):
    path = Path(shutil.copytree(STORED / "klr", "saved"), name)
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=cause):
        load_results("saved")


@pytest.mark.slow
def test_figures_that_fail_cost_only_themselves(toy, monkeypatch):
    write_code("broken/matplotlib.py", "raise ImportError('no fonts')")
    monkeypatch.setenv("PYTHONPATH", "broken")
    ended = shell("klr", toy, "--out=out", "--method=logistic", "--tune=0")
    assert (ended.returncode, "no fonts" in ended.stderr) == (0, True)
    assert len(load_results("out").results) == 2
    assert "no fonts" in Path("out/report.html").read_text()


@pytest.mark.figures
def test_files_that_are_not_ours_are_never_touched(toy, caplog):
    Path("out").mkdir()
    Path("out/results.csv").write_text("mine")
    with pytest.raises(InputError, match=r"results\.csv: it is not from a run"):
        run_klr(toy, out="out", **QUICK)
    Path("out/results.csv").rename("out/notes.png")
    run_klr(toy, out="out", **QUICK)
    run_klr(toy, out="out", jobs=1, **QUICK)
    assert not caplog.text
    run_online(toy, out="out", tune=0)
    assert "the results of `benchctl klr toy" in caplog.text
    assert {name for name in os.listdir("out") if name.endswith(".png")} == {
        "notes.png",
        "regret.png",
        "log_error.png",
    }
    assert Path("out/notes.png").read_text() == "mine"


def test_a_full_disk_leaves_the_earlier_results_whole(toy, monkeypatch):
    run_klr(toy, out="out", **QUICK)
    before, write_csv = contents("out"), folder.write_csv

    def fills_up(frame, path, **more):
        write_csv(frame, path, **more)
        if "bin" in frame:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(folder, "write_csv", fills_up)
    ended = invoke("klr", toy, "--tune=0", "--out=out")
    assert (ended.exit_code, "No space left" in ended.stderr) == (1, True)
    assert contents("out") == before
    assert run_klr(toy, tune=0).results["cached"].all()


@pytest.mark.slow
def test_merged_runs_equal_one_run_and_unlike_runs_are_refused(toy):
    options = {"tune": 0, "repeats": 2}
    run_online(toy, method="dom", out="a", **options)
    run_online(toy, method="daol", out="b", **options)
    assert_same_tables(load_results("a", "b"), run_online(toy, method=["dom", "daol"], **options))
    record = json.loads(Path("b/run.json").read_text())
    for change, cause in (
        ({"options": record["options"] | {"seed": 1}}, "--seed"),
        ({"options": record["options"] | {"tune": 5}}, "--tune"),
        ({"data": {"toy": record["data"]["toy"] | {"sha256": "0"}}}, "rows or labels of toy"),
        ({"data": {"toy": record["data"]["toy"] | {"test_size": 0.5}}}, "how toy is split"),
        ({"family": "klr"}, "family"),
    ):
        Path("b/run.json").write_text(json.dumps(record | change))
        with pytest.raises(InputError, match=f"{cause}.*cannot be compared"):
            load_results("a", "b")
    Path("b/run.json").write_text(json.dumps(record))
    pd.read_csv("b/results.csv").assign(error=0.5).to_csv("b/results.csv", index=False)
    with pytest.raises(InputError, match="give libsvm different results on toy"):
        load_results("a", "b")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.figures
def test_users_names_stay_text_everywhere():
    names = ["=1+1", "[red]<b>_$", "$\\frac{a|b$ & %#~^", "'NA"]
    ended = invoke("klr", *map(write_toy, names), "--method=logistic", "--tune=0", "--out=out")
    assert ended.exit_code == 0
    page = Page(Path("out/report.html").read_text())
    assert "b" not in page.tags
    assert all(name in ended.stdout and name in page.text for name in names)
    for table in ("results", "summary", "curves"):
        with open(f"out/{table}.csv") as file:
            assert {row["dataset"] for row in csv.DictReader(file)} == {
                "'=1+1",
                *names[1:],
            }
    assert list(load_results("out").results["dataset"].unique()) == names
    assert r"\[red\]&lt;b&gt;\_\$" in Path("out/table.md").read_text()
    assert r"{[}red{]}\textless{}b\textgreater{}\_\$" in Path("out/table.tex").read_text()
    if shutil.which("pdflatex"):
        document = r"\documentclass{article}\usepackage{booktabs}"
        document += r"\begin{document}\input{out/table}\end{document}"
        subprocess.run(
            ["pdflatex", "-halt-on-error", "-interaction=batchmode", document], check=True
        )


def test_runs_on_an_edited_edge_list_are_not_merged(toy):
    for method, edges in (("dom", "0 1\n1 2\n"), ("daol", "0 2\n2 1\n")):
        Path("edges").write_text(edges)
        run_online(toy, topology="edges", method=method, tune=0, out=method)
    with pytest.raises(InputError, match="differ in the contents of edges"):
        load_results("dom", "daol")


def test_differences_are_from_the_plain_baseline(toy):
    found = run_klr(toy, method=["logistic", "libsvm,cost=0.001", "libsvm"], tune=0, repeats=2)
    errors = found.summary.query("metric == 'error'").set_index("spec")
    expected = errors["mean"] - errors["mean"]["libsvm"]
    assert list(errors["diff"].iloc[:2]) == pytest.approx(list(expected.iloc[:2]))
