"""Decide which panel and which line each point of a figure belongs to."""

import re
from dataclasses import dataclass

import pandas as pd

from benchctl.report.declared import table_columns
from benchctl.report.naming import Titles, head_of, key_text, parts_of
from benchctl.report.results import Results, row_keys
from benchctl.report.views import FigureView

METHOD = ("method", "name", "spec")  # in `lines` or `panels`, each stands for the method's label


@dataclass(frozen=True)
class Layout:
    """A layout puts each varying setting along the x axis, or splits lines or panels by it."""

    lines: list[str]
    panels: list[str]
    joins_sweeps: bool  # x is a result, so the rows of a sweep are points of one line

    @classmethod
    def of(cls, found: Results, view: FigureView, is_curve: bool) -> "Layout":
        results, x = found.results, str(view.x)
        keys = table_columns(found.run)
        varying = Titles(results, found.run).varying
        named = [name for name in (*view.lines, *view.panels) if name not in METHOD]
        along = [
            key
            for key in varying
            if key == x or (not is_curve and key not in named and _changes_x(results, keys, key, x))
        ]
        rest = [key for key in varying if key not in (*along, *named)]
        lines = [name for name in view.lines if name not in METHOD]
        panels = list(dict.fromkeys("name" if name in METHOD else name for name in view.panels))
        if view.panels and not view.lines:
            lines, rest = rest, []
        is_result = x in results and x not in (*keys, *METHOD)
        return cls(lines, panels + rest, is_result and not (is_curve or along))

    def labels(self, points: pd.DataFrame, x: str) -> list[str]:
        """Name each point's line: its method, less the parameters that are shown otherwise."""
        shown = {x, *self.lines, *self.panels}
        shown |= {"C"} if "cost" in shown else set()
        parts = {
            name: {k: v for k, v in parts_of(name).items() if k not in shown}
            for name in points["name"].unique()
        }
        swept = _swept_parameters(parts) if self.joins_sweeps else {}
        methods = {}
        for name, own in parts.items():
            kept = (f"{k}={v}" for k, v in own.items() if k != swept.get(name))
            methods[name] = ",".join([re.split(r",\w+=", name)[0], *kept])
        return [
            ", ".join(filter(None, [methods[name], key_text(dict(zip(self.lines, values)))]))
            for name, *values in row_keys(points, ["name", *self.lines])
        ]


def _swept_parameters(parts: dict[str, dict[str, str]]) -> dict[str, str]:
    """Find, for each label, the parameter of its method that takes the most values."""
    swept = {}
    for name in parts:
        family = [own for other, own in parts.items() if head_of(other) == head_of(name)]
        counts = {k: len({each.get(k) for each in family}) for own in family for k in own}
        if counts and counts[most := max(counts, key=counts.__getitem__)] > 1:
            swept[name] = most
    return swept


def _changes_x(results: pd.DataFrame, keys: list[str], key: str, x: str) -> bool:
    """Tell whether x is a fact of the setting, such as the spectral gap, that this key changes."""
    if x not in results or x in keys or key == "dataset":
        return False
    if results.groupby([*keys, "repeat"], dropna=False)[x].nunique().max() > 1:
        return False
    others = [each for each in keys if each != key]
    return bool(results.groupby([*others, "repeat"], dropna=False)[x].nunique().max() > 1)
