"""Find what changed between two runs on the same splits, for `benchctl compare` and its gates."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from benchctl.base.errors import InputError
from benchctl.metrics.declared import ERROR
from benchctl.report.assemble import unknown
from benchctl.report.declared import Record, columns_of, unit_columns, with_metrics
from benchctl.report.merge import joint_declarations, options_of, split_difference, with_identity
from benchctl.report.naming import Titles, names_of
from benchctl.report.results import NO_RESULT, Results, row_keys
from benchctl.report.statistics.comparison import Trials, trials_by_table
from benchctl.report.tables.cells import Cell, Table, number

_SECONDS = {"fit_seconds": "lower", "tune_seconds": "lower"}
_OLD, _NEW = "old:", "new:"


@dataclass(frozen=True)
class Gate:
    metric: str
    amount: float
    is_relative: bool

    @classmethod
    def of(cls, text: str) -> "Gate":
        found = re.fullmatch(r"\s*(\w+)\s*:\s*(\d*\.?\d+(?:e-?\d+)?)\s*(%?)\s*", text)
        if not found:
            raise InputError(f"--fail {text}: write METRIC:AMOUNT, such as error:0.01 or error:20%")
        return cls(found[1], float(found[2]) / (100 if found[3] else 1), bool(found[3]))

    def allowance(self, old: float) -> float:
        return (self.amount * abs(old) if self.is_relative else self.amount) + 1e-12 * abs(old)


@dataclass(frozen=True)
class Changes:
    tables: list[Table]
    failures: list[str]  # of the gates; empty without any


def compare_runs(old: Results, new: Results, gates: list[Gate]) -> Changes:
    old = _with_new_data_names(old, new)
    _require_same_splits(old, new)
    run = new.run | joint_declarations([old.run, new.run])
    run = with_metrics(run, (gate.metric for gate in gates))
    run |= {"data": old.run["data"] | new.run["data"], "metrics": run["metrics"] | _SECONDS}
    for gate in gates:
        if gate.metric not in run["metrics"]:
            raise InputError(unknown("--fail", gate.metric, "metric", run["metrics"]))
        if gate.metric not in old.results or old.results[gate.metric].isna().all():
            raise InputError(f"--fail {gate.metric}: no row of the old run has a value of it")
    both, scores, labels = _stack_runs(old, new, run)
    metrics = list(dict.fromkeys([run["metric"], *(gate.metric for gate in gates), ERROR.name]))
    titles, tables, failures = Titles(both, run), [], []
    for key, design in trials_by_table(both, run, scores):
        table = _Comparison(design, both["status"].to_numpy(), labels, run)
        tables.append(table.table(titles(key), metrics))
        failures += [f"{titles(key)}: {each}" for each in table.failures(gates)] if gates else []
    return Changes(tables, list(dict.fromkeys(failures)))


def _with_new_data_names(old: Results, new: Results) -> Results:
    """Give the old run's data sets the names that the same rows have in the new one."""
    by_hash = {facts["sha256"]: name for name, facts in new.run["data"].items()}
    has_one_each = len(old.run["data"]) == len(new.run["data"]) == 1
    only = next(iter(new.run["data"])) if has_one_each else None
    names = {
        name: name if name in new.run["data"] else by_hash.get(facts["sha256"], only or name)
        for name, facts in old.run["data"].items()
    }
    data = {names[name]: facts for name, facts in old.run["data"].items()}
    results = old.results.assign(dataset=old.results["dataset"].map(names))
    return replace(old, results=results, run=old.run | {"data": data})


def _require_same_splits(before: Results, after: Results) -> None:
    old, new = before.run, after.run
    shared, differences = sorted(old["data"].keys() & new["data"].keys()), list[str | None]()
    if old["family"] != new["family"]:
        differences.append(f"family ({old['family']} and {new['family']})")
    if not shared:
        differences.append(f"their data ({', '.join(old['data'])} and {', '.join(new['data'])})")
    for name in shared:
        is_same_file = old["data"][name]["sha256"] == new["data"][name]["sha256"]
        differences.append(split_difference(name, old["data"][name], new["data"][name]))
        seeds = [options_of(run, name)["seed"] for run in (old, new)]
        if seeds[0] != seeds[1]:
            differences.append(f"--seed ({seeds[0]} and {seeds[1]}), which draws the splits")
        if not (is_same_file or _have_same_test_rows(before, after, name)):
            differences.append(f"the test rows or labels of {name}")
    if difference := next(filter(None, differences), None):
        raise InputError(
            f"the runs differ in {difference}, so their rows cannot be paired; run one again"
        )


