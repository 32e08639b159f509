"""Distributed subgradient methods, and the two reference rows."""

from dataclasses import dataclass

import numpy as np

from benchctl.arrays import Array
from benchctl.domains import POSITIVE, whole
from benchctl.online.losses import Loss
from benchctl.online.methods.schedule import INV_STEPS, Scheduled
from benchctl.online.network import Network


class Daol(Scheduled):
    """Average the neighbours, and step along the subgradient at the point before averaging."""

    survives_faults = True

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        return net.mix(w) - loss.subgradient(w) / self.inverse_step(net.own_time(t), loss)


@dataclass
class EpochDogd:
    """DAOL with a step that halves while the epochs double in length."""

    inv_step: float = 7.5
    first_epoch: int = 64

    domains = {"inv_step": POSITIVE, "first_epoch": whole(1)}
    grid = {"inv_step": [7.5 / 8 * c for c in INV_STEPS], "first_epoch": [4**k for k in range(7)]}
    survives_faults = True

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        epoch = np.floor(np.log2((net.own_time(t) - 1) // self.first_epoch + 1))
        return net.mix(w) - loss.subgradient(w) / (self.inv_step * 2**epoch)


class AdaptThenCombine(Scheduled):
    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        return net.mix(w - loss.subgradient(w) / self.inverse_step(t, loss))


class GradientTracking(Scheduled):
    """Each node also tracks the network's mean subgradient, so it sends two vectors a round."""

    def start(self, w: Array, net: Network) -> None:
        self.tracker = self._last = np.zeros_like(w)

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        gradient = loss.subgradient(w)
        self.tracker, self._last = net.mix(self.tracker) + gradient - self._last, gradient
        return net.mix(w - self.tracker / self.inverse_step(t, loss))


class Central(Scheduled):
    """One shared model that steps along the mean subgradient: what a server could do."""

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        return w - net.average(loss.subgradient(w)) / self.inverse_step(t, loss)


class Local(Scheduled):
    """No communication."""

    survives_faults = True

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        return w - loss.subgradient(w) / self.inverse_step(net.own_time(t), loss)
