"""Declare every option of a run once, for the commands, run functions and experiment files."""

from benchctl.options.fpl import FplOptions
from benchctl.options.klr import KlrOptions
from benchctl.options.online import OnlineOptions
from benchctl.options.shared import DEFAULT_DATA, IN_MEMORY, INCIDENTAL, Options

__all__ = [
    "DEFAULT_DATA",
    "INCIDENTAL",
    "IN_MEMORY",
    "OPTIONS",
    "FplOptions",
    "KlrOptions",
    "OnlineOptions",
    "Options",
]

OPTIONS: dict[str, type[Options]] = {"online": OnlineOptions, "klr": KlrOptions, "fpl": FplOptions}
