"""Assessing many players in one compiled call, during which other threads run freely."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.lowlevel import compiled
from verification.kernel.measures import list_faults
from verification.kernel.tables import Board, Workspace, build_tables
from verification.kernel.walk import OUT_OF_ROOM, TOO_MANY, walk

# The columns of the figures: those of an `Assessment`, and where the player's faults end.
FIGURE_COLUMNS = 5
_ERRORS, _WINS, _STALLS, _OPTIMAL, _FAULTS_END = range(FIGURE_COLUMNS)
OVERSIZED = -1.0
"""The errors of a player that has too many states to be assessed."""


class Batch(NamedTuple):
    """Players, and what is asked about them."""

    packed: NDArray[np.float64]
    """Each `Player.packed`, end to end. Player `p` is `starts[p]` to `starts[p + 1]`."""
    starts: NDArray[np.int64]
    symmetric: NDArray[np.bool_]
    symmetries: NDArray[np.int64]
    openings: NDArray[np.int64]
    """Two rows for `walk`, of which a symmetric player takes the second."""
    o_opens: bool
    max_states: int
    """States of more than 16 words count for more in proportion, which bounds memory too."""
    best_wins: NDArray[np.float64]


@compiled
def assess_batch(
    batch: Batch, low: int, board: Board, work: Workspace, faults: NDArray, figures: NDArray
) -> tuple[int, int]:
    """Assess the players from `low` on, each into its row of `figures`, until room runs out.

    Return the first player that is left, and the words that a state of the last one tried needs.
    """
    end = words = 0
    for player in range(low, len(batch.symmetric)):
        packed = batch.packed[batch.starts[player] : batch.starts[player + 1]]
        tables = build_tables(packed, batch.symmetries)
        words = tables.masks.shape[1]
        openings = batch.openings[np.int64(batch.symmetric[player])]
        max_states = 16 * batch.max_states // max(words, 16)
        count = walk(tables, board, batch.o_opens, openings, max_states, work)
        row = figures[player]
        if count == TOO_MANY:
            row[_ERRORS], row[_FAULTS_END] = OVERSIZED, end
            continue
        if count == OUT_OF_ROOM or end + count > len(faults):
            return player, words
        graph, rest = board.graph, faults[end:]
        found, row[_WINS], row[_STALLS], row[_ERRORS], row[_OPTIMAL] = list_faults(
            graph, batch.o_opens, work.states, work.edges, count, batch.best_wins, rest
        )
        row[_FAULTS_END] = end = end + found
    return len(batch.symmetric), words
