"""The compiled pass over LIBSVM text. It finds a bad line; `diagnose` says what is wrong."""

import numpy as np

from benchctl.arrays import Array
from benchctl.compiled import jit_bare

MAX_INDEX = 100_000_000

_TAB, _NEWLINE, _SPACE, _HASH, _PLUS, _MINUS, _DOT, _ZERO, _NINE, _COLON = b"\t\n #+-.09:"
_LOWER_E, _UPPER_E, _Q, _I, _D = b"eEqid"
_POWERS = np.array([float(10**k) for k in range(23)])


@jit_bare
def _ends_token(c: int) -> bool:
    return c in (_SPACE, _NEWLINE, _TAB, _HASH)


@jit_bare
def _skip_blanks(text: Array, at: int) -> int:
    while text[at] == _SPACE or text[at] == _TAB:
        at += 1
    return at


@jit_bare
def _digits(text: Array, at: int, total: int) -> tuple[int, int]:
    """Append the digits at `at` to `total`, which stops growing before it can overflow."""
    while _ZERO <= text[np.uint64(at)] <= _NINE:
        if total < 10**17:
            total = total * 10 + (text[np.uint64(at)] - _ZERO)
        at += 1
    return total, at


@jit_bare
def _short_decimal(text: Array, at: int) -> tuple[float, int]:
    """The number at `at` and its end, or NaN unless one exact operation gives its value.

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


@jit_bare
def _defer(text: Array, at: int, deferred: Array, used: int) -> tuple[int, int]:
    """Copy the token at `at`, and a space, to `deferred`. Returns both new positions."""
    while not _ends_token(text[at]):
        deferred[used] = text[at]
        at += 1
        used += 1
    deferred[used] = _SPACE
    return at, used + 1


@jit_bare
def _skip_qid(text: Array, at: int) -> int:
    if text[at] == _Q and text[at + 1] == _I and text[at + 2] == _D and text[at + 3] == _COLON:
        start = _skip_blanks(text, at + 4)
        _, end = _digits(text, start, 0)
        if end > start and _ends_token(text[end]):
            return _skip_blanks(text, end)
    return at


@jit_bare
def scan(
    text: Array,
    labels: Array,
    lines: Array,
    ends: Array,
    indices: Array,
    values: Array,
    deferred: Array,
) -> tuple[int, int, int, bool]:
    """Parse whole lines, the last ending in a newline, into the arrays given.

    Row r gets `labels[r]`, its line (from 0) in `lines[r]` and its entries up to `ends[r]`. A
    number with no exact fast path is stored as NaN, and its text goes to `deferred`.
    Returns the rows read, the bytes deferred, the lines passed and whether the next is bad.
    """
    at = n_rows = nnz = used = line = 0
    while at < len(text):
        at = _skip_blanks(text, at)
        if not _ends_token(text[at]):
            used_before = used
            label, end = _short_decimal(text, at)
            if np.isnan(label):
                end, used = _defer(text, at, deferred, used)
            at = _skip_qid(text, _skip_blanks(text, end))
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
