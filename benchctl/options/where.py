"""Parse and apply the conditions of `--where COLUMN=VALUE`."""

import math
from collections.abc import Iterable
from typing import Any

from benchctl.base.errors import InputError


def parse_where(conditions: Iterable[str]) -> dict[str, list[str]]:
    """Map each column that the conditions name to its allowed values."""
    wanted: dict[str, list[str]] = {}
    for condition in conditions:
        column, equals, value = (part.strip() for part in condition.partition("="))
        if not (column and equals):
            raise InputError(f"--where {condition}: write COLUMN=VALUE")
        wanted.setdefault(column.replace("-", "_"), []).append(value)
    return wanted


def matches(cell: Any, wanted: Any) -> bool:
    """Tell whether a cell has the wanted value, or any of a list. `5e-2` matches 0.05."""
    if isinstance(wanted, list | tuple):
        return any(matches(cell, each) for each in wanted)
    if cell is None:
        return wanted in (None, "")
    if isinstance(cell, bool):
        return str(wanted).lower() in (str(cell).lower(), str(int(cell)))
    if isinstance(cell, str):
        return cell == str(wanted)
    try:
        return math.isclose(cell, float(wanted), rel_tol=1e-9)
    except (TypeError, ValueError):
        return False
