"""Define the commands that run trials: `online`, `klr`, `fpl` and `run`."""

from collections.abc import Callable
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from benchctl.base.errors import InputError
from benchctl.cli import flags
from benchctl.cli.ending import ending
from benchctl.cli.running import run_paper, run_request
from benchctl.options import DEFAULT_DATA, INCIDENTAL, OPTIONS, OnlineOptions
from benchctl.options.fields import PROBLEM
from benchctl.options.klr import costs_of
from benchctl.runs.request import Request

PURPOSES = {
    "online": "Decentralised online ADMM (DOM) against gradient methods.",
    "klr": "From the SVM through Platt to kernel logistic regression.",
    "fpl": "tau-FPL: classification under a limit on false positives.",
}
EXAMPLES = {
    "online": [
        "benchctl online wdbc --nodes 4 --nodes 16 --partition label --repeats 3",
        "benchctl online spambase --method daol --method dc-dogd,compress=sign",
    ],
    "klr": [
        "benchctl klr wdbc --folds 3",
        "benchctl klr wdbc --method klr --sweep cost=1,10,100 --baseline-solver fast",
    ],
    "fpl": [
        "benchctl fpl spambase --tau 0.01 --threshold-rule umbrella --tune 3 --save",
        "benchctl fpl wdbc --tau 0.1 --method patmat --method lagrangian",
    ],
}

_DATA = Annotated[
    list[str] | None,
    typer.Argument(metavar="DATA", help=f"Files or catalogue names; by default {DEFAULT_DATA}."),
]
_LAMBDA = Annotated[
    list[float] | None,
    typer.Option(
        "--lambda", metavar="L", help="Fix C as 1/(2 L). Repeatable.", rich_help_panel=PROBLEM
    ),
]
_FILE = Annotated[Path | None, typer.Argument(metavar="FILE.toml", help="An experiment file.")]
_RUN_OPTIONS = [each for each in fields(OnlineOptions) if each.name in INCIDENTAL]


def verbatim(heading: str, lines: list[str]) -> str:
    """Make a paragraph of help that is not rewrapped, which a leading \\b asks for."""
    return "\n".join([f"\b\n{heading}:", *(f"  {line}".rstrip() for line in lines)])


def _methods(family: str) -> list[Any]:
    return import_module(f"benchctl.{family}.listing").METHODS


def methods_help(family: str) -> str:
    lines = []
    for entry in _methods(family):
        name = f"{entry.name}*" if entry.usual else entry.name
        lines.append(f"{name:<18}{entry.summary}")
        if entry.parameters:
            lines.append(f"{'':<20}{entry.parameters}")
    heading = f"Methods of {family} (* runs by default, beside libsvm), with parameters"
    return verbatim(heading, lines)


def overview() -> str:
    names = {family: ", ".join(entry.name for entry in _methods(family)) for family in OPTIONS}
    return "\n\n".join(f"Methods of {family}: {text}." for family, text in names.items())


def command(family: str) -> Callable[..., None]:
    declared = fields(OPTIONS[family])

    def run(data: list[str] | None, **parsed: Any) -> None:
        with ending(bool(parsed["debug"])):
            values = flags.given_values(declared, parsed)
            if weights := parsed.get("lambda_"):
                values["cost"] = costs_of(weights, values.get("cost"))
            run_request(Request(family, data or [], OPTIONS[family](**values)))

    parameters = [flags.parameter("data", _DATA), *map(flags.flag, declared)]
    if "cost" in (names := [each.name for each in parameters]):
        parameters.insert(names.index("cost") + 1, flags.parameter("lambda_", _LAMBDA))
    return flags.with_parameters(run, parameters)


def run_experiment(file: _FILE = None, **parsed: Any) -> None:
    """Run an experiment file, and make the figures and tables that it names.

    It may be a result folder's experiment.toml. That runs the Python files which it names.
    """
    with ending(bool(parsed["debug"])):
        from benchctl.runs.experiment_file import ONLY_RUN, read_runs

        if file is None:
            raise InputError("no experiment to run; give its .toml file")
        requests = read_runs(file, flags.given_values(_RUN_OPTIONS, parsed))
        if ONLY_RUN in requests:
            run_request(requests[ONLY_RUN])
        else:
            run_paper(file, requests)


flags.with_flags(run_experiment, _RUN_OPTIONS)
