"""The rules that turn any scorer into a classifier: positive where score > threshold."""

import math
import statistics
from typing import Any

import numpy as np
from scipy.stats import binom
from sklearn.metrics import roc_curve

from benchctl.arrays import Array
from benchctl.data.splits import class_counts, hold_out, smallest_class
from benchctl.fpl.metrics import hard_threshold, np_of_rates
from benchctl.seeds import stream

N_ROUNDS = 10
OUT_OF_BOOTSTRAP = ("oob", "oob-hard")


def round_rows(y: Array, seed: int, number: int) -> tuple[Array, Array]:
    """An out-of-bootstrap round fits on two thirds of each class, and thresholds on the rest."""
    return hold_out(y, 1 / 3, stream(seed, "oob", number))


def why_no_rounds(y: Array) -> str:
    if smallest_class(y) >= 2:
        return ""
    return f"a held-out threshold needs two rows of each class, but {class_counts(y)}"


def is_degenerate(n_collapsed: int, n_rounds: int) -> bool:
    return 2 * n_collapsed > n_rounds


def pool_rounds(rounds: list[dict[str, Any]], model: str) -> dict[str, Any]:
    """The mean threshold and `model` (weights or scores) of the rounds that did not collapse.

    If most did, the result is the classifier that rejects everything.
    """
    sound = [fit for fit in rounds if not fit.get("collapsed")]
    n_collapsed = len(rounds) - len(sound)
    pooled: dict[str, Any] = {"n_collapsed": n_collapsed}
    pooled["is_degenerate"] = is_degenerate(n_collapsed, len(rounds))
    if pooled["is_degenerate"]:
        pooled |= {model: np.zeros_like(rounds[0][model]), "threshold": 0.0}
    else:
        pooled |= {key: sum(fit[key] for fit in sound) / len(sound) for key in (model, "threshold")}
    for key, combine in (("objective", statistics.fmean), ("gap", max), ("n_iter", sum)):
        if all(key in fit for fit in rounds):
            pooled[key] = combine([fit[key] for fit in rounds])
    return pooled


def choose_threshold(rule: str, scores: Array, y: Array, tau: float, delta: float) -> float:
    if rule == "oob":
        return soft_threshold(scores, y, tau)
    if rule == "umbrella":
        return float(np.sort(scores)[umbrella_rank(len(scores), tau, delta) - 1])
    return hard_threshold(scores[y < 0], tau)


def soft_threshold(scores: Array, y: Array, tau: float) -> float:
    """The highest threshold with the least NP-score, midway between two scores."""
    fpr, tpr, lowest_accepted = roc_curve(y > 0, scores, drop_intermediate=False)
    best = int(np.argmin(np_of_rates(fpr, tpr, tau).round(12)))  # 0 rejects everything
    if best == 0:
        return float(scores.max())
    just_below = np.nextafter(lowest_accepted[best], -np.inf)
    return float(min(lowest_accepted[best : best + 2].mean(), just_below))


def umbrella_size(tau: float, delta: float) -> int:
    """The fewest held-out negatives with which the umbrella can keep its promise."""
    return max(math.ceil(math.log(delta) / math.log1p(-tau) - 1e-9), 1)


def umbrella_rank(n: int, tau: float, delta: float) -> int:
    """Of Tong, Feng and Li (2018): the least r such that, with the r-th lowest of n held-out
    negatives as the threshold, P(FPR > tau) <= delta. n is at least `umbrella_size`."""
    risks = binom.sf(np.arange(n - 1), n, 1 - tau)
    return int(np.count_nonzero(risks > delta)) + 1


def why_no_umbrella(n_held: int, tau: float, delta: float) -> str:
    if n_held >= (needed := umbrella_size(tau, delta)):
        return ""
    return (
        f"the umbrella needs {needed:,} held-out negatives at tau = {tau:g} and delta = {delta:g}, "
        f"so {2 * needed:,} training negatives, but can hold out {n_held:,}; "
        "raise tau or delta, or add negatives"
    )
