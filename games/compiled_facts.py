"""All the facts of a move at once, in compiled code, in the order of `board_fact_names`."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from games.bitboards import Board, bit_count, playable_cells
from games.board_facts import FIXED_FACTS, HEIGHTS, NEIGHBOUR_FACTS, WHOLE_BOARD_FACTS
from games.compiling import compiled_in_place
from games.game import Game

# A cell's row of `sites` has its fixed facts, its three sets of neighbours, the number of lines
# through it, and those lines.
_NEIGHBOURS = len(FIXED_FACTS)
LINE_COUNT = _NEIGHBOURS + len(NEIGHBOUR_FACTS) // 2
# Where each kind begins among a move's facts.
_NEAR = 1 + len(FIXED_FACTS)
_WHOLE = _NEAR + len(NEIGHBOUR_FACTS)
_LACKING = _WHOLE + len(WHOLE_BOARD_FACTS)
_HEIGHTS = len(HEIGHTS)


@lru_cache(maxsize=16)
def site_table(game: Game) -> NDArray[np.int64]:
    """Return the array that compiled code calls `sites`, with a row for each cell."""
    sites = [game.sites[cell] for cell in game.cells]
    most = max(site.lines_through for site in sites)
    rows = [[*site[:-1], site.lines_through, *site.lines[0], *[0] * most] for site in sites]
    return np.array([row[: LINE_COUNT + 1 + most] for row in rows], np.int64)


@compiled_in_place
def fill_facts(
    board: Board, sites: NDArray, noughts: int, crosses: int, move: int, facts: NDArray
) -> None:
    """Fill `facts` with those of a move."""
    cell, lengths = move >> 1, (len(facts) - _LACKING) // (2 * _HEIGHTS)
    for index in range(len(facts)):
        facts[index] = sites[cell, index - 1] if 0 < index < _NEAR else 0
    facts[0] = move & 1
    facts[_LACKING - 1] = bit_count(noughts | crosses)
    playable = playable_cells(board, noughts | crosses)
    for side in range(2):
        own, theirs = (noughts, crosses) if side else (crosses, noughts)
        for kind in range(LINE_COUNT - _NEIGHBOURS):
            facts[_NEAR + 2 * kind + side] = bit_count(sites[cell, _NEIGHBOURS + kind] & own)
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
