"""Filling the templates. Everything in them is escaped, so a user's text stays text."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import jinja2

from bpevo.report.terminal.output import printable
from bpfiles import InputError

Page = dict[str, Any]


def filled(template: str, page: Page, **names: Hashable) -> str:
    """Return a template's text, with whichever keys the page has. Macros see only `names`."""
    return _templates(**names).get_template(template).render(page)


def require_page_name(path: Path) -> None:
    """Refuse a file that a browser would not open as a page."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report's file name ends in .html")


@functools.cache
def _templates(**names: Hashable) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bpevo.report.html"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: (
            printable(value) if type(value) is str and not value.isprintable() else value
        ),
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(names)
    return environment
