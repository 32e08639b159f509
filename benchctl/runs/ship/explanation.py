"""Write the files of `explain`: its table, a figure, and a linear model's weights."""

import logging
import zlib
from pathlib import Path
from typing import Any

from benchctl.metrics.metric import METRICS
from benchctl.report.figures.chart import Axis, Chart, Panel, Rule, Series, Style
from benchctl.report.figures.render import rendering
from benchctl.report.figures.styles import BLUE, DOTTED, GREY
from benchctl.runs.ship.files import check_target, header, is_marked, write_file, write_table
from benchctl.saved.explain import COLUMNS, Explanation

log = logging.getLogger(__name__)

_MOST_DRAWN = 20
_WEIGHTS_HEADER = header(["column", "value"], "weight")
_TEXT, _AFTER_HEADER = b"tEXtSoftware\0benchctl explain", 33  # a PNG's chunk, and its place
_PNG_MARK = (len(_TEXT) - 4).to_bytes(4) + _TEXT + zlib.crc32(_TEXT).to_bytes(4)


def _beside(out: Path) -> tuple[Path, Path]:
    stem = out.name.removesuffix(".csv")
    return out.with_name(f"{stem}.png"), out.with_name(f"{stem}.weights.csv")


def check_files(out: Path, data: Any, overwrite: bool, has_weights: bool) -> None:
    what = "an earlier explanation"
    check_target(out, header(COLUMNS, "weight"), what, overwrite, data)
    figure, weights = _beside(out)
    check_target(figure, _PNG_MARK, what, overwrite, data, _AFTER_HEADER)
    if has_weights:
        check_target(weights, _WEIGHTS_HEADER, what, overwrite, data)


def write_files(found: Explanation, out: Path, name: str) -> list[Path]:
    """Write the files and list them. Earlier weights go, as they would pass for this model's."""
    write_table(found.importance, out)
    if not out.is_file():
        return []
    (figure, weights), written = _beside(out), [out]
    if found.weights is not None:
        write_table(found.weights, weights)
        written.append(weights)
    elif weights.is_file() and is_marked(weights, _WEIGHTS_HEADER):
        weights.unlink()
    with rendering({"explain": _chart(found, name)}, 1, ("png",)) as wait:
        png = wait().get("explain.png", "it was not drawn")
    if isinstance(png, str):
        log.warning("%s is not written: %s", figure, png)
        return written
    write_file([png[:_AFTER_HEADER], _PNG_MARK, png[_AFTER_HEADER:]], figure)
    return [*written, figure]


def _chart(found: Explanation, name: str) -> Chart:
    rows = found.importance[:_MOST_DRAWN]
    places = tuple(-float(place) for place in range(len(rows)))
    intervals = (
        Series("", Style(BLUE), (low, high), (at, at))
        for low, high, at in zip(rows["ci_low"], rows["ci_high"], places)
    )
    points = Series("", Style(BLUE, "o", width=0), tuple(rows["importance"]), places)
    title = METRICS[found.metric].title if found.metric in METRICS else found.metric
    is_cut = len(rows) < len(found.importance)
    panel = Panel(
        f"{name}: the top {len(rows)} of {len(found.importance):,} columns" if is_cut else name,
        Axis(f"worsening of {title} when shuffled, with 95% interval"),
        Axis("", limits=(0.4 - len(rows), 0.6), ticks=tuple(zip(places, rows["column"]))),
        (*intervals, points),
        (Rule("", Style(GREY, dashes=DOTTED), "x", 0.0),),
    )
    return Chart((panel,))
