"""Define what a family of algorithms gives the pipeline."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

from benchctl.base.errors import InputError
from benchctl.base.places import Places
from benchctl.data.dataset import Dataset
from benchctl.experiment.trial import SplitInfo, Steps, Trial, TrialResult
from benchctl.methods.builtin import Builtin
from benchctl.methods.checks import CLASSIFIER_CLAUSES, MULTICLASS_CLAUSES, Clauses
from benchctl.methods.contract import Contract, Need
from benchctl.methods.method import Method
from benchctl.methods.plugin import Plugin
from benchctl.methods.resolve import Resolver, Source
from benchctl.methods.user_code import Code
from benchctl.methods.users_metric import Criterion, UsersMetric
from benchctl.metrics.columns import Column
from benchctl.metrics.metric import METRICS, Metric, metrics_of
from benchctl.options import Options
from benchctl.options.domains import CODE

log = logging.getLogger(__name__)

LIBSVM, FAST_SVM = "libsvm", "svm"  # every family has these two rows
MAX_FULL_SVM_ROWS = 200_000  # beyond, our solver takes longer than LIBSVM does on its sample

O = TypeVar("O", bound=Options)  # noqa: E741
S = TypeVar("S")


class Family(ABC, Generic[O, S]):
    name: ClassVar[str]
    builtins: ClassVar[Sequence[Builtin]]
    own_method: ClassVar[str]  # the one that the family is about, which a verdict must place
    required: ClassVar[list[tuple[str, ...]]]  # a user's class needs one name out of each tuple
    # The parts of the setting that a user's constructor gets if it names them, with sample values.
    supplied: ClassVar[dict[str, Any]] = {}
    # The options that have an effect only through a method that `uses` them.
    method_options: ClassVar[set[str]] = {"baseline_rows", "baseline_solver"}
    setting_columns: Sequence[Column]  # one for each field of its setting
    columns: ClassVar[Sequence[Column]]  # of results.csv, besides the metrics of the test scores
    curve_columns: ClassVar[Sequence[Column]]
    shown: ClassVar[Sequence[str]]  # in the printed table
    ranked: ClassVar[Sequence[str]]  # over data sets; the first is the headline metric
    takes_many_classes: ClassVar[bool] = False
    tunes_on_held_out_rows: ClassVar[bool] = False
    model_metrics: ClassVar[dict[str, str]] = {}  # the saved model's columns, if not the usual ones

    def __init__(self, options: O, places: Places | None = None) -> None:
        self.options, self.places = options, places or Places()
        self._resolver = Resolver(
            self.builtins, self.required, self.supplied, self.adapter_for, self.places
        )
        self._builtins: dict[str, Source] = {}
        self.plugin = cache(partial(Plugin.of, places=self.places))
        if options.train_rows:
            self.setting_columns = [
                *self.setting_columns,
                Column("train_rows", "whole", decimals=0),
            ]
        self.tune_metric = self._tune_metric(options.tune_metric) if options.tune_metric else None

    @property
    def metrics(self) -> list[Metric]:
        """List the family's own metrics, and then those that only this run asked for."""
        usual, chosen = metrics_of(self.name), METRICS.get(self.options.metric or "")
        on_request = [chosen] if chosen and self.name in chosen.on_request_by else []
        return [*usual, *on_request, *(each.declared for each in self.users_metrics)]

    @cached_property
    def users_metrics(self) -> list[UsersMetric]:
        given = filter(CODE.holds, dict.fromkeys([self.options.metric, self.options.tune_metric]))
        found = [UsersMetric.of(self.plugin(spec)) for spec in given]
        taken = {
            *METRICS,
            *(each.name for each in [*self.setting_columns, *self.columns, *self.curve_columns]),
        }
        for each in found:
            if each.name in taken:
                raise InputError(
                    f"{each.function}: a column has that name already; rename the function"
                )
            taken.add(each.name)
        return found

    @property
    def verdict_metric(self) -> str:
        chosen = self.options.metric
        return self.users_metrics[0].name if CODE.holds(chosen) else chosen or self.ranked[0]

    def _tune_metric(self, given: str) -> Criterion:
        if not self.tunes_on_held_out_rows:
            raise InputError(
                f"--tune-metric: {self.name} tunes on the loss of its own pass; leave it out"
            )
        if CODE.holds(given):
            return self.users_metrics[-1]
        known = [
            m.name for m in METRICS.values() if self.name in (*m.reported_by, *m.on_request_by)
        ]
        if given not in known:
            raise InputError(
                f"--tune-metric {given}: no such metric; give FILE.py:function, or one of "
                + ", ".join(known)
            )
        return given

    def resolve(self, given: Any) -> Source:
        if not (isinstance(given, str) and any(given == each.name for each in self.builtins)):
            return self._resolver(given)
        if given not in self._builtins:
            self._builtins[given] = self._resolver(given)
        return self._builtins[given]

    def builtin(self, name: str, split: SplitInfo, setting: S) -> Method:
        return self.configured(self.resolve(name).method(), split, setting)

    def configured(self, method: Method, split: SplitInfo, setting: S) -> Method:
        """Pass the method those options, and parts of the setting, that it takes."""
        options = {name: getattr(self.options, name) for name in self.method_options}
        options["baseline_rows"] = baseline_rows(self.options, len(split.y))
        is_regression = not split.dataset.classes
        return method.given(**options | vars(setting), regression=is_regression).plugged(
            self.plugin
        )

    @abstractmethod
    def adapter_for(self, users: Any, code: Code) -> Contract:
        """Make what answers for a user's class or object."""

    def clauses(self, method: Method) -> Clauses:
        """List what `benchctl check` tests."""
        is_multiclass = self.takes_many_classes and method.contract.is_multiclass
        return CLASSIFIER_CLAUSES | (MULTICLASS_CLAUSES if is_multiclass else {})

    @property
    def takes_real_targets(self) -> bool:
        return False

    @property
    def other_inputs(self) -> dict[str, str]:
        """Hash each file that a setting names, and file it under that name."""
        return {}

    @property
    def parameter_flags(self) -> Mapping[str, Sequence[float]]:
        """List the options that fix a parameter of the built-in methods, or sweep it."""
        return {}

    def flags_in_use(self, trials: Sequence[Trial[S]]) -> set[str]:
        """List those of them that have an effect besides."""
        return set()

    def baselines(self, split: SplitInfo, setting: S) -> list[str]:
        """List the baseline's rows. Methods are compared with the first, and start from it."""
        solver = self.options.baseline_solver
        objection = self.objection(self.builtin(FAST_SVM, split, setting), split, setting)
        if solver == "fast" and objection:
            log.warning("--baseline-solver fast: %s, so libsvm stays", objection.partition(";")[0])
        if objection or solver != "auto":
            return [FAST_SVM if solver == "fast" and not objection else LIBSVM]
        libsvm = self.builtin(LIBSVM, split, setting)
        is_needed = self.is_cut_down(libsvm, split, setting) and len(split.y) <= MAX_FULL_SVM_ROWS
        return [FAST_SVM, LIBSVM] if is_needed else [LIBSVM]

    def is_cut_down(self, method: Method, split: SplitInfo, setting: S) -> bool:
        """Tell whether the method does less work than others, which makes a test unfair."""
        return n_rows_of(method, split) < len(split.y)

    def scale_for(self, dataset: Dataset) -> str:
        return self.options.scale

    @abstractmethod
    def settings(self, dataset: Dataset) -> list[S]:
        """List every combination of the repeatable options."""

    def usual(self, split: SplitInfo, setting: S) -> list[str]:
        """List the methods that run when none is named."""
        is_table = split.dataset.form.header is not None
        usual = [e for e in self.builtins if e.usual and (is_table or not e.is_for_tables)]
        usual = [each for each in usual if each.name not in self.options.leave_out]
        names = [each.name for each in sorted(usual, key=lambda each: each.usual)]
        slow = [
            n for n in names if self.builtin(n, split, setting).contract.is_too_slow(split.shape)
        ]
        for name in slow:
            log.warning(
                "%s has %s training rows in %d classes, so %s is left out; --method %s adds it",
                *(split.dataset.name, f"{len(split.y):,}", split.shape.n_classes, name, name),
            )
        return [name for name in names if name not in slow]

    def objection(self, method: Method, split: SplitInfo, setting: S) -> str | None:
        """Say why the method cannot run in this setting, and what can."""
        if split.dataset.classes[2:] and not all(each.is_multiclass for each in method.variants):
            return "it has no sound form for more than two classes; --positive makes two"
        return method.contract.objection()

    def unused(self, method: Method, setting: S) -> set[str]:
        """List the method's parameters that change nothing here."""
        return method.contract.domains.keys() - method.uses

    def idle_options(self, trials: Sequence[Trial[S]]) -> dict[str, str]:
        """List the setting's options that change nothing in the whole run, with the reasons."""
        return {}

    def setting_for(self, method: Method, setting: S) -> S:
        return setting

    def reserves_negatives(self, setting: S) -> bool:
        return False

    @abstractmethod
    def prepare(self, trial: Trial[S]) -> Method:
        """Refuse a trial that cannot run, or fit its method to the setting and the data."""

    @abstractmethod
    def memory(self, trial: Trial[S]) -> Need:
        """Find what the trial's largest job needs beyond the split."""

    @abstractmethod
    def evaluate(self, trial: Trial[S]) -> Steps[TrialResult]:
        """Tune on training rows, fit and score."""

    def shown_for(self, outcomes: Sequence[TrialResult]) -> list[str]:
        return list(self.shown)

    def finish(self, trials: Sequence[Trial[S]], outcomes: Sequence[TrialResult]) -> None:
        """Fill in the columns that compare rows."""

    def keeps_model(self, method: Method) -> bool:
        """Tell whether jobs return the scorer. Arrays are always kept, so --save costs no refit."""
        return self.options.save or not method.contract.is_costly_to_keep


AnyFamily: TypeAlias = Family[Any, Any]


def baseline_rows(options: Options, n_rows: int) -> int:
    """Count the most rows that LIBSVM trains on.

    Of very many rows, any sample is too small to be compared, and need not take minutes.
    """
    return options.baseline_rows or (50_000 if n_rows <= MAX_FULL_SVM_ROWS else 15_000)


def n_rows_of(method: Method, split: SplitInfo) -> int:
    """Count the rows that the method trains on."""
    return min(len(split.y), method.contract.row_limit or len(split.y))
