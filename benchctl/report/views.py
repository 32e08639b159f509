"""Declare the figures and tables that a user names, once for `report` and experiment files.

run.json lists them, so that every later report and rerun makes them again.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

from benchctl.base.errors import InputError
from benchctl.options.domains import FLAG, Domain, between, one_of
from benchctl.options.fields import TEXT, checked, flag_of, option

# The figures that are asked for by `kind`. All but `losses` are also drawn unasked, where they fit.
_LINE_KINDS = ("regret", "regret_bits", "regret_dynamic", "log_error", "learning")
KINDS = (*_LINE_KINDS, "reliability", "confusion", "roc", "ranks", "losses")
_LINE_OPTIONS = ("x", "final", "lines", "panels", "xscale", "yscale")
# The options that each kind refuses.
_UNUSED: dict[str | None, tuple[str, ...]] = dict.fromkeys(KINDS, (*_LINE_OPTIONS, "y"))
_UNUSED |= dict.fromkeys(_LINE_KINDS, ("x",))
_UNUSED["ranks"] = (*_LINE_OPTIONS, "xlabel", "ylabel")
_DATA_FILES = ("results", "summary", "curves", "pairs", "across", "tuning", "predictions", "table")
_NAME = Domain(
    "up to 150 letters, digits and _ . -",
    lambda value: isinstance(value, str) and bool(re.fullmatch(r"\w[\w.-]{0,149}", value)),
)
_SCALE = one_of("linear", "log", "symlog")
_WORDS = Domain("text", lambda value: isinstance(value, str))


@dataclass(frozen=True, kw_only=True)
class View:
    key: ClassVar[str]  # of its tables in an experiment file, and of its list in run.json

    name: str | None = option(None, _NAME, "What its files are called.", "NAME")
    where: dict[str, list[Any]] = field(default_factory=dict)  # each column's allowed values

    def __post_init__(self) -> None:
        for each in fields(self):
            check = checked if each.metadata else lambda _, value: conditions(value)
            object.__setattr__(self, each.name, check(each, getattr(self, each.name)))
        if self.stem.lower() in _DATA_FILES or (self.stem == "confusion" != self._subject):
            raise InputError(f"--name {self.name}: a run has files of that name; give another")

    @property
    def _subject(self) -> str:
        raise NotImplementedError

    @property
    def tested(self) -> str | None:
        """Name the column whose intervals or tests the view shows."""
        return getattr(self, "metric", None) or getattr(self, "y", None)

    @property
    def stem(self) -> str:
        where = "".join(f"_{k}_{'_'.join(map(str, v))}" for k, v in self.where.items())
        return self.name or re.sub(r"[^\w.-]", "_", self._subject + where)[:150]

    def recorded(self) -> dict[str, Any]:
        """Return the values that are not the defaults."""
        values = ((each, getattr(self, each.name)) for each in fields(self))
        return {each.name: value for each, value in values if value not in (each.default, {})}

    @classmethod
    def of_run(cls, run: Mapping[str, Any]) -> list[Self]:
        return [cls(**values) for values in run.get(cls.key, ())]


@dataclass(frozen=True, kw_only=True)
class FigureView(View):
    key = "figure"

    x: str | None = option(None, TEXT, "Add a figure along it.", "COLUMN")
    y: str | None = option(None, TEXT, "What the figure shows.", "METRIC")
    kind: str | None = option(None, one_of(*KINDS), f"Add one of {', '.join(KINDS)}.", "KIND")
    final: bool = option(False, FLAG, "Draw only the end of each curve.")
    lines: tuple[str, ...] = option((), TEXT, "A line for each of its values.", "COLUMN")
    panels: tuple[str, ...] = option((), TEXT, "A panel for each of its values.", "COLUMN")
    xscale: str | None = option(None, _SCALE, "linear, log or symlog.", "SCALE")
    yscale: str | None = option(None, _SCALE, "linear, log or symlog.", "SCALE")
    xlabel: str | None = option(None, _WORDS, "The x axis's label.", "TEXT")
    ylabel: str | None = option(None, _WORDS, "The y axis's label.", "TEXT")
    width: float | None = option(None, between(2, 20), "The figure's width.", "INCHES")

    def __post_init__(self) -> None:
        if not (self.kind or self.x or self.y) and self.name in KINDS:
            object.__setattr__(self, "kind", self.name)
        super().__post_init__()
        if not (self.kind or (self.x and self.y)):
            raise InputError(f"a figure needs x and y, or a kind: {', '.join(KINDS)}; give those")
        if unused := [name for name in _UNUSED.get(self.kind, ()) if name in self.recorded()]:
            raise InputError(f"--kind {self.kind} takes no {flag_of(unused[0])}; leave that out")
        if self.x and self.x == self.y:
            raise InputError("--x and --y name one column; give two")
        if both := set(self.lines) & set(self.panels) or {self.x} & {*self.lines, *self.panels}:
            raise InputError(f"{both.pop()} is named twice; give it to one of x, lines and panels")

    @property
    def _subject(self) -> str:
        if self.kind:
            return "_".join(filter(None, [self.kind, self.y]))
        return f"{self.y}_vs_{self.x}" + "_final" * self.final


@dataclass(frozen=True, kw_only=True)
class TableView(View):
    key = "table"

    metric: str = option("", TEXT, "Add a table of it.", "METRIC")
    intervals: bool = option(True, FLAG, "Give the added tables' intervals.")

    @property
    def _subject(self) -> str:
        return f"table_{self.metric}"


VIEWS = (FigureView, TableView)


def conditions(where: Any) -> dict[str, list[Any]]:
    """Return each column's allowed values as a list."""
    if isinstance(where, Mapping):
        found = {k: list(v) if isinstance(v, list | tuple) else [v] for k, v in where.items()}
        found = {k: [v.item() if hasattr(v, "item") else v for v in vs] for k, vs in found.items()}
        if all(isinstance(v, str | int | float | None) for vs in found.values() for v in vs):
            return {name: ["" if v is None else v for v in vs] for name, vs in found.items()}
    raise InputError(
        f"where: {where!r} is not allowed; give columns their values, as {{tau = 0.1}}"
    )


def views_of(run: Mapping[str, Any]) -> list[View]:
    return [view for kind in VIEWS for view in kind.of_run(run)]


def recorded(views: Iterable[View]) -> dict[str, list[dict[str, Any]]]:
    """Return what run.json holds of these views. Of two with one name, the later stays."""
    last = {view.stem: view for view in views}.values()
    return {kind.key: [v.recorded() for v in last if isinstance(v, kind)] for kind in VIEWS}
