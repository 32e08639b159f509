"""summary.csv: one row for each data set, setting, method and metric."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchctl.report.results import baseline_spec, comparisons
from benchctl.report.statistics import holm, interval, paired_p_value

FIXED_TEST_FILE = (
    "with a fixed test file, repeats vary only order, graph and seeds, so there is no p-value; "
    "use --resplit"
)
_COLUMNS = [
    "metric",
    "n",
    "mean",
    "std",
    "ci_low",
    "ci_high",
    "diff",
    "diff_ci_low",
    "diff_ci_high",
]
_COLUMNS += ["p_value", "p_holm", "mean_rank", "note"]


def summarise(results: pd.DataFrame, run: dict[str, Any]) -> pd.DataFrame:
    """Seconds stay out, so that the same command always gives the same file."""
    keys = ["dataset", *run["settings"], "method", "spec"]
    rows = [row for key, table in comparisons(results, run) for row in _of_table(table, keys, run)]
    summary = pd.DataFrame(rows, columns=[*keys, *_COLUMNS])
    summary = summary.drop_duplicates([*keys, "metric"], ignore_index=True)
    if results["dataset"].nunique() > 1:
        summary["mean_rank"] = _mean_ranks(summary, run)
    return summary


def _of_table(
    table: pd.DataFrame, keys: list[str], run: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    test_size = run["data"][table["dataset"].iloc[0]]["test_size"]
    is_fixed, test_ratio = test_size is None, (test_size or 0) / (1 - (test_size or 0))
    methods = {spec: rows.set_index("repeat") for spec, rows in table.groupby("spec", sort=False)}
    baseline = methods.get(baseline_spec(table))
    rows = {}
    for metric in run["metrics"]:
        if table[metric].isna().all() and metric != "error":
            continue
        for spec, repeats in methods.items():
            values = repeats[metric].astype(float)
            row = (
                repeats.iloc[0][keys].to_dict()
                | {"metric": metric}
                | _of_values(values, test_ratio)
            )
            if baseline is not None and repeats is not baseline:
                row |= _against(values - baseline[metric].astype(float), test_ratio, is_fixed)
            rows[spec, metric] = row | {"note": _note(values, is_fixed)}
        tested = [rows[spec, metric] for spec in methods]
        for row, p in zip(tested, holm(np.array([row.get("p_value", np.nan) for row in tested]))):
            row["p_holm"] = p
    return (row for spec in methods for (owner, _), row in rows.items() if owner == spec)


def _of_values(values: pd.Series, test_ratio: float) -> dict[str, Any]:
    low, high = interval(values.dropna().to_numpy(), test_ratio)
    moments = {"n": values.count(), "mean": values.mean(), "std": values.std()}
    return moments | {"ci_low": low, "ci_high": high}


def _against(differences: pd.Series, test_ratio: float, is_fixed: bool) -> dict[str, Any]:
    paired = differences.dropna().to_numpy()
    low, high = interval(paired, test_ratio)
    p_value = np.nan if is_fixed else paired_p_value(paired, test_ratio)
    return {
        "diff": differences.mean(),
        "diff_ci_low": low,
        "diff_ci_high": high,
        "p_value": p_value,
    }


def _note(values: pd.Series, is_fixed: bool) -> str:
    notes = [FIXED_TEST_FILE] * (is_fixed and len(values) > 1)
    if 0 < values.count() < len(values):
        notes.append(f"{values.isna().sum()} of {len(values)} repeats gave no value")
    return ". ".join(notes)


def _mean_ranks(summary: pd.DataFrame, run: dict[str, Any]) -> pd.Series:
    """Over the data sets on which every method of the setting ran. 1 is best; no value is last."""
    ranks = pd.Series(np.nan, summary.index)
    pooled = summary.assign(name=summary["dataset"], dataset="")
    for _, table in comparisons(pooled, run):
        for metric, rows in table.groupby("metric"):
            rows = rows[rows["spec"].isin(rows.loc[rows["n"] > 0, "spec"])]
            full = rows[rows.groupby("name")["spec"].transform("size") == rows["spec"].nunique()]
            if full["name"].nunique() > 1:
                is_lower = run["metrics"][metric] == "lower"
                rank = (
                    full["mean"]
                    .round(12)
                    .groupby(full["name"])
                    .rank(ascending=is_lower, na_option="bottom")
                )
                ranks = ranks.fillna(rows["spec"].map(rank.groupby(full["spec"]).mean()))
    return ranks
