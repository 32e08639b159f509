"""Each family's figures as PNG and PDF, with a panel for each data set and setting."""

import io
import math
import re
import textwrap
import warnings
from typing import Any

import pandas as pd

from benchctl.report import panels
from benchctl.report.results import Results, comparisons
from benchctl.report.tables import labels, title

_PANELS_A_FIGURE, _PANELS_A_ROW = 12, 3
_STYLE: Any = {
    "text.parse_math": False,  # users' names stay text
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}
_FIGURES: dict[str, dict[str, panels.Panel]] = {
    "online": {"regret": panels.regret, "log_error": panels.log_error},
    "klr": {"reliability": panels.reliability},
    "fpl": {"roc": panels.roc},
}


def is_plot(file_name: str, family: str) -> bool:
    stems = [*_FIGURES[family], *["losses"] * (family == "klr")]
    return bool(re.fullmatch(rf"({'|'.join(stems)})(_[2-9]|_\d\d+)?\.(png|pdf)", file_name))


def draw(found: Results) -> dict[str, bytes]:
    """The files' contents, by name."""
    import matplotlib.style  # slow to import, and only a run with a folder needs it

    files: dict[str, bytes] = {}
    # A name may hold letters that the font lacks.
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(action="ignore"):
        for stem, figure in _figures(found).items():
            figure.savefig(png := io.BytesIO(), format="png", dpi=130)
            figure.set_layout_engine("none")  # it is laid out now
            figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
            files |= {f"{stem}.png": png.getvalue(), f"{stem}.pdf": pdf.getvalue()}
    return files


def _figures(found: Results) -> dict[str, Any]:
    styles = panels.styles(labels(list(found.results["spec"].unique())))
    keys = ["dataset", *found.run["settings"], "spec", "repeat"]
    tables = [
        (title(key, found.results), rows, found.curves.merge(rows[keys]))
        for key, rows in comparisons(found.results, found.run)
    ]
    tables = [table for table in tables if len(table[2])]
    figures = {}
    for stem, panel in _FIGURES[found.run["family"]].items():
        for number, start in enumerate(range(0, len(tables), _PANELS_A_FIGURE), 1):
            name = stem if number == 1 else f"{stem}_{number}"
            figures[name] = _figure(panel, tables[start : start + _PANELS_A_FIGURE], styles)
    if found.run["family"] == "klr":
        figures["losses"], [axes] = _canvas(1)
        panels.losses(axes)
    return figures


def _canvas(n_panels: int) -> tuple[Any, list[Any]]:
    from matplotlib.figure import Figure

    n_columns = 2 if n_panels == 4 else min(n_panels, _PANELS_A_ROW)
    n_rows = math.ceil(n_panels / n_columns)
    figure = Figure((max(4.2 * n_columns, 6), 3.3 * n_rows + 0.9), layout="constrained")
    return figure, [figure.add_subplot(n_rows, n_columns, at + 1) for at in range(n_panels)]


def _figure(
    panel: panels.Panel, tables: list[tuple[str, pd.DataFrame, pd.DataFrame]], styles: panels.Styles
) -> Any:
    figure, all_axes = _canvas(len(tables))
    lines: dict[str, Any] = {}
    for axes, (heading, rows, curves) in zip(all_axes, tables):
        panel(axes, rows, curves, styles)
        axes.set_title(textwrap.fill(heading, 54))
        lines |= {line.get_gid(): line for line in axes.lines if line.get_gid()}
    n_columns = max(int(12 * figure.get_figwidth() // (max(map(len, lines), default=0) + 8)), 1)
    legend = figure.legend(
        list(lines.values()),
        ["-"] * len(lines),
        loc="outside lower center",
        ncols=n_columns,
        frameon=False,
    )
    for text, label in zip(legend.get_texts(), lines):  # legend() would drop a leading underscore
        text.set_text(label)
    return figure
