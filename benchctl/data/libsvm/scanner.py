"""Scan LIBSVM text. The scan finds a bad line, and `diagnose` says what is wrong with it.

The same functions run as plain Python on a small file, which is read before numba could load,
and compiled on a large one.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from benchctl.base.arrays import Array

MAX_INDEX = 100_000_000
NO_QID = -1

_TAB, _NEWLINE, _SPACE, _HASH, _PLUS, _MINUS, _DOT, _ZERO, _NINE, _COLON = b"\t\n #+-.09:"
_LOWER_E, _UPPER_E, _Q, _I, _D = b"eEqid"
_POWERS = np.array([float(10**k) for k in range(23)])
_LOW_63_BITS = 2**63 - 1


def _ends_token(c: int) -> bool:
    return c in (_SPACE, _NEWLINE, _TAB, _HASH)


def _skip_blanks(text: bytes, at: int) -> int:
    while text[at] == _SPACE or text[at] == _TAB:
        at += 1
    return at


def _digits(text: bytes, at: int, total: int) -> tuple[int, int]:
    """Append the digits at `at` to `total`, which stops growing before it can overflow."""
    # The mask tells the compiler that the index is not negative, which saves a test a digit.
    while _ZERO <= text[at & _LOW_63_BITS] <= _NINE:
        if total < 10**17:
            total = total * 10 + (text[at & _LOW_63_BITS] - _ZERO)
        at += 1
    return total, at


def _short_decimal(text: bytes, at: int) -> tuple[float, int]:
    """Read the number at `at`, and find its end. It is NaN unless one exact operation gives it.

    An integer up to 2^53 and a power of ten up to 10^22 are both exact doubles, so their
    product or quotient is correctly rounded, as float() is (Clinger 1990).
    """
    is_negative = text[at] == _MINUS  # as likely as not, so nothing branches on it
    sign = 1.0 - 2.0 * is_negative
    at += is_negative | (text[at] == _PLUS)
    mantissa, end = _digits(text, at, 0)
    n_digits, exponent = end - at, 0
    if text[end] == _DOT:
        at = end + 1
        mantissa, end = _digits(text, at, mantissa)
        n_digits, exponent = n_digits + end - at, at - end
    if text[end] == _LOWER_E or text[end] == _UPPER_E:
        direction = -1 if text[end + 1] == _MINUS else 1
        at = end + (2 if text[end + 1] == _MINUS or text[end + 1] == _PLUS else 1)
        power, end = _digits(text, at, 0)
        if end == at:
            return np.nan, end
        exponent += direction * power
    if n_digits == 0 or mantissa > 2**53 or abs(exponent) > 22 or not _ends_token(text[end]):
        return np.nan, end
    if exponent < 0:
        return sign * (mantissa / _POWERS[-exponent]), end
    return sign * (mantissa * _POWERS[exponent]), end


def _defer(text: bytes, at: int, deferred: Array, used: int) -> tuple[int, int]:
    """Copy the token at `at`, and a space, to `deferred`. Returns both new positions."""
    while not _ends_token(text[at]):
        deferred[used] = text[at]
        at += 1
        used += 1
    deferred[used] = _SPACE
    return at, used + 1


def _qid(text: bytes, at: int) -> tuple[int, int]:
    """Read the number after `qid:`, modulo 2^63, and find where the features start."""
    if text[at] == _Q and text[at + 1] == _I and text[at + 2] == _D and text[at + 3] == _COLON:
        start = end = _skip_blanks(text, at + 4)
        qid = 0
        while _ZERO <= text[end] <= _NINE:
            qid = (qid * 10 + (text[end] - _ZERO)) & _LOW_63_BITS
            end += 1
        if end > start and _ends_token(text[end]):
            return qid, _skip_blanks(text, end)
    return NO_QID, at


def scan(
    text: bytes,
    has_labels: bool,
    labels: Array,
    qids: Array,
    lines: Array,
    ends: Array,
    indices: Array,
    values: Array,
    deferred: Array,
) -> tuple[int, int, int, bool]:
    """Parse whole lines, the last ending in a newline, into the arrays given.

    Row r gets `labels[r]`, `qids[r]`, its line (from 0) in `lines[r]` and its entries up to
    `ends[r]`. A number with no exact fast path is stored as NaN, and its text is `deferred`.
    Returns the rows read, the bytes deferred, the lines passed and whether the next is bad.
    """
    at = n_rows = nnz = used = line = 0
    while at < len(text):
        at = _skip_blanks(text, at)
        if not _ends_token(text[at]):
            used_before = used
            label, end = _short_decimal(text, at) if has_labels else (0.0, at)
            if np.isnan(label):
                end, used = _defer(text, at, deferred, used)
            qids[n_rows], at = _qid(text, _skip_blanks(text, end))
            while not _ends_token(text[at]):
                index, end = _digits(text, at, 0)
                colon = _skip_blanks(text, end)
                if end == at or text[colon] != _COLON or index > MAX_INDEX:
                    return n_rows, used_before, line, True
                at = _skip_blanks(text, colon + 1)
                if _ends_token(text[at]):
                    return n_rows, used_before, line, True
                value, end = _short_decimal(text, at)
                if np.isnan(value):
                    end, used = _defer(text, at, deferred, used)
                indices[nnz], values[nnz] = index, value
                nnz += 1
                at = _skip_blanks(text, end)
            labels[n_rows], lines[n_rows], ends[n_rows] = label, line, nnz
            n_rows += 1
        while text[at] != _NEWLINE:
            at += 1
        at += 1
        line += 1
    return n_rows, used, line, False


@cache
def compiled_scan() -> Callable[..., tuple[int, int, int, bool]]:
    from numba.extending import register_jitable

    from benchctl.numerics.compiled import jit_bare

    for step in (_ends_token, _skip_blanks, _digits, _short_decimal, _defer, _qid):
        register_jitable(_nrt=False, error_model="numpy")(step)
    return jit_bare(scan)
