"""Turn the labels of `--weight` into a weight for each class."""

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.data.dataset import Dataset
from benchctl.data.labels import label_text
from benchctl.data.part import Label
from benchctl.data.text import to_number
from benchctl.numerics.classes import codes
from benchctl.options.domains import between
from benchctl.options.klr import BALANCED

WEIGHTED = "its probabilities are those of the population as --weight weighs it"

_WEIGHT = between(1e-9, 1e9)


def class_weights(given: tuple[str, ...], dataset: Dataset, y: Array) -> tuple[float, ...] | None:
    """Return each class's weight. `balanced` gives all classes of y the same total."""
    if not given:
        return None
    if BALANCED in given:
        if given[1:]:
            raise InputError("--weight balanced sets every weight; give no other beside it")
        return tuple((len(y) / (len(dataset.classes) * np.bincount(codes(y)))).tolist())
    classes, weights = dataset.classes, dict[int, float]()
    for assignment in given:
        label, _, text = (part.strip() for part in assignment.rpartition("="))
        places = [place for place, each in enumerate(classes) if _names(label, each)]
        if not places:
            known = " or ".join(map(label_text, classes[:30]))
            raise InputError(
                f"--weight {assignment}: {dataset.name} has no such class; give {known}"
            )
        if places[0] in weights:
            raise InputError(f"--weight {assignment}: that class has a weight already; give one")
        number = to_number(text.encode(errors="replace"))
        weights[places[0]] = _WEIGHT.check(
            f"--weight {label}", text if np.isnan(number) else number
        )
    return tuple(weights.get(place, 1.0) for place in range(len(classes)))


def _names(text: str, label: Label) -> bool:
    return label in (text, to_number(text.encode(errors="replace")))
