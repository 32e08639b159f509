"""What the figures and tables show, and those that a user adds."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import roc_curve

from benchctl import load_results, run_fpl, run_klr, run_online
from benchctl.report.figures.plots import plot_of
from benchctl.report.figures.styles import Palette
from benchctl.report.folder.files import read_folder
from benchctl.report.tables.build import build_tables
from benchctl.report.views import FigureView
from tests.support import builtins_of, invoke, write_toy

QUICK = {"tune": 0, "plots": False}


@pytest.fixture
def rings(toy, tmp_path_factory):
    """A run in the folder `run`. Only the first test computes it, and the others get copies."""
    if not (kept := tmp_path_factory.getbasetemp() / "rings").exists():
        options = {"nodes": [4, 8], "partition": ["iid", "label"], "method": ["dom", "daol"]}
        run_online(toy, repeats=2, out=kept, **QUICK, **options)
    return read_folder(shutil.copytree(kept, Path("run")))


def report(*flags):
    ended = invoke("report", "run", *flags)
    assert ended.exit_code == 0, ended.output


def drawn(found, **view):
    plot = plot_of(found, FigureView(**view), is_named=True)
    return plot, plot.charts[0].panels


@pytest.mark.figures
def test_a_figure_comes_with_its_points(rings):
    report("--x", "nodes", "--y", "regret_global", "--where", "partition=label", "--width=3.3")
    points = Path("run/regret_global_vs_nodes_partition_label.csv")
    assert int.from_bytes(points.with_suffix(".png").read_bytes()[16:20]) == 429  # at 130 dpi
    rows = rings.results.query("partition == 'label' and method != 'libsvm'")
    expected = rows.groupby(["name", "nodes"]).regret_global.mean()
    found = pd.read_csv(points).set_index(["name", "nodes"]).regret_global
    pd.testing.assert_series_equal(found.sort_index(), expected)


def test_regret_is_log_log_with_its_slope_and_students_interval(toy):
    found = run_online(toy, method="daol", repeats=4, nodes=4, baseline=False, **QUICK)
    found.curves["regret_global"] = (3 + found.curves.repeat) * found.curves["round"] ** 0.4
    plot, [panel] = drawn(found, kind="regret")
    assert (panel.x.scale, panel.y.scale, panel.notes[1][0]) == ("log", "log", "0.40 daol")
    [series], interval = panel.series, stats.ttest_1samp([3, 4, 5, 6], 0).confidence_interval()
    assert_allclose([series.low[0], series.high[0]], interval)
    assert "95% confidence intervals" in plot.caption


def test_a_line_that_ends_below_zero_is_not_hidden(rings):
    rings.curves["regret_global"] -= 1e4 * (rings.curves.method == "dom")
    assert drawn(rings, kind="regret")[1][0].y.scale == "symlog"


def test_bits_and_regret_are_totals_and_a_sweep_is_one_line(toy):
    sweep = "compress=sign,top:0.5"
    found = run_online(toy, method=["dc-dogd", "daol"], sweep=sweep, baseline=False, **QUICK)
    _, [panel] = drawn(found, kind="regret_bits")
    swept, plain = panel.series
    rows = found.results.query("method == 'dc-dogd'").sort_values("bits_sent")
    assert_allclose([swept.x, swept.y], [rows.bits_sent, rows.regret_global])
    assert (swept.label, set(swept.tags), len(plain.x)) == ("dc-dogd", {"sign", "top:0.5"}, 1)
    colours = [each.style.colour for each in drawn(found, kind="regret")[1][0].series]
    assert colours == [swept.style.colour] * 2 + [plain.style.colour]


def test_no_two_methods_share_a_colour():
    names = [*list(builtins_of("online"))[4:16], "mine", "yours", "libsvm", "svm"]
    styles = Palette(names).styles(names)
    assert len({style.colour for style in styles.values()}) == len(names)
    assert styles["gt"] == Palette(["gt"]).styles(["gt"])["gt"]


def test_lines_and_panels_never_average_over_a_setting(rings):
    plot, panels = drawn(rings, x="round", y="error", panels=["partition"], where={"name": "dom"})
    assert [panel.title for panel in panels] == ["partition=iid", "partition=label"]
    assert [each.label for each in panels[0].series] == ["dom, nodes=4", "dom, nodes=8"]
    assert set(plot.points.n_values) == {2}
    panels = drawn(rings, x="nodes", y="regret_global", lines=["partition"], panels=["method"])[1]
    assert [(panel.title, len(panel.series)) for panel in panels] == [("dom", 2), ("daol", 2)]


def test_a_swept_parameter_is_an_axis(toy):
    run_klr(toy, method="logistic", cost=[0.1, 1, 10], out="run", plots=False, baseline=False)
    report("--x=cost", "--y=log_loss")
    points = pd.read_csv("run/log_loss_vs_cost.csv")
    assert (list(points.cost), set(points.line)) == ([0.1, 1, 10], {"logistic"})


def test_a_violation_rate_has_an_exact_interval_and_its_delta():
    given = {"method": "patmat", "threshold_rule": "umbrella", "baseline": False, "delta": 0.1}
    found = run_fpl(write_toy("toy", n_rows=400), tau=[0.2, 0.3], repeats=5, **given, **QUICK)
    _, [panel] = drawn(found, x="tau", y="over_limit")
    count = int(found.results.query("tau == 0.2").over_limit.sum())
    [series], [rule] = panel.series, panel.rules
    assert_allclose([series.low[0], series.high[0]], stats.binomtest(count, 5).proportion_ci())
    assert (rule.label, rule.at) == ("delta = 0.1", 0.1)


def test_klrs_roc_curve_is_scikit_learns(toy):
    found = run_klr(toy, method="logistic", baseline=False, **QUICK)
    [series] = drawn(found, kind="roc")[1][0].series
    fpr, tpr, _ = roc_curve(found.scores[0].y, found.scores[0].scores)
    assert_allclose(series.y, np.interp(series.x, fpr, tpr))


def test_a_learning_curve_is_drawn_unasked(toy):
    found = run_klr(toy, method="logistic", train_rows=[20, 80], baseline=False, tune=0, out="run")
    points = pd.read_csv("run/learning.csv")
    assert_allclose(points[["train_rows", "log_loss"]], found.results[["n_train", "log_loss"]])


def test_a_table_of_methods_by_settings(rings):
    report("--table", "regret_global", "--name=main", "--no-plots")
    for mean in rings.results.groupby(["name", "nodes", "partition"]).regret_global.mean().dropna():
        assert f"{mean:.1f}" in Path("run/main.tex").read_text()
    assert len(list(Path("run/tables").glob("*.tex"))) == 4


def test_only_the_best_is_bold_and_a_table_says_what_it_rests_on(toy):
    methods = ["logistic", "logistic,cost=1.01", "weak=logistic,cost=0.0001"]
    found = run_klr(toy, method=methods, repeats=6, tune=2, baseline=False)
    [table] = build_tables(found)
    cells = [row[table.header.index("log-loss")] for row in table.rows]
    rows = found.summary.query("metric == 'log_loss'")
    assert [cell.is_best for cell in cells] == list(rows["mean"] == rows["mean"].min())
    assert [cell.is_close or cell.is_best for cell in cells] == [True, True, False]
    assert cells[0].detail.endswith(f"{rows.ci_high.iloc[0]:.3f}".removeprefix("0"))
    notes = " ".join(table.notes)
    assert "160 training and 80 test rows, in each of 6 repeats. The positive class is 1." in notes
    assert "Parameters chosen most often: cost=" in notes


def test_a_table_that_cannot_be_made_is_warned_of_once_and_not_if_quiet(toy):
    run = f'family = "klr"\ndata = "{toy}"\nmethod = "logistic"\ntune = 0\nbaseline = false\n'
    Path("one.toml").write_text(run + '[[table]]\nmetric = "error"\nwhere = {status = "failed"}\n')
    assert invoke("run", "one.toml").stderr.count("could not be made") == 1
    assert invoke("run", "one.toml", "--quiet").stderr == ""


def test_no_terminal_is_so_narrow_that_a_number_is_cut(rings, monkeypatch):
    monkeypatch.setenv("COLUMNS", "12")
    shown = invoke("report", "run", "--no-plots").stdout
    assert all(f"{mean:.4f}" in shown for mean in rings.summary.query("metric == 'error'")["mean"])


def test_calibration_can_be_compared_after_the_run(toy):
    run_klr(toy, method=["logistic", "logistic,cost=0.01"], repeats=3, out="run", **QUICK)
    report("--metric=log_loss_mcb", "--no-plots")
    found = load_results("run")
    first, second = found.results.dropna(subset="brier").groupby("spec").log_loss_mcb.mean()
    assert found.pairs.set_index("metric")["diff"]["log_loss_mcb"] == pytest.approx(first - second)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--x=nodez --y=error", "spectral_gap"),
        ("--x=nodes --y=status", "holds text"),
        ("--x=nodes --y=error --lines=nodes", "named twice"),
        ("--x=nodes --y=error --name=../up", "--name"),
        ("--table=error --name=results", "files of that name"),
        ("--table=error --xscale=log", "--xscale"),
        ("--kind=ranks", "nothing to draw"),
        ("--kind=roc --final", "takes no --final"),
    ],
)
def test_a_figure_that_cannot_be_made_is_refused(flags, cause):
    stored = Path(__file__).parent / "format_1/online"
    ended = invoke("report", stored, "--out=out", *flags.split())
    assert (ended.exit_code, cause in ended.stderr) == (2, True), ended.stderr


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_every_table_fits_the_page():
    names = [write_toy(f"set_{seed}", seed=seed) for seed in range(3)]
    run_klr(*names, repeats=3, out="run", **QUICK)
    report("--table=auc", "--name=my_table", "--no-plots")
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{run/table}"
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode"]
    log = subprocess.check_output([*command, document + r"\end{document}"], text=True)
    assert "Overfull" not in log
