"""Write each kind of scorer and link in ONNX. Scores are a matrix; two classes take one column."""

from functools import reduce
from operator import add
from typing import Any

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.model import Average, Model, Sigmoid
from benchctl.model.calibrators import Beta, Interpolated, Steps
from benchctl.model.links import Coupled, EachColumn, Linked
from benchctl.model.trees import Trees
from benchctl.model.warp import Warped
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.pairs import Pairs
from benchctl.saved.export.graph import WHOLE, Value
from benchctl.saved.export.kernels import kernel_matrix
from benchctl.saved.export.pairs import couple, pair_scores, votes
from benchctl.saved.export.trees import tree_scores


def model_scores(model: Model, X: Value, width: int) -> Value:
    if features := model.features:
        X = kernel_matrix(features.kernel, features.Z, X) @ features.whitener.T
        width = len(features.whitener)
    return _applied(Linked(model.scorer, model.link) if model.link else model.scorer, X, width)


def _applied(part: Any, X: Value, width: int = 1) -> Value:
    match part:
        case Expansion(kernel, basis, coef, intercept):
            if basis is not None and not basis.shape[0]:
                coef, basis = np.zeros((basis.shape[1], *coef.shape[1:])), None
            K = X if basis is None else kernel_matrix(kernel, basis, X)
            return K @ coef.reshape(len(coef), -1) + np.asarray(intercept, float)
        case Average(scorers):
            return reduce(add, (_applied(each, X, width) for each in scorers)) / float(len(scorers))
        case Linked(scorer, link):
            return _applied(link, _applied(scorer, X, width))
        case Warped(warp, scorer):
            bent = _arcsinh((X - warp.centre) / warp.unit) + np.arcsinh(warp.centre / warp.unit)
            return _applied(scorer, bent * warp.weight, width)
        case Trees():
            return tree_scores(part, X, width)
        case Pairs():
            return votes(pair_scores(part, X), len(part.counts))
        case Coupled(pairs, links):
            chances = expit(_each_column(links, pair_scores(pairs, X)))
            return couple(chances, len(pairs.counts)).op("Log")
        case EachColumn():
            return _log_expit(_each_column(part, X))
        case Sigmoid(slope, offset):
            return X * np.asarray(slope, float) + np.asarray(offset, float)
        case Beta(a, b, c):
            return _log_expit(X) * float(a) - _log_expit(X * -1.0) * float(b) + float(c)
        case Steps(edges, log_odds):
            return X.graph.op("Gather", log_odds, _n_reached(edges, X))
        case Interpolated():
            return _interpolated(part, X)
    raise InputError(
        "--format onnx: this model holds a user's Python code, which the file cannot hold; serve "
        "it with load_model"
    )


def _each_column(each: EachColumn, scores: Value) -> Value:
    sigmoids = [(link.slope, link.offset) for link in each.links if isinstance(link, Sigmoid)]
    if len(sigmoids) == len(each.links):
        slopes, offsets = np.array(sigmoids, float).T
        return scores * slopes + offsets
    columns = [_applied(link, scores.span(at, at + 1)) for at, link in enumerate(each.links)]
    return scores.graph.joined(columns)


def expit(x: Value) -> Value:
    """Compute the logistic function, since onnxruntime's own Sigmoid is an approximation."""
    return 1.0 / ((x * -1.0).op("Exp") + 1.0)


def _log_expit(x: Value) -> Value:
    return x.op("Min", 0.0) - ((x.op("Abs") * -1.0).op("Exp") + 1.0).op("Log")


def _arcsinh(x: Value) -> Value:
    """Compute arcsinh, which onnxruntime has only in float32."""
    return x.op("Sign") * (x.op("Abs") + (x * x + 1.0).op("Sqrt")).op("Log")


def _n_reached(edges: Array, x: Value) -> Value:
    """Count the rising edges that are at most x."""
    x.graph.holds(len(edges))
    return x.op("GreaterOrEqual", np.append(edges, np.inf)).cast().sum().cast(WHOLE)


def _interpolated(link: Interpolated, x: Value) -> Value:
    knots, levels = link.knots, link.probabilities
    runs = np.diff(knots)
    slopes = np.append(np.diff(levels) / np.where(runs > 0, runs, np.inf), 0.0)
    x = x.op("Clip", float(knots[0]), float(knots[-1]))
    piece = _n_reached(knots[1:], x)
    start, level, slope = (x.graph.op("Gather", each, piece) for each in (knots, levels, slopes))
    p = level + slope * (x - start)
    return (p / (1.0 - p)).op("Log")
