"""DOM, the decentralised online ADMM of Xu, Ling and Ribeiro (2015), and an asynchronous form.

The paper's formulas were not available to us; both updates are reconstructions.
"""

from dataclasses import dataclass

import numpy as np

from benchctl.arrays import Array
from benchctl.domains import POSITIVE, SHARE_OR_ALL
from benchctl.experiment.tuning import powers
from benchctl.online.losses import Loss
from benchctl.online.methods.schedule import Scheduled
from benchctl.online.network import Network
from benchctl.online.steps import dom_round


@dataclass
class Dom(Scheduled):
    """x_i <- argmin f_i(x) + <alpha_i, x> + rho sum_j |x - (x_i + x_j)/2|^2 + eta/2 |x - x_i|^2

    and then alpha_i += rho sum_j (x_i - x_j). That dual step waits for the next round, so that
    one broadcast serves both. With h the inverse step and d the mean degree, rho = theta h / (2d)
    and eta = (1 - theta) h; a `penalty` r gives the constant rho = r / (2d) and eta = h instead.
    """

    theta: float = 0.8
    penalty: float | None = None

    domains = Scheduled.domains | {"theta": SHARE_OR_ALL, "penalty": POSITIVE}
    grid = Scheduled.grid | {"theta": [0.03, 0.1, 0.3, 0.5, 0.8, 1.0]}

    def start(self, w: Array, net: Network) -> None:
        self.alpha, self._last_rho = np.zeros_like(w), 0.0

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        h = self.inverse_step(t, loss)
        if not net.mean_degree:
            rho, eta = 0.0, h
        elif self.penalty:
            rho, eta = self.penalty / (2 * net.mean_degree), h
        else:
            rho, eta = self.theta * h / (2 * net.mean_degree), (1 - self.theta) * h
        indptr, sources, heard = net.hear(w)
        out = np.empty(w.shape)
        dom_round(
            loss.samples, loss.at, loss.indices, loss.values, loss.kind, loss.kappa,
            indptr, sources, heard, net.degree,
            self._last_rho, rho, eta, w, self.alpha, out,
        )  # fmt: skip
        self._last_rho = rho
        return out


@dataclass
class AsyncDom(Scheduled):
    """Relaxed ADMM with a variable z for each directed edge, which a lost message leaves valid.

    Without faults it equals Dom with the same penalty. No regret bound is claimed.
    """

    penalty: float = 10.0

    domains = Scheduled.domains | {"penalty": POSITIVE}
    grid = Scheduled.grid | {"penalty": powers(3, -5, 8, 10)}
    survives_faults = True

    def start(self, w: Array, net: Network) -> None:
        self.z = np.zeros((len(net.edge_owner), w.shape[1]))

    def step(self, t: int, w: Array, loss: Loss, net: Network) -> Array:
        rho = self.penalty / (2 * max(net.mean_degree, 1))
        eta = self.inverse_step(net.own_time(t), loss)
        weight = eta + 2 * rho * net.degree[:, None]
        w = loss.prox((eta * w + net.edge_sum(self.z)) / weight, weight.ravel())
        received, is_new = net.exchange(4 * rho * w[net.edge_owner] - self.z)
        self.z[is_new] = (self.z[is_new] + received[is_new]) / 2
        return w
