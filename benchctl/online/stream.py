"""Decide which row each node receives in each round."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.base.seeds import stream

N_CHECKPOINTS = 20
_FEWEST_TUNING_ROUNDS = 5000


@dataclass(frozen=True)
class Dealing:
    """An epoch deals each row once, but for those that would not fill a last round."""

    n_nodes: int
    partition: str = "iid"  # or "label", or "dirichlet:ALPHA"
    epochs: int = 1
    shuffle: bool = True
    rounds: int | None = None  # in place of `epochs`: as many as it takes, the last cut short
    window: int | None = None  # the rounds for which dynamic regret's comparator stays fixed
    permutes_nodes: bool = False  # within each round of an `iid` stream

    def n_rounds(self, n_rows: int) -> int:
        return self.rounds or n_rows // self.n_nodes * self.epochs

    def checkpoints(self, n_rows: int) -> list[int]:
        """Choose the rounds that are measured.

        Most learning is early, unless the best model drifts.
        """
        last = self.n_rounds(n_rows)
        if self.window:
            spaced = np.ceil(np.arange(1, N_CHECKPOINTS + 1) * last / N_CHECKPOINTS)
        else:
            spaced = np.geomspace(1, last, N_CHECKPOINTS).round()
        return np.unique(spaced.astype(int)).tolist()

    def for_tuning(self, n_rows: int, most_samples: int) -> "Dealing":
        """Make the stream for tuning, to deal with another seed.

        In an ordered one, rows keep their round.

        A long shuffled stream is cut short, which leaves a fair sample of it.
        """
        if not self.shuffle or self.window:
            return self if self.shuffle else replace(self, permutes_nodes=True)
        most = max(most_samples // self.n_nodes, _FEWEST_TUNING_ROUNDS)
        return replace(self, rounds=most) if most < self.n_rounds(n_rows) else self

    def deal(self, y: Array, seed: int) -> Iterator[Array]:
        """Yield each epoch's rows as (rounds, nodes)."""
        rng, per_epoch = stream(seed, "order"), len(y) // self.n_nodes
        for n_left in range(self.n_rounds(len(y)), 0, -max(per_epoch, 1)):
            order = rng.permutation(len(y)) if self.shuffle else np.arange(len(y))
            yield self._share_out(order[: per_epoch * self.n_nodes], y, seed, rng)[:n_left]

    def n_repeated(self, y: Array, seed: int) -> int:
        """Count the samples that repeat a row which was dealt before."""
        is_seen = np.zeros(len(y), bool)
        for rows in self.deal(y, seed):
            is_seen[rows] = True
        return self.n_rounds(len(y)) * self.n_nodes - int(is_seen.sum())

    def _share_out(self, rows: Array, y: Array, seed: int, rng: np.random.Generator) -> Array:
        kind, _, alpha = self.partition.partition(":")
        if kind == "label":
            return rows[np.argsort(y[rows], kind="stable")].reshape(self.n_nodes, -1).T
        if kind == "dirichlet":
            logits = _beta_logits(float(alpha), self.n_nodes, stream(seed, "partition"))
            return _skewed(rows, y[rows] > 0, logits, rng)
        rounds = rows.reshape(-1, self.n_nodes)
        return rng.permuted(rounds, axis=1) if self.permutes_nodes else rounds


def _beta_logits(alpha: float, n_nodes: int, rng: np.random.Generator) -> Array:
    """Draw logit(p) for p ~ Beta(alpha, alpha), as the log of a ratio of Gamma(alpha) draws.

    Those underflow at a small alpha, so each is drawn as Gamma(alpha + 1) uniform^(1 / alpha).
    """
    alpha = max(alpha, 1e-9)  # every node but one has a single class long before
    logs = np.log(rng.gamma(alpha + 1, size=(2, n_nodes)))
    logs -= rng.standard_exponential((2, n_nodes)) / alpha
    return logs[0] - logs[1]


def _skewed(rows: Array, is_positive: Array, logits: Array, rng: np.random.Generator) -> Array:
    """Deal the rows as (rounds, nodes), each node with its quota of positives in random rounds."""
    n_rounds = len(rows) // len(logits)
    quotas = positive_quotas(logits, n_rounds, int(is_positive.sum()))
    takes_positive = rng.permuted(np.arange(n_rounds)[:, None] < quotas, axis=0)
    dealt = np.empty(takes_positive.shape, rows.dtype)
    dealt[takes_positive], dealt[~takes_positive] = rows[is_positive], rows[~is_positive]
    return dealt


def positive_quotas(logits: Array, n_rounds: int, n_positives: int) -> Array:
    """Give each node n_rounds sigmoid(logit + shift) positives, shifted until all are dealt.

    Rounding gives what is left over to the largest fractions.
    """

    def ideal(shift: float) -> Array:
        return n_rounds * (1 + np.tanh((logits + shift) / 2)) / 2

    low, high = -logits.max() - 50, -logits.min() + 50
    for _ in range(64 + math.ceil(math.log2(high - low))):
        middle = (low + high) / 2
        low, high = (middle, high) if ideal(middle).sum() <= n_positives else (low, middle)
    quotas, fractions = np.divmod(ideal(low), 1)
    fractions[quotas == n_rounds] = -1
    quotas[np.argsort(-fractions, kind="stable")[: n_positives - int(quotas.sum())]] += 1
    return quotas.astype(int)


def design(X: Matrix, intercept: bool) -> Matrix:
    """Return X as CSR, with a last column of ones for an intercept."""
    X = sparse.csr_matrix(X)
    if not intercept:
        return X
    return sparse.hstack([X, sparse.csr_matrix(np.ones((X.shape[0], 1)))], "csr")
