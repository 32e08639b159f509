"""Compare methods across data sets. Each data set gives a method one number, its mean.

Every pair gets the signed-rank test, with Holm's correction (Benavoli, Corani and Mangili, 2016).
Mean ranks only describe, because they change with the other methods present.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from benchctl.base.arrays import Array
from benchctl.metrics.columns import Column
from benchctl.metrics.intervals import LEVEL, holm, over_repeats, subtract
from benchctl.metrics.metric import tested_as
from benchctl.report.declared import ACROSS, Record, columns_of
from benchctl.report.results import NO_RESULT, Key, row_keys, rows_by_table
from benchctl.report.statistics.ranks import midranks, signed_rank_p

DIFFERENCE, LOG_RATIO = "difference", "log ratio"


@dataclass(frozen=True)
class Contest:
    """This holds one metric in one setting, with a row per data set and a column per method."""

    setting: Key
    metric: Column
    keys: list[Key]  # of each data set's own table
    specs: list[str]
    # Lower is better. A method that failed has infinity; one that is absent or cut down has NaN.
    losses: Array

    @cached_property
    def pairs(self) -> list[dict[str, Any]]:
        """Compare every pair of methods, as the rows of across.csv."""
        rows = [self._pair(*places) for places in combinations(range(len(self.specs)), 2)]
        adjusted = holm(np.array([row["p_value"] for row in rows]))
        return [row | {"p_holm": p} for row, p in zip(rows, adjusted.tolist())]

    def _pair(self, first: int, second: int) -> dict[str, Any]:
        both = self.losses[:, [first, second]]
        both = both[~np.isnan(both).any(axis=1)]
        is_ratio = self.metric.direction == "lower" and self.metric.high is None
        is_ratio = is_ratio and bool((both > 0).all())
        excess = np.where(both[:, 0] == both[:, 1], 0.0, subtract(*both.T))
        if is_ratio:
            excess[excess != 0] = np.subtract(*np.log(both[excess != 0]).T)
        mean = over_repeats(self.metric.sign * excess[np.isfinite(both).all(axis=1)], 0)
        return {
            "metric": self.metric.name,
            "first": self.specs[first],
            "second": self.specs[second],
            "n": len(excess),
            "wins": int(np.sum(excess < 0)),
            "ties": int(np.sum(excess == 0)),
            "losses": int(np.sum(excess > 0)),
            "diff": mean.value,
            "ci_low": mean.low,
            "ci_high": mean.high,
            "p_value": signed_rank_p(excess) if len(excess) > 1 else np.nan,
            "diff_kind": LOG_RATIO if is_ratio else DIFFERENCE,
            "leader": self.specs[first if _rank_sum(excess) < 0 else second],
        }

    def pair(self, first: str, second: str) -> dict[str, Any]:
        """Return the comparison of two methods, as `first` sees it."""
        row = next(r for r in self.pairs if {r["first"], r["second"]} == {first, second})
        if row["first"] == first:
            return row
        turned = {"wins": row["losses"], "losses": row["wins"], "diff": -row["diff"]}
        turned |= {"ci_low": -row["ci_high"], "ci_high": -row["ci_low"]}
        return row | turned | {"first": first, "second": second}

    def differ(self, first: str, second: str) -> bool:
        return bool(self.pair(first, second)["p_holm"] <= LEVEL)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Rank the methods that ran on most data sets, on those where all of them ran."""
        is_known = ~np.isnan(self.losses)
        is_ranked = is_known.mean(axis=0) > 0.5
        complete = self.losses[is_known[:, is_ranked].all(axis=1)][:, is_ranked]
        if min(complete.shape) < 2:
            return pd.DataFrame()
        return pd.DataFrame(map(midranks, complete), columns=np.array(self.specs)[is_ranked])

    @cached_property
    def mean_ranks(self) -> dict[str, float]:
        """Map each ranked method to its mean rank, the best first."""
        return self.ranks.mean().sort_values(kind="stable").to_dict()

    @property
    def order(self) -> list[str]:
        """List the methods by mean rank, followed by those that have none."""
        return list(dict.fromkeys([*self.mean_ranks, *self.specs]))

    def cliques(self) -> list[tuple[int, int]]:
        """List the first and last place of each longest run of ranks in which no pair differs."""
        order, found = list(self.mean_ranks), list[tuple[int, int]]()
        for first in range(len(order)):
            last = first
            while order[last + 1 :] and not any(
                self.differ(spec, order[last + 1]) for spec in order[first : last + 1]
            ):
                last += 1
            if last > max(first, found[-1][1] if found else 0):
                found.append((first, last))
        return found


