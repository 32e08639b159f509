"""Compute a metric on 999 draws of the test rows, which are the same for every method.

Each class is drawn by itself, or else whole groups are. A draw is a count for each row.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice, pairwise

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.seeds import stream
from benchctl.model.scored import Scored
from benchctl.numerics.roc import np_of_rates

N_DRAWS = 999

_COUNTS_AT_ONCE = 2**25


def draws_of(value: Callable[[Scored], float], scored: Scored) -> Array:
    """Compute any metric on the rows as they are, and then in each draw."""
    order = np.argsort(scored.y <= 0, kind="stable")  # the positives first, as the counts are
    blocks = (np.vstack(counts) for counts in _counts(scored.y > 0, scored.groups))
    draws = (draw for each in islice(blocks, 1, None) for draw in each.T)
    return np.array([value(scored), *(value(scored[np.repeat(order, draw)]) for draw in draws)])


def draws_near_tau(
    is_positive: Array, groups: Array | None, scores: Array, threshold: float, tau: float
) -> Array:
    """Compute partial AUC, TPR@tau and NP-score, a row each, as observed and in each draw.

    The scores are sorted only once. The fitted threshold stays; TPR@tau finds its own in each draw.
    """
    positive, negative = scores[is_positive], scores[~is_positive]
    parts = [
        _metrics_near_tau(positive, negative, *counts, threshold, tau)
        for counts in _counts(is_positive, groups)
    ]
    return np.hstack(parts)


def _counts(is_positive: Array, groups: Array | None) -> Iterator[tuple[Array, Array]]:
    """Yield the positives' and the negatives' counts, as (rows, draws)."""
    m, n = int(is_positive.sum()), int(np.sum(~is_positive))
    yield np.ones((m, 1), np.uint8), np.ones((n, 1), np.uint8)
    at_once = max(_COUNTS_AT_ONCE // (m + n), 1)
    for start in range(0, N_DRAWS, at_once):
        n_draws = min(at_once, N_DRAWS - start)
        if groups is None:
            yield (
                _multinomial(m, n_draws, "positives", start),
                _multinomial(n, n_draws, "negatives", start),
            )
        else:
            yield _by_group(is_positive, groups, n_draws, start)


@lru_cache(2)
def _multinomial(n_rows: int, n_draws: int, *purpose: object) -> Array:
    rng, counts = stream(0, "bootstrap", *purpose), np.empty((n_draws, n_rows), np.uint8)
    for row in counts:
        drawn = rng.integers(n_rows or 1, size=n_rows, dtype=np.int32)
        row[:] = np.bincount(drawn, minlength=n_rows)
    return np.ascontiguousarray(counts.T)


def _by_group(is_positive: Array, groups: Array, n_draws: int, start: int) -> tuple[Array, Array]:
    """Draw whole groups, and return each row's counts. A draw that lacks a class is redrawn."""
    group = np.unique(groups, return_inverse=True)[1]
    counts, attempt = np.empty((group.max() + 1, 0), np.uint8), 0
    while counts.shape[1] < n_draws:
        more = _multinomial(len(counts), n_draws, "groups", start, attempt)
        has_class = [
            more[np.unique(group[rows])].any(axis=0) | (not rows.any())
            for rows in (is_positive, ~is_positive)
        ]
        counts, attempt = np.hstack([counts, more[:, has_class[0] & has_class[1]]]), attempt + 1
    return counts[group[is_positive], :n_draws], counts[group[~is_positive], :n_draws]


def _running_counts(counts: Array, order: Array) -> Array:
    """Sum the counts in that order, so that row r holds the total of the first r rows."""
    sums = np.zeros((len(order) + 1, counts.shape[1]), np.int32)
    sums[1:] = counts[order]
    if counts.shape[1] < 64:
        return np.cumsum(sums, axis=0, out=sums)
    for last, row in pairwise(sums):  # several times as fast as cumsum down a column
        row += last
    return sums


def _metrics_near_tau(
    positive: Array,
    negative: Array,
    positive_counts: Array,
    negative_counts: Array,
    threshold: float,
    tau: float,
) -> Array:
    by_score, from_top = np.argsort(-positive), np.argsort(-negative)
    caught = _running_counts(positive_counts, by_score)
    n = negative_counts.sum(axis=0, dtype=np.int32)
    m, limit, falling = caught[-1], tau * n, -negative[from_top]
    # Only the top negatives matter: as many as pass the limit in every draw, and the threshold.
    n_accepted, n_top = int(np.sum(negative > threshold)), int(1.1 * tau * len(negative)) + 150
    while True:
        n_top = int(np.searchsorted(falling, falling[min(n_top, len(falling)) - 1], "right"))
        flagged = _running_counts(negative_counts, from_top[: max(n_top, n_accepted)])
        if n_top == len(negative) or (flagged[n_top] > limit + 1e-9).all():
            break
        n_top *= 2
    edges = np.append(np.flatnonzero(np.diff(falling[:n_top], prepend=-np.inf)), n_top)
    above, not_below = (
        np.searchsorted(-positive[by_score], falling[edges[:-1]], side)
        for side in ("left", "right")
    )
    ends = flagged[edges]  # of each block of tied negatives
    inside = np.diff(np.minimum(ends, limit), axis=0)
    area = np.einsum("ij,ij->j", inside, caught[above])
    if len(tied := np.flatnonzero(not_below > above)):  # the curve crosses such a block diagonally
        width = np.maximum(ends[tied + 1] - ends[tied], 1)
        rise = (caught[not_below[tied]] - caught[above[tied]]) / width
        area += (inside[tied] ** 2 * rise / 2).sum(axis=0)
    last = np.minimum((ends[1:] <= np.floor(limit + 1e-9)).sum(axis=0), len(above) - 1)
    tpr_at_tau = caught[above[last], np.arange(len(m))] / m
    np_score = np_of_rates(flagged[n_accepted] / n, caught[np.sum(positive > threshold)] / m, tau)
    return np.array([area / (limit * m), tpr_at_tau, np_score])
