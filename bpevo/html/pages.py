"""Filling the templates. Everything in them is escaped, so a user's text stays text."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import jinja2

from bpevo import phrases
from bpevo.experiments.comparison import Comparison
from bpevo.experiments.results import Run
from bpevo.experiments.summary import Batch
from bpevo.html import controllers, sections
from bpevo.terminal.output import printable
from bpevo.terminal.results import as_text
from players import Player
from verification import BothSeats, Explanation, Verification


def document(page: sections.Page) -> str:
    """Return a whole page, which needs no other file and no network."""
    return _templates().get_template("document.html").render(page)


def is_report(path: Path) -> bool:
    """Return whether a file begins as `document` does."""
    try:
        with path.open("rb") as file:
            return b" - bpevo</title>" in file.read(2**16)
    except OSError:
        return False


def fragment(result: Any) -> str:
    """Return a result for a notebook: no script, and styles that reach nothing outside it."""
    page: sections.Page
    if isinstance(result, Player):
        page = {"title": result.name or "player", **sections.of_rules(result)}
    elif isinstance(result, Verification | BothSeats):
        page = sections.of_verification(result)
    elif isinstance(result, Explanation) and result.line is None:
        page = sections.of_rules(result.player, result)
    elif isinstance(result, Run):
        page = sections.of_run(result)
    elif isinstance(result, Batch):
        page = sections.of_batch(result)
    elif isinstance(result, Comparison):
        page = sections.of_comparison(result)
    else:
        page = controllers.page_of(result) or {"text": as_text(result)}
    return _templates().get_template("body.html").render(page, play=None, play_notes=())


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bpevo.html"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: (
            printable(value) if type(value) is str and not value.isprintable() else value
        ),
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals["phrases"] = phrases
    return environment
