"""Define `benchctl check`, which tests a method against its family's contract."""

from typing import Annotated

import typer

from benchctl.cli.ending import FAILED, ending
from benchctl.cli.report import Debug


def check(
    family: Annotated[str, typer.Argument(metavar="FAMILY", help="online, klr or fpl.")],
    method: Annotated[str, typer.Argument(metavar="METHOD", help="A SPEC, as for --method.")],
    debug: Debug = False,
) -> None:
    """Test a method against its family's contract."""
    with ending(debug):
        from benchctl.runs.check import check_method

        outcomes = check_method(family, method)
        for clause, breach in outcomes.items():
            typer.echo(f"FAIL  {clause}: {breach}" if breach else f"ok    {clause}")
        if any(outcomes.values()):
            raise typer.Exit(FAILED)
