"""Compiled passes over the state graph that `walk` leaves."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from games.lowlevel import CAN_WIN, THREATENED, compiled, compiled_in_place, inlined
from verification.kernel.walk import CHANCE, EDGE_START, MOVE, PLY, POSITION, PRIORITY, TARGET

WIN, DRAW, LOSS, STALL = range(4)
# The columns of the list of faults.
FAULT_COLUMNS = 5
WHERE, WRONG, STALLED, REGRET, OUTBID = range(FAULT_COLUMNS)


@inlined
def _add(sums: NDArray, index: int, term: float) -> None:
    # Compensated, because millions of small terms would otherwise drift beyond 1e-12.
    total = sums[0, index] + term
    sums[1, index] += (sums[0, index] - total) + term
    sums[0, index] = total


@compiled_in_place
def list_faults(
    count: int,
    nodes: NDArray,
    reals: NDArray,
    links: NDArray,
    edge_start: NDArray,
    value: NDArray,
    o_opens: bool,
    best_wins: NDArray,
    faults: NDArray,
) -> tuple[int, float, float, float, bool]:
    """List where O can err; return the number of rows, and the figures of an `Assessment`.

    A row has the position; the chance of a wrong move there, and of a stall; the chance of winning
    that right moves give away, unless `best_wins` is empty; and the priority of the request.
    """
    found, wins, stalls, errors, optimal = 0, 0.0, 0.0, 0.0, True
    own_win = 1 if o_opens else -1
    for state in range(count):
        position, chance = nodes[POSITION, state], reals[CHANCE, state]
        if edge_start[position] == edge_start[position + 1]:
            wins += chance * (value[position] == own_win)
        elif (nodes[PLY, state] & 1 == 0) == o_opens:
            low, high, wrong, regret = (
                nodes[EDGE_START, state],
                nodes[EDGE_START, state + 1],
                0,
                0.0,
            )
            for edge in range(low, high):
                target = nodes[POSITION, links[TARGET, edge]]
                wrong += value[target] != value[position]
                if len(best_wins) and value[target] == value[position]:
                    regret += best_wins[position] - best_wins[target]
            if wrong or low == high or regret > 1e-12:
                faults[found, WHERE], faults[found, OUTBID] = position, reals[PRIORITY, state]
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
    faults: NDArray, extra_weights: NDArray, stall_cost: float, win_reward: float, each: NDArray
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
def add_up(
    count: int,
    nodes: NDArray,
    reals: NDArray,
    links: NDArray,
    edge_start: NDArray,
    value: NDArray,
    flags: NDArray,
    o_opens: bool,
    ending: NDArray,
    usable: NDArray,
    line: NDArray,
) -> tuple[NDArray, int]:
    """Return the nine sums of a `Tally`, and the length of the first mistake's line.

    Also fills `ending` for each state, `usable` for each edge that is X's or optimal, and `line`
    with the move numbers of the first mistake, in which -1 is a stall.
    """
    sums, own_win = np.zeros((2, 9)), 1 if o_opens else -1
    clean = np.zeros(count)
    clean[0] = 1.0
    culprit = wrong_move = -1
    for state in range(count):
        position, chance = nodes[POSITION, state], reals[CHANCE, state]
        low, high = nodes[EDGE_START, state], nodes[EDGE_START, state + 1]
        if edge_start[position] == edge_start[position + 1]:
            ending[state] = DRAW - value[position] * own_win
            _add(sums, 0, clean[state])
            if ending[state] != DRAW:
                _add(sums, 1 if ending[state] == WIN else 2, chance)
            continue
        by_o = (nodes[PLY, state] & 1 == 0) == o_opens
        ending[state] = STALL if low == high else -1
        good = won = stopped = 0
        for edge in range(low, high):
            target = links[TARGET, edge]
            to = nodes[POSITION, target]
            usable[edge] = not by_o or value[to] == value[position]
            if usable[edge]:
                clean[target] += clean[state] / (high - low)
                good += 1
            elif culprit < 0:
                culprit, wrong_move = state, links[MOVE, edge]
            if by_o:
                over = edge_start[to] == edge_start[to + 1]
                won += over and value[to] == own_win
                stopped += not (flags[to] & CAN_WIN or (over and value[to] == -own_win))
        if by_o:
            ties = max(high - low, 1)
            if low == high and culprit < 0:
                culprit = state
            _add(sums, 3, chance * good / ties)
            _add(sums, 4, chance * (ties - good) / ties)
            if flags[position] & (CAN_WIN | THREATENED):
                column, done = (5, won) if flags[position] & CAN_WIN else (7, stopped)
                _add(sums, column, chance * done / ties)
                _add(sums, column + 1, chance * (ties - done) / ties)
    if culprit < 0:
        return sums, 0
    length = nodes[PLY, culprit] + 1
    line[length - 1] = wrong_move
    for ply in range(length - 2, -1, -1):
        # The first edge into a state is the one that found it, on its lowest line.
        edge = parent = 0
        while links[TARGET, edge] != culprit:
            edge += 1
        while nodes[EDGE_START, parent + 1] <= edge:
            parent += 1
        line[ply], culprit = links[MOVE, edge], parent
    return sums, length
