"""Declare the options of `benchctl fpl`."""

from dataclasses import dataclass
from typing import Any

from benchctl.options.domains import POSITIVE, SHARE, one_of, whole
from benchctl.options.fields import method_option, option, tune_option
from benchctl.options.shared import Options


@dataclass(frozen=True, kw_only=True)
class FplOptions(Options):
    tau: tuple[float, ...] = option((0.05, 0.2), SHARE, "The limit on false positives.", "RATE")
    threshold_rule: tuple[str, ...] = option(
        (),
        one_of("oob", "oob-hard", "train", "umbrella"),
        "oob, oob-hard, train, or umbrella, the only guarantee; by default oob, but umbrella with "
        "--save.",
        "NAME",
    )
    delta: float = option(0.05, SHARE, "The umbrella's risk of passing tau.", "P")
    umbrella_unit: str = option(
        "groups",
        one_of("groups", "rows"),
        "groups, or rows if a group's rows are independent.",
        "UNIT",
    )
    tol: float = option(1e-4, SHARE, "The relative duality gap at which solvers stop.", "GAP")
    kernel: str = option(
        "linear", one_of("linear", "rbf"), "linear, or rbf for Nystrom features.", "NAME"
    )
    gamma: tuple[float, ...] = option(
        (), POSITIVE, "Fix rbf's gamma; else it is tuned.", "G", is_bare_if_single=True
    )
    rank: int = option(256, whole(1, 100_000), "The number of Nystrom landmarks.", "N")
    tune: int = tune_option(8)
    baseline_rounds: int | None = method_option(
        None, whole(1, 10), "The SVM's oob rounds above 5,000 rows; by default 1 for LibSVM.", "N"
    )

    @property
    def rules(self) -> tuple[str, ...]:
        """Return the threshold rules: by default the paper's, but a guarantee for a saved model."""
        return self.threshold_rule or ("umbrella" if self.save else "oob",)

    def recorded(self) -> dict[str, Any]:
        return super().recorded() | {"threshold_rule": self.rules}
