"""Make an ONNX file, and check that onnxruntime runs it as `predict` does."""

from importlib.util import find_spec

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError, TrialError, printable
from benchctl.base.seeds import stream
from benchctl.data.newrows import NewRows
from benchctl.model.cells import Cells, Raw
from benchctl.model.preparation import Preparation
from benchctl.model.scored import predicted_classes, probabilities
from benchctl.model.summary import LEVELS, Summary
from benchctl.numerics.matrices import dense, row_blocks
from benchctl.saved.columns import numeric_columns, units
from benchctl.saved.predictor import SavedModel

MARK = b"\x08\x09\x12\x08benchctl"  # the file's first fields: its IR version and its producer
TOLERANCE = 1e-6

_MADE_UP_ROWS, _BLOCK_VALUES = 300, 2**22
_UNSEEN = "\x01 no category"


def onnx_file(saved: SavedModel, given: NewRows | None) -> tuple[bytes, list[str]]:
    """Return the file's contents, and notes for its user."""
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise InputError("--format onnx needs the extra onnx; pip install 'benchctl[onnx]'")
    import onnxruntime

    from benchctl.saved.export.onnx_model import class_names, input_names, onnx_model

    content, names = onnx_model(saved).SerializeToString(), input_names(saved)
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    preparation, classes = saved._preparation, np.array(class_names(saved), object)
    n_rows, worst, width = 0, 0.0, max(preparation.width, preparation.form.width)
    for rows in filter(None, (_made_up_rows(preparation, saved._model.summary), given)):
        for block in row_blocks(rows.n_rows, width, _BLOCK_VALUES):
            feed = {names[n]: each for n, each in _columns(preparation, rows.raw, block).items()}
            scores = saved._model.scores(preparation(rows.raw, block))
            worst = max(worst, _difference(saved, classes, scores, session.run(None, feed)))
        n_rows += rows.n_rows
    if not worst <= TOLERANCE:
        how = "a label" if worst == np.inf else f"up to {worst:.2g}"
        raise TrialError(f"the ONNX file differs from predict by {how}, so it is not written")
    renamed = [f"the column {n} is the input {own}" for n, own in names.items() if n != own]
    checked = (
        f"on {n_rows:,} rows it gives the labels of predict, and its values within {worst:.1g}"
    )
    return content, [*map(printable, renamed), checked]


def _difference(saved: SavedModel, classes: Array, scores: Array, outputs: list[Array]) -> float:
    """Find the largest difference, which is infinite for another label away from any tie."""
    margins = scores - saved._model.threshold
    ranked = np.sort(margins, axis=1) if margins.ndim == 2 else np.outer(margins, [0, 1])
    size = np.maximum(np.abs(scores).reshape(len(scores), -1).max(axis=1), 1)
    if len(classes):
        is_clear = np.abs(ranked[:, -1] - ranked[:, -2]) > 1e-11 * size
        if (outputs[0] != classes[predicted_classes(margins)])[is_clear].any():
            return np.inf
    differences = [np.abs(outputs[1] - ranked[:, -1]) / size]
    differences += [np.abs(found - probabilities(scores)).ravel() for found in outputs[2:]]
    return float(np.nan_to_num(np.concatenate(differences), nan=np.inf, posinf=np.inf).max())


def _made_up_rows(preparation: Preparation, summary: Summary | None) -> NewRows:
    """Draw each column near its training values, and add gaps and unseen categories."""
    rng, encoding = stream(0, "export"), preparation.encoding
    width, (origin, unit) = len(encoding.fill), units(preparation)
    n_rows = min(_MADE_UP_ROWS, _BLOCK_VALUES // (width + 1) + 1)
    unit = np.nan_to_num(unit, posinf=0)
    numbers = encoding.fill * rng.lognormal(0, 0.3, (n_rows, width))
    if summary:
        for column, cuts in zip(summary.columns[summary.columns < width], summary.cuts):
            drawn = np.interp(rng.random(n_rows), LEVELS, cuts)
            numbers[:, column] = origin[column] + unit[column] * drawn
    if not preparation.form.header:
        numbers[:, np.isin(numeric_columns(preparation), preparation.form.ignored)] = 0
        return NewRows("", numbers, n_rows, None, None, None)
    numbers[rng.random(numbers.shape) < 0.05] = np.nan
    categories = [[*known, _UNSEEN] for known in encoding.categories]
    codes = rng.integers([*map(len, categories)], size=(n_rows, len(categories)))
    return NewRows("", Cells(numbers, codes, categories), n_rows, None, None, None)


def _columns(preparation: Preparation, raw: Raw, rows: slice) -> dict[str, Array]:
    """Lay the rows out as the file takes them."""
    header, given = preparation.form.header, raw.numbers if isinstance(raw, Cells) else raw
    numbers = np.zeros((given[rows].shape[0], preparation.form.width))
    numbers[:, numeric_columns(preparation)] = dense(given[rows])
    if not header:
        return {"X": numbers}
    texts = zip(header.text, raw.categories, raw.codes[rows].T)
    return {name: numbers[:, [at]] for at, name in enumerate(header.numeric)} | {
        name: np.array(values, object)[codes, None] for name, values, codes in texts
    }
