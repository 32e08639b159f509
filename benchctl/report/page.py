"""report.html: one file, with nothing to fetch."""

import base64
from typing import Any

import jinja2

from benchctl.report.tables import Table


def render(run: dict[str, Any], tables: list[Table], figures: dict[str, bytes]) -> str:
    pictures = {
        name: base64.b64encode(data).decode()
        for name, data in figures.items()
        if name.endswith(".png")
    }
    pages = jinja2.Environment(loader=jinja2.PackageLoader("benchctl.report", "."), autoescape=True)
    return pages.get_template("page.html").render(run=run, tables=tables, pictures=pictures)
