"""One tabular learner in training."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from bpevo.experiments import learning
from bpfiles import Number, Problem, Schema, Whole, one_of
from games import GameField, Solution, load_game, solve
from gp import setting
from players import Seat, Table, seats
from verification import BothSeats, Policy, Verification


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

    @model_validator(mode="after")
    def _start_fits(self) -> LearnerSettings:
        if self.start == "tcd" and not self.game.cells:
            raise Problem(f"tcd counts a board's lines, and {self.game} has none", "start")
        return self


class _Table:
    """The values for one graph. A board has one graph for both openers."""

    def __init__(self, settings: LearnerSettings, solution: Solution, random: Any) -> None:
        self.solution, graph = solution, solution.graph
        self.by_edge = settings.method == "q-learning"
        self.values = np.zeros(solution.positions)
        if settings.start == "tcd":
            self.values = learning.coverage_start(solution)
        if self.by_edge:
            self.values = self.values[graph.edge_target]
        if settings.start == "random":
            self.values = random.uniform(-1, 1, len(self.values))
        if not self.by_edge:  # The first values are the last mover's, on a board.
            self.values *= np.where(solution.opener_moves, -1, 1)
        self.graph = learning.graph_of(solution)

    def move_values(self, index: int) -> dict[int, float]:
        """Return the value of each legal move, by its number, at a place in the graph."""
        graph = self.solution.graph
        edges = slice(*graph.edge_start[index : index + 2])
        sign = 1 if self.by_edge or self.solution.opener_moves[index] else -1
        values = self.values[edges if self.by_edge else graph.edge_target[edges]] * sign + 0.0
        return dict(zip(graph.edge_move[edges].tolist(), values.tolist(), strict=True))

    def best_moves(self, index: int) -> list[int]:
        """Return the numbers of the moves with the highest value."""
        values = self.move_values(index)
        best = max(values.values())
        return [move for move, value in values.items() if value == best]


class Learner:
    """A table of values, the games that improve it, and its verification as a greedy player."""

    def __init__(self, settings: LearnerSettings) -> None:
        self._settings = settings
        self._random = np.random.default_rng(settings.seed)
        self._played = 0
        solutions = {
            first: solve(settings.game).opened_by(first) for first in seats(settings.first)
        }
        tables = {s: _Table(settings, s, self._random) for s in dict.fromkeys(solutions.values())}
        self._tables = {first: tables[solution] for first, solution in solutions.items()}
        self._longest = max(solution.longest for solution in tables)
        self.play(0)  # Compiles now, outside the measured time.

    def play(self, games: int) -> NDArray[np.int8]:
        """Learn from more games, and return the opener's result in each."""
        settings = self._settings
        turns = np.arange(self._played, self._played + games) % 2 == 0
        opens = turns if settings.first == "both" else np.full(games, settings.first == "O")
        learns = np.column_stack((opens, ~opens)) | (settings.method == "td-self-play")
        draws, results = self._random.random((games, self._longest, 2)), np.empty(games, np.int8)
        method = learning.Method(
            settings.method == "q-learning",
            settings.teacher == "optimal",
            *map(float, (settings.learning_rate, settings.exploration, settings.methodical)),
        )
        for table in dict.fromkeys(self._tables.values()):
            chosen = np.isin(opens, [side == "O" for side, t in self._tables.items() if t is table])
            found = learning.train(table.graph, method, table.values, learns[chosen], draws[chosen])
            results[chosen] = found
        self._played += games
        return results

    def verify(self) -> BothSeats:
        """Return the exact figures of playing the best moves, with all their ties."""
        found = BothSeats()
        for first, table in self._tables.items():
            labels = Verification("learner", self._settings.game.name, first, "table", "exhaustive")
            found[first] = Policy(table.solution, first, table.best_moves).verified(labels)
        return found

    def table(self) -> Table:
        """Return the values in the positions that its best moves can lead to."""
        saved: Table = {}
        for first, table in self._tables.items():
            for place in Policy(table.solution, first, table.best_moves).places_of_decisions():
                position, values = table.solution.position(place, first), table.move_values(place)
                saved[position.key()] = {str(position.move(n)): values[n] for n in values}
        return saved
