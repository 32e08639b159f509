"""A trial is one row of the table. Its jobs are cached, shared and run in parallel."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Concatenate, Generic, ParamSpec, TypeAlias, TypeVar

import numpy as np
from scipy.special import logit

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import TrialError, describe
from benchctl.base.seeds import derive
from benchctl.cache.keys import FAMILIES, code_version, key_of
from benchctl.data.dataset import Dataset
from benchctl.data.split import GivenTestFile, Split, SplitPlan
from benchctl.data.splitter import Splitter
from benchctl.methods.contract import Classifier, Contract, Shape
from benchctl.methods.method import Method, Recipe
from benchctl.methods.user_code import Code
from benchctl.methods.users_metric import UsersMetric
from benchctl.model import Model, Scorer
from benchctl.model.layout import Layout
from benchctl.model.scored import Scored
from benchctl.numerics.solution import Evidence

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")  # a family's setting: what all methods share and none may tune

THREADED_ABOVE = 10_000  # rows
_LONG_LIBSVM_ROWS = 10_000
_FAST = (
    "LIBSVM may take minutes on this many rows; --baseline-solver fast solves the same problem in "
    "a small part of that time"
)


@dataclass(frozen=True, kw_only=True)
class SplitInfo:
    """This holds what planning knows of a split, which is all but its features."""

    dataset: Dataset
    plan: SplitPlan
    splitter: Splitter  # of the training rows
    y: Array
    test_rows: Array
    test_groups: Array | None
    reserved: Splitter  # of the negatives that are set apart for the umbrella
    X_bytes: int  # of the scaled training rows
    n_bytes: int  # of the whole split, at the peak of making it
    group_column: str | None = None  # by `group_column_of`

    @property
    def y_test(self) -> Array:
        return self.dataset.y[self.test_rows]

    @property
    def keeps_copies_apart(self) -> bool:
        """Tell whether no test row can be a copy of a training row."""
        is_drawn = self.plan.kind == "random" and not isinstance(self.plan.test, GivenTestFile)
        return is_drawn and self.dataset.copies_are_related

    @property
    def shape(self) -> Shape:
        return Shape(
            len(self.y), self.dataset.n_columns, self.X_bytes, len(self.dataset.classes) or 2
        )

    @property
    def log_odds_shift(self) -> float:
        """Find what moves log-odds back to the classes' mix before negatives were reserved.

        Without them, training saw too large a share of positives (Elkan 2001).
        """
        if not self.plan.reserve_negatives:
            return 0.0
        whole = self.dataset.y[replace(self.plan, reserve_negatives=False).rows(self.dataset)[0]]
        return float(logit(np.mean(whole > 0)) - logit(np.mean(self.y > 0)))

    def scored(self, scores: Array, **more: Any) -> Scored:
        """Set the scores beside the test rows. `more` are other fields of a Scored."""
        known: dict[str, Any] = {
            "y": self.y_test,
            "rows": self.test_rows,
            "groups": self.test_groups,
            "has_classes": bool(self.dataset.classes),
        }
        return Scored(scores=scores, **known | more)


@dataclass(frozen=True)
class Trial(Generic[S]):
    split: SplitInfo
    repeat: int
    fold: int | None
    setting: S
    method: Method


@dataclass(frozen=True)
class JobContext:
    """A job works with this context, in the worker."""

    split: Split
    seed: int  # of the repeat
    max_bytes: int  # beyond the split; no result may depend on it
    _kept: dict[Any, Any] = field(default_factory=dict)  # lasts as long as the split

    def build(self, recipe: Recipe, is_candidate: bool = False) -> Classifier:
        layout = Layout.of(self.split.preparation)
        classifier = recipe.build(derive(self.seed, "method"), self.max_bytes, layout=layout)
        classifier.is_candidate = is_candidate
        return classifier

    def shared(self, function: Callable[..., R], *arguments: Any) -> R:
        """Call `function(self, *arguments)`, or reuse its result from this split's last job."""
        if self._kept.get(function, [None])[0] != arguments:
            self._kept.pop(function, None)
            self._kept[function] = arguments, function(self, *arguments)
        return self._kept[function][1]


