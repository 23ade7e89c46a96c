"""Compiled sampled games between two player files, on the same bit vectors as the walk."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.lowlevel import CAN_WIN, THREATENED, compiled_in_place
from verification.kernel.copies import advance, evaluate_contexts, lowest_bit, select
from verification.kernel.layout import Board, Offsets, Tables, Vectors, new_vectors
from verification.kernel.measures import FAULT_COLUMNS, OUTBID, REGRET, STALLED, WHERE, WRONG
from verification.kernel.tables import FIRST, ONE, REQUESTED, REQUESTS

# The entries of `totals`.
GAMES_WON, GAMES_STALLED, WINS_TAKEN, WINS_MISSED, BLOCKS_MADE, BLOCKS_MISSED, FAULTS = range(7)
# The rows of `credit`, with a column for each bit.
GAINED, LOST = range(2)


class Contestant(NamedTuple):
    """A player, with room for the vectors of its present state and, after them, its next."""

    tables: Tables
    vectors: Vectors


class Record(NamedTuple):
    """What the games of one player add up to."""

    totals: NDArray[np.int64]
    credit: NDArray[np.float64]
    faults: NDArray[np.float64]


def new_contestant(tables: Tables) -> Contestant:
    """Return a player that is ready for any number of games, one at a time."""
    return Contestant(tables, new_vectors(2 * tables.masks.shape[1]))


def new_record(tables: Tables, moves: int) -> Record:
    """Return an empty record for a player's games of this many moves in all."""
    credit = np.zeros((2, len(tables.priorities)))
    return Record(np.zeros(FAULTS + 1, np.int64), credit, np.empty((moves, FAULT_COLUMNS)))


@compiled_in_place
def _follow(
    contestant: Contestant, board: Board, position: int, opens: bool, move: int, own: bool
) -> None:
    """Bring one player to a position, by `move` or, if that is -1, as a new game."""
    tables, vectors = contestant
    words = tables.masks.shape[1]
    evaluate_contexts(tables, board, position, opens, vectors, words)
    if move < 0:
        for word in range(words):
            first_steps = tables.masks[FIRST, word]
            vectors.current[words + word] = first_steps & vectors.relevant[words + word]
    else:
        advance(tables, vectors, move, own, Offsets(0, 0), Offsets(words, words))
    for word in range(words):
        vectors.current[word] = vectors.current[words + word]
        vectors.in_context[word] = vectors.in_context[words + word]


@compiled_in_place
def simulate(
    player: Contestant,
    opponent: Contestant,
    board: Board,
    o_opens: bool,
    draws: NDArray,
    record: Record,
) -> None:
    """Play a game for each row of `draws`, which break its ties, and add them to `record`.

    The opponent sees the board with the marks swapped. A live copy whose request is played gains
    2 for a win, 1 for a block and 0.25 for any move; it loses 2 for a missed win and
    1 for a missed block.
    """
    graph, (totals, credit, faults) = board.graph, record
    own_win = 1 if o_opens else -1
    for game in range(len(draws)):
        # Not literals, for which Numba would compile `_follow` a second time.
        position, move, ply = np.int64(0), np.int64(-1), 0
        while graph.edge_start[position] < graph.edge_start[position + 1]:
            by_o = (ply & 1 == 0) == o_opens
            _follow(player, board, position, o_opens, move, not by_o)
            _follow(opponent, board, position, not o_opens, move, by_o)
            tables, vectors = player if by_o else opponent
            legal = ties = 0
            for edge in range(graph.edge_start[position], graph.edge_start[position + 1]):
                legal |= 1 << graph.edge_move[edge]
            chosen, priority = select(tables, vectors, 0, legal)
            for edge in range(graph.edge_start[position], graph.edge_start[position + 1]):
                ties += chosen >> graph.edge_move[edge] & 1
            skip, target = int(draws[game, ply] * ties), -1
            for edge in range(graph.edge_start[position], graph.edge_start[position + 1]):
                skip -= chosen >> graph.edge_move[edge] & 1
                if skip < 0 and target < 0:
                    move, target = (
                        np.int64(graph.edge_move[edge]),
                        np.int64(graph.edge_target[edge]),
                    )
            if by_o:
                over = ties and graph.edge_start[target] == graph.edge_start[target + 1]
                gain, loss = 0.25, 0.0
                if graph.flags[position] & CAN_WIN:
                    won = over and graph.value[target] == own_win
                    totals[WINS_TAKEN if won else WINS_MISSED] += 1
                    gain, loss = gain + 2 * won, 2.0 * (not won)
                elif graph.flags[position] & THREATENED:
                    lost = (
                        not ties
                        or graph.flags[target] & CAN_WIN
                        or (over and graph.value[target] == -own_win)
                    )
                    totals[BLOCKS_MISSED if lost else BLOCKS_MADE] += 1
                    gain, loss = gain + (not lost), 1.0 if lost else 0.0
                if not ties or graph.value[target] != graph.value[position]:
                    row = totals[FAULTS]
                    faults[row, WHERE], faults[row, OUTBID] = position, priority
                    faults[row, REGRET] = 0
                    faults[row, WRONG], faults[row, STALLED] = ties > 0, ties == 0
                    totals[FAULTS] += 1
                    totals[GAMES_STALLED] += ties == 0
                for word in range(tables.masks.shape[1] if ties else 0):
                    rest = vectors.current[word] & tables.masks[REQUESTS, word]
                    while rest:
                        bit = lowest_bit(word, rest)
                        requested = tables.details[bit, REQUESTED] >> move & 1
                        if requested and tables.priorities[bit] == priority:
                            credit[GAINED, bit] += gain
                            credit[LOST, bit] += loss
                        rest &= rest - ONE
            if not ties:
                break
            position, ply = target, ply + 1
        if graph.edge_start[position] == graph.edge_start[position + 1]:
            totals[GAMES_WON] += graph.value[position] == own_win
