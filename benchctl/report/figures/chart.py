"""Describe a figure as plain data: enough to draw it, and to tell whether it has changed."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from benchctl.cache.keys import code_version

Numbers: TypeAlias = tuple[float, ...]
Scale: TypeAlias = Literal["linear", "log", "symlog"]
FORMATS = ("png", "pdf")


@dataclass(frozen=True)
class Style:
    colour: str = "black"
    marker: str = ""
    fill: str = "full"  # the part of the marker that has the colour
    dashes: Numbers = ()  # lengths on and off; none for a solid line
    width: float = 1.3  # of the line; 0 leaves only the markers
    size: float = 5.0  # of the markers


@dataclass(frozen=True)
class Series:
    label: str  # in the legend; empty for none
    style: Style
    x: Numbers
    y: Numbers
    low: Numbers = ()
    high: Numbers = ()
    spread: Literal["band", "bars"] = "band"  # how `low` and `high` are shown
    markers: Literal["all", "some", "none"] = "all"
    tags: tuple[str, ...] = ()  # written beside the points


@dataclass(frozen=True)
class Rule:
    """A rule is a line across the whole panel, where the named axis has the value `at`."""

    label: str
    style: Style
    axis: Literal["x", "y"]
    at: float


@dataclass(frozen=True)
class Axis:
    label: str
    scale: Scale = "linear"
    limits: tuple[float, float] | None = None
    ticks: tuple[tuple[float, str], ...] = ()  # none: chosen when it is drawn


@dataclass(frozen=True)
class Panel:
    title: str
    x: Axis
    y: Axis
    series: tuple[Series, ...]
    rules: tuple[Rule, ...] = ()
    counts: tuple[Numbers, ...] = ()  # a matrix, in which each row is shaded by its shares
    notes: tuple[tuple[str, str], ...] = ()  # lines of text in a corner, each with its colour


@dataclass(frozen=True)
class Ranking:
    """A ranking is a critical-difference diagram. Its methods are in the order of their ranks."""

    title: str
    names: tuple[str, ...]
    ranks: Numbers
    colours: tuple[str, ...]
    bars: tuple[tuple[int, int], ...]  # the first and last method that each joins
    links: tuple[tuple[int, int], ...]  # pairs that do not differ, and that no bar joins


@dataclass(frozen=True)
class Chart:
    panels: tuple[Panel, ...] = ()  # they share their y axis
    title: str = ""
    is_compact: bool = False  # small square panels, whose titles stand for a legend
    width: float | None = None  # in inches
    rankings: tuple[Ranking, ...] = ()  # in place of panels

    @cached_property
    def digest(self) -> str:
        """Hash the chart, and the code that draws it."""
        return hashlib.sha256((code_version("report") + repr(self)).encode()).hexdigest()
