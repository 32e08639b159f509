"""Define what the pipeline asks of a method. Built-in ones answer, and an adapter for users'."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

from benchctl.base.arrays import Array, Matrix
from benchctl.base.memory import MB
from benchctl.base.timing import stopwatch
from benchctl.data.splitter import Splitter
from benchctl.metrics.declared import PARTIAL_AUC, TPR_AT_TAU
from benchctl.metrics.metric import Metric
from benchctl.model import Scorer
from benchctl.numerics.solution import Evidence
from benchctl.options.domains import Domain

BASELINE = "baseline"
Scale: TypeAlias = Literal["none", "log-odds", "platt"]
OwnRule: TypeAlias = Literal["bias", "holdout"] | None


@dataclass(frozen=True)
class Shape:
    """A shape is the size of the rows that a method is to be fitted on."""

    n_rows: int
    width: int
    X_bytes: int
    n_classes: int = 2

    def of_rows(self, n_rows: int) -> "Shape":
        return dataclasses.replace(
            self, n_rows=n_rows, X_bytes=self.X_bytes * n_rows // self.n_rows
        )


@dataclass(frozen=True, order=True)
class Need:
    """A need is the memory of a fit beyond its rows, with a way to do with less."""

    n_bytes: int
    remedy: str = "use fewer rows"


class Contract:
    """A method is a dataclass. Its fields are its parameters and the options that it reads.

    Constructing one must be quick, since planning does so to ask it these questions.
    """

    domains: ClassVar[dict[str, Domain]] = {}  # the values that its parameters may take
    grid: ClassVar[dict[str, list[Any]]] = {}  # those that tuning tries
    is_multiclass = False  # it takes more than two classes, and then scores each of them

    @property
    def uses(self) -> set[str]:
        """List the options and parameters that have an effect on it, as it was constructed."""
        return {each.name for each in dataclasses.fields(self)}  # type: ignore[arg-type]

    @property
    def row_limit(self) -> int | None:
        """Return the most rows that it trains on.

        A method with a limit is slow, and starts first.
        """
        return None

    def objection(self) -> str | None:
        """Say why it cannot run as it was constructed, and what can."""
        return None

    def is_too_slow(self, shape: Shape) -> bool:
        """Tell whether it should run on so many rows only when it is named."""
        return False

    def required_bytes(self, shape: Shape) -> Need:
        return Need(
            3 * shape.X_bytes + 400 * shape.width + 75 * shape.n_classes * shape.n_rows + 32 * MB
        )

    def around(self, construct: Callable[[], Any]) -> Any:
        """As an adapter, return what a job runs in place of the user's object."""
        return construct()


class Classifier(Contract):
    """`fit` gets labels of -1 and +1, or 0 to k - 1, and leaves `scorer_` and `evidence_`."""

    # How its scores become probabilities: not at all, as log-odds, or by Platt's fitted sigmoid.
    link: Scale = "none"
    folds: int = 5  # on which that sigmoid is fitted
    starts_from: str | None = None  # BASELINE, if it tunes and fits that SVM and goes on from it
    # Under a limit on false positives: what tuning judges it by, with a second metric for ties;
    criteria: ClassVar[tuple[Metric, ...]] = (TPR_AT_TAU, PARTIAL_AUC)
    # and, in place of the setting's rule, its own bias or a threshold from one held-out third.
    own_rule: ClassVar[OwnRule] = None
    # and whether fpl's options, above all --kernel, reach it. The others bring their own settings.
    follows_setting: ClassVar[bool] = False
    is_candidate = False  # tuning will only score this fit, so it may skip a last polish
    is_costly_to_keep = False  # so its scorer is made only for --save

    scorer_: Scorer
    evidence_: Evidence = Evidence()
    collapsed_ = False  # w = 0 was optimal
    beta_: Array | None = None  # an SVM's coefficients of each row, from which others can start
    facts_: dict[str, float] = {}  # for the family's columns of results.csv
    note_ = ""  # for the row's message
    _splitter: Splitter | None = None

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> None:
        raise NotImplementedError

    def decision_function(self, X: Matrix) -> Array:
        return self.scorer_(X)

    def scorer(self) -> Scorer:
        """Return the fitted scorer in a form that can be stored."""
        return self.scorer_

    def max_rounds(self, n_rows: int) -> int | None:
        """Return the most out-of-bootstrap rounds that it runs on so many rows."""
        return None

    def splitter(self, y: Array) -> Splitter:
        """Return what divides the rows of the fit, for a method that holds some out."""
        return self._splitter or Splitter(y)

    def timed_fit(self, X: Matrix, rows: Splitter, weights: Array | None = None) -> float:
        """Fit, and return the seconds that it took."""
        self._splitter, y = rows, rows.y
        with stopwatch() as elapsed:
            self.fit(X, y) if weights is None else self.fit(X, y, weights)
        return elapsed.seconds


def powers(base: float, low: int, high: int, centre: float = 1.0) -> list[float]:
    return [centre * float(base) ** exponent for exponent in range(low, high + 1)]
