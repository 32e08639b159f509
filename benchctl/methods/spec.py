"""Parse a SPEC, which is a method's name and any `,param=value`. `NAME=` before it is a label."""

import ast
import logging
import math
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from benchctl.base.errors import InputError

log = logging.getLogger(__name__)

_NEXT_PARAMETER = re.compile(r",\s*(?=[A-Za-z_][\w-]*\s*=)")
_WORDS = {"true": True, "false": False, "none": None}
_LOOKS_COMPUTED = re.compile(r"[-+.]?\d[\d.]*\s*[-+*/^%]|[(\[{]|[\w.]+\(|(np|numpy|math)\.")
_OPERATIONS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}


def split_label(text: str, is_file: Callable[[str], bool]) -> tuple[str, str]:
    """Split `NAME=SPEC` into the label, or "" if there is none, and the SPEC."""
    head = text.partition(",")[0]
    if "=" not in head or is_file(head.rpartition(":")[0].strip()):
        return "", text.strip()
    label, _, spec = (part.strip() for part in text.partition("="))
    if not (label and spec):
        raise InputError(f"--method {text}: write NAME=SPEC, with both parts")
    return label, spec


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """Return the method's name, and each parameter's value as written."""
    name, *assignments = _NEXT_PARAMETER.split(spec.strip())
    if "," in name.rpartition(":")[2]:
        raise InputError(f"--method {spec}: write NAME,param=value, and one --method per method")
    written: dict[str, str] = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        key = key.replace("-", "_")
        if key in written or not text:
            raise InputError(f"--method {spec}: give {key} exactly one value")
        written[key] = text
    return name.strip(), written


def parse_values(assignment: str) -> tuple[str, list[str]]:
    """Split `PARAM=V1,V2` into the parameter and its values. Brackets keep their commas."""
    name, _, rest = assignment.partition("=")
    values, depth = [""], 0
    for token in re.findall(r"'[^']*'|\"[^\"]*\"|.", rest):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth == 0:
            values.append("")
        else:
            values[-1] += token
    return name.strip().replace("-", "_"), [value.strip() for value in values if value.strip()]


def value_of(text: str) -> Any:
    """Read a Python literal, `inf`, or arithmetic such as `1/30`. Anything else stays text."""
    value = _literal(text)
    if value is not text:
        return value
    with suppress(ValueError, SyntaxError, KeyError, ArithmeticError):
        if not re.fullmatch(r"\d+(-\d+)+", text):  # such as a date
            return _computed(ast.parse(text, mode="eval").body)
    if _LOOKS_COMPUTED.match(text):
        log.warning("%s is not a number or a Python literal, so it is passed on as text", text)
    return text


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return _WORDS.get(text.lower(), text)


def _computed(node: ast.expr) -> float:
    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.Name(name) | ast.Attribute(ast.Name("np" | "numpy" | "math"), name):
            return {"inf": math.inf, "infinity": math.inf}[name.lower()]
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return -_computed(operand) if isinstance(sign, ast.USub) else _computed(operand)
        case ast.BinOp(left, operation, right):
            return _OPERATIONS[type(operation)](_computed(left), _computed(right))
    raise ValueError


def format_spec(name: str, written: dict[str, str]) -> str:
    return ",".join([name, *(f"{key}={_literal(written[key])}" for key in sorted(written))])
