"""A verdict claims no more than its evidence supports."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchctl import load_results, run_fpl, run_klr, run_online
from benchctl.report.tables.build import build_tables
from tests.support import blobs, invoke

PAIR = {"method": ["logistic", "logistic,cost=0.0001"], "tune": 0, "baseline": False}


def said(found):
    [table] = build_tables(found)
    return " ".join(table.verdict + table.notes)


def test_only_repeats_support_beats(toy):
    once, often = (said(run_klr(toy, **PAIR, repeats=n)) for n in (1, 10))
    assert ("fitted model" in once, ") beats" in once, ") beats" in often) == (True, False, True)
    assert "benchctl klr toy" in once.partition("To compare")[2].partition("--repeats 10")[0]


def test_a_cut_down_baseline_is_never_tested_and_the_full_svm_stands_in(toy):
    found = run_klr(toy, method="platt", baseline_rows=20, tune=0)
    assert list(found.results.n_train) == [160, 160, 20]
    is_cut = found.pairs["second"] == "libsvm"
    assert found.pairs.p_value[is_cut].isna().all()
    assert found.pairs.p_value[~is_cut].notna().all()
    assert found.summary.query("method == 'libsvm'").among_best.isna().all()
    assert set(found.summary.reference) == {"svm"}
    alone = run_klr(
        toy, method="logistic", baseline_rows=20, baseline_solver="libsvm", metric="error", tune=0
    )
    assert "fewer rows or rounds, so that is not tested" in said(alone)


def test_one_round_is_not_tested_against_ten(toy, monkeypatch):
    monkeypatch.setattr("benchctl.fpl.methods.ONE_SVM_ROUND_ABOVE", 100)
    found = run_fpl(toy, method="patmat", tau=0.2, tune=0)
    assert [*zip(found.results.method, found.results.cut_down != "")][1:] == [
        ("svm", False),
        ("libsvm", True),
    ]
    assert found.pairs.query("second == 'libsvm'").p_value.isna().all()


def test_a_class_without_a_grid_is_called_untuned(toy):
    given = {"method": ["sklearn.naive_bayes:GaussianNB", "logistic"], "tune": 2, "baseline": False}
    found = run_klr(toy, **given)
    assert list(found.results.untuned) == [True, False]
    assert "Untuned, and so at a disadvantage: GaussianNB; see --grid" in said(found)
    assert not run_klr(toy, **given, grid="var_smoothing=1e-9,0.1").results.untuned.any()


def test_the_online_verdict_places_dom_and_regret_gets_the_plain_paired_t(toy):
    found = run_online(toy, method=["dom,inv_step=1e4", "daol", "atc"], repeats=4, tune=0)
    assert "dom,inv_step" in said(found)
    regret = found.results.pivot(index="repeat", columns="method", values="regret_global")
    pair = found.pairs.query("metric == 'regret_global' and first == 'daol'").iloc[0]
    assert pair.p_value == pytest.approx(stats.ttest_rel(regret.daol, regret.atc).pvalue)


def test_a_rate_of_repeats_and_a_rate_over_folds_get_exact_intervals():
    given = {"method": "patmat", "tau": 0.2, "tune": 0, "baseline": False}
    data = blobs(600)
    row = run_fpl(data, **given, threshold_rule="umbrella", delta=1e-4, repeats=10).summary
    row = row.set_index("metric").loc["over_limit"]
    np.testing.assert_allclose([row["mean"], row.ci_low, row.ci_high], [0, 0, 1 - 0.025**0.1])
    row = run_fpl(data, **given, folds=2).summary.set_index("metric").loc["fpr"]
    exact = stats.binomtest(round(row["mean"] * 360), 360).proportion_ci()
    np.testing.assert_allclose([row.ci_low, row.ci_high], exact)


def test_runs_that_differ_in_their_features_are_compared_and_other_labels_are_not():
    X, y = blobs()
    frame = pd.DataFrame(X, columns=[*"abcde"]).assign(y=y)
    given = {"label_column": "y", "plots": False, **PAIR}
    run_klr(frame, **given, out="all")
    run_klr(frame, **given, ignore_column="a", out="fewer")
    run_klr(frame.assign(y=y[::-1]), **given, out="other")
    ends = [invoke("compare", "all", new, "--fail=log_loss:0.01") for new in ("fewer", "other")]
    assert [each.exit_code for each in ends] == [1, 2]


@pytest.mark.slow
def test_merged_runs_take_several_figures_and_tables_and_no_number_is_cut(toy):
    for name, nodes in (("a", [2, 3, 4, 5, 6]), ("b", [7, 8, 9, 10, 11, 12])):
        run_online(toy, method="daol", nodes=nodes, baseline=False, tune=0, out=name, plots=False)
    views = [
        "--x=nodes",
        "--y=regret_global",
        "--y=error",
        "--table=error",
        "--table=regret_global",
    ]
    ended = invoke("report", "a", "b", *views, "--out=both", "--no-plots")
    found = load_results("both")
    assert (
        len(list(Path("both").glob("*_vs_nodes.csv")))
        == len(list(Path("both").glob("table_*.csv")))
        == 2
    )
    pivot = ended.stdout.partition("error on ")[2].partition("global regret on")[0]
    assert all(f"{error:.4f}" in pivot for error in found.results.error)
