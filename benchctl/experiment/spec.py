"""SPEC: a method's name followed by any `,param=value`."""

import ast
import re
from typing import Any

from benchctl.errors import InputError

_NEXT_PARAMETER = re.compile(r",\s*(?=[A-Za-z_][\w-]*\s*=)")
_WORDS = {"true": True, "false": False, "none": None}


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """The name and the parameters. A value is a Python literal, or else text."""
    name, *assignments = _NEXT_PARAMETER.split(spec.strip())
    if "," in name.rpartition(":")[2]:
        raise InputError(f"--method {spec}: write NAME,param=value, and one --method per method")
    params: dict[str, Any] = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        key = key.replace("-", "_")
        if key in params or not text:
            raise InputError(f"--method {spec}: give {key} exactly one value")
        params[key] = _value(text)
    return name.strip(), params


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return _WORDS.get(text.lower(), text)


def format_spec(name: str, params: dict[str, Any]) -> str:
    return ",".join([name, *(f"{key}={params[key]}" for key in sorted(params))])
