"""Compiled sampled games between two player files, on the same bit vectors as the walk.

This is the fitness of the published method, which credits each live copy with the wins and blocks
that it makes or misses. No verdict comes from it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.compiling import compiled_in_place, inlined
from games.graph import CAN_WIN, THREATENED
from verification.kernel.faults import FAULT_COLUMNS, OUTBID, REGRET, STALLED, WHERE, WRONG
from verification.kernel.tables import (
    FIRST,
    ONE,
    REQUESTED,
    REQUESTS,
    Offsets,
    PlayerTables,
    SolvedBoard,
    Vectors,
    new_vectors,
)
from verification.kernel.walk import advance, evaluate_contexts, lowest_bit, select

# The entries of `totals`.
GAMES_WON, GAMES_STALLED, WINS_TAKEN, WINS_MISSED, BLOCKS_MADE, BLOCKS_MISSED, FAULTS = range(7)
# The rows of `credit`, with a column for each bit.
GAINED, LOST = range(2)


class Contestant(NamedTuple):
    """A player, with room for the vectors of its present state and, after them, its next."""

    tables: PlayerTables
    vectors: Vectors


class Record(NamedTuple):
    """What the games of one player add up to."""

    totals: NDArray[np.int64]
    credit: NDArray[np.float64]
    faults: NDArray[np.float64]


def new_contestant(tables: PlayerTables) -> Contestant:
    """Return a player that is ready for any number of games, one at a time."""
    return Contestant(tables, new_vectors(2 * tables.masks.shape[1]))


def new_record(tables: PlayerTables, moves: int) -> Record:
    """Return an empty record for a player's games of this many moves in all."""
    credit = np.zeros((2, len(tables.priorities)))
    return Record(np.zeros(FAULTS + 1, np.int64), credit, np.empty((moves, FAULT_COLUMNS)))


@compiled_in_place
def _follow(
    contestant: Contestant, board: SolvedBoard, position: int, opens: bool, move: int, own: bool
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


@inlined
def _count_lines(lines: NDArray[np.int64], marks: int, legal: int, move: int) -> tuple[int, int]:
    """Of the lines in which `marks` lack one playable cell, count those with `move`, and others."""
    hit = others = 0
    for line in lines:
        gap = line & ~marks
        if gap and not gap & (gap - 1):
            number = 2 * lowest_bit(0, np.uint64(gap))
            if legal >> number & 1:
                hit += number == move
                others += number != move
    return hit, others


@compiled_in_place
def simulate(
    player: Contestant,
    opponent: Contestant,
    board: SolvedBoard,
    lines: NDArray[np.int64],
    o_opens: bool,
    draws: NDArray[np.float64],
    record: Record,
) -> None:
    """Play a game for each row of `draws`, which break its ties, and add them to `record`.

    The opponent sees the board with the marks swapped. Wins and blocks are counted for each of
    `lines`, which are masks of cells, or once in a position if there are none. Every live copy that
    requests the move gains 2 for a win and 1 for a block, and loses as much for missing one.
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
                can_win = graph.flags[position] & CAN_WIN != 0
                done = missed = 0
                if graph.flags[position] & (CAN_WIN | THREATENED):
                    if len(lines):
                        key = graph.keys[position]
                        marks = key & 0xFFFFFFFF if can_win == o_opens else key >> 32
                        done, missed = _count_lines(lines, marks, legal, move if ties else -1)
                    else:
                        result = graph.value[target] * own_win if over else 0
                        is_safe = ties > 0 and not graph.flags[target] & CAN_WIN and result >= 0
                        done = int(result > 0 if can_win else is_safe)
                        missed = 1 - done
                totals[WINS_TAKEN if can_win else BLOCKS_MADE] += done
                totals[WINS_MISSED if can_win else BLOCKS_MISSED] += missed
                gain, loss = (1 + can_win) * done, (1 + can_win) * missed
                if not ties or graph.value[target] != graph.value[position]:
                    row = totals[FAULTS]
                    faults[row, WHERE], faults[row, OUTBID] = position, priority
                    faults[row, REGRET] = 0
                    faults[row, WRONG], faults[row, STALLED] = ties > 0, ties == 0
                    totals[FAULTS] += 1
                    totals[GAMES_STALLED] += ties == 0
                for word in range(tables.masks.shape[1] if ties and gain + loss else 0):
                    rest = vectors.current[word] & tables.masks[REQUESTS, word]
                    while rest:
                        bit = lowest_bit(word, rest)
                        if tables.details[bit, REQUESTED] >> move & 1:
                            credit[GAINED, bit] += gain
                            credit[LOST, bit] += loss
                        rest &= rest - ONE
            if not ties:
                break
            position, ply = target, ply + 1
        if graph.edge_start[position] == graph.edge_start[position + 1]:
            totals[GAMES_WON] += graph.value[position] == own_win
