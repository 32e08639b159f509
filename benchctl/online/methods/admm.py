"""DOM is the decentralised online ADMM of Xu, Ling and Ribeiro (2015); one form is asynchronous.

The paper's formulas were not available to us; both updates are reconstructions. In a ball, the
primal step is the exact constrained minimiser, which a projection of the free one is not.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.methods.contract import powers
from benchctl.methods.method import Method
from benchctl.online.game import Game
from benchctl.online.methods.schedule import Scheduled
from benchctl.online.traits import OnlineTraits
from benchctl.options.domains import POSITIVE, SHARE_OR_ALL

if TYPE_CHECKING:
    from benchctl.online.losses.loss import Loss
    from benchctl.online.network.net import Network


@dataclass
class Dom(Scheduled):
    """DOM takes a proximal step on each node's loss, and a dual step towards consensus.

    x_i <- argmin f_i(x) + <alpha_i, x> + rho sum_j |x - (x_i + x_j)/2|^2 + eta/2 |x - x_i|^2

    and then alpha_i += rho sum_j (x_i - x_j). That dual step waits for the next round, so that
    one broadcast serves both. With h the inverse step and d the mean degree, rho = theta h / (2d)
    and eta = (1 - theta) h; a `penalty` r gives the constant rho = r / (2d) and eta = h instead.
    """

    theta: float = 0.8
    penalty: float | None = None

    domains = Scheduled.domains | {"theta": SHARE_OR_ALL, "penalty": POSITIVE}
    grid = Scheduled.grid | {"theta": [0.03, 0.1, 0.3, 0.5, 0.8, 1.0]}

    @classmethod
    def adapted(cls, method: Method, game: Game, width: int) -> Method:
        given = {k for k, each in method.parameters.items() if each.is_fixed or each.is_users_grid}
        if given >= {"theta", "penalty"}:
            raise InputError(f"--method {method.spec}: penalty replaces theta; give only one")
        method = method.without("theta" if "penalty" in given else "penalty")
        return super().adapted(method, game, width)

    def start(self, w: Array, net: Network) -> None:
        self.alpha = np.zeros_like(w)

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        last_rho = self._weights(t - 1, loss, net)[0]
        return loss.dom_round(net, last_rho, *self._weights(t, loss, net), w, self.alpha)

    def _weights(self, t: int, loss: Loss, net: Network) -> tuple[float, float]:
        h = self.inverse_step(t, loss)
        if not net.mean_degree:
            return 0.0, h
        if self.penalty:
            return self.penalty / (2 * net.mean_degree), h
        return self.theta * h / (2 * net.mean_degree), (1 - self.theta) * h


@dataclass
class AsyncDom(Scheduled):
    """This relaxed ADMM has a variable z for each directed edge, which survives a lost message.

        x_i <- argmin f_i(x) - <sum_j z_ij, x> + rho d_i |x|^2 + eta/2 |x - x_i|^2
        z_ji <- (z_ji + 4 rho x_i - z_ij) / 2, when that message arrives

    Without faults it equals Dom with the same penalty. No regret bound is claimed.
    """

    penalty: float = 10.0

    traits = OnlineTraits(survives_faults=True, has_edge_state=True, stands_in="faults")
    domains = Scheduled.domains | {"penalty": POSITIVE}
    grid = Scheduled.grid | {"penalty": powers(3, -5, 8, 10)}

    def start(self, w: Array, net: Network) -> None:
        self.z = np.zeros((len(net.edge_owner), w.shape[1]))
        self._inbox = (np.zeros_like(self.z), np.zeros(len(self.z), bool))

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        rho = self.penalty / (2 * max(net.mean_degree, 1))
        eta = self.inverse_step(net.own_time(t), loss)
        w, messages = loss.edge_round(net, rho, eta, w, self.z, self._inbox)
        self._inbox = net.exchange(messages)
        return w
