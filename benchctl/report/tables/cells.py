"""Hold a table as plain text cells, which each format then escapes and marks."""

import math
from dataclasses import dataclass, field
from typing import Any

CLOSE = "\N{ALMOST EQUAL TO}"
INTERVALS = "The range with a value is its 95% interval."


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # in small print, such as the value's interval
    is_best: bool = False
    is_close: bool = False  # a test cannot tell it from the best
    flag: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]  # each starts with its name
    notes: list[str]
    verdict: list[str] = field(default_factory=list)  # plain sentences
    key: dict[str, Any] = field(default_factory=dict)  # empty unless it is of one setting
    stem: str = ""  # of its own files
    is_named: bool = False  # the user asked for it
    brief: list[str] = field(default_factory=list)  # headings whose details a terminal leaves out

    def legend(self, best: str = "Bold") -> list[str]:
        """Explain the table's marks. `best` is how the format shows the best value."""
        cells = [cell for row in self.rows for cell in row]
        parts = [f"{best} marks the best mean"] * any(cell.is_best for cell in cells)
        if any(cell.is_close for cell in cells):
            parts.append(f"{CLOSE} marks those that the test cannot tell from the best")
        return [f"{'; '.join(parts)}."] if parts else []


def number(value: float, decimals: int = 4) -> str:
    if math.isnan(value):
        return ""
    if abs(value) >= 1e6:
        return f"{value:.2e}"
    decimals = 0 if abs(value) >= 1000 else decimals if abs(value) < 10 else min(decimals, 1)
    return f"{value:.{decimals}f}"


def interval(low: float, high: float, decimals: int = 4) -> str:
    """Write an interval in little room: a wide one needs fewer decimals."""
    if not low < high:
        return ""
    if high - low >= 0.01:
        decimals = min(decimals, 2 if high >= 1 and high - low >= 0.1 else 3)
    ends = [number(end, decimals) for end in (low, high)]
    if low < 0:
        return " to ".join(ends)
    return "\N{EN DASH}".join(end[end.startswith("0.") :] for end in ends)


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
