"""Keep a folder's last run under earlier/N when another takes its place."""

import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from benchctl.report.folder.experiment import EXPERIMENT, move_paths
from benchctl.report.folder.ownership import Content, OwnedFolder

log = logging.getLogger(__name__)

EARLIER = "earlier"


def editable_hashes(files: Mapping[str, Content]) -> dict[str, str]:
    """Hash the files that a user may go on to edit: the experiment, and copies of their code."""
    return {
        name: hashlib.sha256(content).hexdigest()
        for name, content in files.items()
        if isinstance(content, bytes) and name.endswith((EXPERIMENT, ".py"))
    }


def is_edited(folder: OwnedFolder, hashes: Mapping[str, str]) -> bool:
    """Tell whether writing the folder again would lose an edit to one of those."""
    at_risk = [name for name in folder.ours.intersection(hashes) if not folder.is_kept(name)]
    present = {n: (folder.path / n).read_bytes() for n in at_risk if (folder.path / n).is_file()}
    return not editable_hashes(present).items() <= hashes.items()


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
