"""Write tables as Markdown, in which users' names stay text, and split wide ones for any format."""

import math
import re
from collections.abc import Callable
from dataclasses import replace

from benchctl.report.tables.cells import CLOSE, Cell, Table


def flag_text(cell: Cell) -> str:
    return f"({cell.flag})" if cell.flag[:1].isalpha() else cell.flag


def fitting_blocks(table: Table, fits: Callable[[Table], bool]) -> list[Table]:
    """Split the columns over the fewest tables that all fit, or else over one table each."""
    options = (_blocks(table, n_columns) for n_columns in range(len(table.header) - 1, 1, -1))
    return next((each for each in options if all(map(fits, each))), None) or _blocks(table, 1)


def _blocks(table: Table, most_columns: int) -> list[Table]:
    """Deal the columns out evenly over tables, each of which starts with the rows' names."""
    n_columns = max(len(table.header) - 1, 1)
    size = math.ceil(n_columns / math.ceil(n_columns / most_columns))
    return [
        replace(
            table,
            header=[table.header[0], *table.header[start : start + size]],
            rows=[[row[0], *row[start : start + size]] for row in table.rows],
            notes=table.notes if start + size > n_columns else [],
        )
        for start in range(1, n_columns + 1, size)
    ]


def markdown(tables: list[Table]) -> str:
    return "\n".join(map(_table, tables))


def _escaped(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # An underscore inside a word is plain already.
    return re.sub(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _cell(cell: Cell) -> str:
    text = f"**{cell.text}**" if cell.is_best else _escaped(cell.text)
    detail = cell.detail and f"({_escaped(cell.detail)})"
    return " ".join(filter(None, [text, CLOSE * cell.is_close, detail, flag_text(cell)]))


def _table(table: Table) -> str:
    rows = [list(map(_escaped, table.header)), [":--", *["--:"] * len(table.header[1:])]]
    rows += [list(map(_cell, row)) for row in table.rows]
    paragraphs = [
        f"**{_escaped(table.title)}**",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        " ".join(map(_escaped, table.verdict)),
        "\n".join(f"- {_escaped(note)}" for note in table.legend() + table.notes),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
