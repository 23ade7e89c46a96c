"""The one description of a board game, from which everything else is derived."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from operator import index
from typing import Any, Literal, NamedTuple, TypeAlias

from bp import Constant, Event, EventSet, named
from bp.values import plain

Side: TypeAlias = Literal["X", "O"]
SIDES: tuple[Side, Side] = ("X", "O")

MOVES: EventSet = named("X", "O", "pop_X", "pop_O")
"""Every move of either side."""


def other(side: Side) -> Side:
    """Return the opposing side."""
    return "O" if side == "X" else "X"


class Move(NamedTuple):
    """A mark put on a cell, or a disc popped from it."""

    side: Side
    cell: int
    pop: bool = False

    @classmethod
    def of(cls, event: Event) -> Move:
        """Return the move that an event stands for."""
        return cls(
            "X" if event.name.endswith("X") else "O", plain(event.data), event.name[0] == "p"
        )

    @classmethod
    def numbered(cls, side: Side, number: int) -> Move:
        """Return the move with this `number`."""
        number = index(number)
        return cls(side, number // 2 + 1, bool(number % 2))

    @property
    def number(self) -> int:
        """The move's index in compiled code, whichever side makes it. Lower cells come first."""
        return 2 * (index(self.cell) - 1) + bool(self.pop)

    @property
    def event(self) -> Event:
        """The move as the b-threads see it."""
        return Event(f"pop_{self.side}" if self.pop else self.side, self.cell)

    def swapped(self) -> Move:
        """Return the same move made by the other side."""
        return Move(other(self.side), self.cell, self.pop)

    def __str__(self) -> str:
        return f"{'pop_' if self.pop else ''}{self.side}{self.cell}"


def X(cell: int) -> Event:
    """Return the event of X marking a cell."""
    return Event("X", cell if type(cell) is int else plain(cell))


def O(cell: int) -> Event:  # noqa: E743
    """Return the event of O marking a cell."""
    return Event("O", cell if type(cell) is int else plain(cell))


def cell_mask(cells: Iterable[int]) -> int:
    """Return the cells as bits, cell 1 lowest."""
    return sum(1 << (index(cell) - 1) for cell in set(cells))


@dataclass(frozen=True)
class Game(Constant):
    """Two sides take turns to mark cells, which are numbered from 1."""

    name: str
    layout: tuple[tuple[int, ...], ...] = field(repr=False)
    """The cells as they are drawn, row by row; 0 is a gap."""
    lines: tuple[tuple[int, ...], ...] = field(repr=False)
    symmetries: tuple[tuple[int, ...], ...] = field(repr=False)
    """Each gives the image of cell `n` at index `n - 1`. The identity is first."""
    stacks: tuple[tuple[int, ...], ...] = field(default=(), repr=False)
    """Under gravity, the cells of each column from the bottom up."""
    scoring: str = field(default="first-line", repr=False)
    """`first-line` wins, `misere` (the first line loses) or `most-lines` on a full board."""
    pops: bool = field(default=False, repr=False)
    popper_wins_double: bool = field(default=True, repr=False)
    move_limit: int | None = field(default=None, repr=False)
    definition: Any = field(default=None, repr=False, compare=False)
    """For a user's game, the data that a file needs to stand alone."""

    @cached_property
    def cells(self) -> tuple[int, ...]:
        """The numbers of all cells."""
        return tuple(range(1, len(self.symmetries[0]) + 1))

    @cached_property
    def below(self) -> dict[int, int]:
        """For each cell that needs support, the cell under it."""
        return {up: down for stack in self.stacks for down, up in pairwise(stack)}

    @cached_property
    def line_masks(self) -> tuple[int, ...]:
        """The lines as bits."""
        return tuple(map(cell_mask, self.lines))

    @cached_property
    def pop_cells(self) -> tuple[int, ...]:
        """The cells from which a disc can be popped."""
        return tuple(sorted(stack[0] for stack in self.stacks)) if self.pops else ()

    @property
    def longest(self) -> int:
        """The most moves that one game can have."""
        return self.move_limit or len(self.cells)

    def moves(self, side: Side) -> tuple[Move, ...]:
        """Return every move that the side could ever make, lowest cells first."""
        drops = [Move(side, cell) for cell in self.cells]
        return tuple(sorted(drops + [Move(side, cell, True) for cell in self.pop_cells]))

    def events(self, side: Side) -> tuple[Event, ...]:
        """Return `moves(side)` as events."""
        return tuple(move.event for move in self.moves(side))

    def __str__(self) -> str:
        return self.name
