"""Compiled passes over the state graph that `walk` leaves."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.lowlevel import CAN_WIN, THREATENED, Graph, compiled, compiled_in_place, inlined
from verification.kernel.tables import Edges, States

WIN, DRAW, LOSS, STALL = range(4)
# The columns of the list of faults.
FAULT_COLUMNS = 5
WHERE, WRONG, STALLED, REGRET, OUTBID = range(FAULT_COLUMNS)
# The sums, in the order of a `Tally`.
_SUMS = 9
_OPTIMAL, _WON, _LOST, _GOOD, _BAD, _TAKEN, _MISSED, _BLOCKED, _UNBLOCKED = range(_SUMS)


class Marks(NamedTuple):
    """What `add_up` notes about a state graph, for counting its paths."""

    ending: NDArray[np.int8]
    """For each state: `WIN`, `DRAW`, `LOSS`, `STALL`, or -1 if play goes on."""
    usable: NDArray[np.bool_]
    """For each edge, whether it is X's or optimal."""
    line: NDArray[np.int64]
    """The move numbers of the first mistake, in which -1 is a stall."""


@inlined
def _add(sums: NDArray, index: int, term: float) -> None:
    # Compensated, because millions of small terms would otherwise drift beyond 1e-12.
    total = sums[0, index] + term
    sums[1, index] += (sums[0, index] - total) + term
    sums[0, index] = total


@compiled_in_place
def list_faults(
    graph: Graph,
    o_opens: bool,
    states: States,
    edges: Edges,
    count: int,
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
    graph: Graph, o_opens: bool, states: States, edges: Edges, count: int, marks: Marks
) -> tuple[NDArray, int]:
    """Fill `marks`; return the sums of a `Tally`, and the length of the first mistake's line."""
    ending, usable, line = marks
    sums, own_win = np.zeros((2, _SUMS)), 1 if o_opens else -1
    optimal_chance = np.zeros(count)
    optimal_chance[0] = 1.0
    erring = wrong_move = -1
    for state in range(count):
        position, chance = states.position[state], states.chance[state]
        low, high = states.edge_start[state], states.edge_start[state + 1]
        if graph.edge_start[position] == graph.edge_start[position + 1]:
            ending[state] = DRAW - graph.value[position] * own_win
            _add(sums, _OPTIMAL, optimal_chance[state])
            if ending[state] != DRAW:
                _add(sums, _WON if ending[state] == WIN else _LOST, chance)
            continue
        by_o = (states.ply[state] & 1 == 0) == o_opens
        ending[state] = STALL if low == high else -1
        good = won = stopped = 0
        for edge in range(low, high):
            target = edges.target[edge]
            to = states.position[target]
            usable[edge] = not by_o or graph.value[to] == graph.value[position]
            if usable[edge]:
                optimal_chance[target] += optimal_chance[state] / (high - low)
                good += 1
            elif erring < 0:
                erring, wrong_move = state, edges.move[edge]
            if by_o:
                over = graph.edge_start[to] == graph.edge_start[to + 1]
                won += over and graph.value[to] == own_win
                stopped += not (graph.flags[to] & CAN_WIN or (over and graph.value[to] == -own_win))
        if by_o:
            ties = max(high - low, 1)
            if low == high and erring < 0:
                erring = state
            _add(sums, _GOOD, chance * good / ties)
            _add(sums, _BAD, chance * (ties - good) / ties)
            if graph.flags[position] & (CAN_WIN | THREATENED):
                can_win = graph.flags[position] & CAN_WIN
                done = won if can_win else stopped
                _add(sums, _TAKEN if can_win else _BLOCKED, chance * done / ties)
                _add(sums, _MISSED if can_win else _UNBLOCKED, chance * (ties - done) / ties)
    if erring < 0:
        return sums, 0
    length = states.ply[erring] + 1
    line[length - 1] = wrong_move
    for ply in range(length - 2, -1, -1):
        # The first edge into a state is the one that found it, on its lowest line.
        edge = parent = 0
        while edges.target[edge] != erring:
            edge += 1
        while states.edge_start[parent + 1] <= edge:
            parent += 1
        line[ply], erring = edges.move[edge], parent
    return sums, length
