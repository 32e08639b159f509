"""Define `benchctl cache`, which shows or empties the store of finished work."""

import math

import typer

from benchctl.base.errors import printable
from benchctl.base.memory import format_size
from benchctl.base.storage import cache_folder, downloads_folder
from benchctl.cache import eviction
from benchctl.cli.ending import ending
from benchctl.cli.report import Debug

app = typer.Typer(
    help="Show or empty the store of finished work.", no_args_is_help=True, rich_markup_mode=None
)


@app.command()
def info(debug: Debug = False) -> None:
    """Where the cache is, what it holds and how large it may grow."""
    with ending(debug):
        results = eviction.entries(eviction.results_folder())
        downloads = [path for path in downloads_folder().glob("[!.]*") if path.is_file()]
        limit = format_size(eviction.size_limit())
        facts = {
            "folder": printable(str(cache_folder())),
            "results": _amount([entry.n_bytes for entry in results]),
            "limit": f"{limit} of results; ${eviction.SIZE_VARIABLE} sets it",
            "data sets": f"{_amount([path.stat().st_size for path in downloads])}; never dropped",
        }
        for name, fact in facts.items():
            typer.echo(f"{name:<11}{fact}")


@app.command()
def clear(debug: Debug = False) -> None:
    """Drop the stored results. Downloaded data sets stay."""
    with ending(debug):
        dropped = eviction.evict(eviction.results_folder(), limit=0, spared_seconds=-math.inf)
        typer.echo(f"dropped {_amount([entry.n_bytes for entry in dropped])}")


def _amount(sizes: list[int]) -> str:
    return f"{len(sizes):,} {'file' if len(sizes) == 1 else 'files'}, {format_size(sum(sizes))}"
