"""Choose a table's methods: those named, swept and given their grids, and the baseline."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from benchctl.base.errors import InputError
from benchctl.experiment.family import LIBSVM, AnyFamily
from benchctl.experiment.trial import SplitInfo
from benchctl.methods.method import Method, Parameter
from benchctl.methods.resolve import MAX_GRID, Source, is_literal
from benchctl.methods.spec import parse_values, value_of
from benchctl.options.domains import CODE

log = logging.getLogger(__name__)

ALL = "all"
MAX_SWEEP = 10_000


class MethodList:
    def __init__(self, family: AnyFamily) -> None:
        self._family, options = family, family.options
        self._sweeps = _assignments("--sweep", options.sweep)
        self._grids = _assignments("--grid", options.grid)
        self._flags = {name: values for name, values in family.parameter_flags.items() if values}
        if twice := self._sweeps.keys() & self._grids.keys():
            raise InputError(f"--sweep and --grid both name {min(twice)}; give only one")
        if unknown := set(options.leave_out) - {each.name for each in family.builtins}:
            raise InputError(f"--leave-out {min(unknown)}: no such built-in method; see --help")
        if LIBSVM in options.leave_out:
            raise InputError("--leave-out libsvm: that is the baseline; give --no-baseline")
        self._used: set[tuple[str, str]] = set()
        self.named = [ALL if _is_all(each) else family.resolve(each) for each in options.method]
        self.named = _told_apart(self.named)
        self.baselines: list[str] = []  # a table's reference is the first of them that it has

    def methods(self, split: SplitInfo, setting: Any) -> list[Method]:
        family, baselines = self._family, self._family.baselines(split, setting)
        sources = self.named or [family.resolve(name) for name in family.usual(split, setting)]
        methods: list[Method] = []
        for source in sources:
            if isinstance(source, str):
                methods += self._all(split, setting, baselines)
                continue
            for method in self._variants(source, split, setting):
                if objection := family.objection(method, split, setting):
                    raise InputError(f"--method {method.kind}: {objection}")
                methods.append(method)
        if family.options.baseline:
            self.baselines = list(dict.fromkeys([*baselines[:-1], *self.baselines, baselines[-1]]))
            for name in baselines:
                if all(method.kind != name for method in methods):
                    methods += self._variants(family.resolve(name), split, setting)
        return _once_each(methods)

    def _all(self, split: SplitInfo, setting: Any, baselines: list[str]) -> Iterator[Method]:
        for entry in self._family.builtins:
            if entry.name in (*baselines, LIBSVM, *self._family.options.leave_out):
                continue
            for method in self._variants(self._family.resolve(entry.name), split, setting):
                if CODE in method.contract.domains.values():  # only a SPEC can name the user's part
                    continue
                if objection := self._family.objection(method, split, setting):
                    log.warning("%s is left out: %s", method.kind, objection)
                else:
                    yield method

    def _variants(self, source: Source, split: SplitInfo, setting: Any) -> list[Method]:
        """Make a method for each combination of the swept values."""
        family, plain = self._family, source.method()
        free = source.defaults.keys() | plain.parameters.keys() | source.flagged
        free -= plain.fixed.keys()
        if not self._sweeps:  # else a swept value may bring another parameter into use
            free -= family.unused(family.configured(plain, split, setting), setting)
        flags = {k: values for k, values in self._flags.items() if k in free & source.flagged}
        axes = {name: list(map(_written, values)) for name, values in flags.items() if values[1:]}
        for given, texts in self._sweeps.items():
            if (name := source.own_name(given)) in free and name:
                axes[name] = texts
                self._used.add(("--sweep", given))
        flags = {name: values for name, values in flags.items() if not self._is_swept(source, name)}
        self._used |= {("flag", name) for name in flags}
        if math.prod(map(len, axes.values())) > MAX_SWEEP:
            raise InputError(f"--sweep: over {MAX_SWEEP:,} combinations; give fewer values")
        single = {name: values[0] for name, values in flags.items() if name not in axes}
        methods = (source.method(dict(zip(axes, texts))) for texts in product(*axes.values()))
        gridded = (self._gridded(source, _fixed(method, single)) for method in methods)
        return [self._used_part(family.configured(m, split, setting), setting) for m in gridded]

    def _is_swept(self, source: Source, name: str) -> bool:
        return any(source.own_name(given) == name for given in self._sweeps)

    def _gridded(self, source: Source, method: Method) -> Method:
        parameters = dict(method.parameters)
        for given, texts in self._grids.items():
            if (name := source.own_name(given)) and name not in method.fixed:
                values = tuple(source.checked(name, value_of(text)) for text in texts)
                default = source.defaults.get(name)
                known = parameters.get(name, Parameter(default if is_literal(default) else None))
                parameters[name] = replace(known, values=values, is_users_grid=True)
                self._used.add(("--grid", given))
        is_gridded = any(each.is_users_grid for each in parameters.values())
        method = replace(
            method, parameters=parameters, lacks_grid=method.lacks_grid and not is_gridded
        )
        if math.prod(map(len, method.grid.values())) > MAX_GRID:
            raise InputError(f"--grid: over {MAX_GRID:,} combinations; give fewer values")
        return method

    def _used_part(self, method: Method, setting: Any) -> Method:
        for name in sorted(self._family.unused(method, setting)):
            parameter = method.parameters.get(name)
            if parameter and (parameter.is_fixed or parameter.is_users_grid):
                log.warning("%s: %s has no effect, as it is not used here", method.spec, name)
                method = method.without(name)
        return method

    def warn_of_unused(self, in_use: set[str]) -> None:
        for flag, names in (("--sweep", self._sweeps), ("--grid", self._grids)):
            for name in names:
                if (flag, name) not in self._used:
                    log.warning("%s %s has no effect: no method has it free to set", flag, name)
        for name in self._flags:
            if ("flag", name) not in self._used and name not in in_use:
                log.warning("--%s has no effect: no built-in method here has it free to set", name)


def _is_all(given: Any) -> bool:
    return isinstance(given, str) and given == ALL


def _assignments(flag: str, given: tuple[str, ...]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for assignment in given:
        name, texts = parse_values(assignment)
        if not texts:
            raise InputError(f"{flag} {assignment}: it has no values; write PARAM=V1,V2")
        found[name] = list(dict.fromkeys([*found.get(name, []), *texts]))
    return found


def _written(value: float) -> str:
    return repr(value).removesuffix(".0")


def _fixed(method: Method, values: dict[str, Any]) -> Method:
    fixed = {name: Parameter(value, is_fixed=True) for name, value in values.items()}
    return replace(method, parameters=method.parameters | fixed)


def _told_apart(sources: list[Any]) -> list[Any]:
    """Number the live objects of one class, such as two pipelines."""
    recipes: dict[str, list[Any]] = {}
    told = []
    for source in sources:
        if not isinstance(source, str):
            known = recipes.setdefault(source.kind, [])
            if source.recipe not in known:
                known.append(source.recipe)
            if place := known.index(source.recipe):
                source = replace(source, kind=f"{source.kind}_{place + 1}")
        told.append(source)
    return told


def _once_each(methods: list[Method]) -> list[Method]:
    """Merge the spellings of one method, such as C=1 and cost=1.0, into one row and one test."""
    kept: list[Method] = []
    for method in methods:
        twin = next((each for each in kept if _are_alike(each, method)), None)
        if twin is None:
            if any(each.name == method.name for each in kept):
                raise InputError(f"--method: two methods are called {method.name}; rename one")
            kept.append(method)
        elif twin.name == twin.spec and method.name != method.spec:
            kept[kept.index(twin)] = method
        elif method.name not in (twin.name, twin.spec):
            log.warning("%s is the same method as %s, and runs once", method.name, twin.name)
    return kept


def _are_alike(one: Method, other: Method) -> bool:
    if one.spec == other.spec:
        return True
    # To a user's class, 1 and 1.0 may differ, as they do to a forest's max_features.
    is_same = repr(sorted(one.fixed.items())) == repr(sorted(other.fixed.items()))
    return is_same and one.recipe == other.recipe
