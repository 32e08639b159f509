"""Map a model's prepared columns back to the user's own columns and units."""

from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array
from benchctl.model.preparation import Preparation

GAP = "(empty)"


@dataclass(frozen=True)
class Source:
    """This names the original column that a prepared one comes from."""

    column: str
    value: str | None = None  # the category or the gap that it marks; None for the number itself


def numeric_columns(preparation: Preparation) -> Array:
    """List the places, among the data's numeric columns, of those that the model sees."""
    form = preparation.form
    return np.arange(form.width) if form.in_use is None else form.in_use


def sources(preparation: Preparation) -> list[Source]:
    """Name each prepared column. Without a header, a column goes by its index."""
    form, encoding = preparation.form, preparation.encoding
    places = numeric_columns(preparation).tolist()
    if not form.header:
        return [Source(str(place + form.index_base)) for place in places]
    names = [form.header.numeric[place] for place in places]
    texts = zip(form.header.text, encoding.categories)
    return [
        *map(Source, names),
        *(Source(names[place], GAP) for place in encoding.gapped),
        *(Source(name, value or GAP) for name, values in texts for value in values),
    ]


def units(preparation: Preparation) -> tuple[Array, Array]:
    """Return each column's origin and unit: its prepared value is (value - origin) / unit.

    A column that was constant in training has an infinite unit.
    """
    scaling = preparation.scaling
    origin, unit = np.zeros(preparation.width), np.ones(preparation.width)
    origin[: len(scaling.origin)], unit[: len(scaling.unit)] = scaling.origin, scaling.unit
    if scaling.kind == "minmax":
        unit /= 2
        origin += np.where(np.isfinite(unit), unit, 0)
    return origin, unit