def _rank_sum(excess: Array) -> float:
    """Find which way the test points, which a mean with one large difference may not show."""
    excess = excess[excess != 0]
    return float(np.sign(excess) @ midranks(np.abs(excess)))


def contests(
    results: pd.DataFrame, run: Record, metrics: Iterable[str] | None = None
) -> Iterator[Contest]:
    """Yield a contest for each setting and metric that has two data sets and two methods."""
    if results["dataset"].nunique() < 2:
        return
    columns = columns_of(run)
    if metrics is None:
        metrics = [name for name in run["metrics"] if tested_as(columns[name]) == name]
    values = {n: columns[n].sign * results[n].to_numpy(float, na_value=np.nan) for n in metrics}
    trials = row_keys(results, ["spec", "status", "cut_down"])
    for setting, tables in _tables_by_setting(results, run):
        for name, column in values.items():
            losses = _losses([rows for _, rows in tables], trials, column)
            if min(losses.shape) > 1:
                keys = [tables[at][0] for at in losses.index]
                yield Contest(setting, columns[name], keys, list(losses), losses.to_numpy(float))


def _tables_by_setting(
    results: pd.DataFrame, run: Record
) -> list[tuple[Key, list[tuple[Key, list[int]]]]]:
    """Group the tables by setting, ignoring the parts of it that only follow the data set."""
    tables, names = rows_by_table(results, run), dict[str, str]()
    for name, facts in run["data"].items():
        names.setdefault(facts["sha256"], name)  # the same rows under two names count once
    varying = [
        name
        for name in run["settings"]
        if len({(key["dataset"], key[name]) for key, _ in tables}) > results["dataset"].nunique()
    ]
    groups: dict[tuple[Any, ...], list[tuple[Key, list[int]]]] = {}
    for key, rows in tables:
        if key["dataset"] in names.values():
            groups.setdefault(tuple(key[name] for name in varying), []).append((key, rows))
    return [(dict(zip(varying, values)), group) for values, group in groups.items()]


def _losses(tables: list[list[int]], trials: list[tuple[Any, ...]], values: Array) -> pd.DataFrame:
    """Average each method in each table. One that never has such a value gets no column."""
    found, measured, finished = [], set(), set()
    for rows in tables:
        places: dict[str, list[int]] = {}
        for at in rows:
            places.setdefault(trials[at][0], []).append(at)
        has_full = not all(trials[at][2] for at in rows)
        means = {}
        for spec, own in places.items():
            known = values[own][~np.isnan(values[own])]
            measured |= {spec} if len(known) else set()
            finished |= {spec for at in own if trials[at][1] not in NO_RESULT}
            if any(trials[at][1] in NO_RESULT for at in own):
                means[spec] = np.inf
            elif len(known) and not (has_full and any(trials[at][2] for at in own)):
                means[spec] = known.mean()
        found.append(means)
    losses = pd.DataFrame(found).drop(columns=list(finished - measured), errors="ignore")
    return losses[np.isfinite(losses).any(axis=1)]


def across(found: list[Contest]) -> pd.DataFrame:
    """Make across.csv."""
    rows = [row | contest.setting for contest in found for row in contest.pairs]
    names = [*(column.name for column in ACROSS), *(found[0].setting if found else ())]
    return pd.DataFrame(rows, columns=names) if rows else pd.DataFrame()


def mean_ranks(summary: pd.DataFrame, run: Record, found: list[Contest]) -> list[float]:
    """Find the mean rank for each row of summary.csv."""
    ranks = {
        (*key.values(), contest.metric.name, spec): rank
        for contest in found
        for key in contest.keys
        for spec, rank in contest.mean_ranks.items()
    }
    columns, rows = columns_of(run), row_keys(summary, ["metric", "spec"])
    ranked = [np.nan] * len(summary)
    for key, places in rows_by_table(summary, run) if ranks else ():
        for at in places:
            metric, spec = rows[at]
            ranked[at] = ranks.get((*key.values(), tested_as(columns[metric]), spec), np.nan)
    return ranked
