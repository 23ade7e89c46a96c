"""Compiled tabular learning on a game's position graph.

A value is 1 for a win, 0 for a draw and -1 for a loss. Q-learning keeps one for each edge, for the
side that moves. TD keeps one for each position, for the opener, since either side may move there.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games import Solution
from games.lowlevel import CAN_WIN, HALF, compiled


class Graph(NamedTuple):
    """What learning needs of a `Solution`."""

    edge_start: NDArray[np.int32]
    edge_target: NDArray[np.int32]
    value: NDArray[np.int8]
    flags: NDArray[np.int8]
    opener_moves: NDArray[np.bool_]
    most_moves: int


class Method(NamedTuple):
    """How to learn. The three rates are those of `LearnerSettings`."""

    is_q_learning: bool
    has_optimal_teacher: bool
    learning_rate: float
    exploration: float
    methodical: float


def graph_of(solution: Solution) -> Graph:
    """Return the arrays that `train` walks."""
    graph = solution.graph
    arrays = graph.edge_start, graph.edge_target, graph.value, graph.flags, solution.opener_moves
    return Graph(*arrays, int(np.diff(graph.edge_start).max()))


def coverage_start(solution: Solution) -> NDArray[np.float64]:
    """Return Li and Zhu's triplet-coverage difference of each position, for its last mover."""
    graph = solution.graph
    lead = np.full(solution.positions, -1.0)
    for line in solution.game.line_masks:
        lead += (graph.keys >> 32) & line == 0
        lead -= graph.keys & HALF & line == 0
    plies = np.arange(len(graph.ply_start) - 1).repeat(np.diff(graph.ply_start))
    return np.where(plies % 2, lead, -lead) / 3


@compiled
def train(
    graph: Graph, method: Method, values: NDArray, seats: NDArray, draws: NDArray
) -> NDArray[np.int8]:
    """Play a game for each row of `draws`, learn from it, and return the opener's results.

    `seats[game, side]` says whether the opener (0) or the other side learns.
    """
    edge_start, edge_target, value, flags, opener_moves, most_moves = graph
    by_edge, results = method.is_q_learning, np.empty(len(draws), np.int8)
    path, sides = np.empty(draws.shape[1], np.int64), np.empty(draws.shape[1], np.int64)
    worths = np.empty(most_moves)
    for game in range(len(draws)):
        position = plies = 0
        while edge_start[position] < edge_start[position + 1]:
            low, count = edge_start[position], edge_start[position + 1] - edge_start[position]
            side = sides[plies] = 0 if opener_moves[position] else 1
            sign, roll = 1 - 2 * side, draws[game, plies, 0]
            for option in range(count):
                target, worth = edge_target[low + option], 0.0
                if seats[game, side]:
                    if roll >= method.exploration:
                        worth = values[low + option] if by_edge else sign * values[target]
                elif roll < method.methodical:
                    over = edge_start[target] == edge_start[target + 1]
                    if method.has_optimal_teacher or over:
                        worth = sign * value[target]
                    elif flags[target] & CAN_WIN and opener_moves[target] != opener_moves[position]:
                        worth = -0.5
                worths[option] = worth
            best, ties = -np.inf, 0
            for option in range(count):
                ties = 1 if worths[option] > best else ties + (worths[option] == best)
                best = max(best, worths[option])
            skip = int(draws[game, plies, 1] * ties)
            for option in range(count):
                if worths[option] == best:
                    if not skip:
                        path[plies] = low + option
                    skip -= 1
            position, plies = edge_target[path[plies]], plies + 1
        results[game] = value[position]
        for ply in range(plies - 1, -1, -1):
            if not seats[game, sides[ply]]:
                continue
            entry = path[ply] if by_edge else edge_target[path[ply]]
            again = ply + 1  # The side's next move.
            while again < plies and sides[again] != sides[ply]:
                again += 1
            if again == plies:
                aim = float(-value[position] if sides[ply] else value[position])
            elif by_edge:
                aim, following = -np.inf, edge_target[path[again - 1]]
                for edge in range(edge_start[following], edge_start[following + 1]):
                    aim = max(aim, values[edge])
            else:
                aim = values[edge_target[path[again]]] * (1 - 2 * sides[ply])
            if not by_edge:
                aim *= 1 - 2 * sides[ply]
            values[entry] += method.learning_rate * (aim - values[entry])
    return results
