"""Each method's pass, as the command reports it, against SGD and against DOM's."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import SGDClassifier

from benchctl.online.comparator.hindsight import Solver, best_in_hindsight
from benchctl.online.game import Problem
from benchctl.online.losses.balls import Ball
from benchctl.online.stream import Dealing, design
from benchmarks.pages import prose, table
from benchmarks.speed.measure import at_most, benchctl, data, race, seconds, targets

NODES = (10, 100)
N_RUNS, FLAGS = 3, "--jobs 1 --tune 0 --repeats 5"
# A SPEC, and the most times that it may take DOM's time.
FREE = dict.fromkeys(["daol", "dogd", "dogd-rda", "dogd-epoch", "atc", "central", "local"], 1.3)
FREE |= {"dom-async": 1.3, "gt": 2.6}
FREE |= dict.fromkeys(["dom-linear", "nids", "ad-ftgl", "push"], 3)
FREE |= {f"dc-dogd,compress={kind}": 8 for kind in ("top:0.1", "rand:0.1", "qsgd:2", "sign")}
FREE |= {"dc-do2bd": 8}
IN_A_BALL = {"dom": 15, "docg": 3, "dc-dobd": 8}
BALLS = ("l2:1", "l1:3")


def measure():
    X, y, *_ = data("a9a")

    def sgd():
        with warnings.catch_warnings(action="ignore"):
            SGDClassifier(max_iter=1, tol=None).fit(X, y)

    epochs = []

    def passes(specs, flags=""):
        runs = []
        for _ in range(N_RUNS):  # a method's passes follow each other, so one slow spell hits all
            runs.append(_run(specs, flags))
            epochs.append(race({"sgd": sgd}, 50)["sgd"])
        return pd.concat(runs).pivot_table("fit_seconds", "spec", "nodes", "median")

    free = passes(["dom", *FREE])
    dom = free.loc["dom"]
    rows = [_row(f"`{spec}`", free.loc[spec] / dom, most) for spec, most in FREE.items()]
    for ball in BALLS:
        within = passes(IN_A_BALL, f"--constraint {ball}")
        for spec, most in IN_A_BALL.items():
            rows.append(_row(f"`{spec}` in {ball}", within.loc[spec] / dom, most))
    epoch = np.median(epochs)
    yield "## `online`"
    yield prose(f"""One shuffled pass over a9a on a ring, with both regrets kept exactly: the median
    `fit_seconds` in {N_RUNS} runs of `benchctl online a9a {FLAGS}`. An epoch of
    `SGDClassifier(max_iter=1, tol=None).fit` takes {seconds(epoch)}.""")
    yield targets(
        *(
            at_most(f"DOM, {n} nodes ({seconds(dom[n])}), over SGD", dom[n] / epoch, most)
            for n, most in zip(NODES, (3, 1.6))
        ),
        *(_comparator(design(X, True), y, norm, radius) for norm, radius in ((2, 1), (1, 3))),
    )
    yield table(["over DOM's pass", *(f"{n} nodes" for n in NODES), "target", ""], rows)


def _run(specs, flags):
    flags += "".join(f" --method {spec}" for spec in specs)
    flags += "".join(f" --nodes {n}" for n in NODES)
    benchctl(f"online a9a {FLAGS} --no-baseline --no-plots --fresh {flags}")
    return pd.read_csv("out/results.csv")


def _row(what, ratios, most):
    return [what, *(f"{ratio:.2f}x" for ratio in ratios), *at_most(what, ratios.max(), most)[2:]]


def _comparator(X, y, norm, radius):
    problem = Problem(Dealing(10), "hinge", 0.01, Ball(norm, radius))
    solves = {
        "all": partial(best_in_hindsight, X, y, problem, 0),
        "last": lambda: Solver(X, y, problem).best(np.arange(len(y)), np.ones(len(y))),
    }
    times = race(solves, 2)
    what = f"the comparator in l{norm}:{radius}, all checkpoints over the last"
    return at_most(what, times["all"] / times["last"], 3)
