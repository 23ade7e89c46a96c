"""One position at a time, in plain Python: for boards of any size."""

from __future__ import annotations

import re
from itertools import pairwise
from operator import index
from typing import NamedTuple

from bpfiles import InputError
from bpfiles.errors import quoted
from games.game import Game, Move, Side, cell_mask, other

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


def parse_move(text: str, position: Position) -> Move:
    """Read a legal move such as `X5`, `5` or `pop_O13`."""
    match = _MOVE.fullmatch(text.replace(" ", ""))
    move = match and Move(position.turn, int(match[3]), bool(match[1]))
    if (
        not match
        or not move
        or (match[2] or move.side).upper() != move.side
        or move not in position.moves()
    ):
        legal = ", ".join(map(str, position.moves())) or "none, since the game is over"
        raise InputError(f"{quoted(text)} is not a legal move here; the legal ones are: {legal}")
    return move
