"""Judge a row's status in one place, whoever's solver made it."""

import math
from collections.abc import Sequence

import numpy as np

from benchctl.metrics.declared import ERROR, FPR, LOG_LOSS, MSE, TPR
from benchctl.model.scored import Scored
from benchctl.numerics.solution import Evidence

LARGEST_GAP = 0.05  # of a solver that stops by another rule than its gap
NEAR_CONSTANT = "it hardly beats a constant model, such as w = 0"


def objection(evidence: Evidence) -> str:
    """Say why the fit is not to be trusted, or return ""."""
    gap = evidence.gap
    if not evidence.converged and evidence.why_stopped:
        return evidence.why_stopped
    if gap is None:
        return "" if evidence.converged else "it did not converge"
    if not (math.isfinite(gap) and math.isfinite(evidence.objective or 0)) or gap < -1e-9:
        return f"its gap of {gap:.1e} is impossible, so rounding has spoilt it; scale the features"
    if not evidence.converged:
        return f"it stopped at a gap of {gap:.1e}"
    if gap > max(LARGEST_GAP, evidence.tol):
        return (
            f"it met its stopping rule at a gap of {gap:.2g}, far from the optimum; scale the "
            "features or lower the cost"
        )
    return ""


def verdict(fits: Sequence[Evidence]) -> tuple[str, str]:
    """Return the status of a row that is made of these fits, and the reason if it is not ok."""
    doubted = [fit for fit in fits if objection(fit)]
    if not doubted:
        return "ok", ""
    return "not_converged", objection(max(doubted, key=lambda fit: abs(fit.gap or 0)))


def is_near_constant(scored: Scored) -> bool:
    """Tell whether the best constant does about as well, on the measure that suits the model."""
    if not scored.has_classes:
        return bool(MSE(scored) > 0.95 * scored.y.var() > 0)
    shares = np.unique(scored.y, return_counts=True)[1] / len(scored.y)
    if len(shares) == 1:
        return False
    if scored.tau:
        return TPR(scored) <= 1.2 * FPR(scored)
    entropy = -shares @ np.log(shares)
    if scored.is_log_odds and LOG_LOSS(scored) <= 0.95 * entropy:
        return False
    return bool(ERROR(scored) > 0.9 * (1 - shares.max()))
