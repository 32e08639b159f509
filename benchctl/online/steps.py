"""The compiled steps on a round's samples, which are laid out as `Loss` describes."""

import numpy as np

from benchctl.arrays import Array
from benchctl.compiled import jit_bare

HINGE, LOGISTIC, SQUARED = range(3)


@jit_bare
def subgradient(
    samples: Array,
    at: int,
    indices: Array,
    values: Array,
    kind: int,
    kappa: float,
    w: Array,
    out: Array,
) -> None:
    for i in range(len(w)):
        x, g, b = w[i], out[i], samples[at + i, 2]
        start, stop = np.uint64(samples[at + i, 0]), np.uint64(samples[at + i, 1])
        for k in range(len(x)):
            g[k] = kappa * x[k]
        score = 0.0
        for e in range(start, stop):
            score += values[e] * x[indices[e]]
        if kind == HINGE:
            slope = -b if b * score < 1 else 0.0
        else:
            slope = score - b if kind == SQUARED else -b * _sigmoid(-b * score)
        for e in range(start, stop):
            g[indices[e]] += slope * values[e]


@jit_bare
def prox(
    samples: Array,
    at: int,
    indices: Array,
    values: Array,
    kind: int,
    kappa: float,
    v: Array,
    rho: Array,
    out: Array,
) -> None:
    for i in range(len(v)):
        centre, u, shrink = v[i], out[i], rho[i] / (kappa + rho[i])
        for k in range(len(u)):
            u[k] = shrink * centre[k]
        _pull(samples[at + i], indices, values, kind, 1 / (kappa + rho[i]), u)


@jit_bare
def dom_round(
    samples: Array,
    at: int,
    indices: Array,
    values: Array,
    kind: int,
    kappa: float,
    indptr: Array,
    sources: Array,
    heard: Array,
    degree: Array,
    last_rho: float,
    rho: float,
    eta: float,
    w: Array,
    alpha: Array,
    out: Array,
) -> None:
    """The last round's dual step and this round's primal step, a node at a time, within cache.

    Node i's neighbours sum to the rows heard[sources[indptr[i] : indptr[i + 1]]].
    """
    for i, d in enumerate(degree):
        x, dual, u, first, stop = w[i], alpha[i], out[i], indptr[i], indptr[i + 1]
        own, inverse_s = eta + rho * d, 1 / (kappa + eta + 2 * rho * d)
        if stop - first == 2:  # a ring or a line, in one sweep
            left, right = heard[sources[first]], heard[sources[first + 1]]
            for k in range(len(u)):
                total = left[k] + right[k]
                dual[k] = updated = dual[k] + last_rho * (d * x[k] - total)
                u[k] = (own * x[k] + rho * total - updated) * inverse_s
        else:
            u[:] = 0
            for source in sources[first:stop]:
                row = heard[source]
                for k in range(len(u)):
                    u[k] += row[k]
            for k in range(len(u)):
                dual[k] = updated = dual[k] + last_rho * (d * x[k] - u[k])
                u[k] = (own * x[k] + rho * u[k] - updated) * inverse_s
        _pull(samples[at + i], indices, values, kind, inverse_s, u)


@jit_bare
def _pull(
    sample: Array, indices: Array, values: Array, kind: int, inverse_s: float, u: Array
) -> None:
    """Move u to the x that minimises l(<a, x>, b) + s/2 |x - u|^2, which is u + pull a / s."""
    start, stop, b = np.uint64(sample[0]), np.uint64(sample[1]), sample[2]
    score = q = 0.0
    for e in range(start, stop):
        score += values[e] * u[indices[e]]
        q += values[e] * values[e]
    q *= inverse_s
    if kind == HINGE:
        pull = 0.0 if b * score >= 1 else b if 1 - b * score >= q else (b - score) / q
    else:
        pull = (b - score) / (1 + q) if kind == SQUARED else b * _logistic_pull(b * score, q)
    if pull != 0:
        for e in range(start, stop):
            u[indices[e]] += pull * inverse_s * values[e]


@jit_bare
def _sigmoid(z: float) -> float:
    return 1 / (1 + np.exp(-z))


@jit_bare
def _logistic_pull(margin: float, q: float) -> float:
    """The root of tau = sigmoid(-(margin + q tau)), by Newton's method guarded by bisection."""
    low, high, tau, last_move = 0.0, _sigmoid(-margin), 0.0, np.inf
    for _ in range(200):
        sigma = _sigmoid(-(margin + q * tau))
        low, high = (low, tau) if tau > sigma else (tau, high)
        step = (tau - sigma) / (1 + q * sigma * (1 - sigma))
        if abs(step) * max(1.0, q) <= 1e-12:
            return tau - step
        is_safe = low <= tau - step <= high and abs(step) <= last_move / 2
        following = tau - step if is_safe else (low + high) / 2
        tau, last_move = following, abs(following - tau)
    return tau
