"""Estimate multinomial KLR's Hessian on a few leading functions, from sampled rows.

The loss's Hessian is a sum over pairs of classes: sum_i cost_i p_ia p_ib x_i x_i' on the difference
of f_a and f_b. If the leading functions are the whole space and few, all of it is factored.
Otherwise each class's own block does as well.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.gram import inverse_of
from benchctl.numerics.softmax import SoftmaxLoss
from benchctl.numerics.threads import map_blocks

_MAX_COUPLED = 2000  # unknowns
_FREE_WORK = 1e8  # multiplications, which let a small Hessian take nearly every row


def leading_inverse(
    features_of: Callable[[Array], Array],
    size: int,
    is_whole: bool,
    loss: SoftmaxLoss,
    p: Array,
    has_intercept: bool,
    rng: np.random.Generator,
) -> Callable[[Array], Array]:
    """Return what applies the inverse to coordinates of shape (size, classes)."""
    if not size:
        return lambda coordinates: coordinates
    (n_rows, k), draws = p.shape, rng.random(len(p))
    own = loss.cost[:, None] * (p * (1 - p) + 1e-12)
    totals, n_drawn = own.sum(axis=0), 3 * size + n_rows / 50 + _FREE_WORK / (k * size**2)
    prior = np.diag(np.append(np.ones(size), 1e-9 * totals.min() if has_intercept else 1))

    def gram(weights: Array, total: float) -> Array:
        """Draw rows by their share of `total`, and add the intercept as the last feature."""
        chance = np.minimum(1, n_drawn * weights / total)
        rows = np.flatnonzero(draws < chance)
        block = np.full((len(rows), size + 1), has_intercept, np.float32)
        block[:, :-1] = features_of(rows)
        block *= np.sqrt(weights[rows] / chance[rows]).astype(np.float32)[:, None]
        found = (block.T @ block).astype(float)
        found.flat[:: size + 2] *= 1 + 1e-6  # outweighs float32's rounding
        return found

    def padded(coordinates: Array) -> Array:
        return np.vstack([coordinates, np.zeros(k)]).T

    if not is_whole or max(size, k) * k > _MAX_COUPLED:
        blocks = list(
            map_blocks(lambda c: inverse_of(prior + gram(own[:, c], totals[c])), range(k))
        )
        return lambda u: np.transpose([each(v)[:-1] for each, v in zip(blocks, padded(u))])

    def of_pair(pair: tuple[int, int]) -> Array:
        return gram(loss.cost * p[:, pair[0]] * p[:, pair[1]], totals[list(pair)].min())

    pairs = list(combinations(range(k), 2))
    hessian = np.kron(np.eye(k), prior).reshape(k, size + 1, k, size + 1)
    for (a, b), block in zip(pairs, map_blocks(of_pair, pairs)):
        hessian[a, :, a] += block
        hessian[b, :, b] += block
        hessian[a, :, b] = hessian[b, :, a] = -block
    whole = inverse_of(hessian.reshape(k * (size + 1), -1))
    return lambda u: whole(padded(u).ravel()).reshape(k, -1).T[:-1]
