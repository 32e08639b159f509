"""Find F*, the least total loss of any fixed model on the samples seen, with a certificate.

LibSVM cannot serve here, because it always fits an unpenalised bias.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg

from benchctl.base.arrays import Array, Matrix
from benchctl.numerics.hinge import SmoothHinge
from benchctl.numerics.linear import Loss, fit_linear
from benchctl.numerics.logistic import LogisticLoss
from benchctl.online.comparator.ball import InBall, Multipliers
from benchctl.online.game import Problem
from benchctl.online.stream import Dealing

_LEAST_SMOOTHING = 1e-5
GAP_PER_SAMPLE = 1e-7
_WARM_SMOOTHING = 0.1


@dataclass(frozen=True)
class Best:
    w: Array
    loss: float
    gap: float  # how far above the least loss that can be


@dataclass(frozen=True)
class Hindsight:
    """This holds the best fixed model's loss and its gap at each checkpoint."""

    losses: Array
    gaps: Array
    path_lengths: Array | None = None  # of the windows' minimisers, where those are unique


class Solver:
    """This finds the best fixed model for some rows. Each solve starts from the last."""

    def __init__(self, X: Matrix, y: Array, problem: Problem) -> None:
        self._X, self._y, self._problem = X, y, problem
        self._state = Multipliers(np.zeros(X.shape[1]), np.zeros(X.shape[1]), np.zeros(len(y)))
        self._is_solved = np.zeros(len(y), bool)

    def best(self, rows: Array, counts: Array) -> Best:
        """Find the best fixed model for these rows, each seen so many times."""
        problem, state = self._problem, self._state
        A, b, reg = self._X[rows], self._y[rows], problem.kappa * counts.sum()
        smooth = _smooth_loss(problem.loss, b, counts)
        if problem.ball:
            # A row that is new gets the share that the last model suggests.
            guess = np.where(self._is_solved[rows], state.shares[rows], b * (A @ state.x) < 1)
            own = Multipliers(state.x, state.of_ball, guess * state.x.any(), state.smoothing)
            best = Best(*InBall(A, b, counts, smooth, reg, problem.ball).solve(own, GAP_PER_SAMPLE))
            state.x, state.of_ball, state.shares[rows] = own.x, own.of_ball, own.shares
            state.smoothing, self._is_solved[rows] = _WARM_SMOOTHING, True
        elif smooth is None:
            best, state.shares[rows] = _best_hinge(A, b, counts, reg, state.x, state.shares[rows])
        elif reg == 0:
            best = _least_squares(A, b, counts)
        else:
            fit = fit_linear(A, smooth, reg, 1e-12, state.x)
            best = Best(fit.coef, fit.objective, fit.gap * fit.objective)
        state.x = state.x if problem.ball else best.w
        return best


def best_in_hindsight(X: Matrix, y: Array, problem: Problem, seed: int) -> Hindsight:
    solver, found = Solver(X, y, problem), []
    for counts in _counts_seen(y, problem.dealing, seed):
        rows = np.flatnonzero(counts)
        found.append(solver.best(rows, counts[rows]))
    return Hindsight(*np.transpose([(best.loss, best.gap) for best in found]))


def best_in_windows(X: Matrix, y: Array, problem: Problem, seed: int) -> Hindsight:
    """Sum each window's least loss. At a checkpoint, the last window may be short."""
    solver, window, found = Solver(X, y, problem), problem.dealing.window, []
    checkpoints = set(problem.dealing.checkpoints(len(y)))
    totals, last, open_window = np.zeros(3), None, []
    rounds = (dealt for rows in problem.dealing.deal(y, seed) for dealt in rows)
    for t, dealt in enumerate(rounds, 1):
        open_window.append(dealt)
        if len(open_window) < (window or 1) and t not in checkpoints:
            continue
        rows, counts = np.unique(open_window, return_counts=True)
        best = solver.best(rows, counts.astype(float))
        move = 0.0 if last is None else np.linalg.norm(best.w - last)
        so_far = totals + np.array([best.loss, best.gap, move])
        if t in checkpoints:
            found.append(so_far)
        if len(open_window) == window:
            totals, last, open_window = so_far, best.w, []
    losses, gaps, paths = np.transpose(found)
    is_unique = problem.kappa > 0 or (problem.loss == "squared" and not problem.ball)
    return Hindsight(losses, gaps, paths if is_unique else None)


def _counts_seen(y: Array, dealing: Dealing, seed: int) -> Iterator[Array]:
    """Count how often each row has been dealt, at each checkpoint."""
    checkpoints, counts, start = dealing.checkpoints(len(y)), np.zeros(len(y)), 0
    for rows in dealing.deal(y, seed):
        for stop in (t - start for t in checkpoints if start < t <= start + len(rows)):
            yield counts + np.bincount(rows[:stop].ravel(), minlength=len(y))
        counts[rows] += 1
        start += len(rows)


def _smooth_loss(name: str, y: Array, counts: Array) -> Loss | None:
    if name == "hinge":
        return None
    return LogisticLoss.of_labels(y, counts) if name == "logistic" else partial(_squared, y, counts)


def _squared(y: Array, counts: Array, scores: Array) -> tuple[float, Array, Array]:
    slope = counts * (scores - y)
    return slope @ (scores - y) / 2, slope, counts


def _least_squares(X: Matrix, y: Array, counts: Array) -> Best:
    """Solve the least squares. Of several minimisers, it returns the shortest."""
    A, b = X.toarray() * np.sqrt(counts)[:, None], y * np.sqrt(counts)
    units = np.maximum(np.abs(A).max(axis=0), 1e-300)  # so that no column counts as rounding error
    scaled, _, rank, _ = linalg.lstsq(A / units, b, cond=1e-12)
    residual = A / units @ scaled - b
    w = scaled / units if rank == A.shape[1] else linalg.lstsq(A, b, cond=1e-12)[0]
    return Best(w, float(residual @ residual / 2), 0.0)


def _best_hinge(
    X: Matrix, y: Array, counts: Array, reg: float, w: Array, shares: Array
) -> tuple[Best, Array]:
    """Minimise the hinge by the method of multipliers in `numerics.hinge`, from these `shares`.

    Any shares q in [0, 1] bound F* from below by counts'q - |X'(counts y q)|^2 / (2 reg).
    """
    upper, lower, smoothing, best = np.inf, 0.0, 1.0, w
    for _ in range(100):
        hinge = SmoothHinge(y, counts, shares, smoothing)
        tol = np.clip(0.01 * (1 - lower / upper), 1e-12, 1e-4)
        fit = fit_linear(X, hinge, reg, tol, w, max_iter=100)
        w, shares = fit.coef, hinge.shares(scores := X @ fit.coef)
        pull = X.T @ (counts * y * shares)
        if (value := counts @ np.maximum(1 - y * scores, 0) + reg / 2 * (w @ w)) < upper:
            best, upper = w, value
        lower = max(lower, counts @ shares - pull @ pull / (2 * reg))
        has_moved = fit.n_iter or (shares != hinge.centre).any()
        is_stuck = smoothing == _LEAST_SMOOTHING and not has_moved  # by rounding, on huge values
        if is_stuck or upper - lower <= GAP_PER_SAMPLE * counts.sum():
            break
        smoothing = max(0.3 * smoothing, _LEAST_SMOOTHING)
    return Best(best, float(upper), float(max(upper - lower, 0))), shares
