"""The compiled walk over the positions of a move table that a decision list reaches.

One pass hands each position's chance on to those that can follow. Without loops it goes in
topological order, and is exact. With loops it goes breadth first and meets each position once, so
a chance leaves out the lines that arrive later; that is good enough to weigh a fault by.

A list can keep the value of every position and yet never win, by going round in a cycle. So the
walk also finds the strongly connected components of the won positions that a list reaches. Every
move of X's there brings the end nearer, so each cycle has a move of O's that does not: that one is
at fault. Outside a cycle such a move is none, since a win need not be the fastest.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.compiling import compiled, compiled_in_place, inlined
from gp.rule_lists.judge import LEAST_CHANCE
from gp.rule_lists.move_table import SeatedGraph
from verification.kernel.faults import REGRET, STALLED, WHERE, WRONG

UNREACHED = -1
_LEAST_COST = 0.001
"""Added to every fault, or one at the end of a long game would never be worth a rule."""
_ONE = np.uint64(1)
_SETTLED, _MOST_SWEEPS = 1e-15, 100_000


class Verdicts(NamedTuple):
    """What the solution says of each of the table's moves."""

    right: NDArray[np.bool_]
    """Whether it is no error."""
    secure: NDArray[np.bool_]
    """Whether it keeps the search's goal, where that can still be had."""
    regret: NDArray[np.float64]
    """If wins are rewarded, the chance of a win that a right move gives away."""
    delays: NDArray[np.bool_]
    """Whether it is an error in a cycle: it keeps a win that is asked for, but comes no nearer."""
    delays_goal: NDArray[np.bool_]
    """Whether the search's goal itself asks for that win."""


class Trail(NamedTuple):
    """The arrays that a walk fills."""

    chances: NDArray[np.float64]
    """For each position; negative if it is not reached, since a chance can round to 0."""
    order: NDArray[np.int32]
    """The positions that are reached, in the order in which they were found."""
    deciders: NDArray[np.int32]
    """For each of O's positions that is reached, the rule that decides; the last in a stall."""
    played: NDArray[np.bool_]
    faults: NDArray[np.float64]


@compiled_in_place
def follow(
    graph: SeatedGraph, bitsets: NDArray[np.uint64], verdicts: Verdicts, limit: float, trail: Trail
) -> tuple[int, int, float, float, float, bool, bool]:
    """Return a list's figures but for its cycles, summed over all seats, or stop beyond `limit`.

    They are the positions reached, the faults, the errors, wins and stalls, whether it is secure,
    and whether it reaches a position that only the last rule decides.

    `bitsets` has for each rule the moves that it can play. The last takes all that are not blocked.
    """
    chances, order, deciders, played, faults = trail
    reached = found = 0
    errors = wins = stalls = 0.0
    is_secure, uses_last_rule = True, False
    for root in graph.roots:
        reached = _hand_on(trail, root, 1.0, reached)
    for step in range(len(chances)):
        if errors > limit or (graph.has_loops and step == reached):
            break
        position = order[step] if graph.has_loops else step
        chance = chances[position]
        if chance < 0:
            continue
        low, high = graph.move_start[position], graph.move_start[position + 1]
        first, last = graph.edge_start[position], graph.edge_start[position + 1]
        if low == high:  # X is to move, or the game is over.
            if first == last and graph.value[position] > 0:
                wins += chance
            for edge in range(first, last):
                reached = _hand_on(trail, graph.edge_target[edge], chance / (last - first), reached)
            continue
        rule = deciders[position] = _decider(bitsets, low, high)
        ties, wrong, regret = 0, 0, 0.0
        uses_last_rule |= rule == len(bitsets) - 1
        for move in range(low, high):
            if bitsets[rule, move >> 6] >> np.uint64(move & 63) & _ONE:
                played[move] = True
                ties += 1
        for move in range(low, high):
            if played[move]:
                target = graph.edge_target[first + move - low]
                reached = _hand_on(trail, target, chance / ties, reached)
                wrong += not verdicts.right[move]
                regret += verdicts.regret[move]
                is_secure &= verdicts.secure[move]
        if wrong or regret or not ties:
            share = max(chance / max(ties, 1), LEAST_CHANCE)
            faults[found] = 0.0
            faults[found, WHERE] = position
            faults[found, WRONG] = share * wrong + _LEAST_COST * (wrong > 0)
            faults[found, REGRET] = share * regret + _LEAST_COST * (regret > 0)
            if not ties:
                faults[found, STALLED] = share + _LEAST_COST
                errors, stalls, is_secure = errors + share, stalls + share, False
            found, errors = found + 1, errors + share * wrong
    return reached, found, errors, wins, stalls, is_secure, uses_last_rule


