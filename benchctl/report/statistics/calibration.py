"""Fit CORP reliability diagrams, after Dimitriadis, Gneiting and Jordan (2021).

The labels are fitted to the probabilities p by isotonic regression, which gives the frequencies
q. `metrics/decomposition.py` defines MCB, DSC and UNC from them.

The band and the test draw labels from p itself, and refit. Unlike the authors, we keep p fixed.
With more than two classes, those and the diagram are of the predicted class's probability.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from benchctl.base.arrays import Array
from benchctl.base.seeds import stream
from benchctl.cache.memoize import remembered
from benchctl.metrics.decomposition import decomposition
from benchctl.model.scored import Scored

N_DRAWS = 999
_BAND_RANKS = [49, 949]  # the 50th and 950th smallest hold 90%
_BAND_POINTS = 60
_POOLED_ABOVE, _POOLS = 20_000, 500  # rows
_LABELS_AT_ONCE = 2**19


@dataclass(frozen=True)
class Reliability:
    """A diagram has a fitted line, and the pointwise 90% band of a calibrated model's lines.

    The draws take rows as independent, so rows in groups get no band and no `calibration_p`.
    """

    probability: Array
    frequency: Array
    band_probability: Array
    band_low: Array
    band_high: Array
    columns: dict[str, float]  # of results.csv


def reliability(scored: Scored | None) -> Reliability | None:
    """Fit the diagram, or return None where the scores are not probabilities."""
    if scored is None or not scored.is_log_odds or np.isnan(scored.scores).any():
        return None
    log_odds, came_true = scored.forecast
    found = remembered(corp, came_true, log_odds, scored.groups is None)
    if scored.n_classes > 2:
        found = found | {"columns": found["columns"] | decomposition(scored)}
    return Reliability(**found)


def corp(is_positive: Array, log_odds: Array, is_independent: bool) -> dict[str, Any]:
    """Compute the fields of a `Reliability`, as plain data that the cache can keep."""
    order = np.argsort(log_odds)
    is_positive, log_odds = is_positive[order], log_odds[order]
    p = expit(log_odds)
    tie_starts = np.searchsorted(p, p)
    edges, n_before = _isotonic(np.flatnonzero(is_positive), tie_starts, 1)
    q = np.diff(n_before) / np.diff(edges)  # of each block
    scored = Scored(np.where(is_positive, 1.0, -1.0), log_odds)
    columns = decomposition(scored, np.repeat(q, np.diff(edges))) | {"calibration_p": np.nan}
    shown, band = np.empty(0, int), np.empty((2, 0))
    if is_independent:
        shown = _band_positions(p, tie_starts)
        observed = columns["brier_mcb"]
        if len(p) > _POOLED_ABOVE:
            observed, miscalibrations, frequencies = _pooled_draws(
                is_positive, p, tie_starts, shown
            )
        else:
            miscalibrations, frequencies = _consistent_draws(p, tie_starts, shown)
        n_as_large = np.count_nonzero(miscalibrations >= observed - 1e-12)
        columns["calibration_p"] = (1 + n_as_large) / (1 + N_DRAWS)
        band = np.sort(frequencies, axis=0)[_BAND_RANKS]
    return {
        "probability": p[np.column_stack([edges[:-1], edges[1:] - 1]).ravel()],
        "frequency": np.repeat(q, 2),
        "band_probability": p[shown],
        "band_low": band[0],
        "band_high": band[1],
        "columns": {name: float(value) for name, value in columns.items()},
    }


def _isotonic(positives: Array, tie_starts: Array, n_draws: int) -> tuple[Array, Array]:
    """Find the edges of the blocks of equal q, and the number of positives before each edge.

    `positives` are positions in `n_draws` sets of sorted rows, laid end to end. The fit is the
    slope of the greatest convex minorant of the running count of positives. Its corners lie where
    a run of ties that holds a positive starts; each pass drops all that are not convex.
    """
    n_rows = len(tie_starts)
    ends = np.arange(n_draws + 1) * n_rows
    edges = positives
    if (tie_starts != np.arange(n_rows)).any():
        edges = (ends[:-1, None] + tie_starts).ravel()[positives]
    places = np.searchsorted(positives, ends)
    n_before = np.insert(np.arange(len(edges)), places, places)
    edges = np.insert(edges, places, ends)
    is_end = np.insert(np.zeros(len(positives), bool), places, True)
    return _minorant(edges, n_before, is_end)


def _minorant(edges: Array, n_before: Array, is_end: Array) -> tuple[Array, Array]:
    """Keep the points that lie on the greatest convex minorant between each two ends."""
    keep = np.append(True, edges[1:] != edges[:-1])
    while True:
        kept = np.flatnonzero(keep)
        edges, n_before, is_end = edges[kept], n_before[kept], is_end[kept]
        run, rise = np.diff(edges), np.diff(n_before)
        keep = is_end.copy()
        keep[1:-1] |= rise[:-1] * run[1:] < rise[1:] * run[:-1]
        if keep.all():
            return edges, n_before


def _band_positions(p: Array, tie_starts: Array) -> Array:
    """Choose rows that are spread evenly by rank, and others by probability."""
    by_rank = np.linspace(0, len(p) - 1, _BAND_POINTS).round().astype(int)
    by_value = np.searchsorted(p, np.linspace(p[0], p[-1], _BAND_POINTS))
    return np.unique(tie_starts[np.append(by_rank, np.minimum(by_value, len(p) - 1))])


def _consistent_draws(p: Array, tie_starts: Array, shown: Array) -> tuple[Array, Array]:
    """Draw labels from p, and return each draw's Brier MCB and its q at the rows `shown`."""
    rng, n_rows = stream(0, "calibration"), len(p)
    at_once = min(max(_LABELS_AT_ONCE // n_rows, 1), N_DRAWS)
    p32, gains = p.astype(np.float32), np.tile(1 - 2 * p, at_once)
    miscalibrations, frequencies = [], []
    for done in range(0, N_DRAWS, at_once):
        n_draws = min(at_once, N_DRAWS - done)
        ends = np.arange(n_draws + 1) * n_rows
        positives = np.flatnonzero(rng.random((n_draws, n_rows), np.float32) < p32)
        edges, n_before = _isotonic(positives, tie_starts, n_draws)
        q = np.diff(n_before) / np.diff(edges)
        running_gain = np.append(0, np.cumsum(gains[positives]))
        # A block adds (1 - 2p) for each of its positives to S(p), and (1 - q) to S(q).
        excess = np.diff(running_gain[n_before]) - np.diff(n_before) * (1 - q)
        miscalibrations.append((p @ p + np.bincount(edges[:-1] // n_rows, excess)) / n_rows)
        frequencies.append(q[np.searchsorted(edges, ends[:-1, None] + shown, "right") - 1])
    return np.concatenate(miscalibrations), np.concatenate(frequencies)


def _pooled_draws(
    is_positive: Array, p: Array, tie_starts: Array, shown: Array
) -> tuple[float, Array, Array]:
    """Draw labels for pools of neighbouring rows at their mean p, so that many rows cost little.

    The first value is the MCB of the real labels on those pools.
    """
    by_value = np.searchsorted(p, np.linspace(p[0], p[-1], _POOLS, endpoint=False))
    starts = np.unique(tie_starts[np.append(np.arange(_POOLS) * len(p) // _POOLS, by_value)])
    sizes = np.diff(starts, append=len(p))
    means = np.minimum(np.add.reduceat(p, starts) / sizes, 1)
    drawn = stream(0, "calibration").binomial(sizes, means, (N_DRAWS, len(sizes)))
    counts = np.vstack([np.add.reduceat(is_positive, starts, dtype=int), drawn])
    bounds = np.append(0, np.cumsum(np.tile(sizes, len(counts))))
    edges, n_before = _minorant(bounds, np.append(0, np.cumsum(counts)), bounds % len(p) == 0)
    fitted = np.repeat(np.diff(n_before) / np.diff(edges), np.diff(np.searchsorted(bounds, edges)))
    shares, q = counts / sizes, fitted.reshape(counts.shape)
    miscalibrations = ((means - shares) ** 2 - (q - shares) ** 2) @ sizes / len(p)
    pool_of_shown = np.searchsorted(starts, shown, "right") - 1
    return miscalibrations[0], miscalibrations[1:], q[1:, pool_of_shown]
