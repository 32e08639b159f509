"""Fill in a page's template. Every value is escaped."""

import base64
from typing import Any

import jinja2

from benchctl.report.tables.cells import CLOSE


def rendered(name: str, **values: Any) -> bytes:
    loader = jinja2.PackageLoader("benchctl.report", ".")
    pages = jinja2.Environment(loader=loader, autoescape=True)
    pages.globals["CLOSE"] = CLOSE
    return pages.get_template(name).render(**values).encode(errors="backslashreplace")


def embedded(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
