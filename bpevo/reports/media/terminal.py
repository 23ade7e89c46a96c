"""Blocks as text for a terminal, through Rich. Whatever a user wrote is shown, never obeyed."""

from __future__ import annotations

import importlib
import io
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

from bpevo.reports import blocks
from bpevo.reports.blocks import TAKEN, Block, Card, Diagram, DiagramStyle, printable

# Rich draws from the global generator as it loads, which is during the caller's first call.
_state = random.getstate()
importlib.import_module("rich.style")
random.setstate(_state)

from rich import box  # noqa: E402
from rich.columns import Columns  # noqa: E402
from rich.console import Console, ConsoleOptions, Group, RenderableType  # noqa: E402
from rich.padding import Padding  # noqa: E402
from rich.table import Table  # noqa: E402
from rich.text import Text  # noqa: E402

_Parts = Iterator[RenderableType]

_WIDTH_WHEN_PIPED = 120
_HEADING_RULE = box.Box("    \n    \n -  \n    \n    \n    \n    \n    \n", ascii=True)
_DIAGRAMS = DiagramStyle("in [ ]", "in < >", "in { }", "drawn with + where they are empty", TAKEN)
_MARK_STYLES = {"X": "bold red", "O": "bold blue", ".": "dim"}
_VERDICT_STYLES = {True: "bold green", False: "bold yellow", None: "bold"}
_TONE_STYLES = {"plain": "", "quiet": "dim", "strong": "bold"}


def drawn(content: Iterable[Block]) -> RenderableType:
    """Draw blocks in their order, with an empty line between them."""
    parts: list[RenderableType] = []
    for block in content:
        own = list(_block(block))
        if parts and own:
            parts.append(text())
        parts += own
    return Group(*parts)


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


def text(value: object = "", style: str = "") -> Text:
    """Return a value as one piece of styled text."""
    return Text(printable(value), style)


