"""Solving a game in Python, by retrograde analysis: backwards from the positions where it ends.

A position that neither side can force to a win is a draw, whether play then ends or loops. The
sides need not alternate or be alike, so each opener has a graph of its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import activity, ask_to_go_on
from bpfiles.errors import InputError
from games.arena import Action, Side, State, within_limits
from games.coded.game import CodedGame, CodedPosition
from games.graph import CAN_WIN, THREATENED, Graph, sources_of
from games.solution import Solution

_SETTLED = 1e-14
_MOST_SWEEPS = 5000
"""Value iteration ends when no chance grows by more than `_SETTLED`, or after so many sweeps."""


class CodedSolution(Solution):
    """The `Solution` of the games that one side opens. It finds the other side's when asked."""

    game: CodedGame

    def __init__(self, game: CodedGame, first: Side) -> None:
        self._indexes = game.positions(first)
        self._order = order = list(self._indexes)
        targets = game.successors(first)
        graph = Graph(
            np.arange(len(order)),
            np.array([0, len(order)]),
            np.array([0, *accumulate(map(len, targets))], np.int32),
            np.array([number for row in targets for number in range(len(row))], np.int32),
            np.array([target for row in targets for target in row], np.int32),
            np.array([_worth(position.result(), first) for position in order], np.int8),
            np.zeros(len(order), np.int8),
        )
        super().__init__(game, graph, np.array([position.turn == first for position in order]))
        self.has_loops = bool((graph.edge_target <= sources_of(graph.edge_start)).any())
        signs = np.where(self.opener_moves, 1, -1)
        _set_flags(graph, signs)
        self.distances = _back_up(graph, signs)
        """The moves to the end if the winner hurries and the loser holds out; -1 in a draw."""

    def opened_by(self, first: Side) -> CodedSolution:
        return solve_coded(self.game, first)

    def opener_at(self, position: State) -> Side:
        return self._own(position).opener()

    def index(self, position: State) -> int:
        return self._indexes[self._own(position)]

    def _own(self, position: State) -> CodedPosition:
        if not isinstance(position, CodedPosition) or position.game is not self.game:
            raise InputError(f"{position.game} has changed, or is another game; load it again")
        return position

    def position(self, index: int, first: Side = "X") -> CodedPosition:
        return self._order[index]

    def best_moves(self, position: State) -> Sequence[Action]:
        """Return the optimal moves. With loops, a winner has only those that near the end."""
        moves = self.optimal_moves(position)
        seat = solve_coded(self.game, self.opener_at(position))
        if not seat.has_loops or self.value(position) != position.turn:
            return moves
        index = seat.index(position)
        targets, distances = seat.successors(index), seat.distances
        return [move for move in moves if distances[targets[move.number]] < distances[index]]

    def best_wins(self, first: Side) -> NDArray[np.float64]:
        seat = self.opened_by(first)
        value = seat.graph.value
        wins: NDArray[np.float64] = (value == (1 if first == "O" else -1)).astype(np.float64)
        if seat.has_loops:
            return _iterated(seat.graph, seat.opener_moves == (first == "O"), wins)
        for index in within_limits(reversed(range(seat.positions))):
            targets = list(seat.successors(index).values())
            if targets and seat.opener_moves[index] == (first == "O"):
                wins[index] = max(wins[to] for to in targets if value[to] == value[index])
            elif targets:
                wins[index] = wins[targets].mean()
        return wins


def solve_coded(game: CodedGame, first: Side) -> CodedSolution:
    """Solve the games that one side opens, or raise `TooLarge`."""
    if first not in game.solutions:
        with game.lock, activity(f"Solving {game}"):
            if first not in game.solutions:  # Another thread may have been at it.
                game.solutions[first] = CodedSolution(game, first)
    solution = game.solutions[first]
    assert isinstance(solution, CodedSolution)
    return solution


def _worth(result: str | None, first: Side) -> int:
    if result in (None, "draw"):
        return 0
    return 1 if result == first else -1


def _set_flags(graph: Graph, signs: NDArray[np.int64]) -> None:
    """Fill in the flags of a graph in which only the ends have values yet.

    A position's sign is the value that its side to move wants.
    """
    sources, targets = sources_of(graph.edge_start), graph.edge_target
    graph.flags[sources[graph.value[targets] == signs[sources]]] |= CAN_WIN
    # A side cannot pass here, so it counts as threatened if a move lets the other win.
    lets_win = (graph.flags[targets] == CAN_WIN) & (signs[targets] != signs[sources])
    graph.flags[sources[lets_win]] |= THREATENED


def _back_up(graph: Graph, signs: NDArray[np.int64]) -> NDArray[np.int32]:
    """Fill in the values from those of the ends, and return each position's distance to its end.

    A position is won once one of its moves is known to win, and lost once all are known to lose.
    The search is breadth first, so the first is the quickest win, and the last the slowest loss.
    """
    size = len(graph.value)
    by_target = np.argsort(graph.edge_target, kind="stable")
    sources = sources_of(graph.edge_start)[by_target].tolist()
    starts = np.searchsorted(graph.edge_target[by_target], np.arange(size + 1)).tolist()
    value, wanted = graph.value.tolist(), signs.tolist()
    open_moves = np.diff(graph.edge_start).tolist()
    distances = [0 if worth else -1 for worth in value]
    decided = np.flatnonzero(graph.value).tolist()
    for target in within_limits(decided):
        for source in sources[starts[target] : starts[target + 1]]:
            if value[source]:
                continue
            open_moves[source] -= 1
            if value[target] == wanted[source] or not open_moves[source]:
                value[source], distances[source] = value[target], distances[target] + 1
                decided.append(source)
    graph.value[:] = value
    return np.array(distances, np.int32)


def _iterated(
    graph: Graph, o_moves: NDArray[np.bool_], wins: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return `best_wins` by value iteration, which rises to them from the sure `wins`."""
    degrees = np.diff(graph.edge_start)
    going = degrees.nonzero()[0]
    starts = graph.edge_start[going]
    is_optimal = graph.value[graph.edge_target] == graph.value.repeat(degrees)
    for _ in range(_MOST_SWEEPS):
        ask_to_go_on()
        after = wins[graph.edge_target]
        best = np.maximum.reduceat(np.where(is_optimal, after, 0), starts)
        mean = np.add.reduceat(after, starts) / degrees[going]
        before, wins[going] = wins[going], np.where(o_moves[going], best, mean)
        if (wins[going] - before).max() <= _SETTLED:
            break
    return wins
