"""The compiled steps of the walk without a solved graph. Each works on many positions at once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.lowlevel import (
    UNKNOWN,
    Board,
    Memory,
    can_win,
    compiled_in_place,
    fill_facts,
    first_move,
    move_cells,
    play_move,
    position_hash,
    result_of,
    secures,
)


class Moves(NamedTuple):
    """Each legal move of some positions, lowest first. The rows of one array."""

    source: NDArray[np.int64]
    number: NDArray[np.int64]
    mover: NDArray[np.int64]
    """The marks after the move, of the side that makes it."""
    waiter: NDArray[np.int64]
    result: NDArray[np.int64]
    """For the mover, or `OPEN`."""
    threatened: NDArray[np.int64]
    """Whether the other side could have won at once before the move, and whether it can after."""
    exposed: NDArray[np.int64]


@compiled_in_place
def list_moves(board: Board, own: NDArray, theirs: NDArray, plies: int, out: NDArray) -> int:
    """Fill the columns of `out` with `Moves` of positions that are not over; return how many."""
    count = 0
    for source in range(len(own)):
        cells = move_cells(board, own[source], theirs[source])
        threatened = can_win(board, theirs[source], own[source])
        while cells:
            move = first_move(cells, own[source])
            mover, waiter = play_move(board, own[source], theirs[source], move)
            out[0, count], out[1, count], out[2, count], out[3, count] = source, move, mover, waiter
            out[4, count], out[5, count] = result_of(board, mover, waiter, plies + 1), threatened
            out[6, count] = threatened and can_win(board, waiter, mover)
            cells, count = cells & (cells - 1), count + 1
    return count


@compiled_in_place
def fill_all_facts(
    board: Board, sites: NDArray, noughts: NDArray, crosses: NDArray, moves: NDArray, facts: NDArray
) -> None:
    """Fill a row of `facts` for each move."""
    for row in range(len(moves)):
        fill_facts(board, sites, noughts[row], crosses[row], moves[row], facts[row])


@compiled_in_place
def number_rows(rows: NDArray, table: NDArray, numbers: NDArray, firsts: NDArray) -> int:
    """Number the distinct rows in the order of their first appearance; return how many."""
    count = 0
    for row in range(len(rows)):
        slot = row & 0
        for column in range(0, rows.shape[1], 2):
            slot = position_hash(rows[row, column], rows[row, column + 1], slot)
        numbers[row] = -1
        while numbers[row] < 0:
            slot = (slot + 1) & (len(table) - 1)
            if not table[slot]:
                firsts[count], table[slot] = row, count + 1
                count += 1
            is_same = True
            for column in range(rows.shape[1]):
                is_same &= rows[firsts[table[slot] - 1], column] == rows[row, column]
            if is_same:
                numbers[row] = table[slot] - 1
    return count


@compiled_in_place
def narrow_values(
    board: Board, sites: NDArray, memory: Memory, marks: NDArray, plies: int, bounds: NDArray
) -> bool:
    """Make each position's least and greatest value meet; return false if the steps ran out.

    Rows of `marks` begin with those of the side to move, whose values they are.
    """
    for row in range(len(bounds)):
        while bounds[row, 0] < bounds[row, 1]:
            goal = bounds[row, 0] + 1
            answer = secures(board, sites, memory, marks[row, 0], marks[row, 1], plies, goal)
            if answer == UNKNOWN:
                return False
            bounds[row, 1 - answer] = goal - 1 + answer
    return True
