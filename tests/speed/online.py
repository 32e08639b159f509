"""A DOM pass against scikit-learn's single-node SGD."""

import warnings
from functools import partial

from sklearn.linear_model import SGDClassifier

from benchctl.online.graphs import build_graph
from benchctl.online.methods import METHODS
from benchctl.online.rounds import Game, play
from benchctl.online.stream import Dealing, design
from tests.pages import prose
from tests.speed.measure import at_most, data, race, seconds, targets


def measure():
    X, y, *_ = data("a9a")
    rows = design(X, intercept=True)

    def sgd():
        with warnings.catch_warnings(action="ignore"):
            SGDClassifier(max_iter=1, tol=None).fit(X, y)

    def dom(game):
        for _ in play(METHODS["dom"](), game, rows, y, 0):
            pass

    passes = {n: partial(dom, Game(build_graph("ring", n, 0), Dealing(n))) for n in (10, 100)}
    times = race({"sgd": sgd} | passes, 200)
    yield "## `online`"
    yield prose(f"""One shuffled pass of DOM over a9a on a ring, with both regrets kept exactly,
    against `SGDClassifier(max_iter=1, tol=None).fit`, which takes {seconds(times["sgd"])}.""")
    yield targets(
        *(
            at_most(f"{n} nodes ({seconds(times[n])}), over SGD", times[n] / times["sgd"], target)
            for n, target in ((100, 1.6), (10, 3))
        )
    )
