from dataclasses import asdict

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.preprocessing import maxabs_scale

from benchctl.experiment.judge import verdict
from benchctl.fpl.methods import PatMat, TauFpl, TopPush
from benchctl.fpl.solvers.collapse import collapse_limit
from benchctl.fpl.solvers.newton import _top_mean
from benchctl.fpl.solvers.objective import top_count
from tests.support import blobs, real

SOLVERS = pytest.mark.parametrize("solver", ["apg", "newton", "lbfgs"])


def fitted(method, X, y):
    method.fit(X, y)
    facts = asdict(method.evidence_) | {"status": verdict([method.evidence_])[0]}
    return facts | {"collapsed": method.collapsed_}


def reference_rows(name):
    X, y = real(name)
    return maxabs_scale(X) if name == "spambase" else X, y


@SOLVERS
@pytest.mark.parametrize(
    ("name", "tau", "reg", "optimum"),
    [
        ("heart_scale", 0.01, 0.01, 0.94116627),
        ("heart_scale", 0.05, 0.01, 0.93340915),
        ("heart_scale", 0.1, 0.01, 0.81968130),
        ("heart_scale", 0.1, 1, 0.90733725),
        ("heart_scale", 0.2, 0.1, 0.62397258),
        ("heart_scale", 1, 0.1, 0.14571847),
        ("spambase", 0.01, 0.01, 0.98360714),
        ("spambase", 0.05, 0.01, 0.84534400),
        ("spambase", 0.1, 0.01, 0.74673635),
        ("spambase", 0.2, 0.1, 0.90299898),
        pytest.param("a9a", 0.2, 0.01, 0.88527138, marks=pytest.mark.slow),
        pytest.param("a9a", 0.1, 0.01, 1, marks=pytest.mark.slow),
    ],
)
def test_the_certificate_brackets_the_reference_optimum(solver, name, tau, reg, optimum):
    tol = 1e-8 if solver == "newton" else 1e-4
    facts = fitted(TauFpl(reg, tau, tol, solver=solver), *reference_rows(name))
    assert facts["gap"] <= tol
    assert facts["objective"] * (1 - facts["gap"]) - 1e-8 <= optimum <= facts["objective"] + 1e-8
    assert facts["collapsed"] == (optimum == 1)


@SOLVERS
@pytest.mark.parametrize("tau", [0, 0.1, 0.5])
def test_the_weights_are_cvxpys_on_dense_and_sparse_rows(solver, tau):
    (X, y), w = blobs(120, distance=3), cp.Variable(5)
    k = top_count(tau, 72)
    hinge = cp.pos(1 + cp.sum_largest(X[y < 0] @ w, k) / k - X[y > 0] @ w)
    cp.Problem(cp.Minimize(cp.sum_squares(hinge) / 48 + 0.05 * cp.sum_squares(w))).solve(
        cp.CLARABEL
    )
    for rows, projection in ((X, "linear"), (sparse.csr_matrix(X), "sort")):
        method = (TauFpl if tau else TopPush)(0.1, tau or 0.3, 1e-8, None, solver, projection)
        assert fitted(method, rows, y)["status"] == "ok"
        assert_allclose(method.scorer_.coef, w.value, atol=5e-4)


@SOLVERS
def test_one_dimension_by_hand(solver):
    y, method = np.array([1, -1, -1, -1]), TauFpl(1, 2 / 3, 1e-10, solver=solver)
    assert fitted(method, np.c_[[2.0, 1, 0, -1]], y)["objective"] == pytest.approx(2 / 11)
    assert method.scorer_.coef[0] == pytest.approx(6 / 11, abs=1e-4)
    assert fitted(method, np.c_[[0.4, 1, 0, -1]], y)["collapsed"]


@SOLVERS
def test_an_iteration_limit_is_not_converged(solver):
    facts = fitted(TauFpl(1e-4, 0.1, 1e-8, 2, solver), *blobs())
    assert (facts["status"], facts["n_iter"], facts["collapsed"]) == ("not_converged", 2, False)


def test_k_is_not_raised_by_rounding():
    assert [top_count(0.07, 100), top_count(0.071, 100), top_count(1e-9, 5)] == [7, 8, 1]


@pytest.mark.parametrize(
    ("name", "optimum"), [("heart_scale", 1.59133785), ("spambase", 1.65451752)]
)
def test_patmat_has_the_reference_optimum(name, optimum):
    facts = fitted(PatMat(0.01, 0.05, theta=1), *reference_rows(name))
    assert facts["objective"] == pytest.approx(optimum, rel=2e-6)


def test_patmat_on_wide_rows_is_cvxpys(rng):
    X, y = sparse.random(60, 600, 0.05, random_state=rng, format="csr"), blobs(60)[1]
    w, t = cp.Variable(600), cp.Variable()
    quantile = cp.sum_squares(cp.pos(1 + 3 * (X[y < 0] @ w - t))) <= 0.1 * 36
    total = cp.sum_squares(cp.pos(1 + t - X[y > 0] @ w)) / 24 + 0.05 * cp.sum_squares(w)
    best = cp.Problem(cp.Minimize(total), [quantile]).solve(cp.CLARABEL)
    assert fitted(PatMat(0.1, 0.1, theta=3), X, y)["objective"] == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "limit"),
    [("a9a", 0.1027), ("diabetes", 0.1901), ("german.numer", 0.2577), ("spambase", 0)],
)
def test_collapse_ends_at_the_reference_tau(name, limit):
    assert collapse_limit(*real(name)) == pytest.approx(limit, abs=1e-4)


def test_the_solver_collapses_exactly_below_that_tau():
    X, y = blobs(400, distance=1)
    limit = collapse_limit(X, y)
    verdicts = [fitted(TauFpl(0.01, limit + d, 1e-7), X, y)["collapsed"] for d in (-0.01, 0.01)]
    assert verdicts == [True, False]


def test_the_smoothed_top_has_k_rows_of_weight(rng):
    for _ in range(300):
        k, v = rng.integers(1, 30), rng.standard_normal(30).round(rng.integers(1, 4))
        level = _top_mean(np.full(30, k / 30), k, 10 ** rng.uniform(-4, 2), v)
        assert level.weights.sum() == pytest.approx(1, abs=1e-11)
