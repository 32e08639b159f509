"""DOGD, read as distributed dual averaging with the prox function |x|^2 / 2."""

from dataclasses import dataclass

import numpy as np

from benchctl.arrays import Array
from benchctl.domains import POSITIVE, between
from benchctl.online.losses import Loss
from benchctl.online.methods.schedule import Scheduled
from benchctl.online.network import Network


@dataclass
class Dogd:
    """Its divisor has no mu t: the subgradient already holds the regulariser."""

    inv_step: float = 1.0
    power: float = 0.5

    domains = {"inv_step": POSITIVE, "power": between(0, 1)}
    grid = Scheduled.grid
    survives_faults = False

    def start(self, w: Array, net: Network) -> None:
        self.z = np.zeros_like(w)

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        self.z = net.mix(self.z) + loss.subgradient(w)
        return self.z / -(self.inv_step * t**self.power)


class RegularisedDogd(Scheduled):
    """The regulariser stays out of z and enters as mu t, which suits strongly convex losses."""

    def start(self, w: Array, net: Network) -> None:
        self.z = np.zeros_like(w)

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        self.z = net.mix(self.z) + loss.subgradient(w, regularised=False)
        return self.z / -self.inverse_step(t, loss)