def _have_same_test_rows(old: Results, new: Results, name: str) -> bool:
    """Tell whether each split tests the same labelled rows, whatever their features."""

    def tested(found: Results) -> dict[Any, tuple[bytes, bytes]]:
        units = row_keys(found.results, ["dataset", *unit_columns(found.run)])
        return {
            unit: (np.asarray(each.rows).tobytes(), each.y.tobytes())
            for unit, each in zip(units, found.scores)
            if each and unit[0] == name
        }

    ours, theirs = tested(old), tested(new)
    shared = ours.keys() & theirs.keys()
    return bool(shared) and all(ours[unit] == theirs[unit] for unit in shared)


def _stack_runs(
    old: Results, new: Results, run: Record
) -> tuple[pd.DataFrame, list[Any], dict[str, str]]:
    """Stack both runs' rows as the methods of one table. Methods match by label, or by SPEC."""
    frames = [with_identity(each.results, run) for each in (old, new)]
    known = dict(zip(frames[0]["name"], frames[0]["spec"]))
    keys = [frames[0]["spec"], frames[1]["name"].map(known).fillna(frames[1]["spec"])]
    labels: dict[str, str] = {}
    for frame, key in zip(frames, keys):
        labels |= dict(zip(key, frame["spec"].map(names_of(frame))))
    parts = [
        f.assign(spec=side + key).astype(object) for f, key, side in zip(frames, keys, (_OLD, _NEW))
    ]
    scores = [s for each in (old, new) for s in each.scores or [None] * len(each.results)]
    both = pd.concat(parts, ignore_index=True)
    return both.reindex(columns=dict.fromkeys([*both, *run["metrics"]])), scores, labels


@dataclass(frozen=True)
class _Comparison:
    design: Trials
    statuses: Any
    labels: dict[str, str]
    run: Record

    @property
    def _methods(self) -> list[str]:
        return list(dict.fromkeys(spec[len(_OLD) :] for spec in self.design.positions))

    def _status(self, method: str) -> str:
        before, after = (self.design.positions.get(side + method) for side in (_OLD, _NEW))
        if after is None:
            return "gone"
        if failed := [s for s in self.statuses[after[after >= 0]] if s in NO_RESULT]:
            return failed[0]
        if before is not None and (n_gone := np.sum((before >= 0) & (after < 0))):
            return f"gone from {n_gone} repeats"
        return "new" if before is None else ""

    def _means(self, method: str, metric: str) -> list[float]:
        """Find the old and the new mean, over the repeats that both have, if any."""
        values = np.full((2, len(self.design.units)), np.nan)
        for row, side in zip(values, (_OLD, _NEW)):
            if side + method in self.design.positions:
                row[:] = self.design.values(side + method, metric)
        known = ~np.isnan(values)
        rows = [known.all(axis=0)] * 2 if known.all(axis=0).any() else known
        return [
            float(side[used].mean()) if used.any() else math.nan for side, used in zip(values, rows)
        ]

    def table(self, title: str, metrics: list[str]) -> Table:
        rows, columns = [], columns_of(self.run)
        for method in self._methods:
            label = Cell(self.labels[method], flag=self._status(method))
            own = [m for m in metrics if not all(map(math.isnan, self._means(method, m)))]
            for metric in own:
                (before, after), decimals = self._means(method, metric), columns[metric].decimals
                texts = [number(value, decimals) for value in (before, after, after - before)]
                texts.append(self._interval(method, metric, decimals) if texts[-1] else "")
                rows.append([label, Cell(columns[metric].title), *map(Cell, texts)])
            rows += [] if own else [[label, *[Cell("")] * 5]]
        return Table(title, ["method", "metric", "old", "new", "change", "95% interval"], rows, [])

    def _interval(self, method: str, metric: str, decimals: int) -> str:
        found = self.design.compare(_NEW + method, _OLD + method, metric).estimate
        if found.low < found.high and found.value != 0:
            return f"{number(found.low, decimals)} to {number(found.high, decimals)}"
        return ""

    def failures(self, gates: list[Gate]) -> list[str]:
        found = []
        for method in self._methods:
            if (status := self._status(method)) not in ("", "new"):
                found.append(f"{self.labels[method]}: {status}")
                continue
            for gate in gates:
                before, after = self._means(method, gate.metric)
                loss = (after - before) * (1 if self.run["metrics"][gate.metric] == "lower" else -1)
                if not math.isnan(before) and not loss <= gate.allowance(before):
                    now = "no value" if math.isnan(after) else f"{after:.6g}"
                    found.append(
                        f"{self.labels[method]}: {gate.metric} went from {before:.6g} to {now}"
                    )
        return found
