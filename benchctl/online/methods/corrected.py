"""These gradient methods correct for unlike data with duals alpha, which sum to zero."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from benchctl.base.arrays import Array
from benchctl.methods.method import Method
from benchctl.online.game import Game
from benchctl.online.methods.schedule import Scheduled
from benchctl.online.traits import OnlineTraits
from benchctl.options.domains import between, one_of

if TYPE_CHECKING:
    from benchctl.online.losses.loss import Loss
    from benchctl.online.network.net import Network

_DUALS = [0.03, 0.1, 0.3, 1.0]


@dataclass
class LinearDom(Scheduled):
    """This form of DOM is ours: it linearises the loss, and uses Metropolis weights W.

    alpha <- alpha + dual/2 h_(t-1) (w - Ww),    w <- Ww - (alpha + g) / h_t
    """

    dual: float = 1.0

    domains = Scheduled.domains | {"dual": between(0, 1)}
    grid = Scheduled.grid | {"dual": _DUALS}

    def start(self, w: Array, net: Network) -> None:
        self.alpha = np.zeros_like(w)

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        h, mixed = self.inverse_step(t, loss), net.mix(w)
        self.alpha += self.dual / 2 * self.inverse_step(t - 1, loss) * (w - mixed)
        mixed -= self.alpha * (1 / h)
        return loss.project(loss.moved(mixed, w, -1 / h))


@dataclass
class Nids(Scheduled):
    """This is NIDS (Li, Shi and Yan 2019), or exact diffusion, in our form for a varying step.

        v = w - (g + alpha + nu) / h,    alpha <- alpha + dual/2 h (v - Wv)
        z = (v + Wv) / 2 + nu / h,       w <- project(z),    nu <- h (z - w)

    nu is the constraint's multiplier. mixing="full" has Wv in place of (v + Wv) / 2.
    """

    mixing: str = "lazy"
    dual: float = 1.0

    traits = OnlineTraits(n_vectors=9)
    domains = Scheduled.domains | {"mixing": one_of("lazy", "full"), "dual": between(0, 1)}

    @classmethod
    def adapted(cls, method: Method, game: Game, width: int) -> Method:
        if method.params["mixing"] == "full":
            method = method.defaulting("dual", 1.0, _DUALS)
        return super().adapted(method, game, width)

    def start(self, w: Array, net: Network) -> None:
        self.alpha = np.zeros_like(w)
        self.nu: Array | None = None

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        h = self.inverse_step(t, loss)
        duals = self.alpha if self.nu is None else self.alpha + self.nu
        v = loss.moved(w - duals * (1 / h), w, -1 / h)
        z = net.mix(v)
        v -= z
        self.alpha += self.dual / 2 * h * v
        if self.mixing == "lazy":
            z += 0.5 * v
        if self.nu is not None:
            z += self.nu * (1 / h)
        following = loss.project(z)
        self.nu = None if following is z else h * (z - following)
        return following
