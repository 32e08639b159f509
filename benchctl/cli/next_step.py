"""Print the last lines of a finished run: where its files are, and the command to give next."""

import shlex

import typer

from benchctl.base.errors import printable
from benchctl.options import Options
from benchctl.report.tables.cells import Table


def show_ending(folder: str, options: Options, tables: list[Table]) -> None:
    """Print the folder, and a command that uses the first table's winner from `options.out`."""
    keys = [table.key for table in tables if table.key]
    differing = [name for name, value in keys[0].items() if any(k[name] != value for k in keys)]
    cells = {name: "" if keys[0][name] is None else keys[0][name] for name in differing}
    where = [word for name, value in cells.items() for word in ("--where", f"{name}={value}")]
    run = str(options.out)
    if options.save:
        words = ["predict", run, "NEW_ROWS", "--method", "best", *where]
    else:
        words = ["refit", run, "--method", "best", *where, "--out", f"{run.rstrip('/')}-model"]
    typer.echo(f"Files are in {printable(folder)}", err=True)
    typer.echo(f"Next: {printable(shlex.join(['benchctl', *words]))}", err=True)
