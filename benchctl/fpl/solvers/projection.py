"""Find the exact Euclidean projection onto the feasible set of tau-FPL's dual,

    { alpha >= 0, beta >= 0, sum alpha = sum beta = C, every beta_j <= C / k }.

The answer is alpha = [a - lambda]+ and beta = clip(b - mu, 0, nu - mu). Split b into H, its k
largest entries with mean z, and the rest B, and make three lists: a, B and -H. A list's mass at x
is s - c x + sum [e - x]+ over its entries e, where (c, s) counts and sums those known to be
active; the first list starts from (k, -k z). At the thresholds x = (lambda, mu, -nu) all three
masses equal one E >= 0, and when E > 0,

    q(E) = x1(E) + x2(E) + x3(E) + z + E / k = 0,

where q is convex, piecewise linear and falling. The paper bisects to a tolerance; both methods
here end exactly. `project_linear` takes O(m + n) time for any k, and `project_sort` sorts.
"""

import math

import numpy as np

from benchctl.base.arrays import Array
from benchctl.fpl.solvers.bands import band, clip_shifted
from benchctl.fpl.solvers.roots import Root, root_by_selection, root_of_sorted

_SAMPLE_ABOVE = 3000


def project_sort(a: Array, b: Array, k: int) -> tuple[Array, Array]:
    return _assemble(a, b, k, *_solve_sorted(np.sort(a), np.sort(b), k))


def project_linear(a: Array, b: Array, k: int) -> tuple[Array, Array]:
    solved = _solve_in_bands(a, b, k) if len(a) + len(b) > _SAMPLE_ABOVE else None
    if solved is None:
        rest, top = np.split(np.partition(b, len(b) - k), [len(b) - k])
        lists = (a.copy(), rest, -top)
        solved = root_by_selection(lists, *_start(k, top.mean()), k, top.mean()), top[0]
    return _assemble(a, b, k, *solved)


def _start(k: int, z: float) -> tuple[Array, Array]:
    return np.array([k, 0.0, 0.0]), np.array([-k * z, 0.0, 0.0])


def _solve_sorted(a: Array, b: Array, k: int) -> tuple[Root, float]:
    """Return the root and the k-th largest entry of b, for ascending a and b."""
    rest, top = np.split(b, [len(b) - k])
    z = top.mean()
    return root_of_sorted((a, rest, -top[::-1]), *_start(k, z), k, z), top[0]


def _assemble(a: Array, b: Array, k: int, root: Root, kth: float) -> tuple[Array, Array]:
    E, lam, mu, _ = root
    alpha, beta = np.empty(len(a)), np.empty(len(b))
    cap = clip_shifted(a, lam, np.inf, alpha) / k
    clip_shifted(b, mu if E > 0 else kth - cap, cap, beta)  # at E = 0, beta is flat on H
    return alpha, beta


def _solve_in_bands(a: Array, b: Array, k: int) -> tuple[Root, float] | None:
    """Bracket each threshold from a sample, and look twice only at the entries inside.

    The result is exact, since it is accepted only if every threshold lies in its bracket.
    """
    stride = math.ceil((len(a) + len(b)) ** (1 / 3) / 2)
    some_a, some_b = np.sort(a[::stride]), np.sort(b[::stride])
    some_k = min(max(round(k / stride), 1), len(some_b))
    root, guess = _solve_sorted(some_a, some_b, some_k)
    n_above, sum_above, near = band(b, *_bracket(some_b, guess, 1))
    if not n_above < k <= n_above + len(near):
        return None
    top = np.partition(near, n_above - k)[n_above - k :]
    kth, z = top[0], (sum_above + top.sum()) / k
    for widening in (1, 4):
        brackets = [
            _bracket(some, x, widening)
            for some, x in ((some_a, root[1]), (some_b, root[2]), (some_b, -root[3]))
        ]
        root, is_exact = _solve_between(a, b, k, kth, z, brackets)
        if is_exact:
            return root, kth
    return None


def _bracket(sample: Array, x: float, widening: int) -> tuple[float, float]:
    rank, reach = np.searchsorted(sample, x), int(2 * widening * math.sqrt(len(sample)))
    low = sample[rank - reach] if rank >= reach else -np.inf
    return low, np.nextafter(sample[rank + reach], np.inf) if rank + reach < len(sample) else np.inf


def _solve_between(
    a: Array, b: Array, k: int, kth: float, z: float, brackets: list[tuple[float, float]]
) -> tuple[Root, bool]:
    """Solve as if lambda, mu and nu lay in their brackets, and tell whether they do."""
    (lam_low, lam_high), (mu_low, mu_high), (nu_low, nu_high) = brackets
    c1, s1, first = band(a, lam_low, lam_high)
    c2, s2, second = band(b, mu_low, min(mu_high, kth))
    # H's entries below the band are active, and they are what the band and those above it leave.
    floor = max(nu_low, np.nextafter(kth, np.inf))
    c3, s3, third = band(b, floor, max(nu_high, floor))
    counts = np.array([k + c1, c2 - k, k - c3 - len(third)], float)
    sums = (np.array([s1, s2, s3 + third.sum()]) - k * z) * (counts > 0)  # no rounding left over
    lists, size = (first, second, -third), len(first) + len(second) + len(third)
    if size * math.log2(size + 1) <= 4 * (len(a) + len(b)):  # so few that sorting them is linear
        root = root_of_sorted(tuple(map(np.sort, lists)), counts, sums, k, z)
    else:
        root = root_by_selection(lists, counts, sums, k, z)
    lam, mu, nu = root[1], root[2], -root[3]
    return root, (
        lam_low <= lam <= lam_high
        and mu_low <= mu <= (mu_high if mu_high < kth else np.inf)
        and (nu_low if nu_low > kth else -np.inf) <= nu <= nu_high
    )
