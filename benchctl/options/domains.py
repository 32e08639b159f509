"""Describe and check the values that an option or parameter may take."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from benchctl.base.errors import InputError


@dataclass(frozen=True)
class Domain:
    description: str
    holds: Callable[[Any], bool]
    convert: Callable[[Any], Any] = lambda value: value

    def __or__(self, other: "Domain") -> "Domain":
        return Domain(
            f"{self.description} or {other.description}",
            lambda value: self.holds(value) or other.holds(value),
            lambda value: (self if self.holds(value) else other).convert(value),
        )

    def check(self, name: str, value: Any) -> Any:
        """Refuse the value, or return it in its plain type, so that 1 and 1.0 are one setting."""
        if not self.holds(value):
            raise InputError(f"{name}: {value!r} is not allowed; give {self.description}")
        return self.convert(value)


def _is_finite(value: Any) -> bool:
    return abs(value) <= sys.float_info.max  # math.isfinite overflows on a huge int


def number(description: str, holds: Callable[[Any], bool]) -> Domain:
    def is_member(value: Any) -> bool:
        return isinstance(value, Real) and _is_finite(value) and holds(value)

    return Domain(description, is_member, float)


def between(low: float, high: float) -> Domain:
    return number(f"a number from {low:g} to {high:g}", lambda value: low <= value <= high)


def whole(low: int, high: int = 10**9) -> Domain:
    def is_member(value: Any) -> bool:
        return isinstance(value, Integral) and low <= int(value) <= high

    return Domain(f"a whole number from {low:,} to {high:,}", is_member, int)


def one_of(*choices: Any) -> Domain:
    description = ", ".join(map(str, choices))
    return Domain(f"one of {description}" if choices[1:] else description, choices.__contains__)


NONE = one_of(None)
FLAG = Domain("True or False", (True, False).__contains__, bool)
FINITE = number("a finite number", lambda value: True)
ZERO = number("0", lambda value: value == 0)
POSITIVE = between(1e-30, 1e30)
NON_NEGATIVE = between(0, 1e30)
SHARE = number("a number above 0 and below 1", lambda value: 0 < value < 1)
SHARE_OR_ALL = number("a number above 0 and at most 1", lambda value: 0 < value <= 1)
CODE = Domain("FILE.py:name", lambda value: isinstance(value, str) and ":" in value[1:-1])
