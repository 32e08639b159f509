"""`benchctl check`."""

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
        from benchctl.check import check_method

        findings = check_method(family, method)
        for clause, breach in findings.items():
            typer.echo(f"FAIL  {clause}: {breach}" if breach else f"ok    {clause}")
        if any(findings.values()):
            raise typer.Exit(FAILED)
