"""Register the commands, each with its examples."""

from typing import Annotated

import typer

from benchctl.cli import cache, check, datasets, families, predict, report, ship
from benchctl.cli.flags import GroupedHelp
from benchctl.version import __version__

app = typer.Typer(
    help="Benchmark three families of learning algorithms on your data, beside LibSVM.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


FIRST_STEPS = ["benchctl klr wdbc --save --out run", "benchctl predict run wdbc --method klr"]
EXAMPLES = families.EXAMPLES | {
    "run": ["benchctl run run/experiment.toml --out again"],
    "predict": ["benchctl predict run wdbc --method platt --out scored.csv"],
    **ship.EXAMPLES,
    "report": [
        "benchctl report run --metric error --reference logistic",
        "benchctl report run --x fit_seconds --y error --table auc",
    ],
    "compare": ["benchctl compare run again --fail log_loss:0.01 --fail error:20%"],
    "check": ["benchctl check klr sklearn.naive_bayes:GaussianNB"],
}


def _examples(lines: list[str]) -> str:
    return families.verbatim("Examples", lines)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"benchctl {__version__}")
        raise typer.Exit


@app.callback(epilog=f"{families.overview()}\n\n{_examples(FIRST_STEPS)}")
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


for name, purpose in families.PURPOSES.items():
    epilog = f"{families.methods_help(name)}\n\n{_examples(EXAMPLES[name])}"
    app.command(name, cls=GroupedHelp, help=purpose, epilog=epilog)(families.command(name))
app.command("run", cls=GroupedHelp, epilog=_examples(EXAMPLES["run"]))(families.run_experiment)
for command in (predict.predict, *ship.COMMANDS, report.report, report.compare, check.check):
    app.command(epilog=_examples(EXAMPLES[command.__name__]))(command)
app.add_typer(cache.app, name="cache")
app.add_typer(datasets.app, name="datasets")
