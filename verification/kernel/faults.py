"""A candidate's faults: where it can err, and how likely that is. The search scores by these.

A *fault* is a row with `FAULT_COLUMNS` numbers, and every search keeps its faults in that form.
For players that list cells, `assess_batch` walks many in one compiled call, during which other
threads run freely. No verdict comes from here.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.compiling import compiled, compiled_in_place
from games.graph import Graph
from verification.kernel.tables import MoveEdges, SolvedBoard, States, Workspace, build_tables
from verification.kernel.walk import OUT_OF_ROOM, TOO_MANY, walk

# The columns of the list of faults.
FAULT_COLUMNS = 5
WHERE, WRONG, STALLED, REGRET, OUTBID = range(FAULT_COLUMNS)

# The columns of the figures: those of an `Assessment`, and where the player's faults end.
FIGURE_COLUMNS = 5
_ERRORS, _WINS, _STALLS, _OPTIMAL, _FAULTS_END = range(FIGURE_COLUMNS)
OVERSIZED = -1.0
"""The errors of a player that has too many states to be assessed."""


class PlayerBatch(NamedTuple):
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


@compiled_in_place
def list_faults(
    graph: Graph,
    o_opens: bool,
    states: States,
    edges: MoveEdges,
    count: int,
    best_wins: NDArray[np.float64],
    faults: NDArray[np.float64],
) -> tuple[int, float, float, float, bool]:
    """List where O can err; return the number of rows, and the figures of an `Assessment`.

    A row has the position; the chance of a wrong move there, and of a stall; the chance of winning
    that right moves give away, unless `best_wins` is empty; and the priority of the request.
    """
    found, wins, stalls, errors, optimal = 0, 0.0, 0.0, 0.0, True
    own_win = 1 if o_opens else -1
    for state in range(count):
        position, chance = states.position[state], states.chance[state]
        if graph.edge_start[position] == graph.edge_start[position + 1]:
            wins += chance * (graph.value[position] == own_win)
        elif (states.ply[state] & 1 == 0) == o_opens:
            low, high = states.edge_start[state], states.edge_start[state + 1]
            wrong, regret = 0, 0.0
            for edge in range(low, high):
                target = states.position[edges.target[edge]]
                wrong += graph.value[target] != graph.value[position]
                if len(best_wins) and graph.value[target] == graph.value[position]:
                    regret += best_wins[position] - best_wins[target]
            if wrong or low == high or regret > 1e-12:
                faults[found, WHERE], faults[found, OUTBID] = position, states.priority[state]
                faults[found, WRONG] = chance * wrong / max(high - low, 1)
                faults[found, REGRET] = chance * regret / max(high - low, 1)
                faults[found, STALLED] = chance * (low == high)
                errors += faults[found, WRONG] + faults[found, STALLED]
                stalls += faults[found, STALLED]
                optimal &= not wrong and low < high
                found += 1
    return found, wins, stalls, errors, optimal


@compiled_in_place
def weigh_faults(
    faults: NDArray[np.float64],
    extra_weights: NDArray[np.float64],
    stall_cost: float,
    win_reward: float,
    each: NDArray[np.float64],
) -> float:
    """Return the weighted cost of a list of faults, and put that of each in `each`, if it fits."""
    total = 0.0
    for index in range(len(faults)):
        cost = faults[index, WRONG] + stall_cost * faults[index, STALLED]
        cost += win_reward * faults[index, REGRET]
        cost *= 1 + extra_weights[int(faults[index, WHERE])]
        total += cost
        if index < len(each):
            each[index] = cost
    return total


@compiled
def assess_batch(
    batch: PlayerBatch,
    low: int,
    board: SolvedBoard,
    work: Workspace,
    faults: NDArray[np.float64],
    figures: NDArray[np.float64],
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
