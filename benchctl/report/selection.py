"""Select trials by their columns and parameters, for `report --where` and the user's figures."""

import json
from dataclasses import replace
from itertools import compress
from typing import Any

import pandas as pd

from benchctl.base.errors import InputError
from benchctl.metrics.metric import tested_as
from benchctl.options.where import matches
from benchctl.report.assemble import assemble, unknown
from benchctl.report.declared import columns_of, identity
from benchctl.report.results import OWN_RULE, RULE, TRIAL_FRAMES, Results, row_keys, rows_among


def parameters(results: pd.DataFrame) -> pd.DataFrame:
    """Make a column for each name in `params` that is not a column already."""
    found = pd.DataFrame([json.loads(text or "{}") for text in results["params"]], results.index)
    found = found.drop(columns=[name for name in found if name in results])
    return found.map(lambda value: str(value) if isinstance(value, list | dict) else value)


def selected(found: Results, where: dict[str, Any]) -> Results:
    """Keep the trials that match. The summary and pairs are left to be made again."""
    if not where:
        return found
    results = found.results.join(parameters(found.results))
    is_kept = pd.Series(True, results.index)
    for name, wanted in where.items():
        if name not in results:
            raise InputError(unknown("--where", name, "column", list(results)))
        cells = [cell for (cell,) in row_keys(results, [name])]
        is_met = [matches(cell, wanted) or (name, cell) == (RULE, OWN_RULE) for cell in cells]
        is_kept &= pd.Series(is_met, results.index)
        if not is_kept.any():
            present = ", ".join(map(str, list(dict.fromkeys(cells))[:20]))
            raise InputError(f"--where {name}: no row matches; the column holds {present}")
    frames = {
        name: rows_among(frame, results[is_kept], identity(found.run))
        for name in TRIAL_FRAMES
        if (frame := getattr(found, name)) is not None
    }
    names = set(frames["results"]["dataset"])
    data = {name: facts for name, facts in found.run["data"].items() if name in names}
    run = found.run | {"data": data, "where": where}
    return replace(found, **frames, run=run, scores=list(compress(found.scores, is_kept)))


def narrowed(found: Results, where: dict[str, Any], name: str | None) -> Results:
    """Keep the trials that match, with a summary of that column if it is a metric."""
    if not where:
        return found
    part, directions = selected(found, where), found.run["metrics"]
    names = [name, tested_as(columns_of(found.run)[name])] if name and name in directions else []
    run = part.run | {"metrics": {each: directions[each] for each in names}}
    summarised = assemble(part.results, part.curves, run, part.scores)
    return replace(part, summary=summarised.summary, pairs=summarised.pairs)
