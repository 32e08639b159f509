"""Read a table's times. Only what has one reading is read; the rest needs --time-format."""

import re
from datetime import datetime
from itertools import product

import numpy as np
import pandas as pd

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.data.tables.columns import GAPS, Place, Words, is_plain, numbers

_DATES = [mark.join(order) for mark in "./-" for order in (["%d", "%m", "%Y"], ["%m", "%d", "%Y"])]
_DATES += ["%m/%Y", "%m-%Y"] + [
    form.replace("%b", month)
    for form in ("%d %b %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y", "%b %d %Y", "%b %Y", "%b-%Y")
    for month in ("%b", "%B")
]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", ":%H:%M:%S"]
# Forms that are only suggested, since the same text may mean something else.
_DOUBTFUL = ["%y-%m-%d", *(form.replace("%Y", "%y") for form in _DATES)]
_DOUBTFUL += ["%m.%Y", "%Y.%m", "%m%Y", "%d%m%Y", "%m%d%Y", "%Y-%m-%d %H:%M:%S UTC%z"]
_ZONE = re.compile(r"[T ]\d[\d:.,]* ?(Z|UTC|[+-][\d:]+)$")
# Such as 03.2023, 31122023 and 2023.10, which as numbers are not in the order of time.
_YEAR = r"(19|20)\d\d"
_DATE_AS_NUMBER = re.compile(rf"(?!{_YEAR}\d\d$)\d{{1,4}}\.?{_YEAR}|{_YEAR}\.(0?[1-9]|1[012])")


def times(words: Words, place: Place, time_format: str | None) -> Array:
    """Read the column as numbers that rise with time."""
    place.refuse(words, GAPS.__contains__, "the time is missing ({}); give one, or remove the row")
    present = list(words.counts)
    if not time_format and not all(map(_DATE_AS_NUMBER.fullmatch, present)):
        if all(value.isdecimal() and len(value) < 20 for value in present):
            return np.array([int(value or 0) for value in words.values], np.uint64)[words.codes]
        if all(map(is_plain, present)):
            return numbers(words, place)
    texts, forms = pd.Index(present, dtype=object), [time_format or ""]
    if not time_format:
        is_iso = re.match(r"\d{4}(-|/|\d{4}T|\.\d+\.)", present[0])
        forms = ["ISO8601"] if is_iso else [*_fitting(present[0], _DATES)]
    readings = {form: _parsed(texts, form) for form in forms}
    whole = {form: each for form, each in readings.items() if each.notna().all()}
    if not whole:
        best = min(readings.values(), key=lambda each: each.isna().sum(), default=None)
        failed = set(texts if best is None else texts[best.isna()])
        doubtful = [f for f in _fitting(min(failed), _DOUBTFUL) if _parsed(texts, f).notna().all()]
        fault = f"does not match {time_format}" if time_format else "has no sure reading as a time"
        place.refuse(words, failed.__contains__, f"{{}} {fault}; {_suggestion(doubtful)}")
    if "ISO8601" in whole:
        _refuse_some_zones(words, place, present)
    first, *_, last = [*whole.values()] * 2
    fault = f"in {{}}, day and month could be swapped; {_suggestion([*whole])}"
    place.refuse(words, set(texts[first != last]).__contains__, fault)
    place_among_present = np.cumsum(np.bincount(words.codes) > 0) - 1
    return first.asi8[place_among_present[words.codes]]


def _refuse_some_zones(words: Words, place: Place, present: list[str]) -> None:
    """Refuse times without a zone beside times with one. One of each length is looked at."""
    examples = [present[0], present[-1], *{len(text): text for text in present}.values()]
    if len({bool(_ZONE.search(text)) for text in examples}) > 1:
        fault = "{} has no time zone, and other times have; write all with theirs, or all without"
        place.refuse(words, lambda text: not _ZONE.search(text), fault)


def _fitting(text: str, dates: list[str]) -> list[str]:
    forms = []
    for form in map("".join, product(dates, _CLOCKS)):
        try:
            datetime.strptime(text, form)
        except (ValueError, re.error):
            continue
        forms.append(form)
    return forms


def _parsed(texts: pd.Index, form: str) -> pd.DatetimeIndex:
    texts = texts.str.removesuffix(" UTC") if form == "ISO8601" else texts
    try:
        return pd.to_datetime(texts, format=form, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise InputError(f"--time-format {form}: {error}; write it like %d.%m.%y") from None


def _suggestion(forms: list[str]) -> str:
    listed = " or ".join(f"'{form}'" for form in forms[:3] or ["%d.%m.%Y %H:%M"])
    return f"say how it is written with --time-format, such as {listed}"
