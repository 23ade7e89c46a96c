"""One tabular learner in training."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from bpfiles.schema import Number, Schema, Whole, one_of
from games import Move, load_game, solve
from games.catalogue import GameField
from games.game import Side, other
from games.solution import Solution
from gp.settings import setting
from players import learning
from players.model import seats
from players.reader import Seat
from players.tables import Table, board_key
from verification.analysis import Budget, analyse, visits
from verification.figures import BothSeats, Verification


class LearnerSettings(Schema):
    """How a table is learned."""

    game: GameField = setting(
        load_game("tic-tac-toe"), "The game. It must be one that can be solved."
    )
    first: Seat = setting("X", "Who opens: X, O or both. The learner is O.")
    seed: Whole = setting(1, "The same seed gives the same table.", 0)
    method: Annotated[str, one_of("method", "q-learning", "td-mix", "td-self-play")] = setting(
        "td-mix", "q-learning or td-mix against the teacher, or td-self-play."
    )
    start: Annotated[str, one_of("start", "zero", "random", "tcd")] = setting(
        "zero", "First values: zero, random from -1 to 1, or tcd (triplet coverage)."
    )
    learning_rate: Number = setting(0.1, "How far a value moves towards its target.", 0, 1)
    exploration: Number = setting(0.1, "The share of the learner's moves that are random.", 0, 1)
    methodical: Number = setting(0.5, "The share of the teacher's moves that are not random.", 0, 1)
    teacher: Annotated[str, one_of("teacher", "tactical", "optimal")] = setting(
        "tactical", "Those moves: tactical (win at once, else allow no win at once) or optimal."
    )


class Learner:
    """A table of values, the games that improve it, and its verification as a greedy player."""

    def __init__(self, settings: LearnerSettings) -> None:
        self._settings = settings
        self._solution = solution = solve(settings.game)
        self._random = np.random.default_rng(settings.seed)
        self._played = 0
        self._by_edge = settings.method == "q-learning"
        self._values = np.zeros(solution.positions)
        if settings.start == "tcd":
            self._values = learning.coverage_start(solution)
        if self._by_edge:
            self._values = self._values[solution.graph.edge_target]
        if settings.start == "random":
            self._values = self._random.uniform(-1, 1, len(self._values))
        self.play(0)  # Compiles now, outside the measured time.

    def play(self, games: int) -> NDArray[np.int8]:
        """Learn from more games, and return the opener's result in each."""
        settings, graph = self._settings, self._solution.graph
        turns = np.arange(self._played, self._played + games) % 2 == 0
        opens = turns if settings.first == "both" else np.full(games, settings.first == "O")
        learns = np.column_stack((opens, ~opens)) | (settings.method == "td-self-play")
        results = np.empty(games, np.int8)
        learning.train(
            (graph.edge_start, graph.edge_target, graph.value, graph.flags),
            self._values,
            learning.Q_LEARNING if self._by_edge else learning.TEMPORAL_DIFFERENCE,
            learns,
            (
                float(settings.learning_rate),
                float(settings.exploration),
                float(settings.methodical),
            ),
            learning.OPTIMAL if settings.teacher == "optimal" else learning.TACTICAL,
            self._random.random((games, settings.game.longest, 2)),
            results,
        )
        self._played += games
        return results

    def move_values(self, index: int) -> dict[int, float]:
        """Return the value of each legal move, by its number, at a place in the graph."""
        graph = self._solution.graph
        edges = slice(*graph.edge_start[index : index + 2])
        values = self._values[edges if self._by_edge else graph.edge_target[edges]]
        return dict(zip(graph.edge_move[edges].tolist(), values.tolist(), strict=True))

    def verify(self) -> BothSeats:
        """Return the exact figures of playing the best moves, with all their ties."""
        found = BothSeats()
        for first in seats(self._settings.first):
            labels = Verification("learner", self._settings.game.name, first, "table", "exhaustive")
            tally = analyse(_Greedy(self, self._solution, first), self._solution, first, Budget())
            found[first] = labels.with_tally(tally)
        return found

    def table(self) -> Table:
        """Return the values in the positions that its best moves can lead to."""
        table: Table = {}
        for first in seats(self._settings.first):
            for visit, turn, options in visits(
                _Greedy(self, self._solution, first), self._solution, first, Budget()
            ):
                if turn == "O" and options:
                    values = self.move_values(visit.position).items()
                    key = board_key(self._solution.position(visit.position, first))
                    table[key] = {
                        str(Move.numbered("O", number)): value for number, value in values
                    }
        return table


class _Greedy:
    """A learner's conduct. A node is a place in the graph, and the side to move."""

    def __init__(self, learner: Learner, solution: Solution, first: Side) -> None:
        self.start: Hashable = (0, first)
        self._learner = learner
        self._solution = solution
        self._first = first

    def options(self, node: tuple[int, Side]) -> dict[int, tuple[int, Side]]:
        index, turn = node
        targets = self._solution.successors(index)
        if turn == "O" and targets:
            values = self._learner.move_values(index)
            best = max(values.values())
            targets = {move: to for move, to in targets.items() if values[move] == best}
        return {move: (to, other(turn)) for move, to in targets.items()}

    def result(self, node: tuple[int, Side]) -> str | None:
        return ("draw", self._first, other(self._first))[self._solution.graph.value[node[0]]]