@dataclass(frozen=True)
class Job(Generic[R]):
    """A job calls `function(context, *arguments)`, which returns dataclasses, arrays or numbers."""

    function: Callable[..., R]
    arguments: tuple[Any, ...]
    threaded: bool = False  # it gains from the cores that are idle
    collective: bool = False  # every MPI rank runs it
    is_urgent: bool = False  # it is on the run's longest path
    is_early: bool = False  # it is only started now; a later batch will wait for it
    may_fail: bool = False  # its trial is then sent the Failure, and goes on
    notice: str = ""  # for the user, if it has to be computed

    @property
    def recipes(self) -> list[Recipe]:
        return [each for each in self.arguments if isinstance(each, Recipe)]

    @property
    def code(self) -> Code | None:
        """Return the user's code that it runs: a method, or else a part of a built-in one."""
        plugins = [each.function for each in self.arguments if isinstance(each, UsersMetric)]
        plugins += [plugin for recipe in self.recipes for plugin in recipe.plugins.values()]
        holders: list[Any] = [*self.recipes, *plugins]
        return next(filter(None, (each.code for each in holders)), None)

    def key(self, plan: SplitPlan) -> str:
        """Return its key in the cache. A user's method may build on any family's estimators."""
        module = self.function.__module__
        names = [module, *(recipe.target for recipe in self.recipes)]
        packages = FAMILIES if self.code else sorted({name.split(".")[1] for name in names})
        version = code_version(*packages)
        return key_of(version, module, self.function.__qualname__, plan, self.arguments)

    def run_as(self, method: Contract, n_rows: int, threaded: bool = False) -> "Job[R]":
        """Give it the urgency, threads and notice that suit the method's fit on so many rows."""
        if method.row_limit is None:
            return replace(self, threaded=threaded)
        return replace(self, is_urgent=True, notice=_FAST if n_rows > _LONG_LIBSVM_ROWS else "")


def job(
    function: Callable[Concatenate[JobContext, P], R], *arguments: P.args, **_: P.kwargs
) -> Job[R]:
    """Make a job. Its arguments are given by position, and checked against the signature."""
    return Job(function, arguments)


@dataclass(frozen=True)
class Done(Generic[R]):
    value: R
    seconds: float
    threads: int
    inputs: dict[str, str | None] = field(default_factory=dict)  # what a user's code read


@dataclass(frozen=True)
class Fitted:
    """This holds one fit, and what it made of the test rows."""

    evidence: Evidence
    seconds: float
    test_scores: Array
    scorer: Scorer | None  # None if it is costly to keep, and not to be saved
    facts: dict[str, float]
    note: str

    @classmethod
    def of(cls, classifier: Classifier, seconds: float, X_test: Matrix, keep: bool) -> "Fitted":
        scores, scorer = classifier.decision_function(X_test), None
        try:
            scorer = classifier.scorer() if keep else None
        except Exception as error:
            raise TrialError(
                f"its model cannot be pickled for --save ({describe(error)})"
            ) from error
        return cls(
            classifier.evidence_, seconds, scores, scorer, classifier.facts_, classifier.note_
        )


@dataclass(frozen=True)
class Failure:
    status: str  # failed or timeout
    message: str
    traceback: str = ""


# Yields batches of jobs, and is sent each batch's results.
Steps: TypeAlias = Generator[Sequence[Job[Any]], list[Any], R]


def run_job(one: Job[R]) -> Steps[Done[R]]:
    [done] = yield [one]
    return done


def run_jobs(jobs: Sequence[Job[R]]) -> Steps[list[Done[R]]]:
    return (yield jobs)


@dataclass(frozen=True)
class Candidate:
    params: dict[str, Any]  # the tuned ones
    loss: float  # infinite if it diverged, collapsed or failed
    seconds: float
    error: str = ""


@dataclass(frozen=True)
class Tuning:
    criterion: str = ""
    candidates: list[Candidate] = field(default_factory=list)
    chosen: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    why_untuned: str = ""  # although it has parameters, and the run has a budget


@dataclass(frozen=True)
class TrialResult:
    """This holds what a trial found. The pipeline adds the metrics of `scored` to `row`."""

    row: dict[str, Any]
    notes: list[str] = field(default_factory=list)  # sentences for the column `message`
    curve: dict[str, Any] = field(default_factory=dict)  # equally long columns
    scored: Scored | None = None
    tuning: Tuning = field(default_factory=Tuning)
    model: Model | None = None

    @property
    def message(self) -> str:
        return ". ".join(dict.fromkeys(filter(None, self.notes)))
