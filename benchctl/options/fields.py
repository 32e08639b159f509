"""Declare an option as a dataclass field, and check a value that is given for it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field
from functools import partial
from typing import Any

from benchctl.options.domains import Domain, whole

TEXT = Domain("a name or path", lambda v: isinstance(v, str | os.PathLike) and v != "", os.fspath)

# The headings under which --help lists the options. A family's own stand under PROBLEM.
PROBLEM, METHODS, DATA, SPLITS = "The problem", "Methods and tuning", "Data", "Splits"
OUTPUT, COMPUTING = "Verdict and output", "Computing"


@dataclass(frozen=True)
class About:
    domain: Domain
    help: str
    metavar: str
    short_flags: tuple[str, ...]
    heading: str
    is_path: bool  # it may name a file, which an experiment file gives relative to itself
    is_bare_if_single: bool  # a repeatable option that is recorded as its one value, or None


def option(
    default: Any,
    domain: Domain,
    text: str,
    metavar: str = "",
    *short_flags: str,
    heading: str = PROBLEM,
    is_path: bool = False,
    is_bare_if_single: bool = False,
) -> Any:
    """Declare an option. A tuple as its default makes it repeatable, and None optional."""
    declared = About(domain, text, metavar, short_flags, heading, is_path, is_bare_if_single)
    return field(default=default, metadata={"about": declared})


method_option = partial(option, heading=METHODS)
data_option = partial(option, heading=DATA)
split_option = partial(option, heading=SPLITS)
output_option = partial(option, heading=OUTPUT)
computing_option = partial(option, heading=COMPUTING)


def tune_option(default: int) -> Any:
    text = "Candidate settings per method, the same for all; 0 uses the defaults."
    return method_option(default, whole(0, 10_000), text, "N")


def about(declared: Field[Any]) -> About:
    return declared.metadata["about"]


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def checked(declared: Field[Any], value: Any) -> Any:
    """Check a value and return it in its plain type; if repeatable, as a tuple without repeats."""
    domain, flag = about(declared).domain, flag_of(declared.name)
    if not isinstance(declared.default, tuple):
        return None if value is None and declared.default is None else domain.check(flag, value)
    values: list[Any] = []
    for given in _listed(value):
        if (plain := domain.check(flag, given)) not in values:
            values.append(plain)
    return tuple(values) or declared.default


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    if isinstance(value, Mapping):
        return list(value.items())
    # An ensemble can be iterated over, and is still one method.
    is_single = isinstance(value, str) or not isinstance(value, Iterable) or hasattr(value, "fit")
    return [value] if is_single else list(value)


def assignment(description: str) -> Domain:
    """Accept `NAME=VALUE,...` as text, or in Python as an item of a dict like {"reg": [1, 10]}."""

    def is_item(value: Any) -> bool:
        return isinstance(value, tuple) and len(value) == 2

    def as_text(value: Any) -> str:
        if not is_item(value):
            return value
        name, values = value
        if isinstance(values, str) or not isinstance(values, Iterable):
            values = [values]
        plain = (each.item() if hasattr(each, "item") else each for each in values)
        return f"{name}={','.join(map(repr, plain))}"

    def holds(value: Any) -> bool:
        if not (is_item(value) or isinstance(value, str)):
            return False
        return all(part.strip() for part in as_text(value).partition("="))

    return Domain(description, holds, as_text)


def unnegated(values: Mapping[str, Any]) -> dict[str, Any]:
    """Read `no_baseline = true`, as the flag is spelled, as `baseline = false`."""
    negated = {k for k, v in values.items() if k.startswith("no_") and isinstance(v, bool)}
    return {k[3:] if k in negated else k: not v if k in negated else v for k, v in values.items()}
