"""One step-size schedule for every method: the step is 1 / (mu t + inv_step t^power)."""

from dataclasses import dataclass
from typing import Any

from benchctl.domains import NON_NEGATIVE, between
from benchctl.experiment.tuning import powers
from benchctl.online.losses import Loss

INV_STEPS = powers(2, -10, 30)


@dataclass
class Scheduled:
    """power = 1/2 suits convex losses; inv_step = 0 is the strongly convex 1 / (kappa t)."""

    inv_step: float = 2.0
    power: float = 0.5
    mu: float | None = None  # kappa, unless given

    domains = {"inv_step": NON_NEGATIVE, "power": between(0, 1), "mu": NON_NEGATIVE}
    grid = {"inv_step": INV_STEPS}
    # Whether the update stays sound on last-heard values, and when nodes sleep.
    survives_faults = False

    def inverse_step(self, t: Any, loss: Loss) -> Any:
        return (loss.kappa if self.mu is None else self.mu) * t + self.inv_step * t**self.power
