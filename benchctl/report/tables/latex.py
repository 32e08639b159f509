"""Write tables as LaTeX that needs only booktabs, and fits the article class's 345 pt of text.

Widths are estimated from above. A table gets the roomiest layout that fits, and where none does,
its columns are dealt out over several tables.
"""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from benchctl.report.tables.cells import CLOSE, Cell, Table
from benchctl.report.tables.markup import fitting_blocks, flag_text

_ESCAPES = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "\N{PLUS-MINUS SIGN}": r"$\pm$",
    CLOSE: r"$\approx$",
    "\N{MINUS SIGN}": "$-$",
    "\N{EN DASH}": r"\textendash{}",
    # After a rule or a line break, LaTeX would take these for the start of an argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
# pdflatex's default fonts have these letters, and these accents on a plain letter.
_LETTERS = "ßæÆøØœŒłŁ"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0307\u0308\u030a\u030c\u0327"
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho"
_GREEK += " varsigma sigma tau upsilon phi chi psi omega"
_ESCAPES |= {
    chr(code): rf"$\{name}$" for code, name in enumerate(_GREEK.split(), 0x3B1) if name != "o"
}

_TEXT_WIDTH = 337.0  # in points, as are all widths
_NAME_WIDTH = 90.0  # a longer name may be wrapped
_HEADING_LETTERS, _CELL_LETTERS, _WORD_LETTERS = 9, 22, 14
_MOST_LINES = 48
_SMALL_PRINT = 0.92  # its width, as a share of the table's font


@dataclass(frozen=True)
class _Layout:
    size: str
    small_size: str
    em: float
    padding: int  # on each side of a column


_LAYOUTS = (
    _Layout("small", "scriptsize", 9.25, 6),
    _Layout("footnotesize", "scriptsize", 8.5, 4),
    _Layout("scriptsize", "tiny", 8.0, 3),
)


def latex(tables: list[Table]) -> str:
    noted = (replace(table, notes=table.legend() + table.notes) for table in tables)
    parts = (_environment(*part) for table in noted for part in _split_to_fit(table))
    return "% Needs \\usepackage{booktabs}.\n" + "\n".join(parts)


def _safe_character(character: str) -> str:
    """Return the character itself, or its code point if pdflatex would stop at it."""
    if character in _ESCAPES or character in _LETTERS or " " <= character <= "~":
        return character
    base, *accents = list(unicodedata.normalize("NFD", character))
    is_latin = ord(character) < 0x180 and base.isascii() and accents and accents[0] in _ACCENTS
    return character if is_latin else f"<U+{ord(character):04X}>"


def _safe_text(text: str) -> str:
    return "".join(map(_safe_character, unicodedata.normalize("NFC", text)))


def _escaped(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(_ESCAPES.get(each, each) for each in _safe_text(text)))


def _breakable(text: str) -> str:
    """Escape the text, and let a line break inside a long word, best after punctuation."""

    def pieces(word: str) -> list[str]:
        if len(word) <= _WORD_LETTERS:
            return [word]
        return re.findall(rf"[^,:/=]{{1,{_WORD_LETTERS}}}[,:/=]?|.", word)

    words = (map(_escaped, pieces(word)) for word in _safe_text(text).split())
    return " ".join(r"\allowbreak{}".join(word) for word in words)


def _ems(text: str, is_bold: bool = False) -> float:
    def width(character: str) -> float:
        if character in ".,:;!' ilj":
            return 0.34 if character == " " else 0.31
        if character in "MW":
            return 1.03
        if character in "()":
            return 0.4
        if character.isdigit() or character in "/\N{EN DASH}":
            return 0.5
        return 0.56 if character.islower() and character not in "mw" else 0.84

    return sum(map(width, _safe_text(text))) * (1.16 if is_bold else 1)


def _parts(cell: Cell) -> list[str]:
    return [cell.text, *filter(None, [cell.detail and f"({cell.detail})", flag_text(cell)])]


