"""A board's rules and facts on bitboards, in compiled code. `games.board.game` defines them.

A side's marks are the bits of one number, cell 1 lowest. A move is its `Move.number`: twice its
cell's index, plus 1 for a pop.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import int64
from numba.extending import intrinsic
from numpy.typing import NDArray

from bpfiles.compiling import compiled_in_place, inlined
from games.board.facts import FIXED_FACTS, HEIGHTS, NEIGHBOUR_FACTS, WHOLE_BOARD_FACTS, cell_mask
from games.board.game import Game

OPEN = 2
"""In place of a result, which is 1 for a win, 0 for a draw and -1 for a loss."""
FIRST_LINE, MISERE, MOST_LINES = range(3)

# A cell's row of `sites` has its fixed facts, its three sets of neighbours, the number of lines
# through it, and those lines.
_NEIGHBOURS = len(FIXED_FACTS)
LINE_COUNT = _NEIGHBOURS + len(NEIGHBOUR_FACTS) // 2
# Where each kind begins among a move's facts.
_NEAR = 1 + len(FIXED_FACTS)
NEAR_FACTS = _WHOLE = _NEAR + len(NEIGHBOUR_FACTS)
_LACKING = _WHOLE + len(WHOLE_BOARD_FACTS)
_HEIGHTS = len(HEIGHTS)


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


def _population_count(
    typing_context: object, number: object
) -> tuple[object, Callable[..., object]]:
    return int64(int64), lambda context, builder, types, values: builder.ctpop(values[0])


bit_count: Callable[[int], int] = intrinsic(_population_count)
"""Counts the bits that are set, in one instruction."""


@inlined
def lowest_bit(number: int) -> int:
    """Return the index of the lowest bit that is set."""
    return bit_count((number & -number) - 1)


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
        # No moves made, so that no limit on them counts. Numba would compile a literal 0 apart.
        if result_of(board, mover, waiter, cells & 0) == 1:
            return True
        cells &= cells - 1
    return False


@lru_cache(maxsize=16)
def site_table(game: Game) -> NDArray[np.int64]:
    """Return the array that compiled code calls `sites`, with a row for each cell."""
    sites = [game.sites[cell] for cell in game.cells]
    most = max(site.lines_through for site in sites)
    rows = [[*site[:-1], site.lines_through, *site.lines[0], *[0] * most] for site in sites]
    return np.array([row[: LINE_COUNT + 1 + most] for row in rows], np.int64)


@inlined
def fill_near_facts(
    sites: NDArray[np.int64],
    noughts: int,
    crosses: int,
    move: int,
    facts: NDArray[np.signedinteger],
) -> None:
    """Fill the first `NEAR_FACTS` of a move's facts, which need no look at any line."""
    cell = move >> 1
    facts[0] = move & 1
    for index in range(1, _NEAR):
        facts[index] = sites[cell, index - 1]
    for kind in range(LINE_COUNT - _NEIGHBOURS):
        facts[_NEAR + 2 * kind] = bit_count(sites[cell, _NEIGHBOURS + kind] & crosses)
        facts[_NEAR + 2 * kind + 1] = bit_count(sites[cell, _NEIGHBOURS + kind] & noughts)


@compiled_in_place
def fill_facts(
    board: Board,
    sites: NDArray[np.int64],
    noughts: int,
    crosses: int,
    move: int,
    facts: NDArray[np.signedinteger],
) -> None:
    """Fill `facts` with those of a move, in the order of `board_fact_names`."""
    cell, lengths = move >> 1, (len(facts) - _LACKING) // (2 * _HEIGHTS)
    for index in range(len(facts)):
        facts[index] = 0
    fill_near_facts(sites, noughts, crosses, move, facts)
    facts[_LACKING - 1] = bit_count(noughts | crosses)
    playable = playable_cells(board, noughts | crosses)
    for side in range(2):
        own, theirs = (noughts, crosses) if side else (crosses, noughts)
        complete = gaps = 0
        for index in range(len(board.lines)):
            gap = board.lines[index] & ~own
            complete += gap == 0
            gaps |= 0 if gap & (gap - 1) else gap
        facts[_WHOLE + side], facts[_WHOLE + 2 + side] = complete, bit_count(gaps & playable)
        up = cell
        for height in range(_HEIGHTS):
            if up >= 0:
                for index in range(sites[up, LINE_COUNT]):
                    line = sites[up, LINE_COUNT + 1 + index]
                    at = _LACKING + (2 * height + side) * lengths + bit_count(line & ~own)
                    facts[at] += line & theirs == 0
                up = board.above[up]
