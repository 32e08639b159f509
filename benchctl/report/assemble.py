"""Make a run's data frames from its trials' rows and test scores."""

import difflib
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from benchctl.base.errors import InputError
from benchctl.metrics.metric import Metric
from benchctl.model.scored import Scored
from benchctl.report.declared import CALIBRATION, Record, columns_of
from benchctl.report.folder.csvfile import typed
from benchctl.report.results import Results, names_method
from benchctl.report.statistics.across import across, contests, mean_ranks
from benchctl.report.statistics.calibration import reliability
from benchctl.report.statistics.confusion import confusion
from benchctl.report.statistics.summary import summarise


def assemble(
    results: pd.DataFrame,
    curves: pd.DataFrame,
    run: Record,
    scores: Sequence[Scored | None] = (),
    tuning: pd.DataFrame | None = None,
    predictions: pd.DataFrame | None = None,
) -> Results:
    columns = columns_of(run)
    results = typed(results, columns)
    summary, pairs = summarise(results, run, scores)
    found = list(contests(results, run))
    summary["mean_rank"] = mean_ranks(summary, run, found)
    return Results(
        results,
        typed(summary, columns),
        typed(curves, columns),
        run,
        typed(pairs, columns),
        pd.DataFrame() if tuning is None else typed(tuning, columns),
        None if predictions is None else typed(predictions, columns),
        typed(confusion(results, run, scores), columns),
        list(scores),
        typed(across(found), columns),
    )


def with_evidence(
    results: pd.DataFrame, scores: Sequence[Scored | None], metrics: Sequence[Metric]
) -> pd.DataFrame:
    """Add each trial's calibration, and the interval of each metric that has a limit."""
    added: dict[str, list[float]] = {}
    if any(metric.needs == "probabilities" for metric in metrics):
        found = [curve.columns if (curve := reliability(each)) else {} for each in scores]
        added |= {c.name: [each.get(c.name, np.nan) for each in found] for c in CALIBRATION}
    for metric in (metric for metric in metrics if metric.limit):
        ends = np.full((len(scores), 2), np.nan)
        for row, scored in zip(ends, scores):
            if scored and metric.applies_to(scored):
                row[:] = metric.evidence_of([scored]).interval()
        added[f"{metric.name}_ci_low"], added[f"{metric.name}_ci_high"] = ends.T
    return results.assign(**added)


def check_verdict_options(run: Record, methods: Iterable[dict[str, str]]) -> None:
    """Refuse an unknown metric or reference. Each method has its `name`, `spec` and `method`."""
    if (metric := run["metric"]) and metric not in run["metrics"]:
        raise InputError(unknown("--metric", metric, "metric", run["metrics"]))
    methods, reference = list(methods), run["reference"]
    if reference and not any(names_method(reference, each) for each in methods):
        known = dict.fromkeys(each.get("name") or each["spec"] for each in methods)
        raise InputError(unknown("--reference", reference, "method in the run", known))


def unknown(flag: str, name: str, kind: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), n=1)
    guess = f"did you mean {close[0]}? Else " if close else ""
    return f"{flag} {name}: no such {kind}; {guess}give one of {', '.join(known)}"
