"""Turn a chart into files, in a drawing process. Importing this module loads all it needs."""

import io
import logging
import os
import warnings
from typing import Any

from benchctl.report.figures.chart import FORMATS, Chart

os.environ["MPLBACKEND"] = "agg"
logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it warns of an unwritable home
warnings.simplefilter("ignore")  # a name may hold letters that the font lacks

import matplotlib  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

from benchctl.report.figures.drawing import draw  # noqa: E402

_STYLE: Any = {
    "text.parse_math": False,  # users' names stay text
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # a fixed place spares measuring every tick
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "lines.scale_dashes": False,
}
_DOTS_AN_INCH = 130


def encode(chart: Chart, formats: tuple[str, ...]) -> list[bytes]:
    figure = draw(chart)
    return [_encoded(figure, each) for each in formats]


def _encoded(figure: Figure, file_format: str) -> bytes:
    file = io.BytesIO()
    if file_format == "png":
        figure.savefig(file, format="png", dpi=_DOTS_AN_INCH, pil_kwargs={"compress_level": 3})
    else:
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return file.getvalue()


def _warm_up() -> None:
    """Set our style, whatever a matplotlibrc file says, and load what a first figure would."""
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(_STYLE)
    figure = Figure((0.2, 0.2))
    figure.text(0, 0, "a")
    for file_format in FORMATS:
        _encoded(figure, file_format)


_warm_up()
