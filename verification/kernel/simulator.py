"""Compiled sampled games between two player files, on the same bit vectors as the walk."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from games.lowlevel import CAN_WIN, THREATENED, compiled_in_place
from verification.kernel.copies import advance, lowest_bit, select, survey
from verification.kernel.measures import OUTBID, REGRET, STALLED, WHERE, WRONG
from verification.kernel.tables import FIRST, ONE, REQUESTED, REQUESTS

# The entries of `totals`.
GAMES_WON, GAMES_STALLED, WINS_TAKEN, WINS_MISSED, BLOCKS_MADE, BLOCKS_MISSED, FAULTS = range(7)
# The rows of `credit`, with a column for each bit.
GAINED, LOST = range(2)


@compiled_in_place
def _follow(
    tables: tuple,
    support: NDArray,
    key: int,
    opens: bool,
    pops: bool,
    move: int,
    own: bool,
    work: NDArray,
) -> None:
    """Bring one player to the position `key`, by `move` or, if that is -1, as a new game.

    `work` holds its present bits and survey, and room for the next ones.
    """
    masks, unions, details, _ = tables
    words = masks.shape[1]
    survey(unions, support, key, opens, pops, work, 4 * words)
    if move < 0:
        for word in range(words):
            work[3 * words + word] = masks[FIRST, word] & work[5 * words + word]
    else:
        advance(masks, details, move, own, work, 0, 3 * words, work, words, 4 * words)
    for index in range(3 * words):
        work[index] = work[3 * words + index]


@compiled_in_place
def simulate(
    player: tuple,
    opponent: tuple,
    graph: tuple,
    support: NDArray,
    o_opens: bool,
    pops: bool,
    games: int,
    draws: NDArray,
    work: NDArray,
    totals: NDArray,
    credit: NDArray,
    faults: NDArray,
) -> None:
    """Play games with ties broken by `draws`, adding to `totals`, `credit` and `faults`.

    The opponent sees the board with the marks swapped. A live copy whose request is played gains
    2 for a win, 1 for a block and 0.25 for any move; it loses 2 for a missed win and
    1 for a missed block.
    """
    keys, edge_start, edge_move, edge_target, value, flags = graph
    own_win = 1 if o_opens else -1
    for game in range(games):
        position, move, ply = 0, -1, 0
        while edge_start[position] < edge_start[position + 1]:
            by_o = (ply & 1 == 0) == o_opens
            _follow(player, support, keys[position], o_opens, pops, move, not by_o, work[0])
            _follow(opponent, support, keys[position], not o_opens, pops, move, by_o, work[1])
            masks, _, details, priorities = player if by_o else opponent
            bits, legal, ties = work[0 if by_o else 1], 0, 0
            for edge in range(edge_start[position], edge_start[position + 1]):
                legal |= 1 << edge_move[edge]
            chosen, priority = select(masks, details, priorities, bits, 0, legal)
            for edge in range(edge_start[position], edge_start[position + 1]):
                ties += chosen >> edge_move[edge] & 1
            skip, target = int(draws[game, ply] * ties), -1
            for edge in range(edge_start[position], edge_start[position + 1]):
                skip -= chosen >> edge_move[edge] & 1
                if skip < 0 and target < 0:
                    move, target = np.int64(edge_move[edge]), np.int64(edge_target[edge])
            if by_o:
                over = ties and edge_start[target] == edge_start[target + 1]
                gain, loss = 0.25, 0.0
                if flags[position] & CAN_WIN:
                    won = over and value[target] == own_win
                    totals[WINS_TAKEN if won else WINS_MISSED] += 1
                    gain, loss = gain + 2 * won, 2.0 * (not won)
                elif flags[position] & THREATENED:
                    lost = (
                        not ties or flags[target] & CAN_WIN or (over and value[target] == -own_win)
                    )
                    totals[BLOCKS_MISSED if lost else BLOCKS_MADE] += 1
                    gain, loss = gain + (not lost), 1.0 if lost else 0.0
                if not ties or value[target] != value[position]:
                    row = totals[FAULTS]
                    faults[row, WHERE], faults[row, OUTBID], faults[row, REGRET] = (
                        position,
                        priority,
                        0,
                    )
                    faults[row, WRONG], faults[row, STALLED] = ties > 0, ties == 0
                    totals[FAULTS] += 1
                    totals[GAMES_STALLED] += ties == 0
                for word in range(masks.shape[1] if ties else 0):
                    rest = bits[word] & masks[REQUESTS, word]
                    while rest:
                        bit = lowest_bit(word, rest)
                        if priorities[bit] == priority and details[bit, REQUESTED] >> move & 1:
                            credit[GAINED, bit] += gain
                            credit[LOST, bit] += loss
                        rest &= rest - ONE
            if not ties:
                break
            position, ply = target, ply + 1
        if edge_start[position] == edge_start[position + 1]:
            totals[GAMES_WON] += value[position] == own_win
