"""Split a proper score into its parts, after Dimitriadis, Gneiting and Jordan (2021).

Isotonic regression of the labels on the probabilities p gives the frequencies q. For a mean score
S and the classes' shares ybar, S(p) = MCB - DSC + UNC, where

    MCB = S(p) - S(q),   DSC = S(ybar) - S(q),   UNC = S(ybar).

With more than two classes, each is fitted against the rest. For the log-loss, each row's q is then
made to sum to 1.
"""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from benchctl.base.arrays import Array
from benchctl.metrics import bootstrap
from benchctl.metrics.columns import Direction
from benchctl.metrics.declared import LOG_LOSS
from benchctl.metrics.intervals import LEVEL, critical
from benchctl.metrics.metric import Metric, declare
from benchctl.metrics.test_rows import Resampled
from benchctl.model.scored import Scored, probabilities


def _isotonic_fit(is_positive: Array, p: Array) -> Array:
    """Fit the labels to p by isotonic regression, and return each row's frequency q."""
    from scipy.optimize import isotonic_regression  # slow to import

    _, place, counts = np.unique(p, return_inverse=True, return_counts=True)
    return isotonic_regression(np.bincount(place, is_positive) / counts, weights=counts).x[place]


def decomposition(scored: Scored, frequencies: Array | None = None) -> dict[str, float]:
    """Split the Brier score and the log-loss into MCB, DSC and UNC.

    With two classes, a caller that has each row's q may give it as `frequencies`.
    """
    p = probabilities(scored.scores)
    is_true = scored.actual[:, None] == np.arange(scored.n_classes)
    if scored.n_classes > 2:
        q = np.column_stack([*map(_isotonic_fit, is_true.T, p.T)])
    else:
        q = _isotonic_fit(is_true[:, 1], p[:, 1]) if frequencies is None else frequencies
        q = np.column_stack([1 - q, q])
    ybar = np.broadcast_to(np.bincount(scored.actual, None, scored.n_classes) / len(p), p.shape)
    brier = [np.sum((each - is_true) ** 2) / (2 * len(p)) for each in (p, q, ybar)]
    own = np.arange(len(p)), scored.actual
    log_loss = [-np.mean(np.log(each[own] / np.einsum("ij->i", each))) for each in (q, ybar)]
    return _parts("brier", *brier) | _parts("log_loss", LOG_LOSS(scored), *log_loss)


def _parts(name: str, score: float, recalibrated: float, constant: float) -> dict[str, float]:
    return {
        f"{name}_mcb": max(float(score - recalibrated), 0),
        f"{name}_dsc": max(float(constant - recalibrated), 0),
        f"{name}_unc": float(constant),
    }


def _part(name: str, scored: Scored) -> float:
    return decomposition(scored)[name]


def _evidence(name: str, scored: Scored) -> Resampled:
    """Bootstrap a part. Repeated rows flatter the isotonic fit, so only the spread is used."""
    found = Resampled.of(bootstrap.draws_of(partial(_part, name), scored), scored)
    reach = critical(found.n_groups - 1, LEVEL) * float(found.draws.std(ddof=1))
    return replace(found, bounds=(max(found.observed - reach, 0.0), found.observed + reach))


_on_request = partial(Metric, low=0, needs="probabilities", reported_by=(), on_request_by=("klr",))
for _score, _title in (("log_loss", "log-loss"), ("brier", "Brier")):
    for _kind, _direction, _meaning in (
        ("mcb", "lower", "what recalibrating on the test rows would save"),
        ("dsc", "higher", "what the recalibrated model gains over a constant"),
    ):
        declare(
            _on_request(
                _name := f"{_score}_{_kind}",
                direction=cast(Direction, _direction),
                heading=f"{_title} {_kind.upper()}",
                meaning=_meaning,
                value=partial(_part, _name),
                evidence=partial(_evidence, _name),
            )
        )
