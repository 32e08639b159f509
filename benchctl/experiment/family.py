"""What a family of algorithms gives the pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, TypeVar

import pandas as pd

from benchctl.experiment.contract import CLASSIFIER_CLAUSES, Clauses
from benchctl.experiment.method import Method
from benchctl.experiment.trial import Outcome, Sample, Setting, Steps, Trial
from benchctl.options import Options

FamilyOptions = TypeVar("FamilyOptions", bound=Options)

LOWER, HIGHER = "lower", "higher"
BASELINE = "libsvm"


class Family(ABC, Generic[FamilyOptions]):
    name: ClassVar[str]
    methods: ClassVar[Mapping[str, type]]  # the built-in ones, the baseline among them
    contract: ClassVar[list[tuple[str, ...]]]  # a user's class needs one name out of each tuple
    # Its own columns. A direction marks a metric that is summarised, ranked and tested.
    columns: ClassVar[dict[str, str | None]]
    curve_columns: ClassVar[list[str]]
    # The parts of the setting that a user's constructor gets if it names them, with sample values.
    supplied: ClassVar[dict[str, Any]] = {}

    def __init__(self, options: FamilyOptions) -> None:
        self.options = options

    @classmethod
    def clauses(cls, method_name: str) -> Clauses:
        """What `benchctl check` tests."""
        return CLASSIFIER_CLAUSES

    @property
    def takes_real_targets(self) -> bool:
        return False

    @property
    def other_inputs(self) -> dict[str, str]:
        """A hash for each file that a setting names, by its path."""
        return {}

    @abstractmethod
    def settings(self) -> list[Setting]:
        """Every combination of the repeatable options."""

    @abstractmethod
    def usual(self, sample: Sample, setting: Setting) -> list[str]:
        """The methods that run when none is named."""

    def objection(self, method: Method, setting: Setting) -> str | None:
        """Why the method cannot run in this setting, and what can."""
        return None

    def setting_for(self, method: Method, setting: Setting) -> Setting:
        return setting

    def reserves_negatives(self, setting: Setting) -> bool:
        return False

    @abstractmethod
    def prepare(self, trial: Trial) -> Method:
        """Refuse a trial that cannot run, or fit its method to the setting, flags and data."""

    @abstractmethod
    def memory(self, trial: Trial) -> tuple[int, str]:
        """The bytes that its largest job needs beyond the split, and how to need fewer."""

    @abstractmethod
    def evaluate(self, trial: Trial) -> Steps[Outcome]:
        """Tune on training rows, fit and score."""

    def finish(self, results: pd.DataFrame, curves: pd.DataFrame) -> None:
        """Fill in the columns that compare rows."""
