"""Print tables on stdout. Everything is printed as text, never as rich's markup."""

import io
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segments
from rich.table import Table as Grid
from rich.text import Text

from benchctl.report.tables.cells import CLOSE, INTERVALS, Cell, Table
from benchctl.report.tables.markup import fitting_blocks

if TYPE_CHECKING:
    from benchctl.report.results import Results

_BEST = "\N{LEFTWARDS ARROW}"
_HEADING_LETTERS = 24  # a longer word is folded


class _Stdout(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


def console() -> Console:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return _Stdout(markup=False, emoji=False, highlight=False)


def grid(*header: str) -> Grid:
    table = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for heading in header:
        table.add_column(heading, overflow="fold")
    return table


def show_tables(tables: list[Table]) -> None:
    out = console()
    for table in map(_without_minor_details, tables):
        out.print(Text(table.title, "bold"))
        for block in _split_to_fit(table, out.width):
            shown = _grid_of(block, out.width)
            needed = sum((column.width or 0) + 2 for column in shown.columns) - 2
            # Where one column is too wide, the line runs on; rich would cut its numbers.
            lines = out.render(shown, out.options.update_width(max(out.width, needed)))
            out.print(Segments(lines), crop=False)
        if table.verdict:
            out.print(Text(" ".join(table.verdict)))
        for note in table.legend(_BEST) + table.notes:
            out.print(Text(note, "dim"))
        out.print()


def _without_minor_details(table: Table) -> Table:
    def shown(heading: str, cell: Cell) -> Cell:
        return replace(cell, detail="") if heading in table.brief else cell

    rows = [list(map(shown, table.header, row)) for row in table.rows]
    has_details = any(cell.detail for row in rows for cell in row)
    notes = [note for note in table.notes if has_details or note != INTERVALS]
    return replace(table, rows=rows, notes=notes)


def _columns(table: Table) -> list[tuple[str, list[Text], int]]:
    """List each column of values with its heading and width. A heading may take several lines."""
    columns = []
    for heading, *cells in [*zip(table.header, *table.rows)][1:]:
        is_marked = any(cell.is_best or cell.is_close for cell in cells)
        texts = [_value(cell, is_marked) for cell in cells]
        words = [word[:_HEADING_LETTERS] for word in heading.split()]
        lines = [*words, *(line for text in texts for line in text.plain.split("\n"))]
        columns.append((heading, texts, max(map(cell_len, lines))))
    return columns


def _split_to_fit(table: Table, width: int) -> list[Table]:
    """Deal the columns out over several tables, if one would leave no room for the names."""
    room = width - min(max(len(row[0].text) for row in table.rows), 16)
    return fitting_blocks(table, lambda block: sum(w + 2 for *_, w in _columns(block)) <= room)


def _grid_of(table: Table, width: int) -> Grid:
    shown, columns, names = grid(), _columns(table), [_name(row[0]) for row in table.rows]
    room = max(width - sum(each + 2 for *_, each in columns), 8)
    longest = max(
        line.cell_len for name in [Text(table.header[0]), *names] for line in name.split()
    )
    shown.add_column(table.header[0], overflow="fold", width=min(longest, room))
    for heading, _, column_width in columns:
        shown.add_column(Text(heading), justify="right", overflow="fold", width=column_width)
    for row in zip(names, *([_padded(t, each) for t in texts] for _, texts, each in columns)):
        shown.add_row(*row)
    return shown


def _padded(text: Text, width: int) -> Text:
    """Align the lines to the right. rich would strip the space that stands for a missing mark."""
    lines = text.split("\n")
    for line in lines:
        line.pad_left(width - line.cell_len)
    return Text("\n", justify="left").join(lines)


def _name(cell: Cell) -> Text:
    return Text.assemble(cell.text, (f"\n({cell.flag})" if cell.flag else "", "yellow"))


def _value(cell: Cell, is_marked: bool) -> Text:
    """Write a value. The best has a mark as well, because a pipe or a log shows no bold."""
    mark = _BEST if cell.is_best else CLOSE if cell.is_close else " " * is_marked
    word = cell.flag if cell.flag[1:] else ""
    text = Text.assemble(
        ("" if word else cell.flag, "red"),
        (cell.text, "bold" if cell.is_best else ""),
        (mark if cell.text else "", "dim"),
    )
    for line, style in ((cell.detail, "dim"), (word, "red")):
        text.append("\n" * bool(line and text) + line, style)
    return text


def show_plan(found: "Results") -> None:
    from benchctl.report.naming import Titles
    from benchctl.report.results import frames_by_table

    out, titles = console(), Titles(found.results, found.run)
    for key, rows in frames_by_table(found.results, found.run):
        out.print(Text(titles(key), "bold"))
        table = grid("method", "repeats", "training rows", "test rows", "scale")
        for spec, repeats in rows.groupby("spec", sort=False):
            first = repeats.iloc[0]
            facts = (spec, len(repeats), first["n_train"], first["n_test"], first["scale"])
            table.add_row(*(Text(str(fact)) for fact in facts))
        out.print(table, "")
    out.print(
        f"{len(found.results):,} trials, with --tune {found.run['options']['tune']}; none ran."
    )
