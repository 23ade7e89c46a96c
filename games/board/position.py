"""A move on a board.

One position at a time, in plain Python: for boards of any size.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from operator import index
from typing import TYPE_CHECKING, NamedTuple

from bp import Event
from bpfiles import InputError, quoted
from games.arena import Side, Value, other
from games.board.facts import fact_reader

if TYPE_CHECKING:
    from games.board.game import Game
from games.board.move import Move, cell_mask

_MOVE = re.compile(r"(pop)?_?([xo])?\(?(\d{1,4})\)?", re.IGNORECASE)


class Position(NamedTuple):
    """The marks on a board as bits, who is to move, and how many moves were made."""

    game: Game
    turn: Side = "X"
    crosses: int = 0
    noughts: int = 0
    plies: int = 0

    def marks(self, side: Side) -> int:
        """Return one side's cells as bits."""
        return index(self.crosses if side == "X" else self.noughts)

    def mark(self, cell: int) -> Side | None:
        """Return whose mark is on a cell."""
        bit = 1 << (index(cell) - 1)  # A NumPy integer would overflow.
        return "X" if self.crosses & bit else "O" if self.noughts & bit else None

    def playable(self, cell: int) -> bool:
        """Return whether a cell is empty and, under gravity, supported."""
        taken = (self.crosses | self.noughts) << 1
        support = self.game.below.get(cell)
        return not taken >> index(cell) & 1 and (support is None or bool(taken >> support & 1))

    def moves(self) -> list[Move]:
        """Return the legal moves, lowest cells first; none when the game is over."""
        return [] if self.result() else self.open_moves()

    def open_moves(self) -> list[Move]:
        """Return the moves that the board allows, without asking whether the game is over."""
        moves = [Move(self.turn, cell) for cell in self.game.cells if self.playable(cell)]
        if self.game.pops:
            own = [cell for cell in self.game.pop_cells if self.mark(cell) == self.turn]
            moves = sorted(moves + [Move(self.turn, cell, True) for cell in own])
        return moves

    def after(self, move: Move) -> Position:
        """Return the position after a legal move."""
        crosses, noughts = self.crosses, self.noughts
        if move.pop:
            stack = next(stack for stack in self.game.stacks if stack[0] == move.cell)
            crosses, noughts = fallen(crosses, stack), fallen(noughts, stack)
        elif move.side == "X":
            crosses |= 1 << (index(move.cell) - 1)
        else:
            noughts |= 1 << (index(move.cell) - 1)
        return Position(self.game, other(move.side), crosses, noughts, self.plies + 1)

    def lines(self, side: Side) -> int:
        """Return how many lines a side has completed."""
        marks = self.marks(side)
        return len([line for line in self.game.line_masks if marks & line == line])

    def threats(self, side: Side) -> set[int]:
        """Return the playable cells that would complete one of a side's lines."""
        missing = ~self.marks(side)
        gaps = [line & missing for line in self.game.line_masks]
        return set(
            filter(self.playable, [gap.bit_length() for gap in gaps if gap.bit_count() == 1])
        )

    def result(self) -> str | None:
        """Return the winner or `"draw"`, or `None` while the game goes on."""
        game, mover = self.game, other(self.turn)
        full = (self.crosses | self.noughts).bit_count() == len(game.cells)
        if game.scoring == "most-lines":
            lead = self.lines("X") - self.lines("O")
            return None if not full else "X" if lead > 0 else "O" if lead < 0 else "draw"
        theirs = game.pops and self.lines(self.turn)
        if self.lines(mover) and (not theirs or game.popper_wins_double):
            return self.turn if game.scoring == "misere" else mover
        if theirs:
            return self.turn
        if self.plies >= game.longest or (full and not self.open_moves()):
            return "draw"
        return None

    def swapped(self) -> Position:
        """Return the position as the other side sees it."""
        return Position(self.game, other(self.turn), self.noughts, self.crosses, self.plies)

    def fact(self, name: str, move: Move) -> Value:
        """Return a fact of a move's cell, or of the whole board, or one of the user's own."""
        if (own := self.game.own_facts) and name in own.columns:
            return own.value(name, self, move)
        return fact_reader(name)(self, move)  # type: ignore[misc]

    def can_win(self) -> bool:
        """Return whether the side to move can win at once."""
        return not self.result() and self._has_a_win()

    def is_threatened(self) -> bool:
        """Return whether the other side could win at once, if it were to move."""
        return not self.result() and self._replace(turn=other(self.turn))._has_a_win()

    def _has_a_win(self) -> bool:
        if self.game.scoring == "first-line" and not self.game.pops:
            return bool(self.threats(self.turn))
        return any(self.after(move).result() == self.turn for move in self.open_moves())

    def move(self, number: int) -> Move:
        """Return the move with this number."""
        return Move.numbered(self.turn, number)

    def move_of(self, event: Event) -> Move:
        """Return the move that an event stands for."""
        return Move.of(event)

    def parse(self, text: str) -> Move:
        """Read a legal move such as `X5`, `5` or `pop_O13`."""
        match = _MOVE.fullmatch(text.replace(" ", ""))
        if match and (match[2] or self.turn).upper() == self.turn:
            move = Move(self.turn, int(match[3]), bool(match[1]))
            if move in self.moves():
                return move
        raise illegal_move(text, self.moves())

    def key(self) -> str:
        """Return the cells as `X`, `O` and `.`; with pops, also `@` and the number of moves."""
        marks = "".join(self.mark(cell) or "." for cell in self.game.cells)
        return f"{marks}@{self.plies}" if self.game.pops else marks

    def canonical(self) -> tuple[str, ...]:
        """Return the least of the board's images, as a mark or `.` for each cell."""
        marks = [self.mark(cell) or "." for cell in self.game.cells]
        return min(tuple(marks[cell - 1] for cell in image) for image in self.game.symmetries)

    def rows(self) -> list[str]:
        """Return the board as one letter for each cell, `.` if it is empty, row by row."""
        return [
            "".join((self.mark(c) or ".") if c else " " for c in row) for row in self.game.layout
        ]

    def __str__(self) -> str:
        return "\n".join(map(" ".join, self.rows()))


def fallen(marks: int, stack: tuple[int, ...]) -> int:
    """Return one side's marks after the bottom disc of a stack is popped."""
    moved = [down for down, up in pairwise(stack) if marks >> (up - 1) & 1]
    return marks & ~cell_mask(stack) | cell_mask(moved)


def illegal_move(text: str, legal: Sequence[object]) -> InputError:
    """Return the error for a move that cannot be made."""
    listed = ", ".join(map(str, legal)) or "none, since the game is over"
    return InputError(f"{quoted(text)} is not a legal move here; the legal ones are: {listed}")