@inlined
def _hand_on(trail: Trail, position: int, chance: float, reached: int) -> int:
    """Add to a position's chance, and return how many positions have been reached."""
    if trail.chances[position] >= 0:
        trail.chances[position] += chance
        return reached
    trail.chances[position], trail.order[reached] = chance, position
    return reached + 1


@inlined
def _decider(bitsets: NDArray[np.uint64], low: int, high: int) -> int:
    """Return the first rule that can play one of the moves from `low` to `high`, or the last."""
    rule = len(bitsets) - 1
    for word in range(low >> 6, (high + 63) >> 6):
        below, above = max(low - 64 * word, 0), max(64 * word + 64 - high, 0)
        own = ~np.uint64(0) >> np.uint64(below + above) << np.uint64(below)
        for earlier in range(rule):
            if bitsets[earlier, word] & own:
                rule = earlier
                break
    return rule


@inlined
def _is_taken(graph: SeatedGraph, trail: Trail, position: int, edge: int) -> bool:
    """Return whether an edge is a move of X's, or one that the list plays."""
    low = graph.move_start[position]
    if low == graph.move_start[position + 1]:
        return True
    is_played: bool = trail.played[low + edge - graph.edge_start[position]]
    return is_played


@compiled
def components_of_wins(graph: SeatedGraph, trail: Trail, reached: int) -> NDArray[np.int32]:
    """Number the strongly connected components of the won positions reached, by Tarjan's method.

    Every other position is `UNREACHED`.
    """
    components = np.full(len(trail.chances), UNREACHED, np.int32)
    visited = np.zeros(len(trail.chances), np.int32)  # When, counted from 1.
    unassigned, path = np.empty(reached, np.int64), np.empty(reached, np.int64)
    # For each position on the path: its next edge, and the earliest visit that it can return to.
    edges, lowest = np.empty(reached, np.int64), np.empty(reached, np.int64)
    visits = waiting = 0
    for start in trail.order[:reached]:
        depth, target = -1, np.int64(start)
        while True:
            if graph.value[target] > 0 and not visited[target]:
                depth, visits = depth + 1, visits + 1
                path[depth], edges[depth] = target, graph.edge_start[target]
                visited[target] = lowest[depth] = visits
                unassigned[waiting] = target
                waiting += 1
            if depth < 0:
                break
            position = path[depth]
            if visited[target] and components[target] == UNREACHED:
                lowest[depth] = min(lowest[depth], visited[target])
            if edges[depth] < graph.edge_start[position + 1]:
                if _is_taken(graph, trail, position, edges[depth]):
                    target = graph.edge_target[edges[depth]]
                edges[depth] += 1
                continue
            if lowest[depth] == visited[position]:
                while components[position] == UNREACHED:
                    waiting -= 1
                    components[unassigned[waiting]] = position
            else:
                lowest[depth - 1] = min(lowest[depth - 1], lowest[depth])
            depth, target = depth - 1, position
    return components


@compiled_in_place
def add_faults_of_cycles(
    graph: SeatedGraph,
    verdicts: Verdicts,
    trail: Trail,
    components: NDArray[np.int32],
    reached: int,
    found: int,
) -> tuple[int, float, bool]:
    """Return the new number of faults, the errors added, and whether the goal survives them."""
    errors, is_secure = 0.0, True
    for position in trail.order[:reached]:
        if components[position] == UNREACHED:
            continue
        low, ties, circling = graph.move_start[position], 0, 0
        for move in range(low, graph.move_start[position + 1]):
            if not trail.played[move]:
                continue
            ties += 1
            target = graph.edge_target[graph.edge_start[position] + move - low]
            if verdicts.delays[move] and components[target] == components[position]:
                circling += 1
                is_secure &= not verdicts.delays_goal[move]
        if circling:
            share = max(trail.chances[position] * circling / ties, LEAST_CHANCE)
            trail.faults[found] = 0.0
            trail.faults[found, WHERE], trail.faults[found, WRONG] = position, share + _LEAST_COST
            found, errors = found + 1, errors + share
    return found, errors, is_secure


@compiled
def wins_with_loops(graph: SeatedGraph, trail: Trail, reached: int) -> float:
    """Return the chance of a win, summed over all seats, by Gauss-Seidel iteration from below."""
    wins = np.zeros(len(trail.chances))
    for _ in range(_MOST_SWEEPS):
        change = 0.0
        for position in trail.order[:reached][::-1]:
            first, last = graph.edge_start[position], graph.edge_start[position + 1]
            total, taken = 0.0, 0
            if first == last and graph.value[position] > 0:
                total = 1.0
            for edge in range(first, last):
                if _is_taken(graph, trail, position, edge):
                    total, taken = total + wins[graph.edge_target[edge]], taken + 1
            change = max(change, total / max(taken, 1) - wins[position])
            wins[position] = total / max(taken, 1)
        if change < _SETTLED:
            break
    total = 0.0
    for root in graph.roots:
        total += wins[root]
    return total
