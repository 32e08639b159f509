"""False alarms and coverage by seeded simulation, and the statistics against their definitions."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, ndtr, ndtri
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import log_loss, roc_auc_score

from benchctl import np_score, partial_auc, run_fpl, run_klr, run_online, tpr_at_tau
from benchctl.metrics import bootstrap
from benchctl.metrics.intervals import mcnemar
from benchctl.metrics.metric import METRICS
from benchctl.model.scored import Scored
from benchctl.report.statistics import calibration
from tests.support import blobs

TAU, N_RUNS = 0.2, 200
NEAR_TAU = ["partial_auc", "tpr_at_tau", "np_score"]
MOST_MISSES = stats.binom.ppf(0.999, N_RUNS, 0.05)


def rivals(rng, is_grouped, n_rows=400):
    """Two equally good methods. A score is its label, plus noise of variance 1."""
    groups = np.arange(n_rows) // (5 if is_grouped else 1)
    y = rng.choice([-1.0, 1.0], n_rows)[groups]
    shared, *own = rng.standard_normal((3, n_rows))[:, groups] / np.sqrt(2)
    groups = groups if is_grouped else None
    return [Scored(y, y + shared + o, is_log_odds=True, tau=TAU, groups=groups) for o in own]


def truth(metric):
    z, rates = ndtri((np.arange(20_000) + 0.5) / 20_000), np.linspace(0, TAU, 2001)[1:]
    return {
        "error": ndtr(-1),
        "fpr": ndtr(-1),
        "log_loss": np.logaddexp(0, -1 - z).mean(),
        "auc": ndtr(np.sqrt(2)),
        "partial_auc": ndtr(2 + ndtri(rates)).mean(),
        "tpr_at_tau": ndtr(2 + ndtri(TAU)),
        "np_score": 1 - ndtr(1),
    }[metric]


@pytest.mark.slow
@pytest.mark.parametrize("is_grouped", [False, True])
def test_false_alarms_and_coverage(is_grouped, rng, monkeypatch):
    monkeypatch.setattr(bootstrap, "N_DRAWS", 299)
    metrics = ["error", "fpr", "log_loss", "auc", *NEAR_TAU]
    true = {metric: truth(metric) for metric in metrics}
    alarms, misses = dict.fromkeys(metrics, 0), dict.fromkeys(metrics, 0)
    for _ in range(N_RUNS):
        pair = rivals(rng, is_grouped, 1500 if is_grouped else 400)
        for metric in metrics:
            one, other = (METRICS[metric].evidence_of([each]) for each in pair)
            low, high = one.interval()
            alarms[metric] += one.less(other)[0].p_value < 0.05
            misses[metric] += not low <= true[metric] <= high
    assert max(alarms.values()) <= MOST_MISSES, alarms
    assert max(misses.values()) <= MOST_MISSES, misses
    assert alarms["log_loss"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_groups", "sigma", "metrics"),
    [(3, 0, NEAR_TAU), (5, 0, NEAR_TAU), (20, 1.5, ["log_loss", "error", "auc", "partial_auc"])],
)
def test_few_or_unequal_groups_raise_few_false_alarms(n_groups, sigma, metrics, rng, monkeypatch):
    """Each group suits one of two equally good methods better."""
    monkeypatch.setattr(bootstrap, "N_DRAWS", 199)
    alarms = []
    for _ in range(600):
        sizes = np.ceil(60 * rng.lognormal(-(sigma**2) / 2, sigma, n_groups)).astype(int)
        groups = np.repeat(np.arange(n_groups), sizes)
        y = rng.choice([-1.0, 1.0], len(groups))
        signals = y * (1 + 0.4 * rng.standard_normal((2, n_groups))[:, groups])
        pair = [
            Scored(y, each + rng.standard_normal(len(y)), 0.0, True, tau=TAU, groups=groups)
            for each in signals
        ]
        evidence = ([METRICS[name].evidence_of([each]) for each in pair] for name in metrics)
        alarms.append([one.less(other)[0].p_value < 0.05 for one, other in evidence])
    print(np.mean(alarms, axis=0))
    assert 0 < np.max(np.mean(alarms, axis=0)) <= 0.075


def test_the_general_bootstrap_draws_what_the_fast_one_does(rng, monkeypatch):
    monkeypatch.setattr(bootstrap, "N_DRAWS", 20)
    for scored in (rivals(rng, is_grouped)[0] for is_grouped in (False, True)):
        fast = bootstrap.draws_near_tau(scored.y > 0, scored.groups, scored.scores, 0.0, TAU)
        general = [bootstrap.draws_of(METRICS[name], scored) for name in NEAR_TAU]
        np.testing.assert_allclose(general, fast)


def test_the_measured_values_are_the_tables(rng):
    scored = rivals(rng, False)[0]
    y, scores = scored.y, scored.scores.round(1)
    drawn = bootstrap.draws_near_tau(y > 0, None, scores, 0.0, TAU)
    expected = [f(y, scores, tau=TAU) for f in (partial_auc, tpr_at_tau)]
    expected.append(np_score(y, np.where(scores > 0, 1, -1), tau=TAU))
    np.testing.assert_allclose(drawn[:, 0], expected)
    placements = METRICS["auc"].evidence_of([scored]).values
    assert placements[y > 0].mean() == pytest.approx(roc_auc_score(y, scored.scores))


def test_mcnemar_is_the_exact_binomial_test():
    assert mcnemar(3, 12, 100).p_value == pytest.approx(stats.binomtest(3, 15).pvalue)


def test_corp_is_isotonic_regression_and_its_parts_add_up(rng):
    log_odds = rng.standard_normal(500).round(1)
    y, p = rng.random(500) < expit(2 * log_odds), expit(log_odds)
    parts = calibration.corp(y, log_odds, True)["columns"]
    q, brier = IsotonicRegression().fit_transform(p, y), np.mean((p - y) ** 2)
    assert parts["brier_mcb"] == pytest.approx(brier - np.mean((q - y) ** 2))
    assert parts["brier_mcb"] - parts["brier_dsc"] + parts["brier_unc"] == pytest.approx(brier)
    assert parts["log_loss_mcb"] == pytest.approx(log_loss(y, p) - log_loss(y, q))
    assert parts["log_loss_unc"] == pytest.approx(log_loss(y, np.full(500, y.mean())))
    assert parts["calibration_p"] < 0.01


def test_calibrated_probabilities_seldom_fail_the_test(rng, monkeypatch):
    monkeypatch.setattr(calibration, "N_DRAWS", 99)
    monkeypatch.setattr(calibration, "_BAND_RANKS", [4, 94])
    p_values = [
        calibration.corp(rng.random(100) < expit(z), z, True)["columns"]["calibration_p"]
        for z in rng.standard_normal((N_RUNS, 100))
    ]
    assert 0 < np.sum(np.array(p_values) <= 0.05) <= MOST_MISSES


def test_one_run_tells_a_real_difference_from_noise():
    data = (*blobs(400), *blobs(2000, seed=1))
    found = run_klr(data, method=["logistic", "logistic,cost=1.1", "logistic,cost=0.0001"], tune=0)
    losses = found.summary.query("metric == 'auc' or metric == 'log_loss'").set_index(
        ["metric", "spec"]
    )
    assert not losses.among_best["log_loss", "logistic,cost=0.0001"]
    assert losses.among_best["auc", "logistic"]
    assert losses.among_best["auc", "logistic,cost=1.1"]
    assert set(found.pairs.basis) == {"test rows"}
    assert not (found.pairs.p_holm < found.pairs.p_value).any()


def test_regret_has_an_interval_only_over_repeats(toy):
    once, thrice = (run_online(toy, tune=0, repeats=n) for n in (1, 3))
    assert once.summary.query("metric == 'regret_global'").among_best.isna().all()
    assert set(thrice.pairs.query("metric == 'regret_global'").basis) == {"orders"}


def test_methods_that_differ_by_rounding_alone_are_equal(toy):
    """On a complete graph, each of these is centralised gradient descent."""
    found = run_online(toy, method=["gt", "atc", "central"], topology="complete", repeats=5, tune=0)
    pairs = found.pairs.query("metric == 'regret_global'")
    assert (list(pairs["diff"]), list(pairs.p_value)) == ([0] * 3, [1] * 3)


def test_each_fpr_has_its_exact_interval(toy):
    found = run_fpl(toy, method="patmat", tau=0.2, tune=0, baseline=False)
    row = found.summary.query("metric == 'fpr'").iloc[0]
    exact = stats.binomtest(round(row["mean"] * 48), 48).proportion_ci()
    np.testing.assert_allclose([row.test_ci_low, row.test_ci_high], exact)
