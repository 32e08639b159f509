"""Recognise a category, a label or a group that another program has spelt in its own way."""

import re
from collections.abc import Collection
from decimal import Decimal

from benchctl.data.tables.columns import PLAIN, Words
from benchctl.data.tables.table import name_key, tidy

_PADDED = re.compile(r"^(-?\d+)[.,]0$|^(\d{4}-\d\d-\d\d)[ T]00:00:00$")


def plain_code(text: str) -> str:
    """Tidy a code, and drop what a table's writer may add: 700.0 is 700, and a midnight its day."""
    return _PADDED.sub(r"\1\2", tidy(text))


def code_spellings(text: str) -> list[str]:
    """List the texts that have this one's plain code."""
    code, endings = plain_code(text), ("", ".0", ",0", " 00:00:00", "T00:00:00")
    return [code + ending for ending in endings if plain_code(code + ending) == code]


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

    If a file holds two such spellings, they tell its groups apart, and only equal names are paired.
    """
    own, theirs = ({_group_key(name): name for name in each} for each in (names, known))
    if len(own) < len(names) or len(theirs) < len(known):
        return {name: name for name in set(names) & set(known)}
    return {own[key]: theirs[key] for key in own.keys() & theirs.keys()}


def _group_key(name: str) -> Decimal | str:
    is_number = len(name) < 20 and PLAIN["."].fullmatch(name)
    return Decimal(name) if is_number else category_key(name.removesuffix("+00:00"))
