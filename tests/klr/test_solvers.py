import warnings

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, xlogy
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import MaxAbsScaler, scale

from benchctl import InputError, KernelLogisticRegression
from benchctl.experiment.judge import verdict
from benchctl.klr.solvers import footprint
from benchctl.klr.solvers.lowrank import Features, fit_lowrank
from benchctl.klr.solvers.objective import Objective
from benchctl.klr.solvers.path import cost_path
from benchctl.klr.solvers.perceptron import fit_perceptron
from benchctl.klr.solvers.problem import KlrProblem
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.landmarks import Landmarks
from benchctl.numerics.logistic import LogisticLoss
from tests.support import blobs, real, traced_peak

RBF = Kernel("rbf", 0.2)


def path_for(X, y, kernel=RBF, solver="auto", intercept=True, rank=None, max_bytes=2**31):
    rng = np.random.default_rng(0)
    return cost_path(
        KlrProblem(X, y, np.ones(len(y)), kernel, intercept, solver, rank), max_bytes, rng
    )


@pytest.mark.parametrize("solver", ["cholesky", "pcg"])
@pytest.mark.parametrize(
    ("name", "kernel", "cost", "intercept", "optimum", "first_score", "n_errors"),
    [
        ("heart_scale", Kernel("rbf", 1 / 13), 1, True, 116.2989864368, 1.538062, 37),
        ("heart_scale", Kernel("rbf", 1 / 13), 1, False, 116.3026658605, 1.544695, 37),
        ("heart_scale", Kernel("rbf", 1 / 13), 100, True, 5346.4050515155, 5.706063, 9),
        ("heart_scale", Kernel("rbf", 0.5), 1e4, True, 10444.9979683639, 7.637305, 0),
        ("heart_scale", Kernel("linear"), 1, True, 94.6552242173, 3.813608, 42),
        ("heart_scale", Kernel("linear"), 1, False, 98.2267995081, 3.032554, 44),
        ("heart_scale", Kernel("poly", 1 / 13, 3, 1), 1, True, 95.7822335523, 3.226367, 37),
        ("a9a", Kernel("rbf", 1 / 123), 1, True, 429.6895478138, -0.961876, 180),
        ("a9a", Kernel("rbf", 0.05), 10, True, 2686.5946936183, -1.378098, 80),
        ("a9a", Kernel("rbf", 0.05), 10, False, 2689.6786849559, -1.356094, 80),
    ],
)
def test_reference_optima(solver, name, kernel, cost, intercept, optimum, first_score, n_errors):
    X, y = (part[:1000] for part in real(name))
    fit = path_for(X, y, kernel, solver, intercept).fit(cost, 1e-13)
    assert fit.solution.converged
    assert fit.solution.objective == pytest.approx(optimum, rel=1e-11)
    assert fit.model(X)[0] == pytest.approx(first_score, abs=1e-4)
    assert np.sum(y * fit.model(X) <= 0) == n_errors


@pytest.mark.parametrize("solver", ["cholesky", "pcg"])
@pytest.mark.parametrize("cost", [1, 100])
def test_on_bundled_rows_the_optimum_is_scikit_learns_on_the_kernels_root(solver, cost):
    X, y = real("wdbc")
    X, y = scale(X.toarray()), np.where(y > 0, 1.0, -1.0)
    values, vectors = np.linalg.eigh(rbf_kernel(X, gamma=1 / 30))
    root = vectors * np.sqrt(values.clip(0))
    theirs = LogisticRegression(C=cost, solver="newton-cholesky", tol=1e-12).fit(root, y)
    scores = theirs.decision_function(root)
    optimum = np.sum(theirs.coef_**2) / 2 + cost * np.logaddexp(0, -y * scores).sum()
    fit = path_for(X, y, Kernel("rbf", 1 / 30), solver).fit(cost, 1e-12)
    assert fit.solution.objective == pytest.approx(optimum, rel=1e-9)
    np.testing.assert_allclose(fit.model(X), scores, atol=1e-3)


def test_all_of_a9a_reaches_the_reference_optimum():
    X, y, X_test, y_test = real("a9a", "a9a.t")
    fit = path_for(X, y, Kernel("rbf", 1 / 123)).fit(1, 1e-6)
    assert fit.solution.gap <= 1e-6
    assert fit.solution.objective == pytest.approx(11045.73115, rel=1e-6)
    assert np.logaddexp(0, -y_test * fit.model(X_test)).mean() == pytest.approx(0.32501, abs=2e-5)
    assert fit.n_basis == 32561


