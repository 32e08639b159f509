"""Test any method, built in or a user's, against its contract on a small made-up problem."""

import logging
import random
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from typing import Any

import numpy as np

from benchctl.base.errors import describe
from benchctl.methods.method import Recipe
from benchctl.methods.user_code import importable
from benchctl.options import OPTIONS
from benchctl.options.domains import one_of

log = logging.getLogger(__name__)


def check_method(family_name: str, spec: str) -> dict[str, str]:
    """Test each clause of the family's contract. Return how it is broken, or "" if it holds."""
    one_of("online", "klr", "fpl").check("FAMILY", family_name)
    family = import_module(f"benchctl.{family_name}.family").FAMILY(OPTIONS[family_name]())
    method = family.resolve(spec).method().given(**family.supplied).plugged(family.plugin)
    recipe = method.recipe.having(**{k: v for k, v in method.params.items() if k in method.accepts})
    served = importable(recipe.code) if recipe.code else nullcontext()
    with warnings.catch_warnings(action="ignore"), served:
        clauses = family.clauses(method)
        return {clause: _breach(test, recipe) for clause, test in clauses.items()}


def _breach(test: Callable[[Callable[[], Any]], str], recipe: Recipe) -> str:
    def build() -> Any:
        """Make a new object, seeded as a trial seeds it."""
        np.random.seed(0)
        random.seed(0)
        return recipe.construct(0)

    try:
        return test(build)
    except (Exception, SystemExit) as error:
        log.debug("the method raised", exc_info=True)
        return describe(error)
