"""Define `benchctl datasets`, which lists, fetches and describes data sets."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from benchctl.base.errors import printable
from benchctl.cli import flags
from benchctl.cli.ending import ending
from benchctl.cli.report import Debug
from benchctl.options.shared import Options

app = typer.Typer(
    help="List, fetch and describe data sets.", no_args_is_help=True, rich_markup_mode=None
)


@app.command("list")
def list_sets(debug: Debug = False) -> None:
    """List the catalogue, and where each set is."""
    with ending(debug):
        from benchctl.cli.terminal import console, grid
        from benchctl.data.catalogue.entries import catalog, whereabouts

        table = grid("name", "rows", "test rows", "features", "where")
        for column in table.columns[1:4]:
            column.justify = "right"
        for entry in catalog().values():
            sizes = (entry.train.rows, entry.test and entry.test.rows, entry.train.features)
            table.add_row(entry.name, *(f"{n:,}" if n else "" for n in sizes), whereabouts(entry))
        console().print(table)


@app.command()
def fetch(
    names: Annotated[list[str], typer.Argument(metavar="NAME", help="Catalogue names.")],
    debug: Debug = False,
) -> None:
    """Download and verify sets, and print their files."""
    with ending(debug):
        from benchctl.data.catalogue.entries import catalog, fetch_all

        for name in names:
            if name in catalog() and catalog()[name].synthetic:
                typer.echo(f"{name} is generated, and has no file", err=True)
                continue
            for path in fetch_all(name):
                typer.echo(printable(str(path)))


def _info(
    data: Annotated[str, typer.Argument(metavar="DATA", help="A file or catalogue name.")],
    **parsed: Any,
) -> None:
    """Show the rows, width, density, classes, value ranges and order of DATA."""
    with ending(bool(parsed["debug"])):
        from benchctl.data.catalogue.entries import catalog
        from benchctl.data.describe import describe
        from benchctl.data.part import Reading
        from benchctl.data.sources import load

        options = Options(**flags.given_values(_INFO_OPTIONS, parsed))
        loaded = load(data, data, replace(Reading.of(options), progress=True))
        shared = {"columns": loaded.description} if loaded.description else {}
        for name, codes in (("groups", loaded.groups), ("distinct times", loaded.times)):
            shared |= {} if codes is None else {name: f"{codes.max() + 1:,}"}
        for part in loaded.parts:
            for fact, value in (describe(part) | shared).items():
                typer.echo(f"{fact:<17}{printable(value)}")
            typer.echo()
        if data in catalog():
            typer.echo(f"{'credit':<17}{catalog()[data].credit}")


_INFO_OPTIONS = flags.declared_options(
    *("label_column", "id_column", "group_column", "time_column", "time_format", "ignore_column"),
    *("category_column", "keep_column", "drop_unlabelled", "encoding", "decimal", "debug"),
)
app.command("info")(flags.with_flags(_info, _INFO_OPTIONS))
