"""Assessing many players in one compiled call, during which other threads run freely."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from games.lowlevel import compiled
from verification.kernel.measures import list_faults
from verification.kernel.tables import build_tables
from verification.kernel.walk import OUT_OF_ROOM, TOO_MANY, walk

FIGURE_COLUMNS = 5
OVERSIZED = -1.0
"""The errors of a player that has too many states to be assessed."""


@compiled
def assess_batch(
    packed: NDArray,
    starts: NDArray,
    symmetric: NDArray,
    symmetries: NDArray,
    graph: tuple[NDArray, NDArray, NDArray, NDArray, NDArray],
    support: NDArray,
    openings: NDArray,
    o_opens: bool,
    pops: bool,
    max_states: int,
    best_wins: NDArray,
    work: tuple[NDArray, NDArray, NDArray, NDArray, NDArray, NDArray, NDArray],
    faults: NDArray,
    figures: NDArray,
) -> tuple[int, int]:
    """Assess players until room runs out; return how many, and the words that the last needed.

    A row of `figures` has those of an `Assessment`, and where the player's `faults` end. Of
    `openings`, a symmetric player takes the second row. One whose states take more than 16
    words may have fewer than `max_states` in proportion, which bounds its memory too.
    """
    keys, edge_start, edge_move, edge_target, value = graph
    nodes, reals, links, bits, views, view_of, table = work
    end = words = 0
    for player in range(len(symmetric)):
        masks, unions, details, priorities = build_tables(
            packed[starts[player] : starts[player + 1]], symmetries
        )
        words = masks.shape[1]
        count = walk(
            masks, unions, details, priorities, keys, edge_start, edge_move, edge_target, support,
            openings[np.int64(symmetric[player])], o_opens, pops, 16 * max_states // max(words, 16),
            nodes, reals, links, bits, views, view_of, table,
        )  # fmt: skip
        row = figures[player]
        if count == TOO_MANY:
            row[0], row[1], row[2], row[3], row[4] = OVERSIZED, 0.0, 0.0, 0.0, end
            continue
        if count == OUT_OF_ROOM or end + count > len(faults):
            return player, words
        found, wins, stalls, errors, optimal = list_faults(
            count, nodes, reals, links, edge_start, value, o_opens, best_wins, faults[end:]
        )
        end += found
        row[0], row[1], row[2], row[3], row[4] = errors, wins, stalls, optimal, end
    return len(symmetric), words
