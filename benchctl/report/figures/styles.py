"""Give each method a colour, marker and dashes. They follow from its name, unless two clash."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from benchctl.report.figures.chart import Numbers, Style
from benchctl.report.naming import head_of

# Okabe and Ito's colours for colour-blind readers, then four of Paul Tol's.
BLUE, RED, GREEN, PINK, ORANGE = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00"
SKY, INDIGO, OLIVE, WINE, GREY = "#56B4E9", "#332288", "#999933", "#882255", "#777777"
BROWN = "#8B5A2B"
DASHED: Numbers = (5, 2)
DASH_DOT: Numbers = (6, 1.8, 1.2, 1.8)
DOTTED: Numbers = (1, 1.8)  # never a method's own
LIMIT = Style(dashes=DOTTED, width=1.1)  # of a line that marks a limit, such as tau

_COLOURS = (BLUE, RED, GREEN, PINK, ORANGE, SKY, INDIGO, OLIVE, WINE, GREY)
_SPARE_COLOURS = ("black", BROWN, "#AA33EE", "#44AA99", "#EE3377", "#225522")
_MARKERS = "os^Dv<>pPXhd"
_DASHES: tuple[Numbers, ...] = ((), DASHED, DASH_DOT, (2.4, 1.4))

# Methods that usually meet get looks far apart, and the earlier of two keeps a colour that both
# want. Any other name, of a built-in method or not, gets a look from its hash.
_CHOSEN = {
    "libsvm": Style("black", "*", dashes=DASHED),
    "svm": Style(BROWN, "X", dashes=DASH_DOT),
    # online
    "dom": Style(BLUE, "o"),
    "daol": Style(RED, "s", dashes=DASHED),
    "dogd": Style(GREEN, "^", dashes=DASH_DOT),
    "gt": Style(PINK, "D"),
    "atc": Style(ORANGE, "v", dashes=DASHED),
    "nids": Style(WINE, "P", dashes=DASH_DOT),
    "dom-linear": Style(SKY, "p"),
    "dom-async": Style(INDIGO, "h", dashes=DASHED),
    "dogd-rda": Style(OLIVE, "<"),
    "dogd-epoch": Style(GREY, ">", dashes=DASH_DOT),
    "central": Style("black", "d"),
    "local": Style(GREY, "x", dashes=DASHED),
    "ad-ftgl": Style(INDIGO, "+"),
    "docg": Style(OLIVE, "o", dashes=DASH_DOT),
    "dc-dogd": Style(WINE, "s"),
    "dc-dobd": Style(SKY, "^", dashes=DASHED),
    "dc-do2bd": Style(ORANGE, "D", dashes=DASH_DOT),
    # klr
    "klr": Style(BLUE, "o"),
    "klr-nystrom": Style(SKY, "p", dashes=DASH_DOT),
    "platt": Style(RED, "s", dashes=DASHED),
    "logistic": Style(GREEN, "^", dashes=DASH_DOT),
    "boosting": Style(ORANGE, "h"),
    "klr-adaptive": Style(INDIGO, "P", dashes=DASHED),
    "svm-sigmoid": Style(PINK, "D"),
    "svm-warm": Style(ORANGE, "v", dashes=DASHED),
    "pla": Style(OLIVE, "<"),
    "pocket": Style(WINE, ">", dashes=DASH_DOT),
    # fpl
    "tau-fpl": Style(BLUE, "o"),
    "tau-fpl-relaxed": Style(SKY, "p", dashes=DASH_DOT),
    "cs-svm": Style(RED, "s", dashes=DASHED),
    "patmat": Style(GREEN, "^", dashes=DASH_DOT),
    "toppush": Style(PINK, "D"),
    "bs-svm": Style(ORANGE, "v"),
    "cs-svm-native": Style(WINE, ">", dashes=DASHED),
    "svm-pauc": Style(INDIGO, "P"),
    "lagrangian": Style(OLIVE, "<", dashes=DASH_DOT),
}


class Palette:
    """A palette styles a run's methods. No two share a colour, while there are colours left."""

    def __init__(self, labels: Iterable[str]) -> None:
        heads = {head_of(label) for label in labels}
        ordered = [*(head for head in _CHOSEN if head in heads), *sorted(heads - _CHOSEN.keys())]
        wanted = [_CHOSEN.get(head) or _hashed(head) for head in ordered]
        colours = _distinct([each.colour for each in wanted], [*_COLOURS, *_SPARE_COLOURS])
        markers = _distinct([each.marker for each in wanted], [*_MARKERS])
        self._styles = {
            head: replace(style, colour=colour, marker=marker)
            for head, style, colour, marker in zip(ordered, wanted, colours, markers)
        }

    def styles(self, labels: Iterable[str]) -> dict[str, Style]:
        """Give each line its method's look. Lines of one method differ in marker and dashes."""
        variants: dict[str, list[str]] = {}
        for label in dict.fromkeys(labels):
            variants.setdefault(head_of(label), []).append(label)
        found = {}
        for head, own in variants.items():
            style = self._styles[head]
            markers = [style.marker, *_MARKERS.replace(style.marker, "")]
            for at, label in enumerate(own):
                found[label] = replace(
                    style,
                    marker=markers[at % len(markers)],
                    fill="none" if at % 2 else "full",
                    dashes=_DASHES[at % len(_DASHES)] if own[1:] else style.dashes,
                )
        return found


def _distinct(wanted: list[str], choices: list[str]) -> list[str]:
    """Replace each repeated value of `wanted` with the choice that is least used."""
    uses = Counter(dict.fromkeys(wanted, 1))
    granted = []
    for at, wish in enumerate(wanted):
        if wish in wanted[:at]:
            wish = min(choices, key=uses.__getitem__)
            uses[wish] += 1
        granted.append(wish)
    return granted


def _hashed(head: str) -> Style:
    number = int.from_bytes(hashlib.sha256(head.encode(errors="backslashreplace")).digest()[:8])
    number, colour = divmod(number, len(_COLOURS))
    number, marker = divmod(number, len(_MARKERS))
    return Style(_COLOURS[colour], _MARKERS[marker], dashes=_DASHES[number % 3])
