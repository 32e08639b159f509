"""Make a run's tables: one per data set and setting, those across data sets, and the user's."""

import logging
import math
import re
from dataclasses import replace

from benchctl.base.errors import InputError
from benchctl.metrics.metric import Metric, tested_as
from benchctl.report.naming import Titles
from benchctl.report.results import Results
from benchctl.report.statistics.across import contests
from benchctl.report.tables import notes
from benchctl.report.tables.across import across_tables
from benchctl.report.tables.cells import INTERVALS, Cell, Table, listed
from benchctl.report.tables.facts import Facts, facts_by_table
from benchctl.report.tables.pivot import named_table
from benchctl.report.tables.verdict import verdict
from benchctl.report.views import TableView

log = logging.getLogger(__name__)


def build_tables(found: Results) -> list[Table]:
    run, titles, every = found.run, Titles(found.results, found.run), list(facts_by_table(found))
    tuned, n_groups, tables = notes.tuned_names(found), notes.test_groups(found), []
    for facts in every:
        rows = notes.about_rows(facts, n_groups.get(tuple(facts.key.values()), []))
        table = _setting_table(facts, titles(facts.key), [rows, *notes.chosen(facts, tuned)])
        tables.append(replace(table, stem=titles.short(facts.key)))
    metric = tested_as(every[0].columns[run["metric"]])
    for contest in contests(found.results, run, [metric]):
        tables += across_tables(contest, every)
    tables = _with_file_stems(tables)
    for view in TableView.of_run(run):
        try:
            tables.append(named_table(found, view))
        except InputError as error:  # as where no tuned value meets its `where`
            log.warning("the table %s could not be made (%s)", view.stem, error)
    return tables


def _with_file_stems(tables: list[Table]) -> list[Table]:
    """Give each table a file of its own, unless table.tex is that already."""
    stems = [re.sub(r"[^\w.]+", "_", table.stem).strip("_.")[:60] or "_" for table in tables]
    if len({stem.lower() for stem in stems}) < len(stems):
        stems = [f"{number}_{stem}" for number, stem in enumerate(stems, 1)]
    return [
        replace(table, stem=f"tables/{stem}" if tables[1:] else "")
        for table, stem in zip(tables, stems)
    ]


def _setting_table(facts: Facts, title: str, opening: list[str]) -> Table:
    metric, shown, declared = facts.run["metric"], facts.run["shown"], facts.columns
    trials = [trial for repeats in facts.trials.values() for trial in repeats]
    shown = shown if metric in shown else [metric, *shown]
    if len({trial["threads"] for trial in trials if not math.isnan(trial["threads"])}) > 1:
        shown = [*shown, "threads"]
    cells = {name: list(facts.cells(name).values()) for name in shown}
    cells = {name: each for name, each in cells.items() if any(cell.text for cell in each)}
    columns = {declared[name].title: each for name, each in cells.items()}
    limited = [c for name in cells if isinstance(c := declared[name], Metric) and c.limit]
    said = [*opening, *notes.about_statuses(facts)]
    said += [note for each in limited for note in _about_limit(facts, each, cells[each.name])]
    said += _about_cells(facts, cells) + _add_p_values(columns, facts, [metric, *shown])
    if n_copied := facts.data["n_test_in_training"]:
        title += f" ({n_copied:,} of the {trials[0]['n_test']:,} test rows are also training rows)"
    labels = [
        Cell(name, flag=facts.status(spec) or "untuned" * (spec in facts.untuned))
        for spec, name in facts.names.items()
    ]
    return Table(
        title,
        ["method", *columns],
        [list(row) for row in zip(labels, *columns.values())],
        said + notes.about_design(facts, metric),
        verdict(facts, metric),
        facts.key,
        brief=[declared[n].title for n in cells if n != metric and declared[n] not in limited],
    )


def _about_cells(facts: Facts, cells: dict[str, list[Cell]]) -> list[str]:
    has_intervals = any(cell.detail for each in cells.values() for cell in each)
    untested = [
        facts.columns[name].title
        for name, each in cells.items()
        if any(cell.is_best for cell in each) and not facts.is_tested(name)
    ]
    said = [f"There is no test of {listed(untested)}."] if untested else []
    return [INTERVALS] * has_intervals + said


def _about_limit(facts: Facts, metric: Metric, cells: list[Cell]) -> list[str]:
    said, limit = [], facts.key[str(metric.limit)] + 1e-12
    if any(cell.flag for cell in cells):
        how = ", with its whole interval" * any(cell.detail for cell in cells)
        said.append(f"! {metric.title} passes {metric.limit}{how}.")
    counts = {s: sum(t[metric.name] > limit for t in ts) for s, ts in facts.trials.items()}
    if facts.n_units > 1 and any(counts.values()):
        passed = ", ".join(f"{facts.names[s]} {count}" for s, count in counts.items() if count)
        said.append(
            f"Of {facts.n_units} repeats, those whose test {metric.title} passed {metric.limit}: "
            f"{passed}."
        )
    return said


def _add_p_values(columns: dict[str, list[Cell]], facts: Facts, metrics: list[str]) -> list[str]:
    """Add the p-values over splits, for the first metric that the reference has."""
    for metric in metrics:
        tests = [
            facts.summary.get((spec, metric), {}).get("p_holm", math.nan) for spec in facts.names
        ]
        if facts.reference and not all(map(math.isnan, tests)):
            columns["p"] = [Cell("" if math.isnan(p) else f"{p:.2g}") for p in tests]
            return [
                f"p: {facts.columns[metric].title} against {facts.names[facts.reference]}; "
                f"paired t-test{', Nadeau-Bengio' * facts.columns[metric].uses_test_rows}, Holm."
            ]
    return []
