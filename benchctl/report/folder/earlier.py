"""Keep a folder's last run under earlier/N when another takes its place."""

import logging
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from benchctl.report.folder.experiment import EXPERIMENT, move_paths
from benchctl.report.folder.ownership import OwnedFolder

log = logging.getLogger(__name__)

EARLIER = "earlier"


def keep_earlier(folder: OwnedFolder, command: str) -> None:
    """Copy the run's files, whole or not at all. Writing the next run removes the originals."""
    (parent := folder.path / EARLIER).mkdir(exist_ok=True)
    number = 1 + max((int(name) for name in os.listdir(parent) if name.isdecimal()), default=0)
    with tempfile.TemporaryDirectory(prefix=".", dir=parent) as scratch:
        draft = Path(scratch, "run")
        for name in filter(lambda name: (folder.path / name).is_file(), folder.ours):
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(folder.path / name, draft / name)
        with suppress(FileNotFoundError, ValueError):  # there is none, or its user broke it
            move_paths(draft / EXPERIMENT)
        draft.rename(kept := parent / str(number))
    log.warning("the results of `%s` are now in %s", command, kept, extra={"is_notice": True})
