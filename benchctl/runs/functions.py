"""Make one Python function for each family. functions.pyi, for editors, is generated from these."""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any, get_args

from benchctl.options import OPTIONS
from benchctl.options.fields import about, unnegated
from benchctl.report.results import Results
from benchctl.runs.request import Request
from benchctl.runs.run import run
from benchctl.runs.warming import warm_workers

_ABOUT = """`benchctl {family}`, with the flags' names, and lists for the repeatable ones.

DATA is a path, a catalogue name, a DataFrame, or a tuple (X, y) or (X, y, X_test, y_test).
`method` also takes a class or an estimator, or (NAME, either). Files are written only if `out` is
given. With network="mpi", call it on every rank; those but the first get empty tables.
"""
_LOOSER = {"method": "Any", "test": "Any", "out": "str | os.PathLike[str] | None"}
_LOOSER |= dict.fromkeys(("sweep", "grid", "weight"), "str | Sequence[str] | Mapping[Any, Any]")
_LOOSER |= {"kernel": "str | int", "max_memory": "str | int | None"}


def _annotation(option: Field[Any]) -> str:
    if option.name in _LOOSER:
        return _LOOSER[option.name]
    if isinstance(option.default, tuple):
        kind = get_args(option.type)[0].__name__
        return f"{kind} | Sequence[{kind}] | None"
    return option.type.__name__ if isinstance(option.type, type) else str(option.type)


def _function(family: str) -> Callable[..., Results]:
    def function(*data: Any, **options: Any) -> Results:
        signature.bind(*data, **(options := unnegated(options)))
        request = Request(family, data, OPTIONS[family](**options))
        warm_workers(family, request.options)
        return run(request)

    declared, keyword = fields(OPTIONS[family]), inspect.Parameter.KEYWORD_ONLY
    parameters = [inspect.Parameter("data", inspect.Parameter.VAR_POSITIONAL, annotation="Any")]
    parameters += [
        inspect.Parameter(each.name, keyword, default=each.default, annotation=_annotation(each))
        for each in declared
    ]
    signature = inspect.Signature(parameters, return_annotation="Results")
    lines = [
        textwrap.fill(f"{each.name}: {about(each).help}", 92, subsequent_indent="    ")
        for each in declared
    ]
    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__name__ = function.__qualname__ = f"run_{family}"
    function.__doc__ = "\n".join([_ABOUT.format(family=family), *lines])
    return function


run_online, run_klr, run_fpl = map(_function, ("online", "klr", "fpl"))
