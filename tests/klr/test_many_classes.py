"""More than two classes: the solvers against independent ones, and then whole runs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from benchctl import (
    FastSVC,
    InputError,
    KernelLogisticRegression,
    PlattSVM,
    load_model,
    load_results,
    run_klr,
)
from benchctl.data.splitter import GroupSplitter, Splitter, TimeSplitter, stratified_sample
from benchctl.klr.pair_folds import pair_folds
from benchctl.methods.baseline import LibSvm
from benchctl.metrics.metric import METRICS
from benchctl.model.scored import Scored
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.kernels.product import KernelOperator
from benchctl.numerics.kernels.rows import fastest_rows
from benchctl.numerics.pairs import couple, square
from benchctl.numerics.softmax import SoftmaxLoss
from benchctl.numerics.svm.one_against_one import fit_pairs
from tests.support import by_spec, invoke, real, traced_peak, write_code, write_rows

QUICK = {"tune": 0, "plots": False}


def clouds(sizes=(60, 50, 40, 30), width=4, seed=0, distance=2.0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = distance * np.random.default_rng(0).standard_normal((len(sizes), width))
    return centres[y] + rng.standard_normal((len(y), width)), y


def table(path="rows.csv", **shape):
    X, y = clouds(**shape)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=np.array(["x", "=y", "z 1", "W"])[y])
    frame.to_csv(path, index=False)
    return frame


def reference_objective(features, y, C, weights, intercept=True):
    fit = LogisticRegression(C=C, tol=1e-12, solver="newton-cg", fit_intercept=intercept)
    p = fit.fit(features, y, weights).predict_proba(features)
    return (fit.coef_**2).sum() / 2 - C * weights @ np.log(p[np.arange(len(y)), y]), p


@pytest.mark.parametrize(("C", "intercept"), [(0.1, True), (10, False), (1000, True)])
def test_klr_has_the_optimum_of_scikit_learn_on_the_kernels_features(C, intercept, rng):
    (X, y), weights = clouds(distance=0.7), rng.uniform(0.5, 2, 180)
    values, vectors = np.linalg.eigh(rbf_kernel(X, gamma=0.3))
    least, p = reference_objective(vectors * np.sqrt(abs(values)), y, C, weights, intercept)
    ours = KernelLogisticRegression(C, gamma=0.3, fit_intercept=intercept).fit(X, y, weights)
    assert ours.converged_
    assert -1e-9 <= (ours.objective_ - least) / ours.objective_ <= ours.gap_ + 1e-9 <= 2e-6
    assert_allclose(ours.predict_proba(X), p, atol=5e-3)
    full_rank = ours.set_params(rank=180).fit(X, y, weights)
    assert full_rank.objective_ == pytest.approx(least, rel=2e-3)


@pytest.mark.parametrize("width", [5, 1500])
@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_logistic_regression_has_scikit_learns_optimum(width, form, rng):
    X, y = clouds(width=width, distance=0.3)
    X = X * (rng.random(X.shape) < 0.5) + 50 * (np.arange(width) == 0)
    least, p = reference_objective(X, y, 3, np.ones(len(y)))
    ours = KernelLogisticRegression(3, kernel="linear", tol=1e-9).fit(form(X), y)
    assert ours.objective_ == pytest.approx(least, rel=1e-7)
    assert_allclose(ours.predict_proba(form(X)), p, atol=1e-3)


@pytest.mark.parametrize(("C", "gamma", "precision"), [(1, 0.5, "float32"), (1e5, 0.01, "float64")])
def test_the_gap_from_float32_tiles_holds_in_float64(C, gamma, precision):
    X, y = clouds((600, 500, 400), distance=0.7)
    ours = KernelLogisticRegression(C, gamma=gamma).fit(X, y)
    K, B = rbf_kernel(X, gamma=gamma), ours._model.coef
    basis = rbf_kernel(ours._model.basis, gamma=gamma)
    value = np.vdot(B, basis @ B) / 2 + C * metrics.log_loss(
        y, ours.predict_proba(X), normalize=False
    )
    slopes = C * (ours.predict_proba(X) - np.eye(3)[y])
    size = np.vdot(B, basis @ B) + 2 * np.vdot(slopes, ours.decision_function(X) - ours.intercept_)
    assert (ours.gap_precision_, ours.converged_) == (precision, True)
    assert value == pytest.approx(ours.objective_, rel=1e-5)
    assert (size + np.vdot(slopes, K @ slopes)) / 2 < 5e-6 * value


@pytest.mark.slow
def test_exact_klr_does_not_store_a_large_kernel():
    X, y = clouds((4000, 4000, 4000))
    assert traced_peak(lambda: KernelLogisticRegression().fit(X, y)) < len(y) ** 2


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("sizes", [(60, 50, 40, 3), (700, 600, 300)])
def test_our_svm_is_libsvms(kernel, sizes):
    (X, y), X_new = clouds(sizes, distance=1), clouds(seed=1)[0]
    settings = {"kernel": kernel, "gamma": 0.2, "class_weight": {0: 3}, "tol": 1e-6}
    theirs, ours = SVC(**settings).fit(X, y), FastSVC(**settings).fit(X, y)
    assert_array_equal(ours.predict(X_new), theirs.predict(X_new))
    is_clear = theirs.decision_function(X_new).argmax(axis=1) == theirs.predict(X_new)
    scores = [each.decision_function(X_new[is_clear]) for each in (ours, theirs)]
    assert_allclose(*scores, atol=2e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=2e-3)
    if kernel == "rbf":
        assert_array_equal(ours.support_, theirs.support_)
        assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=5e-2)
    if kernel == "linear":
        assert_allclose(ours.coef_, theirs.coef_, atol=2e-3)


def test_a_column_far_from_zero_costs_the_pairs_no_digits():
    X, y = clouds()
    far = X + np.array([1e9, 0, 0, 0])
    near, moved = (FastSVC(kernel="linear", tol=1e-6).fit(x, y).predict(x) for x in (X, far))
    assert_array_equal(near, moved)


def test_coupling_minimises_its_quadratic(rng):
    r, (a, b) = rng.random((1, 10)), np.triu_indices(5, 1)
    found = optimize.minimize(
        lambda p: np.sum(((1 - r[0]) * p[a] - r[0] * p[b]) ** 2),
        np.full(5, 0.2),
        constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
        tol=1e-14,
    )
    assert_allclose(couple(r)[0], found.x, atol=1e-6)
    p = rng.dirichlet(np.ones(5))
    assert_allclose(couple((p[a] / (p[a] + p[b]))[None])[0], p)


def test_platts_probabilities_are_near_those_of_upstream_libsvm():
    svmutil = pytest.importorskip("libsvm.svmutil")
    (X, y), (X_new, y_new) = (clouds((300,) * 4, seed=seed, distance=0.8) for seed in (0, 1))
    model = svmutil.svm_train(y, X, "-q -b 1 -g 0.25")
    theirs = np.array(svmutil.svm_predict(y_new, X_new, model, "-q -b 1")[2])
    ours = PlattSVM().fit(X, y).predict_proba(X_new)
    assert np.abs(ours - theirs[:, np.argsort(model.get_labels())]).mean() < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cost", "gamma", "accuracy"),
    [("satimage", 16, 1, 0.9130), ("letter", 16, 4, 0.9796), ("shuttle", 2048, 8, 0.99924)],
)
def test_the_published_accuracies(name, cost, gamma, accuracy):
    rows = real(f"{name}.scale.xz", f"{name}.scale.t.xz")
    found = run_klr(rows, method=["svm", "platt"], cost=cost, gamma=gamma, scale="none", save=True)
    predicted = found.predictions.pivot(index="row", columns="method", values="predicted")
    assert 1 - by_spec(found).error["libsvm"] == pytest.approx(accuracy, abs=5e-6)
    assert (predicted.svm == predicted.libsvm).mean() >= 0.998
    assert (found.results.status == "ok").all()
    assert by_spec(found).log_loss["platt"] < 0.25


@pytest.mark.parametrize("kind", ["rows", "groups", "time"])
def test_every_inner_fold_trains_on_every_class(kind, rng):
    y = np.append(rng.integers(4, size=200), [4, 5, 5])[rng.permutation(203)].astype(float)
    y[:6], units = np.arange(6), np.sort(rng.integers(40, size=203))
    splitter = {
        "rows": Splitter(y),
        "groups": GroupSplitter(y, units),
        "time": TimeSplitter(y, units),
    }[kind]
    folds = splitter.inner_folds(5, rng)
    assert len(folds) == 5
    for kept, held in folds:
        assert set(y[kept]) == set(y)
        assert not np.intersect1d(
            *(rows if kind == "rows" else units[rows] for rows in (kept, held))
        ).size
    assert set(y[stratified_sample(y, 20, rng)]) == set(y)


def test_the_metrics_follow_from_the_predictions_and_the_saved_model():
    frame = table()
    found = run_klr("rows.csv", label_column="y", method="all", save=True, out="run", tune=2)
    assert {"platt", "logistic", "klr", "klr-nystrom", "svm", "libsvm"} <= {*found.results.method}
    assert {"pla", "pocket", "svm-sigmoid", "svm-warm"}.isdisjoint(found.results.method)
    classes, stored = sorted(set(frame.y)), load_results("run")
    pd.testing.assert_frame_equal(stored.predictions, found.predictions)
    assert_array_equal(pd.read_csv("run/confusion.csv")["count"], stored.confusion["count"])
    for row in found.results.itertuples():
        own, model = stored.predictions.query("spec == @row.spec"), load_model("run", row.spec)
        assert row.error == pytest.approx(np.mean(own.label != own.predicted))
        balanced = metrics.balanced_accuracy_score(own.label, own.predicted)
        assert row.balanced_error == pytest.approx(1 - balanced)
        counts = stored.confusion.query("spec == @row.spec")["count"]
        assert_array_equal(counts, metrics.confusion_matrix(own.label, own.predicted).ravel())
        assert_array_equal(model.predict(frame.iloc[own.row - 1]), own.predicted)
        if row.method.endswith("svm"):
            continue
        p, truth = own[[f"probability_{c}" for c in classes]].to_numpy(), pd.get_dummies(own.label)
        assert_allclose(model.predict_proba(frame.iloc[own.row - 1]), p, atol=1e-9)
        assert_allclose(own.probability, p.max(axis=1))
        assert row.log_loss == pytest.approx(metrics.log_loss(own.label, p))
        assert row.brier == pytest.approx(((p - truth.to_numpy()) ** 2).sum(axis=1).mean() / 2)
        assert row.auc == pytest.approx(metrics.roc_auc_score(own.label, p, multi_class="ovr"))
        assert row.brier == pytest.approx(row.brier_mcb - row.brier_dsc + row.brier_unc)
    assert "log_loss: " in invoke("predict", "run", "rows.csv", "--method", "klr").stderr
    assert invoke("compare", "run", "run", "--fail", "balanced_error:0").exit_code == 0


@pytest.mark.parametrize("name", ["auc", "balanced_error"])
def test_the_intervals_of_means_over_classes_cover(name, rng):
    def drawn(n_rows):
        y = rng.choice(3, n_rows, p=[0.6, 0.25, 0.15])
        return Scored(y.astype(float), rng.standard_normal((n_rows, 3)) + np.eye(3)[y])

    truth = METRICS[name](drawn(200_000))
    ends = np.array([METRICS[name].evidence_of([drawn(300)]).interval() for _ in range(400)])
    assert 0.92 <= np.mean((ends[:, 0] < truth) & (truth < ends[:, 1])) <= 0.98


def test_a_users_class_runs_as_it_is_or_against_the_rest():
    write_code(
        "two.py",
        """
        class Centroid:
            def fit(self, X, y):
                self.w = X[y > 0].mean(axis=0) - X[y < 0].mean(axis=0)

            def decision_function(self, X):
                return X @ self.w
        """,
    )
    (X, y), bayes = clouds(), "sklearn.naive_bayes:GaussianNB"
    methods = ["two.py:Centroid", bayes, "sklearn.svm:LinearSVC"]
    found = run_klr((X, y), method=methods, save=True, out="run", **QUICK)
    rows = by_spec(found)
    assert ["against the rest" in text for text in rows.message] == [True, False, False, False]
    assert (rows.log_loss[methods] < 0.6).all()
    for spec in methods:
        own = found.predictions.query("spec == @spec")
        p = load_model("run", spec, trust=True).predict_proba(X[own.row - 1])
        assert_allclose(p[:, 2], own.probability_2)
    assert invoke("check", "klr", "two.py:Centroid").exit_code == 0


def test_a_weight_counts_for_its_class():
    X, y = clouds(distance=0.5)
    found = run_klr((X, y, X, y), method="logistic", weight="3=5", scale="none", save=True, **QUICK)
    theirs = LogisticRegression(class_weight={3: 5}, tol=1e-9).fit(X, y).predict_proba(X)
    assert_allclose(found.predictions.probability_3[:180], theirs[:, 3], atol=2e-3)


@pytest.mark.parametrize("rare", [1, 2, 6])
def test_a_rare_class_stops_no_tuning_and_gives_a_finite_loss(rare):
    (X, y), test = clouds((40, 40, 40, rare)), clouds((10, 10, 10, 10), seed=1)
    rows = run_klr((X, y, *test), method=["platt", "klr"], tune=2, baseline=False).results
    assert list(rows.status) == ["ok", "ok"]
    assert not rows.untuned.any()
    assert (rows.log_loss < 2).all()


def test_a_fold_without_a_class_is_refused_with_its_count():
    with pytest.raises(InputError, match=r"no training row of the class 3 \(rows: 1\)"):
        run_klr(clouds((40, 40, 40, 1)), folds=3)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (np.linspace(0, 9, 300).round(1), "do not look like classes"),
        (np.arange(300), "do not look like classes"),
        ([f"id{n}" for n in range(300)], "not ids"),
        (np.arange(6000) % 1001, "the limit is 1,000"),
    ],
)
def test_labels_that_are_no_classes_are_refused(labels, cause, rng):
    with pytest.raises(InputError, match=cause):
        run_klr((rng.random((len(labels), 2)), np.array(labels)))


def test_memory_is_checked_before_the_work(rng):
    with pytest.raises(InputError, match="--max-memory"):
        run_klr((rng.random((30_000, 2)), np.arange(30_000) % 1000), method="klr", max_memory="2G")


@pytest.mark.parametrize("spec", ["pla", "svm-sigmoid", "svm-warm", "klr,solver=sgd"])
def test_a_method_for_two_classes_is_refused_by_name(spec):
    with pytest.raises(InputError, match=f"{spec.split(',')[0]}: it has no sound form"):
        run_klr(clouds(), method=spec)


def test_digits_has_two_classes_unless_all_are_asked_for():
    for option, n_classes in (({}, 2), ({"all_classes": True}, 10)):
        assert (
            len(run_klr("digits", dry_run=True, **option).run["data"]["digits"]["classes"])
            == n_classes
        )


@pytest.mark.figures
def test_the_figures_of_many_classes_are_drawn():
    write_rows("rows", *clouds())
    assert invoke(*["klr", "rows", "--method", "klr", "--tune", "0", "--out", "run"]).exit_code == 0
    assert {"confusion.png", "reliability.png"} <= {path.name for path in Path("run").iterdir()}


def test_intercepts_recover_where_some_classes_have_no_chance():
    y = np.arange(4000) % 4
    loss, scores = SoftmaxLoss(y, np.full(4000, 1e4)), np.tile([0.0, 0, -150, -150], (4000, 1))
    assert_allclose(loss.best_intercepts(scores, np.zeros(4))[2], 0.25, atol=1e-6)


def texts(n_classes, n_rows=360, width=40_000):
    """Each row has 12 words of its class's 30, and 8 of all."""
    rng, y = np.random.default_rng(0), np.arange(n_rows) % (n_classes + 2) % n_classes
    words = np.hstack(
        [
            30 * y[:, None] + rng.integers(30, size=(n_rows, 12)),
            rng.integers(width, size=(n_rows, 8)),
        ]
    )
    entries = (np.ones(words.size), (np.repeat(np.arange(n_rows), 20), words.ravel()))
    return (sparse.csr_matrix(entries, (n_rows, width)) > 0).astype(float), y


