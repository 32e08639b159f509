"""Decide how many workers the cores and the memory allow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from benchctl.base.errors import InputError
from benchctl.base.memory import MB, format_size, parse_size, usable_cores
from benchctl.experiment.family import AnyFamily
from benchctl.experiment.trial import SplitInfo, Trial
from benchctl.model.scaling import DENSIFYING

PROCESS_BYTES = 230 * MB  # Python with the numerical libraries loaded
_MARGIN_BYTES = 280 * MB  # for the two fork servers and for compiling; optional caches leave it


@dataclass(frozen=True)
class Resources:
    cores: int
    workers: int
    job_bytes: int  # what a job may use beyond its split
    is_tight: bool  # the jobs leave no room for a process that only waits


def plan_resources(family: AnyFamily, trials: Sequence[Trial[Any]]) -> Resources:
    """Plan as if the largest job ran in each worker."""
    options = family.options
    budget = parse_size(options.max_memory)
    split_bytes = max(trial.split.n_bytes for trial in trials)
    needs = [(trial, family.memory(trial)) for trial in trials]
    largest, need = max(needs, key=lambda each: each[1].n_bytes + each[0].split.n_bytes)
    job_bytes = need.n_bytes
    # Making a split holds the data twice.
    worker_bytes = PROCESS_BYTES + split_bytes + max(job_bytes, split_bytes)
    if PROCESS_BYTES + worker_bytes > budget:
        raise InputError(
            f"{largest.method.spec} on {largest.split.dataset.name} needs "
            f"{format_size(PROCESS_BYTES + worker_bytes)}, over the {format_size(budget)} allowed; "
            "raise --max-memory, or "
            + (_smaller_split(largest.split) if split_bytes > job_bytes else need.remedy)
        )
    cores = options.jobs or usable_cores()
    workers = 1 if options.scheduler else min(cores, (budget - PROCESS_BYTES) // worker_bytes)
    room = (budget - PROCESS_BYTES) // workers - PROCESS_BYTES - split_bytes
    needed, spare = max(need.n_bytes for _, need in needs), room - _MARGIN_BYTES
    return Resources(cores, workers, max(spare, min(needed, room)), is_tight=spare < needed)


def _smaller_split(split: SplitInfo) -> str:
    is_widened = split.plan.scale in DENSIFYING and not split.dataset.is_dense
    return "keep it sparse with --scale maxabs" if is_widened else "use less data"
