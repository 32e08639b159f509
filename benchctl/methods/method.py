"""The pipeline holds a method as its parameters and a recipe for building it."""

import inspect
import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

from benchctl.methods.contract import Contract
from benchctl.methods.plugin import Plugin
from benchctl.methods.user_code import Code, shipped
from benchctl.options.domains import CODE, Domain

_SEEDS = ("seed", "random_state")


@dataclass(frozen=True)
class Recipe:
    """A recipe tells any process how to build a method. Equal recipes share their work."""

    target: str  # module:Class
    arguments: dict[str, Any] = field(default_factory=dict)
    code: Code | None = None  # a user's; it must be `importable` while the object is in use

    adapter: Contract | None = None  # which answers for a user's class
    plugins: dict[str, Plugin] = field(default_factory=dict)  # for the arguments that name one

    def having(self, **arguments: Any) -> "Recipe":
        return replace(self, arguments=self.arguments | arguments)

    def load(self) -> Any:
        """Return the class, or a new copy of the object that the user passed."""
        if self.code and self.code.pickled:
            return shipped(self.code)
        return pkgutil.resolve_name(self.target)

    def build(self, seed: int, max_bytes: int | None = None, **more: Any) -> Any:
        """Build what a job runs: a built-in method, or a user's inside its adapter."""
        if self.adapter:
            return self.adapter.around(partial(self.construct, seed))
        return self.construct(seed, max_bytes=max_bytes, **more)

    def construct(self, seed: int, **more: Any) -> Any:
        """Construct the object itself. It gets the seed, and `more`, if it names them."""
        source = self.load()
        if not isinstance(source, type):
            return _configured(source, seed, self.arguments)
        offered, named = dict.fromkeys(_SEEDS, seed) | more, inspect.signature(source).parameters
        taken = {key: offered[key] for key in offered if key in named}
        return source(**taken | self.arguments | self.plugins)


def _configured(estimator: Any, seed: int, arguments: dict[str, Any]) -> Any:
    """Clone an estimator and set its arguments. It keeps any seeds that it or its parts have."""
    if not hasattr(estimator, "set_params"):
        return estimator
    from sklearn.base import clone

    estimator = clone(estimator)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if value is None and name.rpartition("__")[2] in _SEEDS
    ]
    return estimator.set_params(**dict.fromkeys(unseeded, seed) | arguments)


@dataclass(frozen=True)
class Parameter:
    """A parameter is fixed by the user, or has a default that tuning replaces from `values`."""

    value: Any
    is_fixed: bool = False
    values: tuple[Any, ...] = ()
    is_users_grid: bool = False  # --grid gave the values
    domain: Domain | None = field(default=None, compare=False)


@dataclass(frozen=True, kw_only=True)
class Method:
    kind: str  # the SPEC without its parameters
    spec: str
    name: str = field(compare=False)  # the user's label, or else the SPEC
    recipe: Recipe  # with the parts of the setting that the family passes on
    parameters: dict[str, Parameter]  # those that `params` reports, in the order of the search
    accepts: frozenset[str] = field(compare=False)  # the constructor's argument names
    settable: frozenset[str] = field(compare=False)  # those of them that an option may set
    lacks_grid: bool = False  # it is a class that says nothing of tuning, and nor does --grid

    @cached_property
    def contract(self) -> Any:
        """Return what answers the pipeline's questions, at the parameters' defaults."""
        return self._contract_at({})

    @cached_property
    def variants(self) -> list[Any]:
        """List the contract at the defaults, and at each value that --grid gives."""
        grids = (
            (name, each.values) for name, each in self.parameters.items() if each.is_users_grid
        )
        return [self.contract, *(self._contract_at({n: v}) for n, values in grids for v in values)]

    @property
    def uses(self) -> set[str]:
        return {name for each in self.variants for name in each.uses}

    def _contract_at(self, chosen: dict[str, Any]) -> Any:
        taken = {k: v for k, v in (self.params | chosen).items() if k in self.accepts}
        return self.recipe.adapter or self.recipe.having(**taken).construct(0)

    @property
    def params(self) -> dict[str, Any]:
        return {name: parameter.value for name, parameter in self.parameters.items()}

    @property
    def fixed(self) -> dict[str, Any]:
        return {name: each.value for name, each in self.parameters.items() if each.is_fixed}

    @property
    def grid(self) -> dict[str, tuple[Any, ...]]:
        return {name: each.values for name, each in self.parameters.items() if each.values}

    def recipe_at(self, chosen: dict[str, Any]) -> Recipe:
        return self.recipe.having(**self.params | chosen)

    def given(self, **setting: Any) -> Self:
        """Pass on the parts of the setting that the constructor names and the user has not set."""
        taken = {key: setting[key] for key in setting.keys() & self.settable - self.fixed.keys()}
        return replace(self.without(*taken), recipe=self.recipe.having(**taken))

    def plugged(self, load: Callable[[str], Plugin]) -> Self:
        """Load the user's code that the arguments of a built-in method name."""
        named = {} if self.recipe.code else self.recipe.arguments | self.fixed
        plugins = {name: load(value) for name, value in named.items() if CODE.holds(value)}
        return replace(self, recipe=replace(self.recipe, plugins=plugins))

    def defaulting(self, name: str, value: Any, values: Iterable[Any] = ()) -> Self:
        """Give a free parameter a default, and a range, that depend on the data or the setting."""
        known = self.parameters.get(name, Parameter(value))
        if known.is_fixed:
            return self
        tried = known.values if known.is_users_grid else tuple(values) or known.values
        others = self.parameters if known.values else self.without(name).parameters
        return replace(self, parameters=others | {name: replace(known, value=value, values=tried)})

    def without(self, *names: str) -> Self:
        kept = {name: each for name, each in self.parameters.items() if name not in names}
        return replace(self, parameters=kept)
