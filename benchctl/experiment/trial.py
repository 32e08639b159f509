"""A trial is one row of the table. Its jobs are cached, shared and run in parallel."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from benchctl.arrays import Array
from benchctl.data.dataset import Dataset
from benchctl.data.splits import Split, SplitPlan
from benchctl.experiment.method import Method

T = TypeVar("T")

Setting: TypeAlias = dict[str, Any]  # what all methods share and none may tune
Result: TypeAlias = dict[str, Any]  # of a job: arrays, and values that JSON can hold


@dataclass(frozen=True)
class Sample:
    """What planning knows of a split: all but its features."""

    dataset: Dataset
    plan: SplitPlan
    y: Array
    y_test: Array
    n_reserved: int
    X_bytes: int  # of the scaled training rows
    n_bytes: int  # of the whole split, at the peak of making it


@dataclass(frozen=True)
class Trial:
    sample: Sample
    repeat: int
    setting: Setting
    method: Method


@dataclass(frozen=True)
class Bench:
    """What a job works with, in the worker."""

    split: Split
    seed: int  # of the repeat
    max_bytes: int  # beyond the split; no result may depend on it


@dataclass(frozen=True)
class Job:
    """`function(bench, **arguments)`. The result also gets `threads`, and `job_seconds` in all."""

    function: Callable[..., Result]
    arguments: dict[str, Any]
    threaded: bool = False  # it gains from the cores that are idle
    collective: bool = False  # every MPI rank runs it


# Yields batches of jobs, and is sent each batch's results.
Steps: TypeAlias = Generator[list[Job], list[Result], T]


@dataclass(frozen=True)
class Outcome:
    """The row's measured columns, and its curve as equally long columns."""

    row: dict[str, Any]
    curve: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Failure:
    status: str  # failed or timeout
    message: str
    traceback: str = ""


def joined(*messages: str | None) -> str:
    return ". ".join(dict.fromkeys(filter(None, messages)))
