"""Define `benchctl report` and `benchctl compare`, which read finished runs."""

from dataclasses import fields
from typing import Annotated, Any

import typer

from benchctl.base.errors import InputError, printable
from benchctl.cli import flags, terminal
from benchctl.cli.ending import FAILED, ending
from benchctl.options.where import parse_where
from benchctl.report.views import KINDS, VIEWS

Debug = Annotated[bool, typer.Option("--debug", help="Show tracebacks.")]


def text_option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text)


Where = Annotated[
    list[str] | None, text_option("--where", "COLUMN=VALUE", "Select by it. Repeatable.")
]


# `report` declares these five itself, since they may be repeated to add several views.
_REPEATABLE = ("x", "y", "kind", "metric", "where")
_VIEW_FIELDS = {f.name: f for kind in VIEWS for f in fields(kind) if f.name not in _REPEATABLE}
_REPORT_OPTIONS = [*_VIEW_FIELDS.values(), *flags.declared_options("plots", "overwrite", "debug")]


def report(
    folders: Annotated[list[str], typer.Argument(metavar="DIR", help="Result folders.")],
    out: Annotated[
        str | None, text_option("--out", "DIR", "By default the one DIR itself.")
    ] = None,
    metric: Annotated[str | None, text_option("--metric", "NAME", "Of the verdict.")] = None,
    reference: Annotated[
        str | None, text_option("--reference", "METHOD", "To compare with.")
    ] = None,
    x: Annotated[
        list[str] | None, text_option("--x", "COLUMN", "Add a figure along it. Repeatable.")
    ] = None,
    y: Annotated[
        list[str] | None, text_option("--y", "METRIC", "What it shows. Repeatable.")
    ] = None,
    kind: Annotated[
        list[str] | None,
        text_option("--kind", "KIND", f"Add one of the figures {', '.join(KINDS)}. Repeatable."),
    ] = None,
    table: Annotated[
        list[str] | None, text_option("--table", "METRIC", "Add a table of it. Repeatable.")
    ] = None,
    where: Where = None,
    **parsed: Any,
) -> None:
    """Merge finished runs; remake their verdicts; add a figure or table."""
    with ending(bool(parsed.pop("debug"))):
        if out is None and folders[1:]:
            raise InputError("several folders are merged into another; give --out")
        from benchctl.runs.reports import load_results

        out, wanted = out or folders[0], parse_where(where or [])
        found = load_results(
            *folders, out=out, metric=metric, reference=reference, where=wanted, x=x, y=y,
            kind=kind, table=table, **flags.given_values(_REPORT_OPTIONS, parsed),
        )  # fmt: skip
        terminal.show_tables(found.presented_tables)
        typer.echo(f"Files are in {printable(out)}", err=True)


flags.with_flags(report, _REPORT_OPTIONS)


def compare(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A result folder.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Another, on the same splits.")],
    fail: Annotated[
        list[str] | None,
        text_option(
            "--fail",
            "METRIC:AMOUNT",
            "Exit with 1 if a row got worse by more (0.01, or 20%), failed, or is gone. "
            "Repeatable.",
        ),
    ] = None,
    debug: Debug = False,
) -> None:
    """Show what changed between two runs; a gate for CI."""
    with ending(debug):
        from benchctl.runs.reports import compare_folders

        changes = compare_folders(old, new, fail or [])
        terminal.show_tables(changes.tables)
        for failure in changes.failures:
            typer.echo(f"FAIL  {printable(failure)}")
        if changes.failures:
            raise typer.Exit(FAILED)
        if fail:
            typer.echo(f"ok    no row is past {', '.join(fail)}")
