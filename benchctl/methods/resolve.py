"""Turn what the user gave as a method, a SPEC or a live class or object, into a `Method`."""

import difflib
import inspect
import math
import os
import pickle
import pkgutil
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchctl.base.errors import InputError, describe, printable
from benchctl.base.inputs import note_file
from benchctl.base.places import Places
from benchctl.methods.builtin import Builtin
from benchctl.methods.contract import Contract
from benchctl.methods.method import Method, Parameter, Recipe
from benchctl.methods.spec import format_spec, parse_spec, split_label, value_of
from benchctl.methods.user_code import Code, collect, from_main, importable, ship
from benchctl.options.domains import Domain

MAX_GRID = 1_000_000
PICKLED = ".pickle"  # a result folder's copy of a class or object that had no file of its own


@dataclass(frozen=True, kw_only=True)
class Source:
    """This describes a method before its parameters are set."""

    kind: str
    label: str
    written: dict[str, str]  # the SPEC's parameters
    recipe: Recipe
    settable: frozenset[str]  # the constructor's arguments that an option may set
    defaults: dict[str, Any]  # of the constructor's arguments; `empty` for those without one
    grid: dict[str, list[Any]]
    domains: dict[str, Domain] | None = None  # of a built-in's parameters
    flagged: frozenset[str] = frozenset()  # the parameters that the family's flags reach

    def own_name(self, parameter: str) -> str | None:
        """Return what the method calls the parameter, if it has it."""
        if self.domains is None:
            return parameter if parameter in {*self.defaults, *self.grid, *self.flagged} else None
        parameter = "cost" if parameter == "C" else parameter
        return parameter if parameter in self.domains else None

    def checked(self, name: str, value: Any) -> Any:
        if self.domains is None:
            return value
        return self.domains[name].check(f"--method {self.kind},{name}", value)

    def method(self, swept: dict[str, str] | None = None) -> Method:
        swept = swept or {}
        written = self.written | swept
        parameters = {
            name: Parameter(self._default(name), values=tuple(self.grid.get(name, ())))
            for name in [*self.grid, *(self.domains or ())]
        }
        for key, text in written.items():
            name = key if self.domains is None else self._builtin_name(key, written)
            parameters[name] = Parameter(self.checked(name, value_of(text)), is_fixed=True)
        for name, domain in (self.domains or {}).items():
            parameters[name] = replace(parameters[name], domain=domain)
        spec = printable(format_spec(self.kind, written))
        name = printable(format_spec(self.label, swept)) if self.label else spec
        return Method(
            kind=self.kind,
            spec=spec,
            name=name,
            recipe=self.recipe,
            parameters=parameters,
            accepts=frozenset(self.defaults),
            settable=self.settable,
            lacks_grid=self.domains is None and not self.grid,
        )

    def _builtin_name(self, key: str, written: dict[str, str]) -> str:
        name = self.own_name(key)
        if name is None or (name != key and name in written):
            known = ", ".join(self.domains or ()) or "none"
            raise InputError(f"--method {self.kind}: it has no parameter {key}; it takes {known}")
        return name

    def _default(self, name: str) -> Any:
        """Return the constructor's default, else the grid's middle; None is left to the family."""
        default, values = self.defaults.get(name, inspect.Parameter.empty), self.grid.get(name)
        return default if is_literal(default) else values[len(values) // 2] if values else None


@dataclass(frozen=True)
class Resolver:
    builtins: Sequence[Builtin]
    contract: Sequence[tuple[str, ...]]  # a user's class needs one name out of each tuple
    supplied: Iterable[str]  # what the family passes to a constructor that names it
    # It takes a user's object, or its class if none can be built.
    adapter_for: Callable[[Any, Code], Contract]
    places: Places = field(default_factory=Places)

    def __call__(self, given: Any) -> Source:
        if not isinstance(given, str):
            label, method = given if isinstance(given, tuple) else ("", given)
            return self._from_object(label, method)
        label, spec = split_label(given, is_file=lambda path: os.path.isfile(self.places.of(path)))
        kind, written = parse_spec(spec)
        if entry := next((each for each in self.builtins if each.name == kind), None):
            return _builtin(entry, label, written)
        location, colon, class_name = kind.rpartition(":")
        if not (colon and location and class_name):
            raise self._unknown(kind)
        place = self.places.paths.get(kind) or self.places.of(location)
        return self._from_user_code(kind, label, written, self._recipe(place, class_name))

    def _unknown(self, kind: str) -> InputError:
        names = [each.name for each in self.builtins]
        close = difflib.get_close_matches(kind, names, n=1)
        remedy = f"did you mean {close[0]}?" if close else f"choose from {', '.join(names)}"
        remedy = f"name its class, as {kind}:Class" if kind.endswith(".py") else remedy
        return InputError(f"--method {kind}: no such method; {remedy}")

    def _recipe(self, location: str, class_name: str) -> Recipe:
        if location == "__main__":
            return Recipe(f"__main__:{class_name}", code=ship(from_main(class_name)))
        if location.endswith(PICKLED) and Path(location).is_file():
            return Recipe(f"__main__:{class_name}", code=_unpickled(location))
        module, code = collect(location, self.places.roots)
        recipe = Recipe(f"{module}:{class_name}", code=code)
        with importable(code):
            _loaded(f"{location}:{class_name}", recipe)
            # Again, since importing it may have put the folder of its helpers on sys.path.
            return Recipe(recipe.target, code=collect(location, self.places.roots)[1])

    def _from_object(self, label: str, method: Any) -> Source:
        """Resolve a live class or object: as a SPEC if one can say it, since that can be rerun."""
        cls = method if isinstance(method, type) else type(method)
        written = {} if method is cls else _changed_parameters(method)
        if (module := _installed_module(cls)) and written is not None:
            recipe = self._recipe(module, cls.__qualname__)
            return self._from_user_code(f"{module}:{cls.__qualname__}", label, written, recipe)
        recipe = Recipe(f"__main__:{cls.__name__}", code=ship(method))
        return self._from_user_code(recipe.target, label, {}, recipe)

    def _from_user_code(
        self, kind: str, label: str, written: dict[str, str], recipe: Recipe
    ) -> Source:
        assert recipe.code is not None
        with importable(recipe.code):
            method = _loaded(kind, recipe)
            for names in self.contract:
                if not any(hasattr(method, attribute) for attribute in names):
                    raise InputError(f"--method {kind}: it has no {' or '.join(names)}; add one")
            grid = _grid(kind, method)
            _check_arguments(kind, method, [*written, *grid], self.supplied)
            defaults = _defaults(method)
            # A scikit-learn estimator has predict_proba or not, by its parameters.
            with suppress(Exception):
                if hasattr(method, "get_params"):
                    arguments = {name: value_of(text) for name, text in written.items()}
                    method = recipe.having(**arguments).construct(0)
            adapter = self.adapter_for(method, recipe.code)
        return Source(
            kind=printable(kind),
            label=label,
            written=written,
            recipe=replace(recipe, adapter=adapter),
            settable=frozenset(defaults.keys() & set(self.supplied)),
            defaults=defaults,
            grid=grid,
        )


def _builtin(entry: Builtin, label: str, written: dict[str, str]) -> Source:
    cls = pkgutil.resolve_name(target := f"benchctl.{entry.target}")
    domains = {name: cls.domains[name] for name in entry.parameters.split()}
    grid = {name: values for name, values in cls.grid.items() if name in domains}
    defaults = _defaults(cls)
    return Source(
        kind=entry.name,
        label=label,
        written=written,
        recipe=Recipe(target),
        settable=frozenset(defaults.keys() - domains.keys()),
        defaults=defaults,
        grid=grid,
        domains=domains,
        flagged=frozenset(domains),
    )


def _unpickled(path: str) -> Code:
    note_file(path)
    try:
        return Code(**pickle.loads(Path(path).read_bytes()))
    except Exception as error:
        raise InputError(f"{path}: cannot load it ({describe(error)}); restore it") from None


def _loaded(kind: str, recipe: Recipe) -> Any:
    try:
        method = recipe.load()
    except (Exception, SystemExit) as error:
        raise InputError(f"--method {kind}: cannot load it ({describe(error)}); mend it") from error
    if not isinstance(method, type) and not (recipe.code and recipe.code.pickled):
        if callable(method):
            raise InputError(
                f"{kind}: it is a function, and a method must be a class; if it is a kernel, run "
                f"benchctl klr DATA --kernel {kind}, which checks it in each fit"
            )
        raise InputError(f"--method {kind}: it is not a class; name the class itself")
    return method


def _installed_module(cls: type) -> str | None:
    """Find the shortest name of an installed module that has the class.

    A local file may have changed since the program imported it, so such a class travels as it is.
    """
    path = getattr(sys.modules.get(cls.__module__), "__file__", None) or ""
    parts = cls.__module__.split(".")
    if "-packages" not in path and parts[0] != "benchctl":
        return None
    modules = (".".join(parts[:n_parts]) for n_parts in range(1, len(parts) + 1))
    return next((m for m in modules if getattr(sys.modules[m], cls.__name__, None) is cls), None)


def _changed_parameters(estimator: Any) -> dict[str, str] | None:
    """List the parameters that differ from their defaults, if a SPEC can hold them all."""
    if not hasattr(estimator, "get_params"):
        return None
    defaults = _defaults(type(estimator))
    values = {name: _plain(value) for name, value in estimator.get_params(deep=False).items()}
    changed = {k: v for k, v in values.items() if repr(v) != repr(defaults.get(k, ...))}
    if not all(is_literal(value) and value_of(repr(value)) == value for value in changed.values()):
        return None
    return {name: repr(value) for name, value in changed.items()}


def _defaults(method: Any) -> dict[str, Any]:
    if isinstance(method, type):
        named = inspect.signature(method).parameters
        return {name: _plain(each.default) for name, each in named.items()}
    values = method.get_params() if hasattr(method, "set_params") else {}
    return {name: _plain(value) for name, value in values.items()}


def _check_arguments(kind: str, method: Any, names: list[str], supplied: Iterable[str]) -> None:
    known = _defaults(method)
    try:
        if isinstance(method, type):
            given = known.keys() & {"seed", "random_state", *supplied}
            inspect.signature(method).bind(**dict.fromkeys([*names, *given]))
        elif unknown := [name for name in names if name not in known]:
            raise TypeError(f"it has no parameter {unknown[0]}")
    except TypeError as error:
        takes = ", ".join(known) or "none"
        raise InputError(f"--method {kind}: {error}; it takes {takes}") from None


def _grid(kind: str, method: Any) -> dict[str, list[Any]]:
    if not (isinstance(method, type) or hasattr(method, "set_params")):
        return {}  # a plain object has no way to take other values
    try:
        declared = getattr(method, "grid", {})
        grid = {key: list(map(_plain, values)) for key, values in declared.items()}
    except (AttributeError, TypeError):
        grid = {"": []}
    is_sound = all(values and is_literal(values) for values in grid.values())
    if not is_sound or math.prod(map(len, grid.values())) > MAX_GRID:
        raise InputError(
            f"--method {kind}: its grid must map names to lists of numbers, text, tuples or None, "
            f'with at most {MAX_GRID:,} combinations; write it like {{"step_size": [0.1, 1.0]}}'
        )
    return grid


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def is_literal(value: Any) -> bool:
    if isinstance(value, dict):
        return is_literal(list(value.items()))
    if isinstance(value, list | tuple):
        return all(map(is_literal, value))
    return isinstance(value, int | float | str | None)
