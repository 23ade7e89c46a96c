"""Solving a game in Python, whose sides need not alternate or be alike."""

from __future__ import annotations

import hashlib
import json
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from bpfiles import InputError, activity, ask_to_go_on, note_progress
from games.arena import SIDES, Side
from games.board.compiled.solver import CAN_WIN, THREATENED, Graph
from games.board.size import TooLarge
from games.coded.game import MAX_STATES, CodedGame
from games.coded.position import CodedPosition, NamedMove, moves_leading_there
from games.solution import Solution, within_limits


class CodedSolution(Solution):
    """The games that one side opens. It finds the other side's when it is asked about them."""

    game: CodedGame

    def __init__(self, game: CodedGame, first: Side, order: list[CodedPosition]) -> None:
        self.first = first
        self._order = order
        self._indexes = {position.number: index for index, position in enumerate(order)}
        self.opener_moves = np.array([position.turn == first for position in order])
        targets = [
            [self._indexes[position.after(move).number] for move in position.moves()]
            for position in within_limits(order)
        ]
        value, flags = self._back_up(targets)
        graph = Graph(
            np.arange(len(order)),
            np.array([0, len(order)]),
            np.array([0, *accumulate(map(len, targets))], np.int32),
            np.array([number for row in targets for number in range(len(row))], np.int32),
            np.array([target for row in targets for target in row], np.int32),
            np.array(value, np.int8),
            np.array(flags, np.int8),
        )
        super().__init__(game, graph)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of every turn, move, result and fact. How the code is written does not count."""
        digest = hashlib.sha256(self.graph.edge_target.astype("<i4").tobytes())
        for position in within_limits(self._order):
            answers = list(map(str, position.moves())), position.result(), position.facts()
            digest.update(json.dumps(answers, sort_keys=True).encode())
        return digest.hexdigest()[:16]

    def opened_by(self, first: Side) -> CodedSolution:
        return solve_coded(self.game, first)

    def opener_at(self, position: CodedPosition) -> Side:
        number = self._number(position)
        return next(first for first in SIDES if number in self.opened_by(first)._indexes)

    def index(self, position: CodedPosition) -> int:
        return self._indexes[self._number(position)]

    def _number(self, position: CodedPosition) -> int:
        if position.game is not self.game:
            raise InputError(f"{position.game} has changed, or is another game; load it again")
        return position.number

    def position(self, index: int, first: Side = "X") -> CodedPosition:
        return self._order[index]

    def best_wins(self, first: Side) -> NDArray[np.float64]:
        seat = self.opened_by(first)
        value = seat.graph.value
        wins = (value == (1 if first == "O" else -1)).astype(np.float64)
        for index in within_limits(reversed(range(seat.positions))):
            targets = list(seat.successors(index).values())
            if targets and seat.opener_moves[index] == (first == "O"):
                wins[index] = max(wins[to] for to in targets if value[to] == value[index])
            elif targets:
                wins[index] = wins[targets].mean()
        return wins

    def _back_up(self, targets: list[list[int]]) -> tuple[list[int], list[int]]:
        value, flags = [0] * len(targets), [0] * len(targets)
        signs = [1 if moves else -1 for moves in self.opener_moves]
        for index in within_limits(reversed(range(len(targets)))):
            sign, row = signs[index], targets[index]
            if not row:
                result = self._order[index].result()
                value[index] = 0 if result == "draw" else 1 if result == self.first else -1
                continue
            value[index] = sign * max(sign * value[to] for to in row)
            if any(not targets[to] and value[to] == sign for to in row):
                flags[index] |= CAN_WIN
            # A side cannot pass here, so it counts as threatened if a move lets the other win.
            if any(flags[to] & CAN_WIN and signs[to] != sign for to in row):
                flags[index] |= THREATENED
        return value, flags


def solve_coded(game: CodedGame, first: Side) -> CodedSolution:
    """Solve the games that one side opens, or raise `TooLarge`."""
    if first not in game.solutions:
        with game.lock, activity(f"Solving {game}"):
            if first not in game.solutions:  # Another thread may have been at it.
                game.solutions[first] = _solution(game, first)
    if not game.solutions[first]:
        raise TooLarge(game, f"{MAX_STATES:,} states")
    solution: CodedSolution = game.solutions[first]
    return solution


def _solution(game: CodedGame, first: Side) -> CodedSolution | None:
    game.is_being_solved = True
    try:
        order = _in_order(game.start(first))
    finally:
        game.is_being_solved = False
    if order is None:
        return None
    game.examine(first, order)
    return CodedSolution(game, first, order)


def _in_order(start: CodedPosition) -> list[CodedPosition] | None:
    """Return all positions, each before those that it leads to; `None` if they are too many."""
    finished: dict[int, CodedPosition] = {}
    line: list[NamedMove] = []
    depths, path = {start.number: 0}, [(start, iter(start.moves()))]
    while path:
        position, moves = path[-1]
        if (move := next(moves, None)) is None:
            finished[position.number] = path.pop()[0]
            del depths[position.number], line[-1:]
        elif (child := position.after(move)).number in depths:
            loop = ", ".join(map(str, [*line[depths[child.number] :], move]))
            problem = f"returns to an earlier state by {loop}, so a game might never end"
            fault = start.game.code.fault("play", problem)
            advice = "count the moves in the state, and end the game at a limit"
            if start.game.reference:
                advice = "bpevo can play such a game, but not solve it"
            raise InputError(
                f"{fault}; {advice}\n" + moves_leading_there(line[: depths[child.number]])
            )
        elif child.number not in finished:
            depths[child.number] = len(path)
            line.append(move)
            path.append((child, iter(child.moves())))
            if len(finished) + len(path) > MAX_STATES:
                return None
            ask_to_go_on()
            note_progress(len(finished) + len(path), "states")
    return list(reversed(finished.values()))
