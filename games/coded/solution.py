"""Solving a game in Python, by backward induction over its positions in topological order.

Its sides need not alternate or be alike, so each opener has a graph of its own.
"""

from __future__ import annotations

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import activity
from bpfiles.errors import InputError
from games.arena import Side, State, within_limits
from games.coded.game import CodedGame, CodedPosition
from games.graph import CAN_WIN, THREATENED, Graph
from games.solution import Solution


class CodedSolution(Solution):
    """The `Solution` of the games that one side opens. It finds the other side's when asked."""

    game: CodedGame

    def __init__(self, game: CodedGame, first: Side) -> None:
        self._indexes = game.positions(first)
        self._order = order = list(self._indexes)
        targets = [
            [self._indexes[position.after(move)] for move in position.moves()]
            for position in within_limits(order)
        ]
        value, flags = _back_up(order, targets, first)
        graph = Graph(
            np.arange(len(order)),
            np.array([0, len(order)]),
            np.array([0, *accumulate(map(len, targets))], np.int32),
            np.array([number for row in targets for number in range(len(row))], np.int32),
            np.array([target for row in targets for target in row], np.int32),
            np.array(value, np.int8),
            np.array(flags, np.int8),
        )
        super().__init__(game, graph, np.array([position.turn == first for position in order]))

    def opened_by(self, first: Side) -> Solution:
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

    def best_wins(self, first: Side) -> NDArray[np.float64]:
        seat = self.opened_by(first)
        value = seat.graph.value
        wins: NDArray[np.float64] = (value == (1 if first == "O" else -1)).astype(np.float64)
        for index in within_limits(reversed(range(seat.positions))):
            targets = list(seat.successors(index).values())
            if targets and seat.opener_moves[index] == (first == "O"):
                wins[index] = max(wins[to] for to in targets if value[to] == value[index])
            elif targets:
                wins[index] = wins[targets].mean()
        return wins


def solve_coded(game: CodedGame, first: Side) -> Solution:
    """Solve the games that one side opens, or raise `TooLarge`."""
    if first not in game.solutions:
        with game.lock, activity(f"Solving {game}"):
            if first not in game.solutions:  # Another thread may have been at it.
                game.solutions[first] = CodedSolution(game, first)
    return game.solutions[first]


def _back_up(
    order: list[CodedPosition], targets: list[list[int]], first: Side
) -> tuple[list[int], list[int]]:
    """Return each position's value and flags, from those of the positions that it leads to."""
    value, flags = [0] * len(order), [0] * len(order)
    signs = [1 if position.turn == first else -1 for position in order]
    for index in within_limits(reversed(range(len(order)))):
        sign, row = signs[index], targets[index]
        if not row:
            result = order[index].result()
            if result != "draw":
                value[index] = 1 if result == first else -1
            continue
        value[index] = sign * max(sign * value[to] for to in row)
        if any(not targets[to] and value[to] == sign for to in row):
            flags[index] |= CAN_WIN
        # A side cannot pass here, so it counts as threatened if a move lets the other win.
        if any(flags[to] & CAN_WIN and signs[to] != sign for to in row):
            flags[index] |= THREATENED
    return value, flags
