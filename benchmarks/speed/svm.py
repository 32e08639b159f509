"""Our SVM solver against upstream LIBSVM and scikit-learn-intelex."""

from functools import partial

import numpy as np

from benchctl import FastSVC
from benchctl.base.memory import default_budget
from benchctl.klr.held_out import svm_folds
from benchctl.methods.baseline import FastSvm
from benchmarks.pages import prose
from benchmarks.speed.libsvm_fits import intelex_seconds, libsvm_fit, training_set
from benchmarks.speed.measure import at_least, at_most, race, seconds, targets

CASES = [
    ("a9a", "rbf", 1, 40),
    ("w8a", "rbf", 1, 30),
    ("w8a", "rbf", 256, 30),
    ("skin_nonskin", "rbf", 1, 30),
    ("skin_nonskin", "rbf", 100, 30),
    *(("spambase", "rbf", cost, 3) for cost in (1, 32, 1000, 100_000)),
    ("a9a", "linear", 1, 150),
]


def measure():
    rows = []
    for name, kernel, cost, target in CASES:
        model = FastSVC(cost, kernel=kernel, gamma="auto")
        ours = race({"fit": partial(model.fit, *training_set(name))}, 3)["fit"]
        assert model.converged_
        theirs = libsvm_fit(name, cost, kernel)[0]
        what = f"{name}, {kernel}, C = {cost:,}: {seconds(ours)} against {seconds(theirs)}"
        rows.append(at_least(what, theirs / ours, target))
    yield "## The SVM solver"
    yield prose("""`FastSVC` against `libsvm-official` with `-b 0` and its default cache, at gamma =
    1/features. Both stop by LIBSVM's rule. a9a and w8a are sparse; the other sets are dense and
    standardised. intelex gets dense rows, and the faster of its two precisions counts.""")
    yield targets(*rows, *_on_a9a())


def _on_a9a():
    X, y = training_set("a9a")
    model = FastSvm(1.0, 1 / X.shape[1])
    model.fit(X, y)
    fold = np.random.default_rng(0).permutation(len(y)) % 5
    divisions = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(5)]
    folds = partial(svm_folds, model, X, y, np.ones(len(y)), divisions, default_budget())
    times = race({"fit": partial(model.fit, X, y), "folds": folds}, 3)
    if intelex := intelex_seconds():
        yield at_least("a9a, rbf, faster than intelex", min(intelex.values()) / times["fit"], 4)
    yield at_most("a9a, Platt's five folds over the first fit", times["folds"] / times["fit"], 1)
