"""The one model of a result: a list of blocks, each a piece of text, a table or a picture.

Blocks hold finished words and figures, and say nothing of markup. All their text is plain, so a
medium escapes every string in them. This module loads no game, since `bpevo check` needs it.

>>> from bpevo.reports.media import latex, terminal
>>> table = Table("Sizes", ["player", "size"], [["50% random", "3"]])
>>> print(terminal.plain(terminal.drawn([table])))
Sizes
player      size
----------- ----
50% random     3
>>> latex.document([table]).splitlines()[5]
'50\\\\% random & 3 \\\\\\\\'
"""

from __future__ import annotations

import enum
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from bpfiles.errors import counted

if TYPE_CHECKING:
    from games.board.game import Game
    from players.conditions import Condition

Data = dict[str, Any]
"""What a page's script reads, as JSON."""

TAKEN = "#"
"""In a diagram, the mark of a cell that either side may hold."""

_CONTROL_CATEGORIES = ("Cc", "Cf", "Cs")
_LARGEST_EXACT_COUNT = 10**12 - 1


class Detail(enum.IntEnum):
    """How much is said of a result. Each level costs more to work out than the one before."""

    BRIEF = 1
    """What a command prints."""
    FULL = 2
    """With diagrams, plots and measurements, as a notebook shows it."""
    INTERACTIVE = 3
    """With a game to play or a program to step through, which need a page's scripts."""


@dataclass(frozen=True)
class Title:
    """The name of what is shown, and a sentence about it."""

    text: str
    about: str = ""


@dataclass(frozen=True)
class Verdict:
    """A finding in one sentence, with the facts behind it as labels and values."""

    text: str
    facts: Sequence[Sequence[str]] = ()
    is_a_pass: bool | None = None
    """`None` for a summary that neither passes nor fails."""


@dataclass(frozen=True)
class Definitions:
    """The definitions of the words in a verdict or a table."""

    sentences: Sequence[str]


@dataclass(frozen=True)
class Note:
    """A warning, which the reader must see to judge the figures rightly."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    """Running text."""

    text: str
    tone: Literal["plain", "quiet", "strong"] = "plain"
    formulas: Collection[str] = ()
    """The parts of the text that a page sets as code."""

    def pieces(self) -> list[str]:
        """Return the text in pieces, of which every second is a formula.

        >>> Paragraph("Play if a % 2 == 0.", formulas=["a % 2 == 0"]).pieces()
        ['Play if ', 'a % 2 == 0', '.']
        """
        if not self.formulas:
            return [self.text]
        longest_first = sorted(self.formulas, key=len, reverse=True)
        return re.split(f"({'|'.join(map(re.escape, longest_first))})", self.text)


@dataclass(frozen=True)
class Table:
    """Rows of cells under a caption. Without headings, each row is a label and its value."""

    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    word_columns: int = 1
    """How many columns, from the left, hold words. The rest hold figures."""
    note: str = ""
    is_folded: bool = False
    """Whether a page shows only the caption until it is clicked."""


@dataclass(frozen=True)
class Verbatim:
    """Text whose lines stay as they are, such as a trace or code."""

    heading: str
    text: str


@dataclass(frozen=True)
class Diagram:
    """A small board with marks and names on some cells, or a position as its game draws it."""

    layout: Sequence[Sequence[int]] = ()
    """The numbers of the cells, row by row, with 0 for a gap."""
    marks: Mapping[int, str] = field(default_factory=dict)
    names: Mapping[int, str] = field(default_factory=dict)
    highlighted: Collection[int] = ()
    blocked: Collection[int] = ()
    answered: Collection[int] = ()
    """The cell of X's last move, for a rule that answers it."""
    right: Collection[int] = ()
    """The cells of the moves that would have been right."""
    on_lines: Collection[int] = ()
    """The cells of the lines that a rule's conditions count."""
    title: str = ""
    text: str | None = None
    """What stands in the place of a board, for a game without cells."""
    values: Table | None = None
    """In such a game, the facts and formulas that rules read, before and after a move."""

    @property
    def cells(self) -> list[int]:
        """The numbers of the cells, in order."""
        return sorted(cell for row in self.layout for cell in row if cell)


@dataclass(frozen=True)
class Card:
    """A few lines beside a diagram: one rule, one move or one position."""

    heading: str
    lines: Sequence[Paragraph]
    diagram: Diagram | None = None
    blocks: bool = False
    """Whether it shows a rule that blocks moves, and requests none."""


@dataclass(frozen=True)
class Cards:
    """Cards that belong together, such as the moves of a line of play."""

    heading: str
    cards: Sequence[Card]


class RuleGroup(NamedTuple):
    """Some of a controller's rules, by their numbers, under the events that they guard."""

    heading: str
    numbers: Sequence[int]
    remark: str = ""


