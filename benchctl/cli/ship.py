"""Define the commands on a saved model: `refit`, `evaluate`, `threshold`, `explain`, `export`."""

import shlex
from typing import Annotated, Any

import typer

from benchctl.cli import flags
from benchctl.cli.ending import FAILED, ending
from benchctl.cli.predict import (
    READING,
    Folder,
    Method,
    Overwrite,
    Repeat,
    Trust,
    choice,
    located,
    opened,
    say,
)
from benchctl.cli.report import Debug, Where, text_option
from benchctl.options.where import parse_where

Data = Annotated[str, typer.Argument(metavar="DATA", help="Rows that are new to the model.")]
New = Annotated[str, text_option("--out", "NEW", "The folder for the new model.")]
Delta = Annotated[
    float | None,
    text_option(
        "--delta", "P", "The umbrella's risk of passing tau; by default the run's, or 0.05."
    ),
]
Groups = Annotated[
    str | None, text_option("--group-column", "NAME", "DATA's groups; by default as in the run.")
]

EXAMPLES = {
    "refit": ["benchctl refit run --method best --tau 0.1 --out final"],
    "evaluate": ["benchctl evaluate run wdbc --method klr --fail error:0.1"],
    "threshold": ["benchctl threshold run wdbc --method klr --tau 0.1 --drop-seen --out limited"],
    "explain": ["benchctl explain run wdbc --method logistic --out why.csv"],
    "export": ["benchctl export final --format onnx --out model.onnx"],
}
_REFIT_OPTIONS = READING + flags.declared_options(
    "ignore_column", "jobs", "max_memory", "timeout", "quiet"
)


def refit(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A run's folder, or a model's.")],
    out: New,
    method: Method = None,
    where: Where = None,
    repeat: Repeat = 0,
    data: Annotated[
        str | None, text_option("--data", "FILE", "Train on these rows, and not on the run's.")
    ] = None,
    tau: Annotated[
        float | None, text_option("--tau", "RATE", "Limit the false positives, by the umbrella.")
    ] = None,
    delta: Delta = None,
    trust: Trust = False,
    debug: Debug = False,
    **parsed: Any,
) -> None:
    """Train a run's method, with its tuned parameters, on all rows."""
    with ending(debug):
        from benchctl.runs.ship import loaded

        given = flags.given_values(_REFIT_OPTIONS, parsed)
        given |= {"where": parse_where(where or []), "repeat": repeat, "trust": trust}
        model = loaded.refit(folder, out, method, data=data, tau=tau, delta=delta, **given)
        params = ", ".join(f"{name}={value}" for name, value in model.params.items())
        trained = f"trained {model.trial['name']} on all of {model.trial['dataset']}"
        say(f"{trained}, with {params}" if params else trained, *_about_new_model(model, out))


def evaluate(
    folder: Folder,
    data: Annotated[str, typer.Argument(metavar="DATA", help="Later rows, labelled or not.")],
    method: Method = None,
    where: Where = None,
    repeat: Repeat = 0,
    fail: Annotated[
        list[str] | None,
        text_option(
            "--fail",
            "METRIC:LIMIT",
            "Exit with 1 if it is worse; moved:0 if any column has moved. Repeatable.",
        ),
    ] = None,
    out: Annotated[str | None, text_option("--out", "FILE", "By default stdout.")] = None,
    group_column: Groups = None,
    overwrite: Overwrite = False,
    trust: Trust = False,
    debug: Debug = False,
    **parsed: Any,
) -> None:
    """Measure a saved model on later rows, and list the columns that have moved."""
    with ending(debug), opened(folder, choice(method, where, repeat, trust, parsed)) as model:
        from benchctl.runs.ship.files import write_table

        found = model.evaluate(
            located(data), fail or (), out, group_column=group_column, overwrite=overwrite
        )
        if not out:
            write_table(found.metrics, None)
        say(*found.notes, *(f"moved: {name}: {how}" for name, how in found.moved.items()))
        say(*(f"failed: {failure}" for failure in found.failures))
        if found.failures:
            raise typer.Exit(FAILED)


