"""Fetch and verify one file of the catalogue, whole or not at all."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from benchctl.base.errors import InputError
from benchctl.base.storage import staged, sweep_partial
from benchctl.data.libsvm.reader import read_files
from benchctl.data.part import Reading
from benchctl.data.text import OPENERS, open_binary, read_errors

log = logging.getLogger(__name__)

SITE = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets"


@dataclass(frozen=True)
class RemoteFile:
    name: str
    rows: int
    features: int
    path: str = ""  # below the site
    sha256: str | None = None  # of the plain text
    is_optional: bool = False


def plain_sha256(path: Path) -> str:
    with read_errors(str(path)), open_binary(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def download(remote: RemoteFile, folder: Path, *, progress: bool = False) -> Path:
    from benchctl.data.catalogue.transfer import (
        TRANSFER_ERRORS,
        transfer,
    )  # few commands need the network

    url = f"{os.environ.get('BENCHCTL_MIRROR', SITE).rstrip('/')}/{remote.path}"
    suffix = Path(remote.path).suffix
    target = folder / (remote.name + (suffix if suffix in OPENERS else ""))
    try:
        sweep_partial(folder)
        with staged(target) as partial:
            transfer(url, partial, remote.name, progress, lenient_for=SITE)
            _verify(partial, remote)
    except TRANSFER_ERRORS as error:
        raise InputError(
            f"{remote.name}: cannot download it ({error}); fetch {url} yourself and save it as "
            f"{target}, or as {target.name} in the folder that $BENCHCTL_DATA names"
        ) from None
    return target


def _verify(path: Path, remote: RemoteFile) -> None:
    try:
        if remote.sha256:
            problem = plain_sha256(path) != remote.sha256 and "its SHA-256 is not the catalogue's"
        else:
            shape = read_files([path], Reading())[0].X.shape
            wanted = (remote.rows, remote.features)
            problem = shape != wanted and f"its rows and width are {shape}, not {wanted}"
    except InputError as error:
        problem = str(error).replace(str(path), remote.name).rpartition("; ")[0]
    if problem:
        raise ValueError(problem)
    if not remote.sha256:
        log.warning("%s has no pinned SHA-256; only its rows and width were checked", remote.name)
