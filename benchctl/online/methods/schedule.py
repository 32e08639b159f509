"""The built-in methods share these bases, and the step size 1 / (mu t + inv_step t^power)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from benchctl.base.errors import InputError
from benchctl.methods.contract import Contract, powers
from benchctl.methods.method import Method
from benchctl.online.game import Game
from benchctl.online.traits import OnlineTraits
from benchctl.options.domains import NON_NEGATIVE, between

if TYPE_CHECKING:  # planning reads these classes, and must not wait for the compiler to load
    from benchctl.online.losses.loss import Loss

INV_STEPS = powers(2, -10, 30)


class UpdateRule(Contract):
    """An online method has `step(t, w, loss, net)`, and perhaps `start(w, net)`."""

    traits = OnlineTraits()
    grid: ClassVar[dict[str, list[Any]]] = {"inv_step": INV_STEPS}

    @property
    def opening_rounds(self) -> int:
        """Count the first rounds, whose steps differ from the later ones and are not recorded."""
        return 0

    @classmethod
    def adapted(cls, method: Method, game: Game, width: int) -> Method:
        """Give the method the defaults that depend on the game, or refuse its parameters."""
        return method


@dataclass
class UserRule(UpdateRule):
    """This adapter answers for a user's class, which the driver runs as it is."""

    traits: OnlineTraits


@dataclass
class Scheduled(UpdateRule):
    """This rule's step size is 1 / (mu t + inv_step t^power).

    power = 1/2 suits convex losses; inv_step = 0 is the strongly convex 1 / (kappa t).
    """

    inv_step: float = 2.0
    power: float = 0.5
    mu: float | None = None  # kappa, unless given

    domains = {"inv_step": NON_NEGATIVE, "power": between(0, 1), "mu": NON_NEGATIVE}

    @classmethod
    def adapted(cls, method: Method, game: Game, width: int) -> Method:
        if method.params["inv_step"] == 0 and method.params["mu"] == 0:
            raise InputError(f"--method {method.spec}: the step is infinite; raise mu or inv_step")
        return method

    def inverse_step(self, t: Any, loss: "Loss") -> Any:
        return (loss.kappa if self.mu is None else self.mu) * t + self.inv_step * t**self.power
