"""Report a user's metric from its stored values, so that no report runs the user's code."""

from dataclasses import dataclass
from typing import Any

from benchctl.metrics.metric import Metric
from benchctl.metrics.test_rows import Resampled
from benchctl.model.scored import Scored


@dataclass(frozen=True, kw_only=True)
class StoredMetric(Metric):
    """This metric reads the value and bootstrap draws that a worker put into `Scored.draws`."""

    reported_by: tuple[str, ...] = ()

    def __call__(self, scored: Scored) -> float:
        return float(scored.draws[self.name][0])

    def applies_to(self, scored: Scored) -> bool:
        return self.name in scored.draws

    def evidence_of(self, repeats: Any) -> Resampled:
        """Average the repeats draw by draw, since the same test rows have the same draws."""
        draws = [each.draws[self.name] for each in repeats if self.applies_to(each)]
        return Resampled.of(sum(draws[1:], draws[0]) / len(draws), repeats[0])

    def declaration(self) -> dict[str, Any]:
        return super().declaration() | {"needs": self.needs}
