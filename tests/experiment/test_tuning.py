import json
import math

import pytest

from benchctl import run_fpl, run_klr, run_online
from benchctl.base.errors import TrialError
from benchctl.experiment.tuning import Search
from tests.support import blobs, write_code, write_rows, write_toy


def searched(loss, budget, sizes=(30, 5), start=(2, 2)):
    tried = []
    axes = [(name, list(range(size))) for name, size in zip("ab", sizes)]
    result = Search(axes, list(start), budget).run(lambda p: tried.append(p) or loss(**p))
    sound = [each for each in result if each.loss < math.inf]
    best = min(sound, key=lambda each: each.loss) if sound else None
    return best and list(best.params.values()), [tuple(params.values()) for params in tried]


@pytest.mark.parametrize("budget", [1, 7, 150, 1000])
def test_the_budget_is_kept_the_default_comes_first_and_the_best_tried_wins(budget, rng):
    losses = rng.random((30, 5))
    result, tried = searched(lambda a, b: losses[a, b], budget)
    assert len(tried) == len(set(tried)) == min(budget, 150)
    assert tried[0] == (2, 2)
    assert tuple(result) == min(tried, key=lambda place: losses[place])


def test_a_distant_optimum_is_reached_on_a_small_budget():
    assert searched(lambda a, b: (a - 18) ** 2 + (b - 3) ** 2, 14)[0] == [18, 3]


def test_candidates_that_diverge_or_raise_are_never_chosen():
    assert searched(lambda a, b: math.inf, 5)[0] is None
    assert searched(lambda a, b: a if a > 20 else math.nan, 5)[0][0] > 20
    assert searched(lambda a, b: 1 / (a - 2), 5)[0][0] != 2
    with pytest.raises(TrialError, match="ZeroDivisionError"):
        searched(lambda a, b: 1 / 0, 5)


@pytest.mark.parametrize(
    "run", [run_online, run_klr, pytest.param(run_fpl, marks=pytest.mark.slow)]
)
def test_changing_test_labels_changes_no_chosen_parameter(run, toy):
    X, y = blobs(seed=1)
    one, other = (
        run(
            toy,
            test=write_rows("test", X, labels),
            tune=4,
            method="all",
            **{"tau": 0.2, "threshold_rule": "train"} if run is run_fpl else {},
        ).results
        for labels in (y, -y)
    )
    assert list(one["params"]) == list(other["params"])
    assert (one["error"] + other["error"]).round(9).eq(1).all()


def test_every_method_is_tuned_on_the_same_rows_with_the_same_budget(tmp_path):
    write_code(
        "spies.py",
        f"""
        from dataclasses import dataclass

        @dataclass
        class One:
            k: int = 1
            grid = {{"k": range(1, 20)}}

            def fit(self, X, y):
                with open({str(tmp_path)!r} + "/" + type(self).__name__, "a") as log:
                    print(len(y), X.sum(), file=log)

            def decision_function(self, X):
                return X[:, 0] + X[:, 1] * self.k

        class Other(One):
            grid = {{"k": range(1, 9)}}
        """,
    )
    options = {"tune": 4, "tune_rows": 60, "tau": 0.2, "threshold_rule": "train", "baseline": False}
    rows = run_fpl(
        write_toy("toy"), method=["spies.py:One", "spies.py:Other"], jobs=1, **options
    ).results
    fits = (tmp_path / "One").read_text().splitlines()
    assert fits == (tmp_path / "Other").read_text().splitlines()
    assert [line.split()[0] for line in fits] == ["40"] * 12 + ["160"]
    assert json.loads(rows["params"][0]) == {"k": 1}
    assert "k=1 is at the lower edge" in rows["message"][0]


def test_a_wider_test_file_changes_neither_the_scaling_nor_the_choice(toy):
    with open(write_toy("wider", seed=1), "a") as file:
        file.write("1 1:2 1001:1\n")
    plain, wider = (
        run_online(toy, test=test, tune=4).results[["scale", "params"]]
        for test in (write_toy("plain", seed=1), "wider")
    )
    assert plain.equals(wider)