@pytest.mark.parametrize("positive", [None, 0])
def test_tuning_finds_an_svm_for_very_sparse_rows(positive):
    found = run_klr(texts(5), method="libsvm", positive=positive, tune=4, plots=False)
    assert found.results.error.item() < 0.05


def test_libsvms_candidates_have_the_scores_of_its_own_fit():
    (X, y), fits = clouds(distance=0.7), [LibSvm(4.0, 0.3), LibSvm(4.0, 0.3)]
    fits[0].is_candidate = True
    for each in fits:
        each.fit(X, y.astype(float))
    assert_allclose(*(each.scorer_.margins(X, y) for each in fits), atol=5e-3)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "sigmoid"])
def test_a_folds_margins_are_those_of_svc_on_its_rows(kernel):
    X, y = clouds(distance=0.7)
    X, y = np.vstack([X, X[:40]]) + (kernel == "linear") * 50, np.append(y, y[:40]).astype(float)
    svm, folds = LibSvm(2.0, 0.1, kernel), Splitter(y).inner_folds(3, np.random.default_rng(0))
    svm.fit(X, y)
    for part, (kept, held) in zip(pair_folds(svm, X, y, np.ones(len(y)), folds, 2**30), folds):
        svc = SVC(C=2, gamma=0.1, kernel=kernel, decision_function_shape="ovo").fit(
            X[kept], y[kept]
        )
        scores = svc.decision_function(X[held])
        expected = square(scores, -scores)[np.arange(len(held)), y[held].astype(int)]
        assert_allclose(part.margins, expected, atol=0.08)


