"""Rewrite a model as one kernel expansion of its prepared rows, where it is one."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from benchctl.model import Average, Model, Sigmoid
from benchctl.model.links import Linked
from benchctl.numerics.expansion import Expansion


def flattened(model: Model) -> Expansion | None:
    """Return the expansion that gives `model.scores`, or None if there is none."""
    found = _as_expansion(Linked(model.scorer, model.link) if model.link else model.scorer)
    if found is None or model.features is None:
        return found
    if found.basis is not None:
        return None
    features = model.features
    return Expansion.of(
        features.kernel, features.Z, features.whitener.T @ found.coef, found.intercept
    )


def _as_expansion(scorer: Any) -> Expansion | None:
    match scorer:
        case Expansion():
            return scorer
        case Linked(inner, Sigmoid() as link) if found := _as_expansion(inner):
            return replace(found, coef=link.slope * found.coef, intercept=link(found.intercept))
        case Average(scorers):
            parts = [part for each in scorers if (part := _as_expansion(each))]
            is_alike = len(parts) == len(scorers) and len({part.kernel for part in parts}) == 1
            return _mean(parts) if is_alike else None
    return None


def _mean(parts: list[Expansion]) -> Expansion:
    intercept, coefs = sum(p.intercept for p in parts) / len(parts), [p.coef for p in parts]
    if parts[0].basis is None:
        return replace(parts[0], coef=np.mean(coefs, axis=0), intercept=intercept)
    basis = sparse.vstack([sparse.csr_matrix(part.basis) for part in parts], "csr")
    return Expansion(parts[0].kernel, basis, np.concatenate(coefs) / len(parts), intercept)
