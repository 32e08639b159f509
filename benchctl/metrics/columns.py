"""Declare a column of the result files. run.json carries the declarations to the report."""

from dataclasses import dataclass, fields
from typing import Any, Literal, TypeAlias

# A label is a number, which is written bare, or else a user's text.
Kind: TypeAlias = Literal["number", "whole", "flag", "text", "label"]
Direction: TypeAlias = Literal["lower", "higher"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind = "number"
    direction: Direction | None = None  # marks a metric, which is summarised, ranked and tested
    low: float | None = None  # the range of its values
    high: float | None = None
    heading: str = ""  # in tables and figures, where that is not its name
    decimals: int = 4
    usual: Any = None  # of a setting: left out of titles, and taken for a run that lacks the column
    meaning: str = ""  # a phrase for the report's page
    uses_test_rows: bool = True  # regret does not, so its repeats are independent

    @property
    def title(self) -> str:
        return self.heading or self.name

    @property
    def sign(self) -> int:
        """Return the factor, 1 or -1, that makes lower values of the metric better."""
        return 1 if self.direction == "lower" else -1

    def declaration(self) -> dict[str, Any]:
        """Return what run.json holds of the column."""
        return {each.name: getattr(self, each.name) for each in fields(Column)}


PREDICTIONS = [
    Column("row", "whole"),
    Column("id", "text"),
    Column("label", "label"),
    Column("score"),
    Column("probability", low=0, high=1),
    Column("predicted", "label"),
]
