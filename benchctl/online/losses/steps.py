"""Take compiled steps on a round's samples, which are laid out as `Loss` describes."""

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.compiled import jit_bare, jit_bare_sums

HINGE, LOGISTIC, SQUARED = range(3)
NO_BALL = 0  # else the ball's norm, 1 or 2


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
        x, g = w[i], out[i]
        for k in range(len(x)):
            g[k] = kappa * x[k]
        _add_slope(samples[at + i], indices, values, kind, x, 1.0, g)


@jit_bare
def move(
    samples: Array,
    at: int,
    indices: Array,
    values: Array,
    kind: int,
    kappa: float,
    v: Array,
    w: Array,
    scale: float,
    out: Array,
) -> None:
    """Set out = v + scale * the subgradient at w."""
    shrink = scale * kappa
    for i in range(len(w)):
        x, row, u = w[i], v[i], out[i]
        for k in range(len(x)):
            u[k] = row[k] + shrink * x[k]
        _add_slope(samples[at + i], indices, values, kind, x, scale, u)


@jit_bare
def mix_and_move(
    samples: Array,
    at: int,
    indices: Array,
    values: Array,
    kind: int,
    kappa: float,
    indptr: Array,
    sources: Array,
    weights: Array,
    own: Array,
    heard: Array,
    v: Array,
    w: Array,
    scale: float,
    out: Array,
) -> None:
    """Do what `move` does from the mix of v, a node at a time, within cache."""
    shrink = scale * kappa
    for i in range(len(w)):
        x, row, u, weight, first = w[i], v[i], out[i], own[i], indptr[i]
        if indptr[i + 1] - first == 2:  # a ring or a line, in one sweep
            left, right = heard[sources[first]], heard[sources[first + 1]]
            on_left, on_right = weights[first], weights[first + 1]
            for k in range(len(u)):
                u[k] = weight * row[k] + on_left * left[k] + on_right * right[k] + shrink * x[k]
        else:
            for k in range(len(u)):
                u[k] = weight * row[k] + shrink * x[k]
            for e in range(first, indptr[i + 1]):
                row, weight = heard[sources[e]], weights[e]
                for k in range(len(u)):
                    u[k] += weight * row[k]
        _add_slope(samples[at + i], indices, values, kind, x, scale, u)


@jit_bare
def _add_slope(
    sample: Array, indices: Array, values: Array, kind: int, x: Array, scale: float, out: Array
) -> None:
    start, stop, score = np.uint64(sample[0]), np.uint64(sample[1]), 0.0
    for e in range(start, stop):
        score += values[e] * x[indices[e]]
    slope = scale * _slope(kind, score, sample[2])
    if slope != 0:
        for e in range(start, stop):
            out[indices[e]] += slope * values[e]


@jit_bare
def _slope(kind: int, score: float, b: float) -> float:
    if kind == HINGE:
        return -b if b * score < 1 else 0.0
    return score - b if kind == SQUARED else -b * _sigmoid(-b * score)


@jit_bare
def prox(
    samples: Array,
    at: int,
    indices: Array,
    values: Array,
    kind: int,
    kappa: float,
    norm: int,
    radius: float,
    v: Array,
    rho: Array,
    out: Array,
) -> None:
    for i in range(len(v)):
        centre, u, shrink = v[i], out[i], rho[i] / (kappa + rho[i])
        for k in range(len(u)):
            u[k] = shrink * centre[k]
        _pull(samples[at + i], indices, values, kind, norm, radius, 1 / (kappa + rho[i]), u)


