import numpy as np
import pytest
from scipy.stats import binom, norm
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import benchctl
from benchctl import InputError, TauFPL, np_score, partial_auc, tpr_at_tau
from benchctl.fpl import thresholds
from benchctl.model.umbrella import umbrella_rank
from benchctl.numerics.expansion import Expansion
from tests.support import blobs, real


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:w = 0 is optimal")
@parametrize_with_checks([TauFPL(threshold_rule="oob")])  # their data are too few for the umbrella
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(20))
def test_measures_and_thresholds_equal_a_search_over_all_thresholds(seed):
    (X, y), tau = blobs(100, seed=seed, distance=1), [0.05, 0.1, 0.33][seed % 3]
    scores = X[:, 0].round(seed % 2 * 5)  # with ties, and without
    fpr, tpr, _ = roc_curve(y, scores, drop_intermediate=False)
    assert tpr_at_tau(y, scores, tau) == pytest.approx(tpr[fpr <= tau + 1e-12].max())
    rescaled = 0.5 * (1 + (tau * partial_auc(y, scores, tau) - tau**2 / 2) / (tau - tau**2 / 2))
    assert rescaled == pytest.approx(roc_auc_score(y, scores, max_fpr=tau))
    predicted = np.where(scores > thresholds.soft_threshold(scores, y, tau), 1, -1)
    assert np_score(y, predicted, tau) == pytest.approx(np.min(np.maximum(fpr / tau, 1) - tpr))


def test_a_constant_scorer_finds_nothing_and_scores_one():
    y = np.array(["ham", "spam"] * 10)
    assert tpr_at_tau(y, np.zeros(20), 0.3) == 0
    assert np_score(y, ["ham"] * 20, 0.3) == 1
    assert np_score(y, ["ham"] * 20, 0.5, pos_label="ham") == 1
    with pytest.raises(InputError, match="labels, not scores"):
        np_score([0, 1], [0.2, 0.7])


@pytest.mark.parametrize("name", ["np_scorer", "tpr_at_tau_scorer", "partial_auc_scorer"])
def test_scorers_steer_a_grid_search(name):
    (X, y), scorer = blobs(distance=3), getattr(benchctl, name)(0.2)
    labels = np.where(y > 0, "spam", "ham")
    search = GridSearchCV(
        TauFPL(0.2, threshold_rule="train"), {"reg": [1e9, 0.1]}, scoring=scorer, cv=2
    )
    with pytest.warns(UserWarning, match="w = 0"):
        assert search.fit(X, labels).best_params_ == {"reg": 0.1}
    for model in (LogisticRegression(), RandomForestClassifier(5, random_state=0)):
        flipped = getattr(benchctl, name)(0.2, pos_label="ham")
        assert flipped(model.fit(X, labels), X, labels) > (-0.3 if name == "np_scorer" else 0.7)


@pytest.mark.parametrize(
    ("n", "tau", "rank"), [(59, 0.05, 59), (100, 0.05, 99), (1000, 0.01, 996), (1000, 0.05, 962)]
)
def test_the_umbrella_has_the_reference_ranks(n, tau, rank):
    assert umbrella_rank(n, tau, 0.05) == rank


def test_with_too_few_negatives_the_umbrella_says_how_many_it_needs():
    assert [thresholds.umbrella_size(t, 0.05) for t in (0.1, 0.05, 0.01, 0.001)] == [
        29,
        59,
        299,
        2995,
    ]
    with pytest.raises(InputError, match="needs 59 held-out negatives"):
        TauFPL(threshold_rule="umbrella").fit(*blobs(195))


@pytest.mark.slow
def test_the_umbrella_keeps_its_promise_and_the_training_threshold_does_not():
    n_runs, passed = 400, {"umbrella": 0, "train": 0}
    for seed in range(n_runs):
        X, y = blobs(300, 10, seed, distance=2.5)
        for rule in passed:
            model = TauFPL(
                0.1, reg=0.1, delta=0.1, tau_train=0.4, threshold_rule=rule, random_state=seed
            ).fit(X, y)
            passed[rule] += norm.sf(model.threshold_ / np.linalg.norm(model.coef_)) > 0.1
    # From below too: a rule that rejected everything would also keep the promise.
    assert binom.ppf(0.001, n_runs, 0.04) <= passed["umbrella"] <= binom.ppf(0.99, n_runs, 0.1)
    assert passed["train"] > n_runs / 2


def test_collapsed_rounds_are_left_out_until_they_are_most():
    def pooled(n_collapsed):
        pool = thresholds.Pool([r < n_collapsed for r in range(10)])
        model = pool.model([Expansion.linear(np.ones(1) * r) for r in range(10)], range(10))
        return pool.is_degenerate, model.threshold, model.scorer.coef[0]

    assert [pooled(5), pooled(6)] == [(False, 7, 7), (True, 0, 0)]


def test_the_kernel_separates_fourclass_where_the_linear_method_collapses():
    X, y = real("fourclass")
    X = X.toarray() / 200
    with pytest.warns(UserWarning, match="w = 0"):
        assert (TauFPL().fit(X, y).predict(X) == -1).all()
    model = TauFPL(kernel="rbf", gamma=10, rank=100, reg=1e-3, n_jobs=2).fit(X[::2], y[::2])
    assert tpr_at_tau(y[1::2], model.decision_function(X[1::2])) > 0.99
