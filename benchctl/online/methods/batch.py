"""The baseline is a linear SVM that sees all training rows at once."""

from dataclasses import dataclass

from benchctl.methods import baseline
from benchctl.online.traits import ANYWHERE


@dataclass
class LinearLibSvm(baseline.LibSvm):
    kernel: str = "linear"

    traits = ANYWHERE


@dataclass
class FastLinearSvm(baseline.FastSvm):
    kernel: str = "linear"

    traits = ANYWHERE
