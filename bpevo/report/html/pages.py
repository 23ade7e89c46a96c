"""Results as whole pages, and as fragments for a notebook."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from bpevo.experiments.comparison import Comparison
from bpevo.experiments.results import Run
from bpevo.experiments.summary import Batch
from bpevo.report import phrases
from bpevo.report.html import controllers, sections
from bpevo.report.html.templating import Page, filled
from bpevo.report.terminal.results import as_text
from players import Player
from verification import BothSeats, Explanation, Verification


def document(page: Page) -> str:
    """Return a whole page, which needs no other file and no network."""
    return filled("document.html", page, phrases=phrases)


def is_report(path: Path) -> bool:
    """Return whether a file begins as `document` does."""
    try:
        with path.open("rb") as file:
            return b" - bpevo</title>" in file.read(2**16)
    except OSError:
        return False


def fragment(result: Any) -> str:
    """Return a result for a notebook: no script, and styles that reach nothing outside it."""
    page: Page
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
    return filled("body.html", page | {"play": None, "play_notes": ()}, phrases=phrases)
