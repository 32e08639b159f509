"""Make a table that the user names: one metric, with methods against data sets and settings."""

from dataclasses import replace

import pandas as pd

from benchctl.report.naming import Titles, key_text, names_of
from benchctl.report.results import Results
from benchctl.report.selection import narrowed
from benchctl.report.statistics.across import contests
from benchctl.report.tables.across import by_data_set
from benchctl.report.tables.cells import Cell, Table
from benchctl.report.tables.facts import facts_by_table
from benchctl.report.tables.grid import grid, with_intervals
from benchctl.report.views import TableView


def named_table(found: Results, view: TableView) -> Table:
    found = narrowed(found, view.where, view.metric)
    every, n_sets = list(facts_by_table(found)), found.results["dataset"].nunique()
    is_one_each = len(every) == n_sets and view.metric in found.run["metrics"]
    contest = next(contests(found.results, found.run, [view.metric]), None) if is_one_each else None
    if contest and len(contest.keys) == n_sets:
        table = by_data_set(contest, every)
    else:
        table = grid(every, view.metric)
        shared = Titles(found.results, found.run).shared()
        table = replace(table, title=f"{table.title} on {shared}")
    if n_sets == 1 and len(every) < len(table.header):
        table = _transposed(table)
    return replace(with_intervals(table, view.intervals), stem=view.stem, is_named=True)


def _transposed(table: Table) -> Table:
    columns = zip(table.header[1:], *(row[1:] for row in table.rows))
    return replace(
        table,
        header=["method", *(row[0].text for row in table.rows)],
        rows=[[Cell(name), *cells] for name, *cells in columns],
    )


def named_cells(found: Results, view: TableView) -> pd.DataFrame:
    """Return the table's means at full precision, with a row for each method."""
    found = narrowed(found, view.where, view.metric)
    titles, names = Titles(found.results, found.run), names_of(found.results)
    means = {
        key_text(titles.distinguishing(facts.key)): {
            s: facts.mean(s, view.metric) for s in facts.names
        }
        for facts in facts_by_table(found)
    }
    return pd.DataFrame({"method": names} | means)
