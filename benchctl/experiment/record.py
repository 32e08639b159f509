"""The contents of run.json: what was run, on what, with what."""

import importlib.metadata
import platform
import shlex
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import psutil

from benchctl.data.reader import PathLike
from benchctl.experiment.cache import LIBRARIES
from benchctl.experiment.family import Family
from benchctl.experiment.plan import Resources
from benchctl.experiment.trial import Trial
from benchctl.version import __version__


def run_record(
    family: Family[Any], sources: list[PathLike], trials: list[Trial], resources: Resources
) -> dict[str, Any]:
    samples = {trial.sample.dataset.name: trial.sample for trial in trials}
    return {
        "family": family.name,
        "command": _command(family, sources),
        "options": asdict(family.options) | {"jobs": resources.cores},
        "settings": list(trials[0].setting),
        "metrics": {"error": "lower", "log10_error": "lower"}
        | {name: direction for name, direction in family.columns.items() if direction},
        "data": {
            name: {"sha256": sample.dataset.sha256, "test_size": sample.plan.test_size}
            for name, sample in samples.items()
        },
        "other_inputs": family.other_inputs,
        "versions": {"benchctl": __version__, "python": platform.python_version()}
        | {library: importlib.metadata.version(library) for library in LIBRARIES},
        "hardware": hardware(),
    }


def _command(family: Family[Any], sources: list[PathLike]) -> str:
    """The command line that repeats the run, however it was started."""
    words = ["benchctl", family.name, *map(str, sources)]
    for each in fields(family.options):
        value, name = getattr(family.options, each.name), each.name.replace("_", "-")
        if value == each.default:
            continue
        if isinstance(value, bool):
            words.append(f"--{name}" if value else f"--no-{name}")
        else:
            for item in value if isinstance(value, tuple) else [value]:
                words += [f"--{name}", str(item)]
    return shlex.join(words)


def hardware() -> dict[str, Any]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        text = Path("/proc/cpuinfo").read_text()
        processor = text.split("model name")[1].partition("\n")[0].strip("\t: ")
    return {
        "processor": processor,
        "cores": psutil.cpu_count(),
        "memory_bytes": psutil.virtual_memory().total,
        "system": f"{platform.system()} {platform.machine()}",
    }
