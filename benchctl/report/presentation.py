"""Write the files that people read, from the data files: tables, figures and the page."""

import hashlib
import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial

from benchctl.base.errors import InputError, describe
from benchctl.report import page
from benchctl.report.declared import columns_of
from benchctl.report.figures.chart import FORMATS, Chart
from benchctl.report.figures.plots import plot_of, usual_views
from benchctl.report.figures.points import Plot
from benchctl.report.figures.render import Drawn, rendering
from benchctl.report.folder.csvfile import write_csv
from benchctl.report.folder.files import PAGE
from benchctl.report.folder.ownership import Content, OwnedFolder
from benchctl.report.results import Results
from benchctl.report.tables import latex, markup
from benchctl.report.tables.build import build_tables
from benchctl.report.tables.cells import Table
from benchctl.report.tables.pivot import named_cells
from benchctl.report.views import FigureView, TableView, views_of

log = logging.getLogger(__name__)


def present(folder: OwnedFolder, found: Results, plots: bool, jobs: int | None = None) -> None:
    """Write the tables, the page and the points of the user's figures; with `plots`, the figures.

    The record's `presented` lists these files, and `pictures` has for each picture the digests of
    its chart and of its bytes. A picture that still matches both is not drawn again. `captions` has
    the title, the caption and the charts' stems of each figure that the user named.
    """
    run, failures = found.run, list[str]()
    figures = list(_plots(found, plots, failures))
    charts = {stem: chart for plot in figures for stem, chart in plot.charts_by_stem().items()}
    charts = charts if plots else {}
    pictures = _unchanged_pictures(folder, run["pictures"], charts)
    unchanged = set(pictures)
    missing = {
        stem: chart for stem, chart in charts.items() if not _picture_names(stem) <= unchanged
    }
    with rendering(missing, jobs) as drawn:
        tables = found.presented_tables[:] = build_tables(found)
        _write_tables(folder, found, figures, unchanged, tables)
        pictures |= _drawn_pictures(drawn(), failures)
    for failure in failures:
        log.warning("%s", failure)
    html = page.render(found, tables, figures, pictures, failures)
    run["captions"] = {
        plot.stem: [plot.title, plot.caption, *plot.charts_by_stem()]
        for plot in figures
        if plot.is_named
    }
    run["pictures"] = {
        name: _digests(charts[name.rpartition(".")[0]], data) for name, data in pictures.items()
    }
    fresh = {name: data for name, data in pictures.items() if name not in unchanged}
    _commit(folder, found, fresh | {PAGE: html}, kept=set(run["presented"]))


def _write_tables(
    folder: OwnedFolder, found: Results, figures: list[Plot], kept: set[str], tables: list[Table]
) -> None:
    files: dict[str, Content] = {"table.md": _markdown(tables), "table.tex": _latex(tables)}
    for table in (table for table in tables if table.stem):
        files[f"{table.stem}.tex"] = _latex([table])
        files |= {f"{table.stem}.md": _markdown([table])} if table.is_named else {}
    frames = {plot.stem: plot.points for plot in figures}
    frames |= {
        view.stem: named_cells(found, view)
        for view in TableView.of_run(found.run)
        if any(table.stem == view.stem for table in tables)
    }
    for stem, frame in frames.items():
        if frame is not None:
            files[f"{stem}.csv"] = partial(write_csv, frame, columns=columns_of(found.run))
    _commit(folder, found, files, kept)


def _markdown(tables: list[Table]) -> bytes:
    return markup.markdown(tables).encode(errors="backslashreplace")


def _latex(tables: list[Table]) -> bytes:
    return latex.latex(tables).encode()


def _commit(
    folder: OwnedFolder, found: Results, files: Mapping[str, Content], kept: set[str]
) -> None:
    """Write the files. Of those presented before, only those in `kept` stay."""
    files = {name: content for name, content in files.items() if folder.may_write(name)}
    outdated = set(found.run["presented"]) - kept
    found.run["presented"] = sorted(kept | files.keys())
    folder.commit(files, outdated, found.run)


def _plots(found: Results, with_usual: bool, failures: list[str]) -> Iterator[Plot]:
    named = {view.stem: view for view in FigureView.of_run(found.run)}
    taken = {view.stem for view in views_of(found.run)}
    usual = [view for view in usual_views(found) if view.stem not in taken] if with_usual else []
    for view in [*named.values(), *usual]:
        try:
            plot = plot_of(found, view, is_named=view.stem in named)
        except Exception as error:  # a failing figure costs only itself
            if view.stem in named or not isinstance(error, InputError):
                failures.append(_failure(view.stem, describe(error)))
        else:
            yield from [plot] if plot else []


def _failure(stem: str, cause: str) -> str:
    return f"the figure {stem} could not be drawn ({cause}); all other files are written"


def _drawn_pictures(drawn: Drawn, failures: list[str]) -> dict[str, bytes]:
    causes = {name.rpartition(".")[0]: c for name, c in drawn.items() if isinstance(c, str)}
    failures += [_failure(stem, cause) for stem, cause in causes.items()]
    return {name: data for name, data in drawn.items() if isinstance(data, bytes)}


def _picture_names(stem: str) -> set[str]:
    return {f"{stem}.{each}" for each in FORMATS}


def _digests(chart: Chart, data: bytes) -> list[str]:
    return [chart.digest, hashlib.sha256(data).hexdigest()]


def _unchanged_pictures(
    folder: OwnedFolder, recorded: dict[str, list[str]], charts: dict[str, Chart]
) -> dict[str, bytes]:
    found = {}
    for stem, chart in charts.items():
        for name in _picture_names(stem) & recorded.keys() & folder.ours:
            with suppress(OSError):
                if _digests(chart, data := (folder.path / name).read_bytes()) == recorded[name]:
                    found[name] = data
    return found
