"""In these methods nodes average their sums of subgradients z, and derive the model from those."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from benchctl.base.arrays import Array
from benchctl.methods.method import Method
from benchctl.online.game import Game
from benchctl.online.methods.schedule import Scheduled, UpdateRule
from benchctl.online.traits import OnlineTraits
from benchctl.options.domains import POSITIVE, between, whole

if TYPE_CHECKING:
    from benchctl.online.losses.loss import Loss
    from benchctl.online.network.net import Network


@dataclass
class Dogd(UpdateRule):
    """We read DOGD as distributed dual averaging with the prox function |x|^2 / 2.

    Its divisor has no mu t: the subgradient already holds the regulariser.
    """

    inv_step: float = 1.0
    power: float = 0.5

    traits = OnlineTraits(on_changing=True)
    domains = {"inv_step": POSITIVE, "power": between(0, 1)}

    def start(self, w: Array, net: Network) -> None:
        self.z = np.zeros_like(w)

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        self.z = loss.mixed(net, self.z, w, 1.0)
        return loss.project(self.z * (-1 / (self.inv_step * t**self.power)))


class RegularisedDogd(Scheduled):
    """This DOGD keeps the regulariser out of z, as mu t, which suits strongly convex losses."""

    traits = OnlineTraits(on_changing=True)

    def start(self, w: Array, net: Network) -> None:
        self.z = np.zeros_like(w)

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        self.z = loss.mixed(net, self.z, w, 1.0, regularised=False)
        return loss.project(self.z * (-1 / self.inverse_step(t, loss)))


@dataclass
class Docg(UpdateRule):
    """Online conditional gradient (Zhang, Zhao, Zhu, Hoi and Zhang 2017) never projects.

    The oracle sees z before this round's gradient. The paper's eta is 2 / (inv_step T^(3/4)).
    """

    inv_step: float = 1 / 16

    traits = OnlineTraits(on_changing=True, ball="needed")
    domains = {"inv_step": POSITIVE}

    def start(self, w: Array, net: Network) -> None:
        self.z = np.zeros_like(w)

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        vertex = loss.lmo(self.z + self.inv_step * net.rounds**0.75 * w)
        self.z = loss.mixed(net, self.z, w, 1.0)
        return w + (vertex - w) * (1 / np.sqrt(np.float64(t)))


@dataclass
class AdFtgl(Scheduled):
    """Follow the generalised leader with accelerated gossip (Wan et al. 2025).

    The model changes once a `block` of rounds, from the sums of the blocks before the last, which
    have been gossiped meanwhile with momentum `theta`. The paper has power = 0.
    """

    block: int = 1
    theta: float | None = None  # by default 1 / (1 + sqrt(1 - sigma_2^2))

    traits = OnlineTraits(n_vectors=10)
    domains = Scheduled.domains | {"block": whole(1), "theta": between(0, 1)}
    grid = Scheduled.grid | {"block": [2**k for k in range(7)]}

    @classmethod
    def adapted(cls, method: Method, game: Game, width: int) -> Method:
        theta = round(_momentum(game.topology.spectral_gap), 12)
        method = method.defaulting("theta", theta, [0.0, theta / 2, theta])
        return super().adapted(method, game, width)

    @property
    def opening_rounds(self) -> int:
        return self.block

    def start(self, w: Array, net: Network) -> None:
        self.z, self.z_before, self._block_sum = np.zeros((3, *w.shape))
        self._theta = _momentum(net.spectral_gap) if self.theta is None else self.theta
        self._is_first_block = True

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        self._block_sum = loss.moved(self._block_sum, w, 1.0, regularised=False)
        if not self._is_first_block:
            mixed = net.mix(self.z)
            self.z, self.z_before = mixed + self._theta * (mixed - self.z_before), self.z
        return loss.when(t % self.block == 0, lambda: self._end_block(t, w, loss), otherwise=w)

    def _end_block(self, t: int, w: Array, loss: Loss) -> Array:
        if not self._is_first_block:
            mu = loss.kappa if self.mu is None else self.mu
            w = loss.project(
                self.z * (-1 / (mu * (t - self.block) + self.inv_step * t**self.power))
            )
        self.z += self._block_sum
        self.z_before += self._block_sum
        self._block_sum.fill(0)
        self._is_first_block = False
        return w


def _momentum(spectral_gap: float) -> float:
    return 1 / (1 + math.sqrt(1 - (1 - spectral_gap) ** 2))
