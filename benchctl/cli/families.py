"""`online`, `klr` and `fpl`. Their flags are made from the fields in `benchctl.options`."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from benchctl.cli.ending import FAILED, ending
from benchctl.domains import between
from benchctl.errors import InputError
from benchctl.options import DEFAULT_DATA, FplOptions, KlrOptions, OnlineOptions, Options

OPTIONS: dict[str, type[Options]] = {"online": OnlineOptions, "klr": KlrOptions, "fpl": FplOptions}

# Listing the classes themselves would load NumPy; a test keeps this equal to them.
METHODS = {
    "online": {
        "dom*": "inv_step power mu theta penalty",
        "dom-async": "inv_step power mu penalty",
        "daol*": "inv_step power mu",
        "dogd*": "inv_step power",
        "dogd-rda": "inv_step power mu",
        "dogd-epoch": "inv_step first_epoch",
        "gt": "inv_step power mu",
        "atc": "inv_step power mu",
        "central": "inv_step power mu",
        "local": "inv_step power mu",
        "libsvm*": "",
    },
    "klr": {
        "pla": "gamma max_updates",
        "pocket": "gamma max_updates",
        "svm-sigmoid": "cost gamma",
        "svm-warm": "cost gamma",
        "platt*": "cost gamma folds",
        "logistic*": "cost max_iter",
        "klr*": "cost gamma solver max_iter",
        "klr-nystrom*": "cost gamma rank max_iter",
        "libsvm*": "cost gamma",
    },
    "fpl": {
        "tau-fpl*": "reg solver projection max_iter gamma",
        "tau-fpl-relaxed*": "reg solver projection max_iter gamma tau_train",
        "patmat*": "reg theta gamma",
        "toppush": "reg solver projection max_iter gamma",
        "cs-svm*": "cost max_iter gamma ratio",
        "cs-svm-native": "cost max_iter gamma ratio",
        "bs-svm": "cost max_iter gamma",
        "libsvm*": "cost gamma",
    },
}
_PURPOSES = {
    "online": "Decentralised online ADMM (DOM) against gradient methods.",
    "klr": "From the SVM through Platt to kernel logistic regression.",
    "fpl": "tau-FPL: classification under a limit on false positives.",
}


def _methods(family: str) -> str:
    """A paragraph that starts with \\b is not rewrapped."""
    lines = [f"  {name:<18}{params}".rstrip() for name, params in METHODS[family].items()]
    return "\n".join(
        [f"\b\nMethods of {family} (* runs by default), and their parameters:", *lines]
    )


HELP = {family: f"{purpose}\n\n{_methods(family)}" for family, purpose in _PURPOSES.items()}
OVERVIEW = "\n\n".join(map(_methods, METHODS))

_DATA = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[DATA]...", help=f"Files or catalogue names; by default {DEFAULT_DATA}."
    ),
]
_LAMBDA = Annotated[float | None, typer.Option("--lambda", metavar="L", help="Fix C as 1/(2 L).")]


def command(family: str) -> Callable[..., None]:
    def run(data: list[str] | None, **options: Any) -> None:
        with ending(options["debug"]):
            _run(family, data or [], options)

    shared = {each.name for each in fields(Options)}
    own_first = sorted(fields(OPTIONS[family]), key=lambda each: each.name in shared)
    parameters = [_parameter("data", _DATA, None), *map(_flag, own_first)]
    if family == "klr":
        parameters.insert(3, _parameter("lambda_", _LAMBDA, None))
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _flag(field: Field[Any]) -> inspect.Parameter:
    kind: Any = field.type
    name, about, default = field.name.replace("_", "-"), field.metadata, field.default
    text = about["help"]
    if isinstance(default, tuple):
        kind, default = list[get_args(kind)[0]] | None, list(default) or None  # type: ignore[misc]
        text += " Repeatable."
    flag = f"--{name}/--no-{name}" if default is True else f"--{name}"
    option = typer.Option(flag, *about["flags"], metavar=about["metavar"] or None, help=text)
    return _parameter(field.name, Annotated[kind, option], default)


def _run(family: str, data: list[str], options: dict[str, Any]) -> None:
    if (weight := options.pop("lambda_", None)) is not None:
        if options["cost"] is not None:
            raise InputError("--lambda is another way to give --cost; give only one")
        options["cost"] = 1 / (2 * between(1e-29, 1e29).check("--lambda", weight))
    OPTIONS[family](**options)  # a mistake shows before the slow imports

    from benchctl import runs
    from benchctl.cli import terminal
    from benchctl.data.dataset import dataset_name

    names = "+".join(map(dataset_name, data or [DEFAULT_DATA])).encode(errors="replace")
    options["out"] = options["out"] or str(
        Path("results", family, names[:200].decode(errors="ignore"))
    )
    found = getattr(runs, f"run_{family}")(*data, **options)
    if not found.run:  # an MPI rank other than the first
        return
    if options["dry_run"]:
        terminal.show_plan(found)
    elif not terminal.show_results(found, None if options["quiet"] else options["out"]):
        raise typer.Exit(FAILED)
