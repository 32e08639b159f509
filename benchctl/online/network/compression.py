"""Describe compressors Q, with E|Q(v) - v|^2 <= (1 - omega)|v|^2, and count their bits."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

from benchctl.base.errors import InputError
from benchctl.options.domains import Domain

_FORMS = "none, sign, top:F or rand:F with 0 < F <= 1, or qsgd:S with a whole S from 1"


@dataclass(frozen=True)
class Compressor:
    kind: str
    amount: float = 1.0  # the share of the entries that is kept, or qsgd's levels

    def n_kept(self, width: int) -> int:
        return max(1, math.floor(self.amount * width + 1e-9))

    @property
    def is_random(self) -> bool:
        return self.kind in ("rand", "qsgd")

    def amount_for(self, width: int) -> float:
        """Return the entries that are kept of a row, or qsgd's levels."""
        return float(self.n_kept(width)) if self.kind in ("top", "rand") else self.amount

    def bits(self, width: int) -> int:
        """Count a message's bits: 64 for a float, and an index for each entry that is kept."""
        if self.kind in ("top", "rand"):
            return self.n_kept(width) * (64 + (width - 1).bit_length())
        if self.kind == "qsgd":
            return 64 + width * int(2 * self.amount).bit_length()
        return 64 + width if self.kind == "sign" else 64 * width


def _parsed(spec: Any) -> Compressor | None:
    kind, colon, text = ("none" if spec is None else str(spec)).partition(":")
    if not colon:
        return Compressor(kind) if kind in ("none", "sign") else None
    try:
        amount = float(text)
    except ValueError:
        return None
    is_share = kind in ("top", "rand") and 0 < amount <= 1
    is_levels = kind == "qsgd" and 1 <= amount <= 2**31 and amount.is_integer()
    return Compressor(kind, amount) if is_share or is_levels else None


@cache
def compressor(spec: str | None) -> Compressor:
    if (found := _parsed(spec)) is None:
        raise InputError(f"{spec!r} is not a compressor; give {_FORMS}")
    return found


COMPRESSOR = Domain(_FORMS, lambda spec: _parsed(spec) is not None, lambda spec: spec or "none")
