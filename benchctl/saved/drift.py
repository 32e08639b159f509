"""Find which columns of new rows have moved since training.

At each of a column's training quantiles, the share of new rows below it is set against that of the
training rows, by Chernoff's bound on Fisher's exact test. That allows for the size of both samples,
and unlike Kolmogorov and Smirnov's test it is keen in the tails, where a change of unit shows.
"""

import numpy as np
from scipy.special import rel_entr

from benchctl.base.arrays import Array, Matrix
from benchctl.metrics.intervals import LEVEL
from benchctl.model.preparation import Preparation
from benchctl.model.summary import LEVELS, Summary, each_column, group_size, shares_below
from benchctl.saved.columns import Source, sources, units

_LEAST_CHANGE = 0.01  # of a share; millions of rows would prove changes that matter to nobody


def moved_columns(
    summary: Summary, preparation: Preparation, X: Matrix, groups: Array | None
) -> dict[str, str]:
    """Say how each column has moved, the surest first. X has prepared rows.

    Bonferroni's rule keeps the chance of any false alarm in a batch below `LEVEL`.
    """
    pairs = zip(each_column(X, summary.columns), summary.cuts)
    then = summary.shares
    now = np.array([shares_below(np.sort(values), cuts) for values, cuts in pairs])
    n, m = (
        n_rows / (1 + (size - 1) * summary.likeness[:, None])
        for n_rows, size in [(summary.n_rows, summary.group_size), (X.shape[0], group_size(groups))]
    )
    pooled = np.clip((n * then + m * now) / (n + m), 1e-15, 1 - 1e-15)
    surprise = n * _divergence(then, pooled) + m * _divergence(now, pooled)
    n_tests = np.maximum(1 + np.count_nonzero(np.diff(summary.cuts), axis=1), 2) * len(then)
    surprise -= np.log(n_tests / LEVEL)[:, None]
    surprise[np.abs(now - then) < _LEAST_CHANGE] = 0

    named, (origin, unit), moved = sources(preparation), units(preparation), dict[str, str]()
    for row in np.argsort(-surprise.max(axis=1))[: np.count_nonzero(surprise.max(axis=1) > 0)]:
        at, column = int(surprise[row].argmax()), summary.columns[row]
        step = summary.cuts[row, at % len(LEVELS)] * unit[column]
        cut = 0.0 if abs(origin[column] + step) < 1e-12 * abs(step) else origin[column] + step
        words = _described(named[column], cut, at < len(LEVELS), then[row, at], now[row, at])
        moved.setdefault(named[column].column, words)
    return moved


def _divergence(share: Array, pooled: Array) -> Array:
    return rel_entr(share, pooled) + rel_entr(1 - share, 1 - pooled)


def _described(source: Source, cut: float, is_strict: bool, then: float, now: float) -> str:
    """Speak of the side of the cut that has grown, or of the category."""
    if source.value is not None:
        side, then, now = source.value, 1 - then, 1 - now
    elif now > then:
        side = f"{'below' if is_strict else 'at most'} {cut:.6g}"
    else:
        side, then, now = f"{'at least' if is_strict else 'above'} {cut:.6g}", 1 - then, 1 - now
    return f"{now:.1%} of the rows are {side}, against {then:.1%} in training"
