"""A move on a board."""

from __future__ import annotations

from collections.abc import Iterable
from operator import index
from typing import TYPE_CHECKING, NamedTuple

from bp import Event
from bp.lowlevel import plain
from games.arena import Side, other

if TYPE_CHECKING:
    pass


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