@dataclass(frozen=True)
class Rules:
    """The rules of a player or a controller, each as a card."""

    owner: str
    """Whose rules they are, for a medium that shows no title."""
    cards: Mapping[int, Card]
    """In reading order, by each rule's number, which is how a `Playable` names it."""
    terms: Sequence[str] = ()
    closing: str = ""
    is_illustrated: bool = False
    """Whether diagrams were sought. Otherwise the rules can be a plain list."""
    groups: Sequence[RuleGroup] = ()
    facts: Verbatim | None = None
    """What a game in Python says of the facts that the rules read."""

    def sections(self) -> list[tuple[RuleGroup, dict[int, Card]]]:
        """Return each group that has cards, with them. Rules without groups are one, unnamed."""
        found = []
        for group in self.groups or [RuleGroup("", list(self.cards))]:
            if own := [number for number in group.numbers if number in self.cards]:
                found.append((group, {number: self.cards[number] for number in own}))
        return found

    def legend(self, style: DiagramStyle) -> list[str]:
        """Say how to read the cards' diagrams, as a medium draws them."""
        diagrams = [card.diagram for card in self.cards.values() if card.diagram]
        boards = [diagram for diagram in diagrams if diagram.text is None]
        said = []
        if any(board.names for board in boards):
            said.append("A rule that lists cells is drawn with those cells' numbers.")
        if any(not board.names for board in boards):
            said.append("A rule with conditions is drawn in one position in which it applies.")
        if len(boards) < len(diagrams):
            said.append("Beside a rule is one position in which it applies, with its moves there.")
        if any(board.highlighted for board in boards):
            said.append(f"Requested cells are {style.requested}.")
        if any(board.blocked for board in boards):
            said.append(f"Blocked cells are {style.blocked}.")
        if any(board.answered for board in boards):
            said.append(f"X's last move, which the rule answers, is {style.answered}.")
        if any(board.on_lines for board in boards):
            said.append(f"The lines that it counts are {style.on_lines}.")
        if any(TAKEN in board.marks.values() for board in boards):
            said.append(f"{style.taken} is a mark of either side.")
        return said


class DiagramStyle(NamedTuple):
    """How a medium draws requested, blocked and answered cells, lines, and any side's mark."""

    requested: str
    blocked: str
    answered: str
    on_lines: str
    taken: str


@dataclass(frozen=True)
class Counterexample:
    """A game in which a player errs, with a diagram for each move."""

    heading: str
    frames: Sequence[Diagram]
    """Up to the mistake, which is the last."""
    sequel: Sequence[Diagram]
    """From there to the end of the game."""
    sentences: Sequence[str]
    line: Data
    """The moves, to load onto a `Playable`."""


class Stair(NamedTuple):
    """The value of a curve from `x` on, within a band."""

    x: float
    lower: float
    middle: float
    upper: float


@dataclass(frozen=True)
class Plot:
    """A step chart, with a curve for each name."""

    name: str
    """The stem of its file, when it is saved."""
    caption: str
    x_label: str
    y_label: str
    curves: Mapping[str, Sequence[Stair]]
    rows: Sequence[Mapping[str, object]]
    """The figures that are drawn, as they are saved beside it."""
    logarithmic_above: float | None = None
    """Where the scale turns from linear to logarithmic, so that it can show 0 too."""
    counts: bool = False
    """Whether the values are whole numbers."""
    has_dots: bool = False


@dataclass(frozen=True)
class StripPlot:
    """A row of dots for each named sample, over its quartiles. It is only saved as a figure."""

    name: str
    label: str
    samples: Mapping[str, Sequence[float]]
    rows: Sequence[Mapping[str, object]]


@dataclass(frozen=True)
class Plots:
    """Plots side by side, under a heading."""

    heading: str
    plots: Sequence[Plot]


@dataclass(frozen=True)
class Playable:
    """A game against one or more players."""

    board: Game | None
    """`None` for a game whose moves are picked from a list."""
    data: Data


@dataclass(frozen=True)
class Explorer:
    """A part of a program's state graph, to step through."""

    heading: str
    remarks: Sequence[str]
    data: Data


Block = (
    Title
    | Verdict
    | Definitions
    | Note
    | Paragraph
    | Table
    | Verbatim
    | Cards
    | Rules
    | Counterexample
    | Plots
    | Playable
    | Explorer
)


def printable(value: object) -> str:
    r"""Return text in which escape sequences and other control characters are spelled out.

    >>> print(printable("\x1b[2J"))
    \x1b[2J
    """
    text = str(value)
    if text.replace("\n", "").isprintable():  # Nearly always, and a page has many texts.
        return text
    return "".join(map(_spelled_out, text))


def _spelled_out(letter: str) -> str:
    if letter != "\n" and unicodedata.category(letter) in _CONTROL_CATEGORIES:
        return ascii(letter)[1:-1]
    return letter


def cell_numbering(layout: Sequence[Sequence[int]]) -> str:
    """Say how a board's cells are numbered.

    >>> cell_numbering([[1, 2], [3, 4]]), cell_numbering([[0, 3], [1, 2]])
    ('Cells count from 1 at the top left, row by row.', 'The cells, from the top row: 3 / 1 2.')
    """
    rows = [[cell for cell in row if cell] for row in layout]
    cells = [cell for row in rows for cell in row]
    if cells == sorted(cells):
        return "Cells count from 1 at the top left, row by row."
    return f"The cells, from the top row: {' / '.join(' '.join(map(str, row)) for row in rows)}."


def with_formulas(sentence: str, conditions: Iterable[Condition[Any]]) -> Paragraph:
    """Return a rule's sentence, with the formulas among its conditions marked."""
    formulas = [condition for condition in conditions if condition.reads_as_formula]
    # A sentence may say once, in words, that all of a formula is read afterwards.
    untimed = [formula.with_facts(lambda fact: fact.timed(False)) for formula in formulas]
    return Paragraph(sentence, formulas=[str(formula) for formula in [*formulas, *untimed]])


def count_cell(count: int | None) -> str:
    """Return a count for a table, or a dash if it is not known."""
    return "-" if count is None else big_count(count)


def big_count(count: int, noun: str = "") -> str:
    """Return a count with any noun, rounded if it has more digits than one reads.

    >>> big_count(1200, "state"), big_count(22_345 * 10**21, "state")
    ('1,200 states', 'about 2.23e25 states')
    """
    if count <= _LARGEST_EXACT_COUNT:
        return counted(count, noun) if noun else f"{count:,}"
    rounded = f"about {Decimal(count):.2e}".replace("e+", "e")
    return f"{rounded} {noun}s" if noun else rounded
