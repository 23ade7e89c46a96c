"""What a rule can see of a move on a board. This is the definition; compiled code is held to it.

A line is open for a side while the other side has no mark on it.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from games.arena import SIDES, Side, other
from games.board.move import cell_mask

if TYPE_CHECKING:
    from games.board.game import Game
    from games.board.position import Position

HEIGHTS = ("", "_above", "_two_above")
"""The endings of a fact about lines: through the move's cell, the one on it, or the next."""
_LACKING = re.compile(r"([XO])_lines_lacking_(0|[1-9]\d{0,2})(_above|_two_above|)")


class Site(NamedTuple):
    """Where a cell lies. Sets of cells are bit masks."""

    row: int
    odd_row: bool
    column: int
    side_distance: int
    room_above: int
    lines_through: int
    under: int
    beside: int
    around: int
    lines: tuple[tuple[int, ...], ...]
    """The lines through the cell, through the one on top of it, and through the next."""


FIXED_FACTS = Site._fields[:6]
"""These never change during a game, so they can break ties."""
NEIGHBOUR_FACTS = tuple(f"{side}_{where}" for where in Site._fields[6:9] for side in SIDES)
WHOLE_BOARD_FACTS = ("X_lines", "O_lines", "X_threats", "O_threats", "marks")


class Lacking(NamedTuple):
    """The fact that counts a side's open lines which lack exactly `marks` marks."""

    side: Side
    marks: int
    height: int = 0

    @classmethod
    def named(cls, name: str) -> Lacking | None:
        """Return the fact of this name, if it is of this kind."""
        match: Any = _LACKING.fullmatch(name)
        return match and cls(match[1], int(match[2]), HEIGHTS.index(match[3]))

    def __str__(self) -> str:
        return f"{self.side}_lines_lacking_{self.marks}{HEIGHTS[self.height]}"


def board_fact_names(game: Game) -> tuple[str, ...]:
    """Return the names of a board's facts. No line lacks more marks than the longest has."""
    lacking = [
        str(Lacking(side, marks, height))
        for height in range(len(HEIGHTS))
        for side in SIDES
        for marks in range(max(map(len, game.lines)) + 1)
    ]
    return ("pop", *FIXED_FACTS, *NEIGHBOUR_FACTS, *WHOLE_BOARD_FACTS, *lacking)


def is_board_fact(name: str) -> bool:
    """Return whether a fact is one that every board has, and not a user's own."""
    return fact_reader(name) is not None


def sites_of(game: Game) -> dict[int, Site]:
    """Return where each cell lies. Rows count from the bottom, and columns from the left."""
    places = {
        cell: (len(game.layout) - down, across)
        for down, row in enumerate(game.layout)
        for across, cell in enumerate(row, 1)
        if cell
    }
    at = {place: cell for cell, place in places.items()}
    through: dict[int, list[int]] = {cell: [] for cell in (0, *game.cells)}
    for line, mask in zip(game.lines, game.line_masks, strict=True):
        for cell in line:
            through[cell].append(mask)
    above = {cell: s[n + 1 :] for s in game.stacks for n, cell in enumerate(s)}
    sites = {}
    for cell, (row, column) in places.items():
        distances = [column - 1, max(map(len, game.layout)) - column]
        distances += [] if game.stacks else [row - 1, len(game.layout) - row]
        beside = [(row, column - 1), (row, column + 1)]
        around = [(row + up, column + right) for up in (-1, 1) for right in (-1, 0, 1)] + beside
        sites[cell] = Site(
            row=row,
            odd_row=row % 2 == 1,
            column=column,
            side_distance=min(distances),
            room_above=len(above.get(cell, ())),
            lines_through=len(through[cell]),
            under=cell_mask([game.below[cell]] if cell in game.below else []),
            beside=cell_mask(at[place] for place in beside if place in at),
            around=cell_mask(at[place] for place in around if place in at),
            lines=tuple(tuple(through[up]) for up in (cell, *above.get(cell, ()), 0, 0)[:3]),
        )
    return sites


@lru_cache(maxsize=1024)
def fact_reader(name: str) -> Callable[[Position, Any], int] | None:
    """Return what gives a fact's value for a position and a move; `None` if there is no such."""
    side: Any = name[:1]
    if name == "pop":
        return lambda position, move: bool(move.pop)
    if name == "marks":
        return lambda position, move: (position.crosses | position.noughts).bit_count()
    if name in FIXED_FACTS:
        return lambda position, move: getattr(position.game.sites[move.cell], name)
    if name in NEIGHBOUR_FACTS:
        return lambda position, move: (
            getattr(position.game.sites[move.cell], name[2:]) & position.marks(side)
        ).bit_count()
    if name in ("X_lines", "O_lines"):
        return lambda position, move: position.lines(side)
    if name in ("X_threats", "O_threats"):
        return lambda position, move: len(position.threats(side))
    if (fact := Lacking.named(name)) is None:
        return None

    def count(position: Position, move: Any) -> int:
        missing, theirs = ~position.marks(side), position.marks(other(side))
        lines = position.game.sites[move.cell].lines[fact.height]
        return sum([not n & theirs and (n & missing).bit_count() == fact.marks for n in lines])

    return count
