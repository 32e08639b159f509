"""Write a model file for LIBSVM's svm-predict, and a range file for its svm-scale."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any, NoReturn

import numpy as np
from scipy import sparse

from benchctl.base.arrays import Array, Matrix
from benchctl.base.errors import InputError
from benchctl.data.labels import label_text
from benchctl.model import Model, Sigmoid
from benchctl.model.links import Coupled
from benchctl.model.preparation import Preparation
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.kernels.frame import shifted
from benchctl.numerics.pairs import Pairs
from benchctl.saved.columns import numeric_columns, units
from benchctl.saved.flatten import flattened
from benchctl.saved.predictor import SavedModel

# The formats have no comments. A second blank, which LIBSVM skips, tells our files from its own.
MODEL_MARK, RANGE_MARK = b"svm_type  ", b"x\n-1  1\n"


@dataclass(frozen=True)
class _Machine:
    kernel: Kernel
    basis: Matrix  # class by class
    coef: Array  # with a column for each other class
    header: dict[str, Any]  # the lines from rho on
    notes: list[str] = field(default_factory=list)


def libsvm_files(saved: SavedModel) -> tuple[Iterator[bytes], bytes, list[str]]:
    """Return the model's lines, the range file if one is needed, and notes for their user."""
    preparation, model, classes = saved._preparation, saved._model, saved._entry.classes
    if preparation.width > len(preparation.encoding.fill):
        _refuse("it has no place for a table's categories and gaps")
    for label in classes:
        if isinstance(label, str) or label % 1 or abs(label) >= 2**31:
            _refuse(f"its labels are whole numbers, and this model has {label_text(label)}")
    labels = [*map(int, classes)]
    machine = _of_pairs(model, labels) if labels[2:] else _of_expansion(model, labels)
    if not machine.kernel.is_in_libsvm:
        _refuse(f"LIBSVM has no kernel {machine.kernel.name}")
    header = preparation.form.header
    indices = numeric_columns(preparation) + (1 if header else preparation.form.index_base)
    notes = [f"the features are numbered from 1: {', '.join(header.numeric)}"] if header else []
    lines = chain(_header(machine, len(labels)), _vectors(machine, indices))
    text = (f"{line}\n".encode() for line in lines)
    return text, _ranges(preparation, indices), notes + machine.notes


def _refuse(reason: str) -> NoReturn:
    raise InputError(f"--format libsvm: {reason}; use --format onnx")


def _of_expansion(model: Model, labels: list[int]) -> _Machine:
    """Fold any sigmoid into the coefficients, so that the labels are ours with or without -b 1."""
    flat = flattened(model)
    if flat is None:
        _refuse("it holds one sum of kernels and a sigmoid, and this model is something else")
    basis, coef = (flat.coef[None], np.ones(1)) if flat.basis is None else (flat.basis, flat.coef)
    order = np.argsort(coef <= 0, kind="stable")
    header = {"rho": [model.threshold - flat.intercept]}
    notes = []
    if labels:
        header["label"] = labels[::-1]
        if model.link and not model.threshold:
            header |= {"probA": [-1], "probB": [0]}
        elif model.link:
            notes.append(
                "it has no probabilities, since svm-predict -b 1 would ignore the threshold"
            )
        header["nr_sv"] = [int(np.sum(coef > 0)), int(np.sum(coef <= 0))]
    return _Machine(flat.kernel, basis[order], coef[order, None], header, notes)


def _of_pairs(model: Model, labels: list[int]) -> _Machine:
    pairs, sigmoids, notes = model.scorer, {}, []
    if isinstance(pairs, Coupled) and model.link == Sigmoid():
        links = [link for link in pairs.links.links if isinstance(link, Sigmoid)]
        if len(links) == len(pairs.links.links):
            sigmoids = {"probA": [-s.slope for s in links], "probB": [-s.offset for s in links]}
            notes = ["give svm-predict -b 1; without that it takes the SVMs' vote"]
            pairs = pairs.pairs
    if not isinstance(pairs, Pairs) or (model.link and not sigmoids):
        _refuse("for more than two classes it holds only an SVM, and a sigmoid, for each pair")
    basis, intercepts = shifted(pairs.basis, -pairs.origin), pairs.intercepts
    if pairs.kernel.is_linear:
        basis, intercepts = pairs.basis, intercepts - pairs.weights() @ pairs.origin
    header = {
        "rho": (-intercepts).tolist(),
        "label": labels,
        **sigmoids,
        "nr_sv": pairs.counts.tolist(),
    }
    return _Machine(pairs.kernel, basis, pairs.dual_coef, header, notes)


def _header(machine: _Machine, n_classes: int) -> Iterator[str]:
    kernel = machine.kernel
    yield MODEL_MARK.decode() + ("c_svc" if n_classes else "epsilon_svr")
    yield f"kernel_type {'polynomial' if kernel.name == 'poly' else kernel.name}"
    for name in ("degree", "gamma", "coef0"):
        if name not in kernel.unused:
            yield f"{name} {getattr(kernel, name):.17g}"
    yield f"nr_class {n_classes or 2}"
    yield f"total_sv {len(machine.coef)}"
    for key, values in machine.header.items():
        yield " ".join([key, *(f"{value:.17g}" for value in values)])
    yield "SV"


def _vectors(machine: _Machine, indices: Array) -> Iterator[str]:
    basis = sparse.csr_matrix(machine.basis).sorted_indices()
    for coef, (start, end) in zip(machine.coef.tolist(), pairwise(basis.indptr)):
        entries = zip(indices[basis.indices[start:end]].tolist(), basis.data[start:end].tolist())
        yield " ".join([*map(repr, coef), *(f"{index}:{value!r}" for index, value in entries)])


def _ranges(preparation: Preparation, indices: Array) -> bytes:
    """Write the scaling as ranges that map to [-1, 1]. A column that has none is dropped."""
    form, (origin, unit) = preparation.form, units(preparation)
    if preparation.scaling.kind == "none" and not form.ignored:
        return b""
    is_kept = np.isfinite(unit) & ~np.isin(numeric_columns(preparation), form.ignored)
    if indices[0] == 0 and is_kept[0] and origin[0]:
        _refuse("svm-scale counts features from 1, and this model's data count from 0")
    rows = zip(*(each[is_kept].tolist() for each in (indices, origin - unit, origin + unit)))
    return RANGE_MARK + "".join(f"{index} {low!r} {high!r}\n" for index, low, high in rows).encode()