def test_kept_kernel_values_change_no_digit_of_a_product():
    X, y = clouds(sizes=(900, 700))
    rows, V = fastest_rows(Kernel("rbf", 0.1), X), np.column_stack([y, X])
    keeping = KernelOperator(rows, 4 * 2**20)
    for _ in range(2):
        assert_array_equal(keeping(V), KernelOperator(rows)(V))
    assert_allclose(keeping(V), rbf_kernel(X, gamma=0.1) @ V, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("cost", [256, 1024])
def test_folds_converge_on_a_pair_that_is_larger_than_one_block(cost):
    X, y = clouds(sizes=(1400, 1400, 100), distance=0.1)
    without = [np.arange(len(y)) % 5 == 0]
    fits = fit_pairs(X, y, np.ones(len(y)), Kernel("rbf", 1e-3), cost, 2**32, 0.01, without=without)
    assert all(each.converged.all() for each in fits)


def test_a_category_of_many_values_does_not_slow_the_linear_fit(rng):
    numbers, shops = rng.standard_normal((4000, 4)), rng.zipf(1.2, 4000) % 1500
    X = sparse.hstack([numbers, sparse.eye(1500, format="csr")[shops]], "csr")
    y = np.argmax(X @ rng.standard_normal((1504, 3)) + rng.gumbel(size=(4000, 3)), axis=1)
    ours = KernelLogisticRegression(16, kernel="linear").fit(X, y)
    theirs = LogisticRegression(C=16, solver="newton-cg", tol=1e-9).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=2e-3)
    assert ours.n_iter_ < 150  # it takes over 300 steps if all columns are weighed alike
