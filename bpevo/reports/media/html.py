"""Blocks as HTML: a whole page that needs no other file, or a fragment for a notebook.

`templates/blocks.html` has a macro for each kind of block. Jinja escapes all that they print, so a
user's text stays text.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable
from pathlib import Path

import jinja2

from bpevo.reports.blocks import (
    TAKEN,
    Block,
    Definitions,
    Diagram,
    DiagramStyle,
    Note,
    Playable,
    Title,
    Verdict,
    printable,
)
from bpevo.reports.media import charts
from bpfiles.errors import InputError

_OPENING = (Title, Verdict, Definitions, Note)
"""A terminal is read from its end and a page from its top, so a page opens with these."""
_DIAGRAMS = DiagramStyle("framed", "striped", "circled", "yellow", "A grey dot")
_TEMPLATES = Path(__file__).parent / "templates"
_LONGEST_HEAD = 2**16


def document(content: Iterable[Block]) -> str:
    """Return a whole page. It is named after its `Title`."""
    blocks = list(content)
    title = next((block.text for block in blocks if isinstance(block, Title)), "result")
    is_playable = any(isinstance(block, Playable) for block in blocks)
    template = _environment().get_template("document.html")
    return template.render(groups=_groups(blocks), title=title, is_playable=is_playable)


def fragment(content: Iterable[Block]) -> str:
    """Return blocks for a notebook, with styles that reach nothing outside them."""
    return _environment().get_template("blocks.html").render(groups=_groups(content))


def require_page_name(path: Path) -> None:
    """Refuse a file that a browser would not open as a page."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report's file name ends in .html")


def is_report(path: Path) -> bool:
    """Return whether a file begins as `document` does."""
    try:
        with path.open("rb") as file:
            return b" - bpevo</title>" in file.read(_LONGEST_HEAD)
    except OSError:
        return False


def _groups(content: Iterable[Block]) -> list[tuple[str, list[Block]]]:
    """Put blocks in a page's order, and group neighbours of one kind under that kind's name."""

    def rank(block: Block) -> int:
        return _OPENING.index(type(block)) if isinstance(block, _OPENING) else len(_OPENING)

    ordered = sorted(content, key=rank)
    return [(kind.__name__, list(group)) for kind, group in itertools.groupby(ordered, type)]


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=_without_control_characters,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(
        asset=_asset, described=_described, charts=charts, DIAGRAMS=_DIAGRAMS, TAKEN=TAKEN
    )
    return environment


def _without_control_characters(value: object) -> object:
    # A subclass of `str` is markup that a macro made, from text that has been through here.
    if type(value) is str and not value.isprintable():
        return printable(value)
    return value


def _asset(name: str) -> str:
    """Return one of our own scripts or style sheets, which is no template."""
    return (_TEMPLATES / name).read_text(encoding="utf-8")


def _described(diagram: Diagram) -> str:
    """Describe a board for a reader who cannot see it."""
    notes = {"framed": diagram.highlighted, "blocked": diagram.blocked, "right": diagram.right}
    notes["X's last move"] = diagram.answered
    parts = []
    for cell in diagram.cells:
        mark = diagram.marks.get(cell)
        words = ["taken" if mark == TAKEN else mark, diagram.names.get(cell)]
        words += [note for note, cells in notes.items() if cell in cells]
        if any(words):
            parts.append(f"cell {cell}: {', '.join(filter(None, words))}")
    return "; ".join(parts) or "empty board"
