"""Recognise a category, a label or a group that another program has spelt in its own way."""

import re
from collections.abc import Collection
from decimal import Decimal

from benchctl.data.tables.columns import Words
from benchctl.data.tables.table import name_key, tidy

_PADDED = re.compile(r"^(-?\d+)[.,]0$|^(\d{4}-\d\d-\d\d)[ T]00:00:00$")
_WHOLE = re.compile(r"\d+|\d+(\.\d+)?[eE]\+\d\d")  # R writes 100000 as 1e+05


def plain_code(text: str) -> str:
    """Tidy a code, and drop what a table's writer may add: 700.0 is 700, and a midnight its day."""
    return _PADDED.sub(r"\1\2", tidy(text))


def code_endings(code: str) -> tuple[str, ...]:
    """List what may be added to a plain code."""
    endings = ("", ".0", ",0", " 00:00:00", "T00:00:00")
    return tuple(ending for ending in endings if plain_code(code + ending) == code)


def category_key(text: str) -> str:
    return name_key(plain_code(text))


def respelt(words: Words, known: Collection[str]) -> Words:
    """Respell a new value that equals just one known value but for its case or form."""
    if words.counts.keys() <= set(known):
        return words
    spellings: dict[str, list[str]] = {}
    for value in known:
        spellings.setdefault(category_key(value), []).append(value)
    only = {key: each[0] for key, each in spellings.items() if len(each) == 1}
    return words.mapped(lambda value: only.get(category_key(value), value))


def known_groups(names: Collection[str], known: Collection[str]) -> dict[str, str]:
    """Pair the groups of one file with those of another, such as 00007 with 7, or p7 with P7.

    Some names differ by case alone. So only equal ones are paired, unless far more are alike across
    the files than within the known one.
    """
    equal = {name: name for name in set(names) & set(known)}
    by_key = {_group_key(name): name for name in sorted(known)}
    alike = {
        name: by_key[key] for name in set(names) - set(known) if (key := _group_key(name)) in by_key
    }
    by_chance = (1 - len(by_key) / max(len(known), 1)) * len(names)
    return equal | alike if len(alike) > 4 * by_chance else equal


def _group_key(name: str) -> Decimal | str:
    return Decimal(name) if _WHOLE.fullmatch(name) else category_key(name.removesuffix("+00:00"))
