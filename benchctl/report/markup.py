"""Tables as Markdown and as LaTeX with booktabs. Users' names stay text in both."""

import re

from benchctl.report.tables import Cell, Table

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    # After a rule or a line break, LaTeX would take these for the start of an argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


def markdown(tables: list[Table]) -> str:
    return "\n".join(map(_markdown_table, tables))


def _markdown_text(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # An underscore inside a word is plain already.
    return re.sub(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _markdown_cell(cell: Cell) -> str:
    text = f"**{cell.text}**" if cell.is_best else _markdown_text(cell.text)
    return " ".join(filter(None, [text, cell.spread and f"± {cell.spread}", _flag(cell)]))


def _flag(cell: Cell) -> str:
    return f"({cell.flag})" if cell.flag[:1].isalpha() else cell.flag


def _markdown_table(table: Table) -> str:
    rows = [table.header, [":--", *["--:"] * len(table.header[1:])]]
    rows += [list(map(_markdown_cell, row)) for row in table.rows]
    lines = [f"**{_markdown_text(table.title)}**", "", *(f"| {' | '.join(row)} |" for row in rows)]
    notes = [f"- {_markdown_text(note)}" for note in table.notes]
    return "\n".join(lines + [""] * bool(notes) + notes) + "\n"


def latex(tables: list[Table]) -> str:
    return "% Needs \\usepackage{booktabs}.\n" + "\n".join(map(_latex_table, tables))


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text).replace("--", "-{}-")


def _latex_cell(cell: Cell, is_number: bool) -> str:
    text = _latex_text(cell.text)
    text = text.replace("-", "$-$") if is_number else text
    text = rf"\textbf{{{text}}}" if cell.is_best else text
    spread = cell.spread and rf"$\pm$ {cell.spread}"
    return " ".join(filter(None, [text, spread, _latex_text(_flag(cell))]))


def _latex_table(table: Table) -> str:
    has_spreads = any(cell.spread for row in table.rows for cell in row)
    rows = [[_latex_cell(cell, at > 0) for at, cell in enumerate(row)] for row in table.rows]
    lines = [
        r"\begin{table}[htbp]",
        r"\centering" + (r"\scriptsize\setlength{\tabcolsep}{3pt}" if has_spreads else r"\small"),
        rf"\caption{{{_latex_text(table.title)}}}",
        rf"\begin{{tabular}}{{l{'r' * len(table.header[1:])}}}",
        r"\toprule",
        " & ".join(map(_latex_text, table.header)) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
        *(rf"\par{{\raggedright\footnotesize {_latex_text(note)}\par}}" for note in table.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