@pytest.mark.parametrize("intercept", [True, False])
def test_every_solver_brackets_cvxpys_optimum(intercept):
    X, y = blobs(60)
    X[1], y[1] = X[0], -y[0]  # equal rows are merged
    values, vectors = np.linalg.eigh(rbf_kernel(X, gamma=0.2))
    w, b = cp.Variable(60), cp.Variable() if intercept else 0
    scores = vectors * np.sqrt(values.clip(0)) @ w + b
    total = cp.sum_squares(w) / 2 + 2 * cp.sum(cp.logistic(-cp.multiply(y, scores)))
    best = cp.Problem(cp.Minimize(total)).solve(cp.CLARABEL)
    for solver, rank, gap in [
        ("cholesky", None, 1e-6),
        ("pcg", None, 1e-6),
        ("gd", None, 1e-6),
        ("sgd", None, 0.01),
        ("auto", 60, 1e-6),
    ]:
        found = path_for(X, y, RBF, solver, intercept, rank).fit(2, 1e-6).solution
        assert found.gap <= gap
        assert found.objective * (1 - found.gap) - 1e-5 <= best <= found.objective + 1e-5


def gap_in_float64(fit, X, y, gamma, cost):
    """P - D from the definitions, on a kernel made by scikit-learn from centred rows."""
    X, beta = X - X.mean(axis=0), fit.solution.coef
    K = rbf_kernel(X, gamma=gamma)
    primal = beta @ K @ beta / 2 + cost * np.logaddexp(0, -y * (K @ beta)).sum()
    q = np.clip(y * beta / cost, 0, 1)
    dual = -(cost**2) * (y * q) @ K @ (y * q) / 2 - cost * (xlogy(q, q) + xlogy(1 - q, 1 - q)).sum()
    return (primal - dual) / primal


@pytest.mark.parametrize(("scaled", "cost"), [(True, 1), (True, 32768), (False, 1), (False, 1000)])
def test_the_gap_holds_in_float64_at_a_large_cost_and_on_unscaled_data(scaled, cost, rng):
    X, y = real("spambase")
    rows = rng.permutation(np.unique(X.toarray(), axis=0, return_index=True)[1])[:1500]
    X, y = X[rows].toarray(), y[rows]
    X = MaxAbsScaler().fit_transform(X) if scaled else X
    fit = path_for(X, y, Kernel("rbf", 1 / 57), "pcg", intercept=False).fit(cost, 1e-6)
    assert fit.solution.converged
    assert gap_in_float64(fit, X, y, 1 / 57, cost) <= 1.05e-6
    assert fit.solution.precision == ("float32" if scaled and cost == 1 else "float64")


def test_an_unfinished_fit_says_so():
    found = path_for(*blobs(), solver="gd").fit(100, 1e-6, max_iter=5).solution
    assert verdict([found.evidence()])[0] == "not_converged"
    assert found.gap > 1e-6


@pytest.mark.parametrize("kernel", [RBF, Kernel("poly", 0.2, 2, 1), Kernel("linear")])
@pytest.mark.parametrize("rank", [None, 100])
def test_sparse_rows_give_the_dense_fit(kernel, rank):
    X, y = blobs(1200)
    X[np.abs(X) < 0.7] = 0
    one, other = (path_for(Z, y, kernel, rank=rank).fit(1, 1e-8) for Z in (X, sparse.csr_matrix(X)))
    assert one.solution.objective == pytest.approx(other.solution.objective, rel=1e-6)
    assert_allclose(one.model(sparse.csr_matrix(X)), other.model(X), atol=1e-2)


def test_nystrom_falls_towards_the_exact_optimum_from_above():
    X, y = blobs(1200)
    few, more, exact = (
        path_for(X, y, rank=r).fit(3, 1e-7).solution.objective for r in (10, 600, None)
    )
    assert few > 1.01 * more
    assert exact * (1 - 1e-6) <= more <= exact * 1.005


@pytest.mark.parametrize("rank", [None, 100])
def test_a_warm_path_gives_the_cold_optima(rank):
    X, y = blobs(1200)
    path = path_for(X, y, rank=rank)
    for cost in (1, 4, 64, 0.25):
        cold = path_for(X, y, rank=rank).fit(cost, 1e-6).solution.objective
        assert path.fit(cost, 1e-6).solution.objective == pytest.approx(cold, rel=2e-6)


