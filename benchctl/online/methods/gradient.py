"""These are the distributed subgradient methods and two references. g is the subgradient at w."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from benchctl.base.arrays import Array
from benchctl.online.methods.schedule import INV_STEPS, Scheduled, UpdateRule
from benchctl.online.traits import ANYWHERE, OnlineTraits
from benchctl.options.domains import POSITIVE, whole

if TYPE_CHECKING:
    from benchctl.online.losses.loss import Loss
    from benchctl.online.network.net import Network


class Daol(Scheduled):
    """DAOL mixes, then steps: w <- mix(w) - g / h (Yan, Sundaram, Vishwanathan and Qi 2013)."""

    traits = OnlineTraits(survives_faults=True, on_changing=True)

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        return loss.project(loss.mixed(net, w, w, -1 / self.inverse_step(net.own_time(t), loss)))


@dataclass
class EpochDogd(UpdateRule):
    """This DAOL halves its step while the epochs double in length (Tsianos and Rabbat 2012)."""

    inv_step: float = 7.5
    first_epoch: int = 64

    traits = Daol.traits
    domains = {"inv_step": POSITIVE, "first_epoch": whole(1)}
    grid = {"inv_step": [7.5 / 8 * c for c in INV_STEPS], "first_epoch": [4**k for k in range(7)]}

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        n_firsts = (net.own_time(t) - 1) // self.first_epoch + 1
        epoch = np.frexp(np.float64(n_firsts))[1] - 1
        return loss.project(loss.mixed(net, w, w, -1 / (self.inv_step * 2.0**epoch)))


class AdaptThenCombine(Scheduled):
    """Each node steps first and mixes afterwards: w <- mix(w - g / h)."""

    traits = OnlineTraits(on_changing=True)

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        return loss.project(net.mix(loss.moved(w, w, -1 / self.inverse_step(t, loss))))


class GradientTracking(Scheduled):
    """Each node also tracks the network's mean subgradient, so it sends two vectors a round.

    The step comes before the averaging, as in Pu and Nedic (2021), and not after it as in DIGing.
    """

    traits = OnlineTraits(on_changing=True)

    def start(self, w: Array, net: Network) -> None:
        self.tracker, self._last = np.zeros((2, *w.shape))

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        gradient, tracker = loss.subgradient(w), net.mix(self.tracker)
        tracker += gradient
        tracker -= self._last
        self.tracker, self._last = tracker, gradient
        return loss.project(net.mix(w - tracker * (1 / self.inverse_step(t, loss))))


class Push(Scheduled):
    """Subgradient-push (Nedic and Olshevsky 2015) sets u <- A(u - g / h), y <- Ay, w = u / y."""

    traits = OnlineTraits(on_directed=True, on_changing=True, ball="unsound", stands_in="directed")

    def start(self, w: Array, net: Network) -> None:
        self.u, self.y = np.zeros_like(w), np.ones((len(w), 1))

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        self.u = net.push(loss.moved(self.u, w, -1 / self.inverse_step(t, loss)))
        self.y = net.push(self.y)
        return self.u * (1 / self.y)


class Central(Scheduled):
    """One shared model steps along the mean subgradient, as a server could make it do."""

    traits = replace(ANYWHERE, survives_faults=False, is_central=True)

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        following = loss.moved(w, w, -1 / self.inverse_step(t, loss))
        following[:] = loss.project(net.average(following))
        return following


class Local(Scheduled):
    """Each node learns from its own samples alone, and sends nothing."""

    traits = ANYWHERE

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        return loss.project(loss.moved(w, w, -1 / self.inverse_step(net.own_time(t), loss)))
