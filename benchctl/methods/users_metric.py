"""Compute a user's metric, which is function(y, prediction) and is better when lower."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError, describe
from benchctl.methods.plugin import Plugin
from benchctl.metrics import bootstrap
from benchctl.metrics.metric import METRICS, Metric
from benchctl.metrics.users import StoredMetric
from benchctl.model.scored import Scored, probabilities

_NEEDS = ("labels", "scores", "probabilities")


@dataclass(frozen=True)
class UsersMetric:
    """A user's metric gets classes as numbers from 0. Of two, `prediction` is about class 1."""

    function: Plugin
    name: str
    needs: Any

    @classmethod
    def of(cls, function: Plugin) -> "UsersMetric":
        if (needs := getattr(function.loaded, "needs", "probabilities")) not in _NEEDS:
            raise InputError(
                f"{function}: its `needs` is {needs!r}; give one of {', '.join(_NEEDS)}"
            )
        return cls(function, function.target.rpartition(":")[2], needs)

    @property
    def declared(self) -> StoredMetric:
        meaning = f"your metric {self.function}"
        return StoredMetric(self.name, direction="lower", meaning=meaning, needs=self.needs)

    def applies_to(self, scored: Scored) -> bool:
        return scored.is_log_odds or self.needs != "probabilities" or not scored.has_classes

    def loss(self, scored: Scored) -> float:
        with self.function.served() as function:
            return self._value(function, scored)

    def draws(self, scored: Scored) -> Array:
        """Return its value, and then its values in the draws of the bootstrap."""
        with self.function.served() as function:
            return bootstrap.draws_of(lambda drawn: self._value(function, drawn), scored)

    def _value(self, function: Any, scored: Scored) -> float:
        y = scored.actual if scored.has_classes else scored.y.copy()
        try:
            value = float(function(y, self._prediction(scored)))
        except Exception as error:
            raise InputError(f"the metric {self.function} failed ({describe(error)})") from error
        if not math.isfinite(value):
            raise InputError(f"the metric {self.function} returned {value}")
        return value

    def _prediction(self, scored: Scored) -> Array:
        if self.needs == "scores" or not scored.has_classes:
            return scored.scores - scored.threshold
        if self.needs == "labels":
            return scored.predicted
        p = probabilities(scored.scores)
        return p[:, 1] if scored.n_classes == 2 else p


Criterion: TypeAlias = str | UsersMetric  # what --tune-metric names, in a form that a job can hold


def metric_of(criterion: Criterion) -> Metric | UsersMetric:
    return METRICS[criterion] if isinstance(criterion, str) else criterion


def criterion_name(criterion: Criterion) -> str:
    """Name it for tuning.csv, where lower is better."""
    metric = metric_of(criterion)
    return f"-{metric.name}" if getattr(metric, "direction", "") == "higher" else metric.name


def tuning_loss(criterion: Criterion, scored: Scored) -> float:
    if not (metric := metric_of(criterion)).applies_to(scored):
        raise InputError(f"--tune-metric {metric.name} does not apply to these classes or scores")
    return metric.loss(scored)
