"""Consoles, tables and boards. Whatever a user wrote is shown as text, never obeyed."""

from __future__ import annotations

import io
import unicodedata
from collections.abc import Iterable, Sequence
from typing import IO, TYPE_CHECKING

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from bpevo.diagrams import Diagram

_WIDTH_WHEN_PIPED = 120
_MARK_STYLES = {"X": "bold red", "O": "bold blue", ".": "dim"}
_HEADING_RULE = box.Box("    \n    \n -  \n    \n    \n    \n    \n    \n", ascii=True)


def console_for(file: IO[str]) -> Console:
    """Return a console that reads no markup."""
    width = None if file.isatty() else _WIDTH_WHEN_PIPED
    return Console(
        file=file, width=width, markup=False, emoji=False, highlight=False, force_jupyter=False
    )


def plain(drawing: RenderableType) -> str:
    """Return a drawing without styles, and without the spaces that pad its lines."""
    buffer = io.StringIO()
    console_for(buffer).print(drawing)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def printable(value: object) -> str:
    """Return text in which escape sequences and other control characters are spelled out."""
    return "".join(
        ascii(letter)[1:-1]
        if letter != "\n" and unicodedata.category(letter) in ("Cc", "Cf", "Cs")
        else letter
        for letter in str(value)
    )


def text(value: object = "", style: str = "") -> Text:
    """Return a value as one piece of styled text."""
    return Text(printable(value), style)


def indented(part: RenderableType, spaces: int) -> RenderableType:
    """Return a part set in from the left."""
    return Padding(part, (0, 0, 0, spaces), expand=False)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> Table:
    """Return a table whose first `left` columns are words, and the rest figures."""
    result = Table(box=_HEADING_RULE, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    result.show_header = any(headings)
    for index, heading in enumerate(headings):
        result.add_column(
            text(heading), justify="left" if index < left else "right", overflow="fold"
        )
    for row in rows:
        result.add_row(*[cell if isinstance(cell, Text) else text(cell) for cell in row])
    return result


def board(diagram: Diagram) -> Text:
    """Draw a board with a label on some cells, and brackets around the highlighted ones."""
    game, labels, marked, _, drawn = diagram
    if drawn is not None:
        return text(drawn)
    width = max(map(len, labels.values()), default=1)
    lines = []
    for row in game.layout:
        line = Text(no_wrap=True)
        for cell in row:
            label = labels.get(cell, ".") if cell else " "
            opening, closing = "[]" if cell in marked else "  "
            line += (
                Text(opening) + text(label.rjust(width), _MARK_STYLES.get(label[0], "")) + closing
            )
        lines.append(line)
    return Text("\n", no_wrap=True).join(lines)