@jit_bare
def dom_round(
    samples: Array,
    at: int,
    indices: Array,
    values: Array,
    kind: int,
    kappa: float,
    norm: int,
    radius: float,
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
    """Take the last round's dual step and this one's primal step, a node at a time, within cache.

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
        _pull(samples[at + i], indices, values, kind, norm, radius, inverse_s, u)


@jit_bare
def edge_round(
    samples: Array,
    at: int,
    indices: Array,
    values: Array,
    kind: int,
    kappa: float,
    norm: int,
    radius: float,
    degree: Array,
    rho: float,
    etas: Array,
    w: Array,
    z: Array,
    received: Array,
    is_new: Array,
    out: Array,
    messages: Array,
    places: Array,
) -> None:
    """Play asynchronous DOM's round, and put the message of edge e into messages[places[e]].

    `etas` has one entry for all nodes, or one for each.
    """
    stop = 0
    for i, d in enumerate(degree):
        x, u, eta, first = w[i], out[i], etas[min(i, len(etas) - 1)], stop
        stop, inverse_s = first + int(d), 1 / (kappa + eta + 2 * rho * d)
        for k in range(len(u)):
            u[k] = eta * inverse_s * x[k]
        for e in range(first, stop):
            own, heard, share = z[e], received[e], 0.5 if is_new[e] else 0.0
            for k in range(len(u)):
                own[k] = updated = own[k] + share * (heard[k] - own[k])
                u[k] += inverse_s * updated
        _pull(samples[at + i], indices, values, kind, norm, radius, inverse_s, u)
        for e in range(first, stop):
            own, message = z[e], messages[places[e]]
            for k in range(len(u)):
                message[k] = 4 * rho * u[k] - own[k]


@jit_bare
def _pull(
    sample: Array,
    indices: Array,
    values: Array,
    kind: int,
    norm: int,
    radius: float,
    inverse_s: float,
    u: Array,
) -> None:
    """Move u to the x that minimises l(<a, x>, b) + s/2 |x - u|^2, which is u + pull a / s.

    In a ball, x is the projection of that point, for another pull.
    """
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
    if norm != NO_BALL and _size(norm, u) > radius:
        _pull_within(sample, indices, values, kind, norm, radius, inverse_s, pull, u)


@jit_bare
def _pull_within(
    sample: Array,
    indices: Array,
    values: Array,
    kind: int,
    norm: int,
    radius: float,
    inverse_s: float,
    pull: float,
    u: Array,
) -> None:
    """Find the pull p at which p + l'(<a, project(u + p a / s)>, b) changes sign, and project.

    That sum rises with p. The hinge's jumps, so there the root of the margin less 1 is found.
    The search is regula falsi with the Illinois rule. On entry, u has been moved by `pull`.
    """
    b, at = sample[2], pull
    score = _score_within(sample, indices, values, norm, radius, -at * inverse_s, u)
    near, far, at = 0.0, -_slope(kind, score, b), 0.0
    at_near = b * (b * score - 1) if kind == HINGE else -far
    at_far, trial = 0.0, far
    for n_steps in range(100 if far != 0 else 0):
        score = _score_within(sample, indices, values, norm, radius, (trial - at) * inverse_s, u)
        at = trial
        excess = b * (b * score - 1) if kind == HINGE else trial + _slope(kind, score, b)
        if n_steps == 0 and excess * at_near >= 0:
            break
        if n_steps > 0 and excess * at_far < 0:
            near, at_near = far, at_far
        elif n_steps > 0:
            at_near /= 2
        far, at_far = trial, excess
        if abs(excess) <= 1e-14 * (1 + abs(b)) or abs(far - near) <= 1e-15 * abs(far):
            break
        trial = far - at_far * (far - near) / (at_far - at_near)
    _project(norm, radius, u)


@jit_bare
def _score_within(
    sample: Array, indices: Array, values: Array, norm: int, radius: float, shift: float, u: Array
) -> float:
    """Add shift * a to u, and give <a, project(u)>."""
    start, stop, score = np.uint64(sample[0]), np.uint64(sample[1]), 0.0
    for e in range(start, stop):
        u[indices[e]] += shift * values[e]
    level = _level(radius, u) if norm == 1 else 0.0
    for e in range(start, stop):
        entry = u[indices[e]]
        score += values[e] * np.copysign(max(abs(entry) - level, 0.0), entry)
    return score if norm == 1 else score * radius / max(_size(norm, u), radius)


@jit_bare_sums
def _size(norm: int, x: Array) -> float:
    total = 0.0
    for k in range(len(x)):
        total += abs(x[k]) if norm == 1 else x[k] * x[k]
    return total if norm == 1 else np.sqrt(total)


@jit_bare_sums
def _level(radius: float, x: Array) -> float:
    """Find what the L1 projection takes off every size, by Michelot's (1986) rising levels."""
    level = 0.0
    while True:
        total = count = 0.0
        for k in range(len(x)):
            total += abs(x[k]) if abs(x[k]) > level else 0.0
            count += 1.0 if abs(x[k]) > level else 0.0
        following = (total - radius) / max(count, 1.0)
        if not following > level:
            return level
        level = following


@jit_bare
def _project(norm: int, radius: float, x: Array) -> None:
    level = _level(radius, x) if norm == 1 else 0.0
    if level > 0:
        for k in range(len(x)):
            x[k] = np.copysign(max(abs(x[k]) - level, 0.0), x[k])
    # For L1 too, since subtracting from huge entries can leave the point outside by rounding.
    size = _size(norm, x)
    if size > radius:
        for k in range(len(x)):
            x[k] *= radius / size


@jit_bare
def project_rows(norm: int, radius: float, rows: Array) -> None:
    for i in range(len(rows)):
        _project(norm, radius, rows[i])


@jit_bare
def lmo_rows(norm: int, radius: float, g: Array, out: Array) -> None:
    for i in range(len(g)):
        row, vertex = g[i], out[i]
        if norm == 2:
            size = _size(norm, row)
            scale = -radius / size if size > 0 else 0.0
            for k in range(len(row)):
                vertex[k] = scale * row[k]
            continue
        largest, peak = 0, 0.0
        for k in range(len(row)):
            vertex[k] = 0.0
            if abs(row[k]) > peak:
                largest, peak = k, abs(row[k])
        vertex[largest] = -radius * np.sign(row[largest])


@jit_bare
def largest_size(norm: int, rows: Array) -> float:
    largest = 0.0
    for i in range(len(rows)):
        largest = max(largest, _size(norm, rows[i]))
    return largest


@jit_bare
def _sigmoid(z: float) -> float:
    return 1 / (1 + np.exp(-z))


@jit_bare
def _logistic_pull(margin: float, q: float) -> float:
    """Solve tau = sigmoid(-(margin + q tau)), by Newton's method guarded by bisection."""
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
