"""Copy one URL to a file, and try again where that may help."""

import http.client
import shutil
import ssl
import time
import urllib.request
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

from rich.console import Console
from rich.progress import DownloadColumn, Progress

TRANSFER_ERRORS = (OSError, ValueError, http.client.HTTPException)
PAUSES = (0.5, 2.0, 5.0)  # seconds before each further attempt


def transfer(url: str, path: Path, name: str, progress: bool, lenient_for: str) -> None:
    for pause in PAUSES:
        try:
            return _attempt(url, path, name, progress, tls_context(url, lenient_for))
        except TRANSFER_ERRORS as error:
            if not _may_pass(error):
                raise
        time.sleep(pause)
    return _attempt(url, path, name, progress, tls_context(url, lenient_for))


def tls_context(url: str, lenient_for: str) -> ssl.SSLContext:
    """Make the TLS settings for a download.

    The LIBSVM site's root has no Subject Key Identifier, which Python's strict mode refuses.

    Only that flag is cleared, and only for that host; the chain and the name are still verified.
    """
    context = ssl.create_default_context()
    if urlsplit(url).hostname == urlsplit(lenient_for).hostname:
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, HTTPError):
        return error.code >= 500 or error.code in (408, 429)
    cause = error.reason if isinstance(error, URLError) else error
    passing = (TimeoutError, ConnectionResetError, ssl.SSLEOFError, http.client.HTTPException)
    return isinstance(cause, passing)


def _attempt(url: str, path: Path, name: str, progress: bool, context: ssl.SSLContext) -> None:
    console = Console(stderr=True)
    bar = Progress(
        *Progress.get_default_columns(),
        DownloadColumn(),
        console=console,
        transient=True,
        disable=not (progress and console.is_terminal),
    )
    with (
        urllib.request.urlopen(url, timeout=30, context=context) as response,
        path.open("wb") as file,
        bar,
    ):
        size = int(response.headers.get("Content-Length", 0))
        shutil.copyfileobj(bar.wrap_file(response, total=size, description=name), file)
        if file.tell() < size:
            raise ConnectionResetError(
                f"the transfer ended after {file.tell():,} of {size:,} bytes"
            )
