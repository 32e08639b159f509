"""Refuse a figure or table that cannot be made, both before the trials run and after."""

import pandas as pd

from benchctl.base.errors import InputError
from benchctl.report.assemble import unknown
from benchctl.report.declared import identity
from benchctl.report.figures.plots import plot_of
from benchctl.report.results import Results
from benchctl.report.selection import parameters, selected
from benchctl.report.views import FigureView, TableView, View


def check_plan(found: Results, view: View) -> None:
    """Check what the planned trials show already: the names, and the settings in `where`."""
    of_trials = [*found.results, *parameters(found.results)]
    anywhere = list(dict.fromkeys([*of_trials, *found.curves]))
    named = [("--where", name, of_trials) for name in view.where]
    if isinstance(view, TableView):
        named.append(("--table", view.metric, list(found.results)))
    if isinstance(view, FigureView):
        ys = list(found.run["metrics"]) if view.kind == "ranks" else anywhere
        named += [("--x", view.x, anywhere)] if view.x else []
        named += [("--y", view.y, ys)] if view.y else []
        named += [("--lines", name, of_trials) for name in view.lines]
        named += [("--panels", name, of_trials) for name in view.panels]
    for flag, name, allowed in named:
        if name not in allowed:
            raise InputError(unknown(flag, name, "column", allowed))
    planned = [*identity(found.run), "method", "name"]
    selected(found, {name: values for name, values in view.where.items() if name in planned})


def check_finished(found: Results, view: View) -> None:
    check_plan(found, view)
    part = selected(found, view.where)
    frames = (part.results, part.curves, parameters(part.results))
    for flag, key in (("--x", "x"), ("--y", "y"), ("--table", "metric")):
        if name := getattr(view, key, None):
            known = [each[name] for each in frames if name in each and each[name].notna().any()]
            if not known:
                raise InputError(f"{flag} {name}: no row has a value of it; give another")
            if key != "x" and not pd.api.types.is_numeric_dtype(known[0]):
                raise InputError(f"{flag} {name}: it holds text; give a column of numbers")
    if isinstance(view, FigureView):
        plot_of(found, view, is_named=True)
