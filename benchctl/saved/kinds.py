"""List the parts that a saved model may be made of, by the names that its file gives them."""

import json

from benchctl.base.packing import pack
from benchctl.methods.adapter import AgainstTheRest, PickledScorer
from benchctl.methods.plugin import Plugin
from benchctl.model import Average, Model, Sigmoid
from benchctl.model.calibrators import Beta, Interpolated, Steps
from benchctl.model.encoding import Encoding
from benchctl.model.form import Form, Header
from benchctl.model.layout import Layout
from benchctl.model.links import Coupled, EachColumn, Linked
from benchctl.model.preparation import Preparation
from benchctl.model.scaling import Scaling
from benchctl.model.seen import SeenRows
from benchctl.model.summary import Summary
from benchctl.model.trees import Trees
from benchctl.model.warp import Warp, Warped
from benchctl.numerics.expansion import Expansion
from benchctl.numerics.kernels import Kernel
from benchctl.numerics.landmarks import Landmarks
from benchctl.numerics.pairs import Pairs

KINDS: dict[str, type] = {
    "model": Model,
    "preparation": Preparation,
    "form": Form,
    "header": Header,
    "encoding": Encoding,
    "scaling": Scaling,
    "landmarks": Landmarks,
    "expansion": Expansion,
    "kernel": Kernel,
    "average": Average,
    "sigmoid": Sigmoid,
    "pickled": PickledScorer,
    "seen": SeenRows,
    "summary": Summary,
    "pairs": Pairs,
    "linked": Linked,
    "coupled": Coupled,
    "each column": EachColumn,
    "against the rest": AgainstTheRest,
    "plugin": Plugin,
    "layout": Layout,
    "trees": Trees,
    "interpolated": Interpolated,
    "steps": Steps,
    "beta": Beta,
    "warp": Warp,
    "warped": Warped,
}
RUNS_CODE = (PickledScorer, Plugin)  # so they are built only for a user who trusts the folder


def runs_code(model: Model) -> bool:
    """Tell whether any part of the model is a user's code, which no export can hold."""
    names = {kind: name for name, kind in KINDS.items()}
    tree = json.dumps(pack(model, names.__getitem__)[0])
    return any(f'"kind": "{names[kind]}"' in tree for kind in RUNS_CODE)
