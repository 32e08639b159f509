"""Test a classifier's contract, for `klr` and `fpl`. A clause returns how it is broken, or ""."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from benchctl.base.arrays import Array
from benchctl.methods.adapter import UserClassifier
from benchctl.methods.contract import Scale
from benchctl.numerics.roc import auc

Build: TypeAlias = Callable[[], Any]
Clauses: TypeAlias = dict[str, Callable[[Build], str]]

UNREPEATABLE = "two runs differ; take `seed` in the constructor, and keep no state in the class"


def toy_problem() -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    y = rng.permutation(np.resize([1.0, -1.0], 240))
    return 0.5 * (rng.standard_normal((len(y), 4)) + y[:, None] * [1.5, 1.0, 0.0, 0.0]), y


def _outputs(build: Build) -> list[Array]:
    (X, y), classifier = toy_problem(), UserClassifier().around(build)
    classifier.fit(X[:160], y[:160])
    outputs = [classifier.decision_function(X[160:])]
    if hasattr(classifier.model, "predict_proba"):
        outputs.append(replace(classifier, link="log-odds").decision_function(X[160:]))
    return outputs


def _favours_positives(build: Build) -> str:
    area = min(auc(toy_problem()[1][160:] > 0, scores) for scores in _outputs(build))
    return "" if area > 0.5 else f"its AUC on easy data is {area:.2f}; +1 must score higher"


def _repeats(build: Build) -> str:
    return "" if np.array_equal(_outputs(build), _outputs(build)) else UNREPEATABLE


def _leaves_inputs(build: Build) -> str:
    (X, y), fitted, model = toy_problem(), UserClassifier().around(build), build()
    fitted.fit(X, y)
    y = np.where(y > 0, 1, np.min(getattr(fitted.model, "classes_", -1)))  # as it took them
    X_given, y_given = X.copy(), y.copy()
    for name in ("fit", "decision_function", "predict_proba"):
        if hasattr(model, name):
            getattr(model, name)(*((X_given, y_given) if name == "fit" else (X_given,)))
        if not (np.array_equal(X, X_given) and np.array_equal(y, y_given)):
            return f"{name} overwrote its input; work on a copy"
    return ""


def _tells_three_classes(build: Build) -> str:
    rng, y = np.random.default_rng(0), np.arange(240.0) % 3
    X = rng.standard_normal((len(y), 4)) / 2 + 1.5 * (y[:, None] == np.arange(4))
    link: Scale = "log-odds" if hasattr(build(), "predict_proba") else "none"
    classifier = UserClassifier(link).around(build)
    classifier.fit(X[:160], y[:160])
    error = np.mean(classifier.decision_function(X[160:]).argmax(axis=1) != y[160:])
    return "" if error < 0.6 else f"its error on easy data is {error:.2f}; check the columns' order"


CLASSIFIER_CLAUSES: Clauses = {
    "scores are finite, and higher for the positive class": _favours_positives,
    "the same seed gives the same result": _repeats,
    "inputs are unchanged": _leaves_inputs,
}


MULTICLASS_CLAUSES: Clauses = {
    "it scores three classes, itself or each against the rest": _tells_three_classes
}
