"""Consoles, tables and boards. Whatever a user wrote is shown as text, never obeyed."""

from __future__ import annotations

import io
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, TYPE_CHECKING

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from bpevo.report.diagrams import Diagram

Parts = Iterator[RenderableType]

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


def labelled(rows: Iterable[Sequence[object]]) -> RenderableType:
    """Return labels with their values, set in under a heading."""
    return indented(table(["", ""], rows, left=2), 2)


def definitions(sentences: Iterable[str]) -> Parts:
    """Yield the sentences that define terms, set in and dim."""
    yield from (indented(text(sentence, "dim"), 2) for sentence in sentences)


def board(diagram: Diagram) -> Text:
    """Draw a board, with [ ] around highlighted cells, < > around blocked and ( ) around right."""
    if diagram.text is not None:
        return text(diagram.text)
    labels = {cell: _label(diagram, cell) for cell in diagram.game.cells}
    width = max(label.cell_len for label in labels.values())
    frames = (("[]", diagram.highlighted), ("<>", diagram.blocked), ("()", diagram.right))
    lines = []
    for row in diagram.game.layout:
        line = Text(no_wrap=True)
        for cell in row:
            label = labels.get(cell, text())
            frame = next((frame for frame, cells in frames if cell in cells), "  ")
            line += Text(frame[0] + " " * (width - label.cell_len)) + label + frame[1]
        lines.append(line)
    return Text("\n", no_wrap=True).join(lines)


def _label(diagram: Diagram, cell: int) -> Text:
    mark, name = diagram.marks.get(cell, ""), diagram.names.get(cell, "")
    if not mark and not name:
        mark = "+" if cell in diagram.on_lines else "."
    # A slot that is called X must not look like a mark.
    joint = ":" if (mark and len(name) > 1) or name in ("X", "O") else ""
    return text(mark, _MARK_STYLES.get(mark, "")) + text(joint + name)
