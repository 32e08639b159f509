"""Say why a line is not LIBSVM data, and what to do about it."""

import math
import re

from benchctl.data.libsvm.scanner import MAX_INDEX
from benchctl.data.text import to_number

_FORM = "write each row as `label index:value index:value ...`"
_CONVERT = "convert it, for example with sklearn.datasets.dump_svmlight_file"
_CUT = "if the file was cut short, copy or download it again"


def diagnose(line: str, has_labels: bool = True) -> str:
    """Say why the reader refused a line, as `cause; remedy`."""
    line = line.partition("#")[0].strip(" \t")
    label, *pairs = re.split(r"[ \t]+", line)
    if not has_labels:
        if _is_finite(label):
            return "this row has a label, and the first has none; label every row, or none"
        label, pairs = "0", [label, *pairs]
    return (
        _other_format(line)
        or _label_fault(label, pairs)
        or _pair_fault(" ".join(pairs))
        or f"cannot read {_show(line)}; {_FORM}"
    )


def _show(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:37] + "...")


def _is_finite(token: str) -> bool:
    return math.isfinite(to_number(token.encode()))


def _is_special(token: str) -> bool:
    """Tell whether it is spelled as a number, but is NaN, infinite or beyond float64."""
    return token.lower().lstrip("+-") == "nan" or math.isinf(to_number(token.encode()))


def _other_format(line: str) -> str | None:
    if re.search(r"[\x00-\x08\x0e-\x1f\ufffd]", line):
        return (
            "not UTF-8 text (UTF-16, binary, or compressed?); name its --encoding, "
            "or name a compressed file .gz, .bz2 or .xz"
        )
    if line.startswith("<"):
        return "looks like a web page (HTML), not data; download the raw file"
    if line.startswith("version https://git-lfs"):
        return "a Git LFS pointer, not the data; run `git lfs pull`"
    if line.startswith(("{", "[", "@", "%")):
        return f"looks like JSON or ARFF, not LIBSVM format; {_CONVERT}"
    if line.startswith('"') and not re.search(r"\d:[-+.\d]", line):
        return f"looks like CSV, not LIBSVM format; {_name_the_label(line)}"
    if line.startswith('"') or re.match(r"[^\s,;]+ *[,;] *\d+:[^\s,;]*(?:[,;]|$)", line):
        return f"looks like CSV, with quotes or separators around the fields; {_FORM}"
    if ":" not in line and re.search(r"[,;]", line):
        return f"looks like CSV, not LIBSVM format; {_name_the_label(line)}"
    if ":" not in line and "\t" in line and not _is_finite(line.split()[0]):
        return f"looks like a table's header, not LIBSVM format; {_name_the_label(line)}"
    return None


def _name_the_label(header: str) -> str:
    names = [name.strip(' "') for name in re.split(max(",;\t", key=header.count), header)]
    if all(map(_is_finite, filter(None, names))):
        return "add a header line, and name the label with --label-column"
    shown = ", ".join(name[:40] for name in names[:40] if name) + (", ..." if names[40:] else "")
    return f"name the label with --label-column, one of {shown}"


def _label_fault(label: str, pairs: list[str]) -> str | None:
    if _is_finite(label):
        return None
    if _is_special(label):
        return f"label is not finite ({label}); remove the row or give it a label"
    if re.fullmatch(r"(qid|[+-]?[\d.]+):\S*", label):
        return (
            f"the label is missing, or {_show(label)} is label:weight, and instance weights are "
            "not supported; start each row with a plain label"
        )
    if re.fullmatch(r"[+-]?[\d.]+(,[+-]?[\d.]*)+", label):
        return (
            f"several labels on one row (multi-label data) or a decimal comma in {_show(label)}; "
            "give each row one label, with a decimal point"
        )
    if label in ("+", "-") and not pairs:
        return f"the row ends inside its label; {_CUT}"
    if not any(re.match(r"\d+:", pair) for pair in pairs):
        return (
            f"label {_show(label)} is not a number, so this looks like a title or header line; "
            "remove it, or start it with #"
        )
    return f"label {_show(label)} is not a number; replace class names by numbers, such as 1 and -1"


def _pair_fault(text: str) -> str | None:
    if text and ":" not in text and (" " in text or not text.isdigit()):
        return (
            f"expected index:value, found {_show(text)}, so this looks like a header of counts or "
            f"a dense table; remove the header, or {_FORM}"
        )
    text = re.sub(r"^qid: ?\d+( |$)", "", re.sub(r"(?<=\d) :", ":", text))
    seen: set[int] = set()
    for pair in re.sub(r": (?=[^ :]+( |$))", ":", text).split(" "):
        index, colon, value = pair.partition(":")
        if not colon:
            return (
                f"expected index:value, found {_show(pair)}; remove a header of counts or a stray "
                f"word, and {_CUT}"
            )
        if not re.fullmatch(r"[0-9]+", index):
            return f"feature index {_show(index)} is not a whole number from 0 up; {_FORM}"
        index = index.lstrip("0") or "0"
        if len(index) > 18 or int(index) > MAX_INDEX:
            return (
                f"feature index {index[:40]} is too large (a hashed id?), as the limit is "
                f"{MAX_INDEX:,}; renumber the features from 1"
            )
        if int(index) in seen:
            return f"feature index {index} appears twice; keep one value per feature"
        seen.add(int(index))
        if not _is_finite(value):
            return _value_fault(index, value)
    return None


def _value_fault(index: str, value: str) -> str:
    if not value:
        return f"feature {index} has no value; give one or leave the feature out, and {_CUT}"
    if _is_special(value):
        return f"value of feature {index} is not finite ({value[:40]}); impute it or leave it out"
    if re.fullmatch(r"[+-]?[\d.]*,\d[\d.,eE+-]*", value):
        return (
            f"decimal comma in the value of feature {index} ({value[:40]}); "
            "use a decimal point, and no thousands separator"
        )
    if ":" in value or value.endswith((",", ";")):
        return f"{_show(f'{index}:{value}')} is not one index:value; separate features by spaces"
    remedy = _CUT if _is_finite(value + "0") else "write a plain decimal, or leave the feature out"
    return f"value of feature {index} is not a number ({_show(value)}); {remedy}"
