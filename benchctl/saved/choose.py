"""Pick one of a run's saved models."""

from typing import Any

from benchctl.base.errors import InputError
from benchctl.options.where import matches
from benchctl.saved.store import Entry

_MOST_LISTED = 30


def choose(entries: list[Entry], method: str | None, repeat: int, where: dict[str, Any]) -> Entry:
    found = matching(entries, method, repeat, where)
    if found[1:]:
        raise InputError(f"{len(found)} saved models match; pick one with {listed(found)}")
    return found[0]


def matching(
    entries: list[Entry], method: str | None, repeat: int, where: dict[str, Any]
) -> list[Entry]:
    columns = list(entries[0].trial)
    if unknown := [name for name in where if name not in columns]:
        raise InputError(f"--where {unknown[0]}: no such column; give one of {', '.join(columns)}")
    wanted = {"repeat": repeat} | where
    found = [e for e in entries if all(_has(e, name, value) for name, value in wanted.items())]
    if method is not None:
        for column in ("name", "spec", "method"):
            if named := [entry for entry in found if matches(entry.trial[column], method)]:
                break
        found = named
    if "fold" not in where:
        found = [entry for entry in found if not entry.is_measured] or found
    if not found:
        raise InputError(f"no saved model matches; the folder has {listed(entries)}")
    return found


def _has(entry: Entry, name: str, value: Any) -> bool:
    """Tell whether the entry has this value. One with its own threshold rule matches any rule."""
    has_own_rule = name == "threshold_rule" and entry.trial[name] == "own"
    return has_own_rule or matches(entry.trial[name], value)


def listed(entries: list[Entry]) -> str:
    """List the flags that tell the entries apart."""
    varying = [
        column
        for column in entries[0].trial
        if column not in ("method", "spec", "name")
        and len({entry.trial[column] for entry in entries}) > 1
    ]

    def flags(trial: dict[str, Any]) -> str:
        words = [f"--method {trial['name']}"]
        for column in (column for column in varying if trial[column] is not None):
            flag = "--repeat " if column == "repeat" else f"--where {column}="
            words.append(f"{flag}{trial[column]}")
        return " ".join(words)

    more = len(entries) - _MOST_LISTED
    shown = "; ".join(flags(entry.trial) for entry in entries[:_MOST_LISTED])
    return f"{shown}; and {more:,} more" if more > 0 else shown
