"""The commands, and how each way of ending becomes an exit status."""

import os
from typing import Annotated

import typer

from benchctl.cli import check, datasets, families, report
from benchctl.version import __version__

app = typer.Typer(
    help="Benchmark three families of learning algorithms on LIBSVM data, beside LibSVM.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"benchctl {__version__}")
        raise typer.Exit


@app.callback(epilog=families.OVERVIEW)
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


for name in families.OPTIONS:
    app.command(name, help=families.HELP[name])(families.command(name))
app.command("report")(report.report)
app.command("check")(check.check)
app.add_typer(datasets.app, name="datasets")


def main() -> None:
    # This process only plans and reports; workers get the cores, as --jobs allows.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    app(prog_name="benchctl")
