"""Define `benchctl predict`, and what the other commands on a saved model share with it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from benchctl.base.errors import printable
from benchctl.base.memory import usable_cores
from benchctl.cli import flags
from benchctl.cli.ending import ending
from benchctl.cli.report import Debug, Where, text_option
from benchctl.options.where import parse_where

if TYPE_CHECKING:
    from benchctl.runs.ship.loaded import LoadedModel

READING = flags.declared_options("encoding", "decimal", "index_base", "keep_column")

Folder = Annotated[
    str, typer.Argument(metavar="DIR", help="From a run with --save, or refit or threshold.")
]
Method = Annotated[
    str | None, text_option("--method", "SPEC", "Its SPEC or name, or best for the run's winner.")
]
Repeat = Annotated[int, text_option("--repeat", "N", "Which repeat's model.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file that this command did not write.")
]
Trust = Annotated[bool, typer.Option("--trust", help="Load a user's model, which runs its code.")]


def predict(
    folder: Folder,
    data: Annotated[str, typer.Argument(metavar="DATA", help="New rows, with or without labels.")],
    method: Method = None,
    where: Where = None,
    repeat: Repeat = 0,
    out: Annotated[str | None, text_option("--out", "FILE", "By default stdout.")] = None,
    overwrite: Overwrite = False,
    trust: Trust = False,
    debug: Debug = False,
    **parsed: Any,
) -> None:
    """Score new rows with a saved model, and write them as CSV."""
    with ending(debug):
        from benchctl.data.tables.columns import frame_of
        from benchctl.metrics.columns import PREDICTIONS
        from benchctl.report.folder.csvfile import csv_blocks
        from benchctl.runs.ship.files import check_target, header, write_file
        from benchctl.saved.stream import Predictions

        path, target = located(data), Path(out) if out else None
        if target:
            ours = header(["row", "id", "score", "probability", "predicted"], "probability_")
            check_target(target, ours, "earlier predictions", overwrite, path)
        columns = {column.name: column for column in PREDICTIONS}
        with opened(folder, choice(method, where, repeat, trust, parsed)) as model:
            blocks = Predictions(model, path)
            texts = (
                text
                for number, block in enumerate(blocks)
                for text in csv_blocks(frame_of(block), columns, with_header=number == 0)
            )
            write_file(texts, target)
            say(*blocks.metric_lines())


flags.with_flags(predict, READING)


def located(data: str) -> str | Path:
    """Find a catalogue's name, unless a file has it."""
    from benchctl.data.catalogue.entries import find_file

    return data if os.path.exists(data) else find_file(data) or data


def choice(
    method: str | None, where: list[str] | None, repeat: int, trust: bool, parsed: dict[str, Any]
) -> dict[str, Any]:
    """Gather the arguments of `load_model`."""
    wanted = {"method": method, "repeat": repeat, **parse_where(where or [])}
    return wanted | flags.given_values(READING, parsed) | {"trust": trust}


@contextmanager
def opened(folder: str, wanted: dict[str, Any]) -> Iterator["LoadedModel"]:
    """Load the model, and let it score rows on all cores."""
    from benchctl.numerics.threads import own_threads
    from benchctl.runs.ship.loaded import load_model

    model = load_model(folder, **wanted)
    kind = "" if model.is_measured else " (the unmeasured refit on all rows)"
    say(f"model: {model.trial['name']}{kind}")
    with own_threads(usable_cores()):
        yield model


def say(*lines: str) -> None:
    for line in lines:
        typer.echo(printable(line), err=True)
