"""From a SPEC to a method: its class, its fixed parameters and the values to tune over."""

import difflib
import inspect
import math
import pkgutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from benchctl.errors import InputError, describe, printable
from benchctl.experiment.spec import format_spec, parse_spec
from benchctl.experiment.usercode import Code, collect, importable

MAX_GRID = 1_000_000


@dataclass(frozen=True)
class Recipe:
    """How any process builds a method's object. Equal recipes share their work."""

    target: str  # module:Class
    arguments: dict[str, Any] = field(default_factory=dict)
    code: Code | None = None  # a user's; it must be `importable` while the object is in use

    @classmethod
    def of(cls, builtin: type, arguments: dict[str, Any]) -> "Recipe":
        return cls(f"{builtin.__module__}:{builtin.__name__}", arguments)

    def having(self, **arguments: Any) -> "Recipe":
        return replace(self, arguments=self.arguments | arguments)

    def build(self, seed: int, **offered: Any) -> Any:
        """The seed and whatever else is offered go only to a constructor that names them."""
        cls = pkgutil.resolve_name(self.target)
        offered |= {"seed": seed, "random_state": seed}
        named = inspect.signature(cls).parameters
        return cls(**{key: offered[key] for key in offered if key in named} | self.arguments)


@dataclass(frozen=True)
class Method:
    name: str
    spec: str
    recipe: Recipe  # with the fixed parameters and, once the family adds it, the setting
    fixed: dict[str, Any]
    defaults: dict[str, Any]  # of the other parameters that `params` reports
    grid: dict[str, list[Any]]  # of those that are tuned
    accepts: frozenset[str]  # the constructor's argument names

    @property
    def is_builtin(self) -> bool:
        return self.recipe.code is None

    @property
    def params(self) -> dict[str, Any]:
        return self.defaults | self.fixed

    def given(self, **setting: Any) -> "Method":
        """Pass on the parts of the setting that the constructor names and nothing else sets."""
        taken = {key: setting[key] for key in setting.keys() & self.accepts - self.fixed.keys()}
        kept = self.without(*taken)
        return replace(kept, recipe=self.recipe.having(**taken))

    def fixing(self, **flags: Any) -> "Method":
        """Fix the free parameters for which a flag was given."""
        new = {k: v for k, v in flags.items() if v is not None and k in self.defaults}
        return replace(self.without(*new), fixed=self.fixed | new, recipe=self.recipe.having(**new))

    def tuning(self, name: str, default: Any, values: Iterable[Any]) -> "Method":
        """Give a parameter a default and a range that depend on the data, unless it is fixed."""
        if name in self.fixed:
            return self
        grid = self.grid | {name: list(values)}
        return replace(self, defaults=self.defaults | {name: default}, grid=grid)

    def without(self, *names: str) -> "Method":
        """Neither tune nor report these free parameters."""
        defaults = {key: value for key, value in self.defaults.items() if key not in names}
        grid = {key: values for key, values in self.grid.items() if key not in names}
        return replace(self, defaults=defaults, grid=grid)


def resolve(
    spec: str,
    builtins: Mapping[str, type],
    contract: list[tuple[str, ...]],
    supplied: Iterable[str],
) -> Method:
    """A user's class needs one name out of each tuple of `contract`, and may take `supplied`."""
    name, fixed = parse_spec(spec)
    if name in builtins:
        return builtin(name, builtins[name], fixed)
    location, colon, class_name = name.rpartition(":")
    if not (colon and location and class_name):
        close = difflib.get_close_matches(name, builtins, n=1)
        remedy = f"did you mean {close[0]}?" if close else f"choose from {', '.join(builtins)}"
        remedy = f"name its class, as {name}:Class" if name.endswith(".py") else remedy
        raise InputError(f"--method {name}: no such method; {remedy}")
    module, code = collect(location)
    target = f"{module}:{class_name}"
    with importable(code):
        cls = _user_class(name, target, contract)
        grid = _grid(name, cls)
        _check_arguments(name, cls, [*fixed, *grid], supplied)
        # Again, since importing it may have put the folder of its helpers on sys.path.
        recipe = Recipe(target, fixed, collect(location)[1])
        return _describe(printable(name), cls, recipe, grid)


def builtin(name: str, cls: Any, fixed: dict[str, Any]) -> Method:
    """A built-in class lists its parameters and their values in `domains`."""
    checked = {}
    for key, value in fixed.items():
        key = "cost" if key == "C" and "cost" not in fixed else key
        if key not in cls.domains:
            known = ", ".join(cls.domains) or "none"
            raise InputError(f"--method {name}: it has no parameter {key}; it takes {known}")
        checked[key] = cls.domains[key].check(f"--method {name},{key}", value)
    method = _describe(name, cls, Recipe.of(cls, checked), cls.domains)
    return replace(method, spec=format_spec(name, fixed))


def _describe(name: str, cls: type, recipe: Recipe, reported: Iterable[str]) -> Method:
    fixed, named = recipe.arguments, inspect.signature(cls).parameters
    grid = {key: values for key, values in _grid(name, cls).items() if key not in fixed}
    defaults = {}
    for key in reported:
        if key not in fixed:
            default = _plain(named[key].default) if key in named else inspect.Parameter.empty
            is_given = _is_literal(default)
            # A built-in's parameter that is not its constructor's gets its default from the family.
            defaults[key] = (
                default if is_given else grid[key][len(grid[key]) // 2] if key in grid else None
            )
    spec = printable(format_spec(name, fixed))
    return Method(name, spec, recipe, fixed, defaults, grid, frozenset(named))


def _user_class(name: str, target: str, contract: list[tuple[str, ...]]) -> type:
    try:
        cls = pkgutil.resolve_name(target)
    except (Exception, SystemExit) as error:
        raise InputError(f"--method {name}: cannot load it ({describe(error)}); mend it") from error
    if not isinstance(cls, type):
        raise InputError(f"--method {name}: it is not a class; name the class itself")
    for names in contract:
        if not any(hasattr(cls, attribute) for attribute in names):
            raise InputError(f"--method {name}: it has no {' or '.join(names)}; add one")
    return cls


def _check_arguments(name: str, cls: type, names: list[str], supplied: Iterable[str]) -> None:
    signature = inspect.signature(cls)
    given = signature.parameters.keys() & {"seed", "random_state", *supplied}
    try:
        signature.bind(**dict.fromkeys([*names, *given]))
    except TypeError as error:
        known = ", ".join(signature.parameters) or "none"
        raise InputError(f"--method {name}: {error}; it takes {known}") from None


def _grid(name: str, cls: type) -> dict[str, list[Any]]:
    try:
        grid = {key: list(map(_plain, values)) for key, values in getattr(cls, "grid", {}).items()}
    except (AttributeError, TypeError):
        grid = {"": []}
    is_sound = all(values and _is_literal(values) for values in grid.values())
    if not is_sound or math.prod(map(len, grid.values())) > MAX_GRID:
        raise InputError(
            f"--method {name}: its grid must map names to lists of numbers, text, tuples or None, "
            f'with at most {MAX_GRID:,} combinations; write it like {{"step_size": [0.1, 1.0]}}'
        )
    return grid


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _is_literal(value: Any) -> bool:
    if isinstance(value, dict):
        return _is_literal(list(value.items()))
    if isinstance(value, list | tuple):
        return all(map(_is_literal, value))
    return isinstance(value, int | float | str | None)
