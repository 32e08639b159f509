import pytest

from benchctl.runs.check import check_method
from tests.support import builtins_of, invoke, write_code

BUILT_IN = [
    (family, name)
    for family in ("online", "klr", "fpl")
    for name, cls in builtins_of(family).items()
    if (family != "online" or hasattr(cls, "step")) and name != "constant"  # which ranks nothing
]

BREAKERS = """
    import numpy as np

    class Peeks:
        def step(self, t, w, loss, net):
            return net.mix(w) + 0.1 * (np.roll(w, 1, axis=0) - w) - 0.1 * loss.subgradient(w)

    class Pools:
        def step(self, t, w, loss, net):
            g = loss.subgradient(w)
            return net.mix(w) - g / np.linalg.norm(g)

    class InPlace:
        def step(self, t, w, loss, net):
            w -= 0.1 * loss.subgradient(w)
            return w

    class Noisy:
        def step(self, t, w, loss, net):
            return w + np.random.default_rng().normal(size=w.shape)
        def fit(self, X, y):
            self.w = X[y > 0].mean(axis=0) - X[y <= 0].mean(axis=0)
        def decision_function(self, X):
            return X @ self.w + np.random.default_rng().normal(size=len(X)) / 1000

    class Centres(Noisy):
        def decision_function(self, X):
            X -= X.mean(axis=0)
            return X[:, 0]

    class Backwards(Noisy):
        def decision_function(self, X):
            return -X[:, 0]
"""


@pytest.mark.parametrize(("family", "name"), BUILT_IN)
def test_every_built_in_method_keeps_the_contract(family, name):
    outcomes = check_method(family, name)
    assert len(outcomes) >= 3
    assert not any(outcomes.values()), outcomes


@pytest.mark.parametrize(
    ("family", "name", "broken"),
    [
        ("online", "Peeks", ["network"]),
        ("online", "Pools", ["network"]),
        ("online", "InPlace", ["unchanged"]),
        ("online", "Noisy", ["result", "network"]),
        ("klr", "Noisy", ["result"]),
        ("klr", "Centres", ["unchanged", "rest"]),
        ("fpl", "Backwards", ["class"]),
    ],
)
def test_each_breach_is_caught_by_its_clause(family, name, broken):
    write_code("b.py", BREAKERS)
    outcomes = check_method(family, f"b.py:{name}")
    assert [clause.split()[-1] for clause, breach in outcomes.items() if breach] == broken


def test_the_exit_status_tells_the_verdict():
    write_code("b.py", BREAKERS)
    commands = [
        ("klr", "sklearn.ensemble:ExtraTreesClassifier,n_estimators=3"),
        ("online", "b.py:Peeks"),
        ("svm", "klr"),
    ]
    assert [invoke("check", *command).exit_code for command in commands] == [0, 1, 2]


@pytest.mark.parametrize(("row", "fault"), [([0.9, 0.9], "sum to 1"), ([0.1, 0.9], "AUC")])
def test_constant_probabilities_break_the_contract(row, fault):
    write_code(
        "flat.py",
        f"""
        class Flat:
            def __init__(self, tau):
                pass
            def fit(self, X, y):
                pass
            def predict_proba(self, X):
                return [{row}] * len(X)
        """,
    )
    assert fault in next(iter(check_method("fpl", "flat.py:Flat").values()))


def test_a_method_whose_attributes_are_frozen_can_be_checked():
    write_code(
        "frozen.py",
        """
        from dataclasses import dataclass

        @dataclass(frozen=True)
        class Frozen:
            def step(self, t, w, loss, net):
                return loss.project(net.mix(w) - 0.1 * loss.subgradient(w))
        """,
    )
    outcomes = check_method("online", "frozen.py:Frozen")
    assert not any(outcomes.values()), outcomes


def test_a_method_that_projects_and_then_leaves_the_ball_is_caught():
    write_code(
        "leaves.py",
        """
        class Leaves:
            def step(self, t, w, loss, net):
                return loss.project(net.mix(w)) - loss.subgradient(w)
        """,
    )
    outcomes = check_method("online", "leaves.py:Leaves")
    assert [clause.split()[-1] for clause, breach in outcomes.items() if breach] == ["constraint"]


def test_a_kernel_is_sent_to_the_command_that_checks_it():
    write_code("mine.py", "def dots(A, B, gamma):\n    return A @ B.T")
    result = invoke("check", "klr", "mine.py:dots")
    assert result.exit_code == 2
    assert "benchctl klr DATA --kernel mine.py:dots" in result.output
    assert "--method" not in result.output
