"""Start the other processes first, so that their imports overlap with this one's."""

from importlib import import_module

from benchctl.options import Options
from benchctl.report.figures.render import warm_drawing
from benchctl.workers.process import JOBS


def warm_workers(family: str, options: Options, is_command: bool = False) -> None:
    """Start the fork servers, and have them import what the run will need.

    A command needs most of that itself, so it imports it once and the jobs' server copies it.
    """
    if options.dry_run or options.scheduler:
        return
    if options.plots and options.out and getattr(options, "network", None) != "mpi":
        warm_drawing()
    modules = ["benchctl.experiment.engine", f"benchctl.{family}.jobs"]
    if is_command:
        for name in [*modules, "pandas"]:
            import_module(name)
        JOBS.start_as_copy()
    if options.baseline and options.baseline_solver != "fast" and not options.method:
        modules.append("sklearn.svm")
    JOBS.warm(modules)
