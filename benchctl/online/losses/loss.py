"""A method's `loss` is this round's f_i(x) = kappa/2 |x|^2 + l(<a_i, x>, b_i) of each node i."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError
from benchctl.online.losses import steps
from benchctl.online.losses.balls import Ball

if TYPE_CHECKING:
    from benchctl.online.network.net import Heard, Network

KINDS = {"hinge": steps.HINGE, "logistic": steps.LOGISTIC, "squared": steps.SQUARED}


class _Constrained:
    """This tells what every method may know: the loss's form, and the set B to play in."""

    def __init__(self, name: str, kappa: float, ball: Ball | None, shape: tuple[int, int]) -> None:
        self.name, self.kappa, self._ball, self._shape = name, float(kappa), ball, shape
        self.norm, self.radius = (ball.norm, float(ball.radius)) if ball else (steps.NO_BALL, 0.0)
        self.inner_radius = ball.inner_radius(shape[1]) if ball else 1.0

    def project(self, v: Array, shrink: float = 1.0) -> Array:
        """Find each row's nearest point of shrink * B. Without a constraint, that is v itself."""
        if self._ball is None:
            return v
        out = np.array(v, float, order="C")
        steps.project_rows(self.norm, shrink * self.radius, out.reshape(-1, out.shape[-1]))
        return out

    def lmo(self, g: Array) -> Array:
        """Find, for each row, the point of B that minimises <g, x>."""
        if self._ball is None:
            raise InputError("loss.lmo needs a bounded set; give --constraint")
        g = np.ascontiguousarray(g, float)
        out, rows = np.empty(g.shape), (-1, g.shape[-1])
        steps.lmo_rows(self.norm, self.radius, g.reshape(rows), out.reshape(rows))
        return out

    def _misshapen(self, w: Array) -> InputError:
        return InputError(f"loss got shape {w.shape}; give it w's shape, {self._shape}")


class Loss(_Constrained):
    """One object serves every round: the driver moves an offset, and nothing is sliced.

    `samples` has a row (start, stop, b) for each sample of the epoch, in the order dealt, where
    start:stop is its range in `indices` and `values`. Row `at` belongs to the first node held.
    """

    samples: Array
    at: int

    def __init__(
        self, name: str, kappa: float, X: Matrix, n_held: int, ball: Ball | None = None
    ) -> None:
        super().__init__(name, kappa, ball, (n_held, X.shape[1]))
        self.kind, self.values = KINDS[name], X.data
        self.indices = X.indices.astype(np.int32, copy=False).view(np.uint32)

    def subgradient(self, w: Array, regularised: bool = True) -> Array:
        """Return a subgradient of f_i at row i of w. The hinge's is 0 at its kink."""
        if w.shape != self._shape:
            raise self._misshapen(w)
        out, kappa = np.empty(w.shape), self.kappa if regularised else 0.0
        steps.subgradient(
            self.samples, self.at, self.indices, self.values, self.kind, kappa, w, out
        )
        return out

    def prox(self, v: Array, rho: Array | float) -> Array:
        """Find, for each node, the x in B that minimises f_i(x) + rho_i/2 |x - v_i|^2."""
        if v.shape != self._shape:
            raise self._misshapen(v)
        out, rho = np.empty(v.shape), np.full(len(v), np.ravel(rho), float)
        steps.prox(
            self.samples, self.at, self.indices, self.values, self.kind, self.kappa,
            self.norm, self.radius, v, rho, out,
        )  # fmt: skip
        return out

    # Fused forms of the built-in methods' steps. g is the subgradient at w.

    def when(self, holds: bool, step: Callable[[], Array], otherwise: Array) -> Array:
        """Branch on the round in a way that a `Tape` can record.

        The step must send nothing, and change the method's arrays only in place.
        """
        return step() if holds else otherwise

    def moved(self, v: Array, w: Array, scale: Any, regularised: bool = True) -> Array:
        """Return v + scale * the subgradient at w. Under faults, `scale` is a column."""
        if type(scale) is np.ndarray:
            return v + scale * self.subgradient(w, regularised)
        out, kappa = np.empty(w.shape), self.kappa if regularised else 0.0
        steps.move(
            self.samples, self.at, self.indices, self.values, self.kind, kappa, v, w, scale, out
        )
        return out

    def mixed(
        self, net: "Network", v: Array, w: Array, scale: Any, regularised: bool = True
    ) -> Array:
        """Return net.mix(v) + scale * the subgradient at w."""
        if type(scale) is np.ndarray:
            return self.moved(net.mix(v), w, scale, regularised)
        out, kappa = np.empty(w.shape), self.kappa if regularised else 0.0
        heard: Heard = net.hear(v)
        steps.mix_and_move(
            self.samples, self.at, self.indices, self.values, self.kind, kappa,
            *heard, v, w, scale, out,
        )  # fmt: skip
        return out

    def dom_round(
        self, net: "Network", last_rho: float, rho: float, eta: float, w: Array, alpha: Array
    ) -> Array:
        """Take DOM's dual step of the last round, on `alpha`, and its primal step of this one."""
        out = np.empty(w.shape)
        steps.dom_round(
            self.samples, self.at, self.indices, self.values, self.kind, self.kappa,
            self.norm, self.radius, *net.hear_neighbours(w), net.degree,
            last_rho, rho, eta, w, alpha, out,
        )  # fmt: skip
        return out

    def edge_round(
        self, net: "Network", rho: float, eta: Any, w: Array, z: Array, inbox: tuple[Array, Array]
    ) -> tuple[Array, Array]:
        """Average the last `inbox` into z, and return asynchronous DOM's next w and messages."""
        out, messages = np.empty(w.shape), np.empty(z.shape)
        etas = eta.ravel() if type(eta) is np.ndarray else np.array([eta])
        steps.edge_round(
            self.samples, self.at, self.indices, self.values, self.kind, self.kappa,
            self.norm, self.radius, net.degree, rho, etas, w, z, *inbox, out, messages,
            np.arange(len(z)),
        )  # fmt: skip
        return out, messages


class BanditLoss(_Constrained):
    """It holds no sample, and has no gradient: only the values at the points that are played."""

    def __init__(self, loss: Loss, queries: int, play: Callable[[list[Array]], Array]) -> None:
        super().__init__(loss.name, loss.kappa, loss._ball, loss._shape)
        self._queries, self._play = queries, play

    def value(self, *points: Array) -> Array:
        """Evaluate f_i at each node's points, which are charged as played. Call it once a round.

        For one query give an array like w, and get a value for each node. For two give two such
        arrays, apart or stacked, and get two rows of values.
        """
        given = [np.ascontiguousarray(each, float) for each in points]
        is_stacked = len(given) == 1 and given[0].ndim == 3
        given = list(given[0]) if is_stacked else given
        if len(given) != self._queries:
            raise InputError(
                f"loss.value got {len(given)} points a node, and the class declares queries = "
                f"{self._queries}; give them all in one call"
            )
        for each in given:
            if each.shape != self._shape:
                raise self._misshapen(each)
        values = self._play(given)
        return values if is_stacked or self._queries > 1 else values[0]

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"under bandit feedback, loss has no {name}; use loss.value")
