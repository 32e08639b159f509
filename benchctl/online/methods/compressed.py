"""Send compressed differences, under gradient or bandit feedback (Tu, Wang, Hong, Wang, Yuan and
Shi 2022). Each node keeps a public copy of its model, and sends only the compressed change to it:

    q = Q(w - public),    public += q,    heard += Wq,    w <- w + gamma (heard - public) - g / h
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.methods.method import Method
from benchctl.online.game import Game
from benchctl.online.methods.schedule import Scheduled
from benchctl.online.network.compression import COMPRESSOR
from benchctl.online.traits import OnlineTraits
from benchctl.options.domains import POSITIVE, SHARE_OR_ALL

if TYPE_CHECKING:
    from benchctl.online.losses.loss import Loss
    from benchctl.online.network.net import Network

_GAMMAS = [0.02, 0.05, 0.1, 0.2, 0.4, 1.0]
_DELTAS = [0.01, 0.1, 0.3, 0.5, 0.8]  # of the ball's inner radius


@dataclass
class DcDogd(Scheduled):
    compress: str = "top:0.1"
    gamma: float | None = None

    traits = OnlineTraits(draws=True)
    domains = Scheduled.domains | {"compress": COMPRESSOR, "gamma": SHARE_OR_ALL}

    @classmethod
    def adapted(cls, method: Method, game: Game, width: int) -> Method:
        method = method.defaulting("gamma", _usual_gamma(method.params["compress"]), _GAMMAS)
        return super().adapted(method, game, width)

    def start(self, w: Array, net: Network) -> None:
        self.public, self.heard = np.zeros((2, *w.shape))

    def _gossiped(self, w: Array, net: Network) -> Array:
        gamma = self.gamma or _usual_gamma(self.compress)
        if self.compress == "none":  # the public copy is then w itself
            return net.mix(w) if gamma == 1 else w + gamma * (net.mix(w) - w)
        q, bits = net.compress(w - self.public, self.compress)
        self.public += q
        self.heard += net.mix(q, bits)
        return w + gamma * (self.heard - self.public)

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        return loss.project(loss.moved(self._gossiped(w, net), w, -1 / self.inverse_step(t, loss)))


def _usual_gamma(compress: str) -> float:
    return 1.0 if compress == "none" else 0.1


@dataclass
class _Bandit(DcDogd):
    """A bandit method estimates g from values at distance `delta` along a random unit vector u.

    The model stays so far inside the ball that those points are in it.
    """

    compress: str = "none"
    delta: float | None = None

    queries: ClassVar[int]
    usual_delta: ClassVar[float]  # of the inner radius
    domains = DcDogd.domains | {"delta": POSITIVE}

    @classmethod
    def adapted(cls, method: Method, game: Game, width: int) -> Method:
        radius = game.problem.ball.inner_radius(width) if game.problem.ball else 1.0
        method = method.defaulting("delta", cls.usual_delta * radius, [d * radius for d in _DELTAS])
        if max(method.grid.get("delta", [method.params["delta"]])) >= radius:
            raise InputError(f"--method {method.spec}: delta must be below {radius:.6g}; lower it")
        return super().adapted(method, game, width)

    def _slopes(self, w: Array, reach: Array, loss: Any) -> Array:
        """Estimate for each node delta times the loss's slope along u, from values alone."""
        raise NotImplementedError

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        delta = self.delta or self.usual_delta * loss.inner_radius
        reach = net.rng.on_sphere(w.shape, delta)
        scale = w.shape[1] / delta**2 / self.inverse_step(t, loss)
        reach *= (scale * self._slopes(w, reach, loss))[:, None]
        return loss.project(self._gossiped(w, net) - reach, 1 - delta / loss.inner_radius)


@dataclass
class OnePoint(_Bandit):
    inv_step: float = 256.0

    traits = OnlineTraits(ball="needed", queries=1, n_vectors=10, draws=True)
    queries, usual_delta = 1, 0.5

    def _slopes(self, w: Array, reach: Array, loss: Any) -> Array:
        return loss.value(w + reach)


@dataclass
class TwoPoint(_Bandit):
    inv_step: float = 16.0

    traits = OnlineTraits(queries=2, n_vectors=10, draws=True)
    queries, usual_delta = 2, 0.01

    def _slopes(self, w: Array, reach: Array, loss: Any) -> Array:
        ahead, behind = loss.value(w + reach, w - reach)
        return (ahead - behind) / 2
