"""Compare every pair of a table's methods, and find those that cannot be told from the best."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from benchctl.metrics.intervals import LEVEL, holm
from benchctl.report.statistics.comparison import Comparison, Trials


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    comparison: Comparison
    p_holm: float


def all_pairs(design: Trials, metric: str) -> list[Pair]:
    """Compare every pair. Holm's correction covers all, as the best is picked after looking."""
    specs = [spec for spec in design.positions if not np.isnan(design.values(spec, metric)).all()]
    named = list(combinations(specs, 2))
    found = [design.compare(first, second, metric) for first, second in named]
    adjusted = holm(np.array([each.estimate.p_value for each in found]))
    return [Pair(*names, each, p) for names, each, p in zip(named, found, adjusted.tolist())]


def among_best(design: Trials, metric: str, pairs: list[Pair]) -> dict[str, bool]:
    """Tell for each method whether no other beats it.

    Left out are those that no test could judge, those that were cut down, and those that failed in
    some repeats, whose means would flatter them.
    """
    sign, least = design.declared[metric].sign, min(design.cut_down.values())
    full = {spec for spec, how in design.cut_down.items() if how == least}
    pairs = [pair for pair in pairs if {pair.first, pair.second} <= full]
    means = {
        spec: sign * float(values.mean())
        for spec, places in design.positions.items()
        if spec in full and not np.isnan(values := design.values(spec, metric)[places >= 0]).any()
    }
    beaten = {
        pair.first if sign * pair.comparison.estimate.value > 0 else pair.second
        for pair in pairs
        if pair.p_holm <= LEVEL
    }
    best = min(means.keys() - beaten, key=lambda spec: (means[spec], spec), default=None)
    with_best = [pair for pair in pairs if best in (pair.first, pair.second)]
    tested = [pair for pair in with_best if not math.isnan(pair.p_holm)]
    if len(tested) < len(with_best) and not beaten:
        return {}
    judged = {spec for pair in tested for spec in (pair.first, pair.second)}
    return dict.fromkeys(judged & means.keys(), True) | dict.fromkeys(beaten, False)