def test_float32_features_with_large_coefficients_still_converge(rng):
    X, y = blobs(3001)
    landmarks = Landmarks.draw(Kernel("rbf", 0.01), X, 100, rng)
    raw = rbf_kernel(X, landmarks.Z, 0.01).astype(np.float32)
    features = Features(raw.__getitem__, *raw.shape, "float32", landmarks.whitener)
    objective = Objective(LogisticLoss.of_labels(y, 300.0), intercept=True)
    solution, fit = fit_lowrank(features, objective, 1e-10, rng, max_iter=30)
    reference = LogisticRegression(C=300, solver="newton-cholesky", tol=1e-12)
    whitened = raw @ landmarks.whitener.T
    assert solution.converged
    assert_allclose(fit.scores, whitened @ reference.fit(whitened, y).coef_[0], atol=1e-3)


def test_wide_linear_models_equal_scikit_learns(rng):
    X, y = sparse.random(300, 3000, 0.01, random_state=rng, format="csr"), blobs(300)[1]
    theirs = LogisticRegression(C=5, tol=1e-10, max_iter=1000).fit(X, y)
    ours = path_for(X, y, Kernel("linear")).fit(5, 1e-12)
    assert_allclose(expit(ours.model(X)), theirs.predict_proba(X)[:, 1], atol=1e-5)


@pytest.mark.parametrize(("solver", "rank"), [("cholesky", None), ("pcg", None), ("nystrom", 200)])
def test_wide_rows_stay_sparse_and_within_the_planned_memory(rng, solver, rank):
    X, y = sparse.random(1200, 60_000, 5e-4, random_state=rng, format="csr"), blobs(1200)[1]
    planned = footprint.required_bytes(solver, *X.shape, 12 * X.nnz, rank)
    path_for(X[:1100], y[:1100], RBF, solver, rank=rank).fit(1, 0.1)  # compiles
    peak = traced_peak(
        lambda: path_for(X, y, RBF, solver, rank=rank, max_bytes=planned).fit(1, 1e-6).model(X)
    )
    assert peak <= planned < 8 * 1200 * 60_000 / 5


def test_nystrom_on_many_narrow_rows_needs_one_copy_of_them():
    X, y = blobs(300_000, 24)
    budget = X.nbytes + 100 * len(y) + 33 * 2**20
    path_for(X[:3000], y[:3000], rank=20).fit(1, 0.1)  # compiles
    peak = traced_peak(
        lambda: path_for(X, y, Kernel("rbf", 0.01), rank=20, max_bytes=budget).fit(1, 1e-3)
    )
    assert peak <= budget


def test_what_cannot_fit_or_has_no_minimum_is_refused():
    with pytest.raises(InputError, match=r"needs \d+M, over the 10M allowed; use solver=pcg"):
        path_for(*blobs(2000), solver="cholesky", max_bytes=10 * 2**20)
    for kernel in (Kernel("sigmoid"), Kernel("poly", coef0=-1)):
        with pytest.raises(InputError, match="indefinite"):
            path_for(*blobs(), kernel)


def test_the_perceptron_makes_the_textbook_updates_and_the_pocket_keeps_the_best():
    (X, y), order = blobs(50), np.random.default_rng(1)
    w, b, iterates = np.zeros(5), 0.0, []
    while len(iterates) < 60:
        for i in order.permutation(50):
            if y[i] * (X[i] @ w + b) <= 0:
                w, b = w + y[i] * X[i], b + y[i]
                iterates.append(X @ w + b)
    best = min(iterates[:60], key=lambda scores: np.sum(y * scores <= 0))
    for pocket, expected in ((False, iterates[59]), (True, best)):
        fit = fit_perceptron(X, y, Kernel("linear"), True, 60, pocket, np.random.default_rng(1))
        assert_allclose(fit.model(X), expected, atol=1e-10)
        assert not fit.separated


def test_the_kernel_perceptron_separates_what_a_line_cannot(rng):
    X = rng.standard_normal((80, 2))
    y = np.sign(X.prod(axis=1))
    fit = fit_perceptron(X, y, Kernel("rbf"), True, 1000, False, rng)
    assert fit.separated
    assert np.all(y * fit.model(X) > 0)


@pytest.mark.parametrize(("cost", "max_iter"), [(30, None), (1e4, None), (1e4, 2)])
def test_at_a_large_cost_the_gap_brackets_the_stored_solvers_optimum(cost, max_iter):
    X, y = blobs(1800, distance=3)
    X[1600:], shape = X[:200], {"C": cost, "gamma": 0.2}  # some of the copies have both labels
    optimum = KernelLogisticRegression(solver="cholesky", tol=1e-9, **shape).fit(X, y).objective_
    with warnings.catch_warnings(action="ignore"):
        model = KernelLogisticRegression(max_iter=max_iter, **shape).fit(X, y)
    assert model.converged_ == (max_iter is None)
    assert model.objective_ * (1 - model.gap_ - 1e-7) <= optimum <= model.objective_ * (1 + 1e-7)
