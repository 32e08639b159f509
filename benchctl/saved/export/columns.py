"""Turn an ONNX file's inputs into prepared rows, as `Preparation` does."""

import unicodedata
from collections import Counter, defaultdict

import numpy as np

from benchctl.data.tables.spellings import category_key, code_endings, plain_code
from benchctl.model.preparation import Preparation
from benchctl.model.scaling import Scaling
from benchctl.saved.columns import numeric_columns
from benchctl.saved.export.graph import WHOLE, Graph, Value

_BLANKS = r"[\s\pZ\x{200b}\x{feff}]*"
_MOST_PATTERN_LETTERS = 20_000  # RE2 compiles only so much


def category_codes(text: Value, categories: list[str]) -> Value:
    """Find each text's place among the categories, or -1.

    As in `predict`, blanks around it do not matter, nor its case or form if that leaves one
    category. ONNX cannot fold text without a locale, so each bit of the place is one regular
    expression.
    """
    uses = Counter(map(category_key, categories))
    lone = {
        at: plain_code(name) for at, name in enumerate(categories) if uses[category_key(name)] == 1
    }
    if sum(map(len, categories)) > _MOST_PATTERN_LETTERS:
        keys = {
            case(code + ending): at
            for case in (str, str.lower, str.upper, str.title)
            for at, code in lone.items()
            for ending in code_endings(code)
        }
        keys |= {name: place for place, name in enumerate(categories)}
        return text.op(
            "LabelEncoder", keys_strings=[*keys], values_int64s=[*keys.values()], default_int64=-1
        )
    by_endings = defaultdict[str, dict[int, str]](dict)
    for at, name in enumerate(categories):
        endings = code_endings(lone[at]) if at in lone else ("",)
        either = "|".join(_pattern(each, in_any_case=False) for each in endings)
        by_endings[either][at + 1] = _pattern(lone.get(at, name), at in lone)
    codes = text.graph.constant(-1)
    for bit in (2**power for power in range(len(categories).bit_length())):
        some = "|".join(
            f"(?:{'|'.join(starts)})(?:{either})"
            for either, patterns in by_endings.items()
            if (starts := [each for number, each in patterns.items() if number & bit])
        )
        matches = text.op("RegexFullMatch", pattern=f"{_BLANKS}(?:{some}){_BLANKS}")
        codes += matches.cast(WHOLE) * bit
    return codes


def _pattern(category: str, in_any_case: bool) -> str:
    def literal(letter: str) -> str:
        if in_any_case and letter in " \xa0\u202f":
            return r"[ \xa0\x{202f}]"
        return letter if letter.isascii() and letter.isalnum() else rf"\x{{{ord(letter):x}}}"

    spellings = [category, *([category.casefold()] if in_any_case else [])]
    forms = {unicodedata.normalize(form, each) for each in spellings for form in ("NFC", "NFD")}
    either = "|".join("".join(map(literal, form)) for form in sorted(forms))
    return f"(?i:{either})" if in_any_case else f"(?:{either})"


def of_matrix(preparation: Preparation, X: Value) -> Value:
    form, places = preparation.form, numeric_columns(preparation)
    X = X if form.in_use is None else X.take(places)
    if form.ignored:
        X = X.graph.constant(np.isin(places, form.ignored)).choose(0.0, X)
    return _scaled(preparation.scaling, X, not preparation.is_dense)


def of_table(graph: Graph, preparation: Preparation, columns: list[Value]) -> Value:
    """Prepare a table's rows from the numeric columns in use, followed by the texts' codes."""
    encoding, parts = preparation.encoding, []
    if n_numeric := len(encoding.fill):
        numbers = graph.joined(columns[:n_numeric])
        is_gap = numbers.op("IsNaN")
        numbers = is_gap.choose(encoding.fill, numbers)
        parts = [
            numbers if preparation.scales_indicators else _scaled(preparation.scaling, numbers)
        ]
        parts += [is_gap.cast().take(encoding.gapped)] if len(encoding.gapped) else []
    for codes, categories in zip(columns[n_numeric:], encoding.categories):
        parts.append(codes.op("Equal", np.arange(len(categories))).cast())
    X = graph.joined(parts)
    return _scaled(preparation.scaling, X) if preparation.scales_indicators else X


def _scaled(scaling: Scaling, X: Value, is_sparse: bool = False) -> Value:
    """Scale exactly as `Scaling` does, since a tree's path may hang on the last bit."""
    if scaling.kind == "none":
        return X
    if scaling.kind == "maxabs":
        return X * (1 / scaling.unit) if is_sparse else X / scaling.unit
    if scaling.kind == "minmax":
        return (X - scaling.origin) * (2 / scaling.unit) - np.isfinite(scaling.unit).astype(float)
    return (X - scaling.origin) / scaling.unit
