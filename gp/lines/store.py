"""The positions that a search has met, kept in one array so that their facts are found once.

A *node* is a position in which O is to move. At its offset lie its chance in the present walk,
its number of moves, and two words for each move: its *view*, which has a bit for each test that
the move passes, and its *link*. Just before the offset lie the words that a walk seldom needs.
A link holds the move, its rank among ties, and what is known to follow it: nothing, `WRONG`,
`RIGHT`, or the offset of a list of X's replies.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.lowlevel import (
    FIRST_LINE,
    OPEN,
    Board,
    bit_count,
    compiled_in_place,
    fill_facts,
    first_move,
    inlined,
    lowest_bit,
    move_cells,
    play_move,
    position_hash,
    result_of,
    spliced,
)

NOUGHTS, CROSSES, PLIES, LEVEL, CHANCE, COUNT, MOVES = range(-4, 3)
UNASKED = 2
"""The `LEVEL` of a node whose value is not yet known."""
WRONG, RIGHT = 1, 2
RANK_SHIFT, FOLLOWS_SHIFT = 8, 16
# A list of replies: how many there are, how many of them O wins at once, how many nodes follow.
REPLIES, WON, LISTED, NODES = range(4)
FIRST_FREE = 8


class Constants(NamedTuple):
    """What stays the same throughout a search on one board."""

    sites: NDArray[np.int64]
    tests: NDArray[np.int64]
    """For each bit of a view: its fact's index, and the least and most that pass."""
    ranks: NDArray[np.int64]
    """For each move. Of tied moves, those of the lowest rank are played."""
    images: NDArray[np.int64]
    """The symmetries that no test and no rank can notice, without the identity."""
    facts: NDArray[np.int16]
    """Room for a move's facts, now and after. As in the kernel, so `fill_facts` compiles once."""
    looks_ahead: bool
    goal: int
    """The result to keep, if it can be had: 1 for a win and 0 for a draw."""


class Store(NamedTuple):
    """`words[0]` is the first free offset."""

    words: NDArray[np.int64]
    chances: NDArray[np.float64]
    """The same memory as `words`."""
    table: NDArray[np.int32]
    """A hash table of the nodes' offsets."""


@compiled_in_place
def add_replies(
    board: Board,
    constants: Constants,
    store: Store,
    noughts: int,
    crosses: int,
    plies: int,
    o_moves: int,
) -> int:
    """Add the list of what can follow a position, and return its offset.

    If `o_moves`, which is so only at the start, the list holds that position itself.
    """
    words = store.words
    ending = result_of(board, noughts, crosses, plies)
    cells = o_moves or move_cells(board, crosses, noughts) * (ending == OPEN)
    later = plies + 1 - o_moves
    start = words[0]
    words[0] += NODES + bit_count(cells)
    words[start + REPLIES], words[start + WON] = max(bit_count(cells), 1), ending == 1
    words[start + LISTED] = 0
    while cells:
        theirs, own = play_move(board, crosses, noughts, first_move(cells, crosses))
        theirs, cells = 0 if o_moves else theirs, cells & (cells - 1)
        result = result_of(board, theirs, own, later)
        words[start + WON] += result == -1
        if result != OPEN or _is_settled(board, constants.goal, own, theirs):
            continue
        least_own, least_theirs = own, theirs
        for image in range(len(constants.images)):
            turned_own = turned_theirs = 0
            taken = own | theirs
            while taken:
                cell = lowest_bit(taken)
                turned_own |= (own >> cell & 1) << constants.images[image, cell]
                turned_theirs |= (theirs >> cell & 1) << constants.images[image, cell]
                taken &= taken - 1
            if turned_own < least_own or (turned_own == least_own and turned_theirs < least_theirs):
                least_own, least_theirs = turned_own, turned_theirs
        own, theirs = least_own, least_theirs
        slot = position_hash(own, theirs, later)
        while True:
            node = store.table[slot & (len(store.table) - 1)]
            if not node:
                break
            is_alike = words[node + NOUGHTS] == own and words[node + CROSSES] == theirs
            if is_alike and words[node + PLIES] == later:
                break
            slot += 1
        if not node:
            node = store.table[slot & (len(store.table) - 1)] = words[0] - NOUGHTS
            words[node + NOUGHTS], words[node + CROSSES], words[node + PLIES] = own, theirs, later
            words[node + LEVEL], words[node + CHANCE] = (
                UNASKED if constants.goal > 1 else constants.goal,
                0,
            )
            _add_moves(board, constants, words, node)
        words[start + NODES + words[start + LISTED]] = node
        words[start + LISTED] += 1
    return start


@inlined
def _is_settled(board: Board, goal: int, noughts: int, crosses: int) -> bool:
    """Return whether no move can be wrong any more, for want of open lines."""
    any_open = False
    for index in range(len(board.lines)):
        line = board.lines[index]
        any_open |= (line & noughts == 0) | ((goal > 0) & (line & crosses == 0))
    return board.scoring == FIRST_LINE and not board.pop_cells and not any_open


@spliced
def _add_moves(board: Board, constants: Constants, words: NDArray, node: int) -> None:
    own, theirs, facts = words[node + NOUGHTS], words[node + CROSSES], constants.facts
    cells, end, half = move_cells(board, own, theirs), node + MOVES, len(facts) // 2
    words[node + COUNT] = bit_count(cells) | position_hash(own, theirs, words[node + PLIES]) << 8
    while cells:
        move, cells, view = first_move(cells, own), cells & (cells - 1), 0
        noughts, crosses = own, theirs
        for time in range(1 + constants.looks_ahead):
            fill_facts(board, constants.sites, noughts, crosses, move, facts[time * half :][:half])
            noughts, crosses = play_move(board, own, theirs, move)
        for bit in range(len(constants.tests)):
            value = facts[constants.tests[bit, 0]]
            view |= ((constants.tests[bit, 1] <= value) & (value <= constants.tests[bit, 2])) << bit
        link, at = constants.ranks[move] << RANK_SHIFT | move, end
        while at > node + MOVES and words[at - 1] > link:
            words[at], words[at + 1] = words[at - 2], words[at - 1]
            at -= 2
        words[at], words[at + 1] = view, link
        end += 2
    words[0] = end
