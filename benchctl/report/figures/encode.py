"""Turn a chart into files, in a drawing process. Importing this module loads all it needs."""

import logging
import os
import warnings

from benchctl.report.figures.chart import FORMATS, Chart

os.environ["MPLBACKEND"] = "agg"
logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it warns of an unwritable home
warnings.simplefilter("ignore")  # a name may hold letters that the font lacks

from benchctl.report.figures import drawing  # noqa: E402


def encode(chart: Chart, formats: tuple[str, ...]) -> list[bytes]:
    figure = drawing.draw(chart)
    return [drawing.encoded(figure, each) for each in formats]


drawing.warm_up(FORMATS)
