"""Tabulate one metric, with a row for each data set or setting."""

from dataclasses import replace

from benchctl.report.naming import key_text
from benchctl.report.tables.cells import INTERVALS, Cell, Table
from benchctl.report.tables.facts import Facts, names_in


def grid(every: list[Facts], metric: str) -> Table:
    """Make the table, with a column for each method that has a value or failed to give one."""
    column, first = every[0].columns[metric], every[0].key
    varying = [name for name in first if any(each.key[name] != first[name] for each in every)]
    cells = [_cells(facts, metric) for facts in every]
    names = names_in(every)
    finished = {spec for facts in every for spec in facts.names.keys() - facts.incomplete}
    measured = {spec for row in cells for spec, cell in row.items() if cell.text}
    specs = [spec for spec in names if spec in measured or spec not in finished]
    rows = [
        [
            Cell(key_text({name: facts.key[name] for name in varying or ["dataset"]})),
            *(row.get(spec, Cell("")) for spec in specs),
        ]
        for facts, row in zip(every, cells)
    ]
    is_of_data = not set(varying) - {"dataset"}
    header = ["data set" if is_of_data else "setting", *(names[spec] for spec in specs)]
    notes = [f"{column.direction.capitalize()} is better."] if column.direction else []
    counts = sorted({facts.n_units for facts in every})
    if counts[-1] > 1:
        span = " to ".join(map(str, dict.fromkeys([counts[0], counts[-1]])))
        notes.append(f"A value is the mean over {span} {every[0].units}.")
    if any(cell.flag == "!" for row in rows for cell in row):
        notes.append(f"! {column.title} passes its limit.")
    return Table(column.title, header, rows, [" ".join(notes)] if notes else [])


def _cells(facts: Facts, metric: str) -> dict[str, Cell]:
    return {
        spec: replace(
            cell, flag=facts.status(spec) or "cut down" * (spec in facts.cut_down) or cell.flag
        )
        for spec, cell in facts.cells(metric).items()
    }


def with_intervals(table: Table, is_wanted: bool = True) -> Table:
    """Add the note that explains a table's intervals, or take the intervals out."""
    if not is_wanted:
        return replace(table, rows=[[replace(c, detail="") for c in row] for row in table.rows])
    has_any = any(cell.detail for row in table.rows for cell in row)
    return replace(table, notes=[INTERVALS] * has_any + table.notes)