@dataclass(frozen=True)
class IndentedText:
    """A value's text, in which a line that has to be folded keeps its indentation."""

    value: object

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> _Parts:
        for line in text(self.value).split("\n", allow_blank=True):
            margin = len(line) - len(line.plain.lstrip(" "))
            if line.cell_len <= options.max_width or margin > options.max_width // 2:
                yield line
            else:
                yield _indented(line[margin:], margin)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> Table:
    """Return a table whose first `left` columns are words, and the rest figures."""
    result = Table(box=_HEADING_RULE, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    result.show_header = any(headings)
    for index, heading in enumerate(headings):
        result.add_column(
            text(heading), justify="left" if index < left else "right", overflow="fold"
        )
    for row in rows:
        result.add_row(*map(text, row))
    return result


def board(diagram: Diagram) -> Text:
    """Draw a board, with brackets around highlighted, blocked, right and answered cells."""
    if diagram.text is not None:
        return text(diagram.text)
    labels = {cell: _label(diagram, cell) for cell in diagram.cells}
    width = max(label.cell_len for label in labels.values())
    frames = {
        "[]": diagram.highlighted,
        "<>": diagram.blocked,
        "()": diagram.right,
        "{}": diagram.answered,
    }
    lines = []
    for row in diagram.layout:
        line = Text(no_wrap=True)
        for cell in row:
            label = labels.get(cell, text())
            frame = next((frame for frame, cells in frames.items() if cell in cells), "  ")
            line += Text(frame[0] + " " * (width - label.cell_len)) + label + frame[1]
        lines.append(line)
    return Text("\n", no_wrap=True).join(lines)


def _label(diagram: Diagram, cell: int) -> Text:
    mark, name = diagram.marks.get(cell, ""), diagram.names.get(cell, "")
    if not mark and not name:
        mark = "+" if cell in diagram.on_lines else "."
    return text(mark, _MARK_STYLES.get(mark, "")) + text(name)


def _block(block: Block) -> _Parts:
    match block:
        case blocks.Title():
            yield text(block.text, "bold")
            if block.about:
                yield text(block.about)
        case blocks.Verdict():
            yield text(block.text, _VERDICT_STYLES[block.is_a_pass])
            if block.facts:
                yield _indented(table(["", ""], block.facts, left=2))
        case blocks.Definitions():
            yield from _definitions(block.sentences)
        case blocks.Note():
            yield text(block.text, "yellow")
        case blocks.Paragraph():
            yield _paragraph(block)
        case blocks.Table():
            yield from _table(block)
        case blocks.Verbatim():
            yield text(block.heading, "bold")
            yield _indented(IndentedText(block.text))
        case blocks.Cards():
            if block.heading:
                yield text(f"{block.heading}\n", "bold")
            yield from _cards(block.cards)
        case blocks.Rules():
            yield from _illustrated_rules(block) if block.is_illustrated else _listed_rules(block)
        case blocks.Counterexample():
            frames = [text(f" {frame.title}\n") + board(frame) for frame in block.frames]
            yield text(block.heading, "bold")
            yield _indented(Columns(frames, padding=(1, 3)))
            yield from (_indented(text(sentence)) for sentence in block.sentences)
            if layout := block.frames[0].layout:
                yield from _definitions([blocks.cell_numbering(layout)])
        case blocks.Plots() | blocks.Playable() | blocks.Explorer():
            pass  # These need a page.


def _indented(part: RenderableType, spaces: int = 2) -> RenderableType:
    return Padding(part, (0, 0, 0, spaces), expand=False)


def _paragraph(paragraph: blocks.Paragraph) -> Text:
    return text(paragraph.text, _TONE_STYLES[paragraph.tone])


def _definitions(sentences: Iterable[str]) -> _Parts:
    yield from (_indented(text(sentence, "dim")) for sentence in sentences)


@dataclass(frozen=True)
class _FittedTable:
    """A table that becomes a list for each row where a narrow terminal would fold a figure."""

    block: blocks.Table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> _Parts:
        headings, rows, left = self.block.headings, self.block.rows, self.block.word_columns
        whole = table(headings, rows, left)
        shown = {word for piece in console.render(whole, options) for word in piece.text.split()}
        figures = [printable(cell) for row in rows for cell in row[left:]]
        if shown.issuperset(" ".join(figures).split()):
            yield whole
            return
        for row in rows:
            yield text(", ".join(row[:left]))
            yield _indented(table(["", ""], zip(headings[left:], row[left:], strict=True)))


def _table(block: blocks.Table) -> _Parts:
    yield text(block.caption, "bold")
    if block.headings:
        yield _FittedTable(block)
    else:
        yield _indented(table(["", ""], block.rows, block.word_columns))
    if block.note:
        yield text(block.note, "dim")


def _cards(cards: Iterable[Card]) -> _Parts:
    for number, card in enumerate(cards):
        lines = [text(card.heading, "bold")] if card.heading else []
        lines += map(_paragraph, card.lines)
        if card.diagram and card.diagram.title:
            lines.append(text(f"Here: {card.diagram.title}", "dim"))
        words: list[RenderableType] = [Text("\n").join(lines)]
        if card.diagram and (values := card.diagram.values):
            words.append(table(values.headings, values.rows))
        grid = Table.grid(padding=(0, 2))
        grid.add_column(no_wrap=True)
        grid.add_column(overflow="fold")
        grid.add_row(board(card.diagram) if card.diagram else text(), Group(*words))
        if number:
            yield text()
        yield grid


def _illustrated_rules(rules: blocks.Rules) -> _Parts:
    yield text(" ".join([*rules.terms, *rules.legend(_DIAGRAMS)]) + "\n", "dim")
    if rules.facts:
        yield from _block(rules.facts)
        yield text()
    yield from _cards(rules.cards.values())
    if rules.closing:
        yield text(f"\n{rules.closing}")


def _listed_rules(rules: blocks.Rules) -> _Parts:
    """Give each rule one line, with its sentence, and set the remarks on it in below."""
    yield text(rules.owner, "bold")
    for group, cards in rules.sections():
        margin = 4 if group.heading else 2
        if group.heading:
            yield _indented(text(f"{group.heading}:"))
        for card in cards.values():
            sentences = "".join(f": {line.text}" for line in card.lines if line.tone != "quiet")
            yield _indented(text(card.heading, "bold") + text(sentences), margin)
            remarks = [line for line in card.lines if line.tone == "quiet"]
            yield from (_indented(_paragraph(line), margin + 4) for line in remarks)
        if group.remark:
            yield _indented(text(group.remark, "dim"), margin)
    if rules.closing:
        yield _indented(text(rules.closing))
    if rules.facts:
        yield from _definitions([f"{rules.facts.heading} {rules.facts.text}"])
    yield from _definitions(rules.terms)
