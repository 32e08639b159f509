"""Declare the options of `benchctl klr`."""

from dataclasses import dataclass
from typing import Any

from benchctl.base.errors import InputError
from benchctl.options.domains import CODE, FLAG, POSITIVE, SHARE, Domain, between, one_of, whole
from benchctl.options.fields import assignment, data_option, option, tune_option
from benchctl.options.shared import Options

KERNELS = ("linear", "poly", "rbf", "sigmoid", "laplace", "laplace-l1")
BALANCED = "balanced"

_KERNEL_NUMBER = Domain(
    "0 to 3", lambda value: str(value) in ("0", "1", "2", "3"), lambda value: KERNELS[int(value)]
)


@dataclass(frozen=True, kw_only=True)
class KlrOptions(Options):
    kernel: str = option(
        "rbf",
        one_of(*KERNELS) | _KERNEL_NUMBER | CODE,
        "linear, poly, rbf or sigmoid, or 0 to 3; laplace, laplace-l1, or FILE.py:function.",
        "NAME",
        "-t",
    )
    cost: tuple[float, ...] = option(
        (), POSITIVE, "Fix C; else it is tuned from 1.", "C", "-c", is_bare_if_single=True
    )
    gamma: tuple[float, ...] = option(
        (),
        POSITIVE,
        "Fix gamma; else it is tuned, usually from 1/features.",
        "G",
        "-g",
        is_bare_if_single=True,
    )
    degree: int = option(3, whole(1, 20), "Of the polynomial kernel.", "D", "-d")
    coef0: float = option(0.0, between(-1e12, 1e12), "Of the poly and sigmoid kernels.", "R", "-r")
    intercept: bool = option(True, FLAG, "Fit an intercept. An SVM always does.")
    tol: float = option(1e-6, SHARE, "The relative duality gap at which KLR stops.", "GAP")
    all_classes: bool = data_option(
        False, FLAG, "Keep every class, where the catalogue names a positive one."
    )
    tune: int = tune_option(12)
    weight: tuple[str, ...] = option(
        (), assignment("LABEL=W") | one_of(BALANCED), "A class's weight; or balanced.", "LABEL=W"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.all_classes and self.positive is not None:
            raise InputError("--positive makes two classes, and --all-classes keeps all; give one")


def costs_of(lambdas: Any, costs: Any) -> list[float]:
    """Convert each --lambda L to the cost C = 1 / (2 L). It is refused beside --cost."""
    if costs:
        raise InputError("--lambda is another way to give --cost; give only one")
    listed = lambdas if isinstance(lambdas, list) else [lambdas]
    return [1 / (2 * between(1e-29, 1e29).check("--lambda", each)) for each in listed]