def _heading_lines(heading: str) -> list[str]:
    lines = textwrap.wrap(_safe_text(heading), _HEADING_LETTERS, break_long_words=False)
    return [part for line in lines for part in textwrap.wrap(line, _CELL_LETTERS)]


def _column_width(table: Table, at: int, layout: _Layout) -> float:
    widths = list(map(_ems, _heading_lines(table.header[at])))
    for row in table.rows:
        first, *rest = _parts(row[at])
        parts = [_ems(first, row[at].is_best), *(_SMALL_PRINT * _ems(part) for part in rest)]
        widths.append(max(parts))
    return max(widths, default=0) * layout.em + 2 * layout.padding


def _name_width(table: Table, layout: _Layout) -> float:
    names = [table.header[0], *(" ".join(_parts(row[0])) for row in table.rows)]
    return max(map(_ems, names)) * layout.em


def _room_for_names(table: Table, layout: _Layout) -> float:
    return _TEXT_WIDTH - sum(_column_width(table, at, layout) for at in range(1, len(table.header)))


def _fits(table: Table, layout: _Layout) -> bool:
    return _room_for_names(table, layout) >= min(_name_width(table, layout), _NAME_WIDTH)


def _split_to_fit(table: Table) -> Iterator[tuple[Table, _Layout]]:
    """Cut a table into parts that fit. The last has the verdict and the notes."""
    layout = next((layout for layout in _LAYOUTS if _fits(table, layout)), _LAYOUTS[1])
    blocks = fitting_blocks(table, lambda block: _fits(block, layout))
    n_lines = max(len(_parts(cell)) for row in table.rows for cell in row)
    n_rows = _MOST_LINES // n_lines
    parts = [
        replace(block, rows=block.rows[start : start + n_rows], notes=[], verdict=[])
        for block in blocks
        for start in range(0, len(block.rows), n_rows)
    ]
    for number, part in enumerate(parts, 1):
        title = table.title if len(parts) == 1 else f"{table.title} ({number} of {len(parts)})"
        source = table if number == len(parts) else part
        part = replace(part, title=title, notes=source.notes, verdict=source.verdict)
        yield replace(part, is_named=table.is_named and number == 1), layout


def _stack(lines: list[str], anchor: str) -> str:
    if len(lines) < 2:
        return "".join(lines)
    body = r"\\".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}r@{{}}}}{body}\end{{tabular}}"


def _number_cell(cell: Cell, layout: _Layout) -> str:
    first, *rest = (_escaped(part).replace("-", "$-$") for part in _parts(cell))
    first = rf"\textbf{{{first}}}" if cell.is_best else first
    first += r"\rlap{$^{\approx}$}" * cell.is_close  # it overhangs, so the digits stay aligned
    lines = [first, *(rf"{{\{layout.small_size} {part}}}" for part in rest)]
    return _stack(lines, "t")


def _environment(table: Table, layout: _Layout) -> str:
    room = _room_for_names(table, layout)
    is_wrapped = room < _name_width(table, layout)

    def name(cell: Cell) -> str:
        text = " ".join(_parts(cell))
        return rf"\raggedright {_breakable(text)}" if is_wrapped else _escaped(text)

    header = [_stack(list(map(_escaped, _heading_lines(each))), "b") for each in table.header]
    rows = [[name(row[0]), *(_number_cell(cell, layout) for cell in row[1:])] for row in table.rows]
    paragraphs = [" ".join(each) for each in (table.verdict, table.notes) if each]
    label = re.sub(r"[^\w.-]", "-", table.stem, flags=re.ASCII)
    first_column = f"p{{{room:.0f}pt}}" if is_wrapped else "l"
    lines = [
        r"\begin{table}[htbp]",
        rf"\centering\{layout.size}\setlength{{\tabcolsep}}{{{layout.padding}pt}}\sloppy",
        rf"\caption{{{_breakable(table.title)}}}" + rf"\label{{tab:{label}}}" * table.is_named,
        rf"\begin{{tabular}}{{@{{}}{first_column}{'r' * len(table.header[1:])}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\par\smallskip",
        *(rf"{{\raggedright\footnotesize {_breakable(text)}\par}}" for text in paragraphs),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