def threshold(
    folder: Folder,
    data: Data,
    tau: Annotated[float, text_option("--tau", "RATE", "The limit on false positives.")],
    out: New,
    method: Method = None,
    where: Where = None,
    repeat: Repeat = 0,
    delta: Delta = None,
    group_column: Groups = None,
    drop_seen: Annotated[
        bool, typer.Option("--drop-seen", help="Leave out training rows, and do not refuse them.")
    ] = False,
    assume_new: Annotated[
        bool, typer.Option("--assume-new", help="Do not seek DATA's groups in the run's data.")
    ] = False,
    trust: Trust = False,
    debug: Debug = False,
    **parsed: Any,
) -> None:
    """Keep a model's scores, and set its threshold by the umbrella on DATA's negatives."""
    with ending(debug), opened(folder, choice(method, where, repeat, trust, parsed)) as model:
        more: Any = {"group_column": group_column, "drop_seen": drop_seen, "assume_new": assume_new}
        say(*_about_new_model(model.threshold(located(data), tau, out, delta, **more), out))


def explain(
    folder: Folder,
    data: Data,
    method: Method = None,
    where: Where = None,
    repeat: Repeat = 0,
    out: Annotated[
        str | None,
        text_option("--out", "FILE", "By default stdout. A figure and any weights go beside it."),
    ] = None,
    metric: Annotated[str | None, text_option("--metric", "NAME", "By default the run's.")] = None,
    rows: Annotated[int, text_option("--rows", "N", "Use a sample of at most N rows.")] = 5000,
    group_column: Groups = None,
    overwrite: Overwrite = False,
    trust: Trust = False,
    debug: Debug = False,
    **parsed: Any,
) -> None:
    """Find how much worse a saved model gets when each column is shuffled."""
    with ending(debug), opened(folder, choice(method, where, repeat, trust, parsed)) as model:
        from benchctl.runs.ship.files import write_table

        more: Any = {"metric": metric, "rows": rows, "group_column": group_column}
        found = model.explain(located(data), out, overwrite=overwrite, **more)
        say(f"importance: the worsening of {found.metric}", *found.notes)
        if not out:
            write_table(found.importance, None)
            say("--out FILE adds a figure" + ", and all the weights" * (found.weights is not None))


def export(
    folder: Folder,
    format: Annotated[str, text_option("--format", "NAME", "onnx or libsvm.")],
    out: Annotated[str, text_option("--out", "FILE", "With libsvm, also FILE.range if needed.")],
    method: Method = None,
    where: Where = None,
    repeat: Repeat = 0,
    check: Annotated[
        str | None, text_option("--check", "DATA", "Compare ONNX with predict on these rows too.")
    ] = None,
    overwrite: Overwrite = False,
    trust: Trust = False,
    debug: Debug = False,
    **parsed: Any,
) -> None:
    """Write a saved model for onnxruntime, or for LIBSVM's svm-predict."""
    with ending(debug), opened(folder, choice(method, where, repeat, trust, parsed)) as model:
        notes = model.export(out, format, check=check and located(check), overwrite=overwrite)
        say(f"wrote {out}", *notes)


def _about_new_model(model: Any, out: str) -> list[str]:
    from benchctl.saved.kinds import runs_code

    trial = model.trial
    lines = [f"next: benchctl predict {shlex.quote(out)} DATA --trust"]
    if not runs_code(model._model):
        lines = [f"next: benchctl export {shlex.quote(out)} --format onnx --out model.onnx"]
    if trial.get("threshold_rule") == "umbrella":
        limit = f"passes {trial['tau']:g} with a chance of at most {trial['delta']:g}"
        lines.insert(0, f"on new rows like the held-out negatives, its FPR {limit}")
    return lines


COMMANDS = [
    flags.with_flags(refit, _REFIT_OPTIONS),
    *(flags.with_flags(each, READING) for each in (evaluate, threshold, explain, export)),
]
