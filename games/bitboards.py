"""A board's rules in compiled code. A side's marks are the bits of one number, cell 1 lowest.

A move is twice its cell's index, plus 1 for a pop.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numba import int64
from numba.extending import intrinsic
from numpy.typing import NDArray

from games.compiling import compiled_in_place, inlined
from games.game import Game
from games.move import cell_mask

OPEN = 2
"""In place of a result, which is 1 for a win, 0 for a draw and -1 for a loss."""
FIRST_LINE, MISERE, MOST_LINES = range(3)


class Board(NamedTuple):
    """A `Game` as numbers."""

    lines: NDArray[np.int64]
    support: NDArray[np.int64]
    """For each cell, the bit of the cell under it, or 0."""
    above: NDArray[np.int64]
    """For each cell, the index of the cell on top of it, or -1."""
    scoring: int
    pop_cells: int
    popper_wins_double: bool
    longest: int


@lru_cache(maxsize=16)
def board_of(game: Game) -> Board:
    """Return the numbers of a game that has at most 63 cells."""
    above = np.full(len(game.cells), -1, np.int64)
    for up, down in game.below.items():
        above[down - 1] = up - 1
    return Board(
        np.array(game.line_masks, np.int64),
        np.array([(1 << game.below.get(cell, 0)) >> 1 for cell in game.cells], np.int64),
        above,
        ("first-line", "misere", "most-lines").index(game.scoring),
        cell_mask(game.pop_cells),
        game.popper_wins_double,
        game.longest,
    )


@intrinsic
def bit_count(typing_context: Any, number: Any) -> Any:
    """Count the bits that are set, in one instruction."""
    return int64(int64), lambda context, builder, types, values: builder.ctpop(values[0])


@inlined
def lowest_bit(number: int) -> int:
    """Return the index of the lowest bit that is set."""
    index: int = bit_count((number & -number) - 1)
    return index


@inlined
def playable_cells(board: Board, taken: int) -> int:
    """Return the cells that are empty and supported."""
    cells = 0
    for cell in range(len(board.support)):
        cells |= (board.support[cell] & ~taken == 0) << cell
    return cells & ~taken


@compiled_in_place
def result_of(board: Board, mover: int, waiter: int, plies: int) -> int:
    """Return how the game has ended for the side that has just moved, or `OPEN`."""
    own = theirs = 0
    for index in range(len(board.lines)):
        own += board.lines[index] & ~mover == 0
        theirs += board.lines[index] & ~waiter == 0
    is_full = mover | waiter == (1 << len(board.support)) - 1
    if board.scoring == MOST_LINES:
        return OPEN if not is_full else 1 if own > theirs else -1 if own < theirs else 0
    if own and (not theirs or board.popper_wins_double):
        return -1 if board.scoring == MISERE else 1
    if theirs:
        return -1
    return 0 if plies >= board.longest or (is_full and not waiter & board.pop_cells) else OPEN


@inlined
def play_move(board: Board, own: int, theirs: int, move: int) -> tuple[int, int]:
    """Return both sides' marks after a legal move."""
    cell = move >> 1
    if not move & 1:
        return own | 1 << cell, theirs
    while cell >= 0:
        up = board.above[cell]
        own &= ~(1 << cell)
        theirs &= ~(1 << cell)
        if up >= 0:
            own |= (own >> up & 1) << cell
            theirs |= (theirs >> up & 1) << cell
        cell = up
    return own, theirs


@inlined
def move_cells(board: Board, own: int, theirs: int) -> int:
    """Return the cells of the legal moves, if the game is not over. A taken cell is popped."""
    return playable_cells(board, own | theirs) | own & board.pop_cells


@inlined
def first_move(cells: int, own: int) -> int:
    """Return the move on the lowest of some `move_cells`."""
    cell = lowest_bit(cells)
    return 2 * cell + (own >> cell & 1)


@compiled_in_place
def can_win(board: Board, own: int, theirs: int) -> bool:
    """Return whether a side has a move that wins at once, were it to move."""
    cells = move_cells(board, own, theirs)
    while cells:
        mover, waiter = play_move(board, own, theirs, first_move(cells, own))
        if result_of(board, mover, waiter, cells & 0) == 1:
            return True
        cells &= cells - 1
    return False
