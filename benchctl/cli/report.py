"""`benchctl report`."""

from typing import Annotated

import typer

from benchctl.cli.ending import ending

Debug = Annotated[bool, typer.Option("--debug", help="Show tracebacks.")]


def report(
    folders: Annotated[list[str], typer.Argument(metavar="DIR...", help="Result folders.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="Where the merged results go.")],
    debug: Debug = False,
) -> None:
    """Merge finished runs; rebuild tables, plots and page."""
    with ending(debug):
        from benchctl.cli.terminal import show_results
        from benchctl.runs import load_results

        show_results(load_results(*folders, out=out), out)
