"""Tabular Q-learning and temporal-difference (TD) learning, compiled, on a game's position graph.

A value is 1 for a win, 0 for a draw and -1 for a loss. Q-learning keeps one for each edge, for the
side that moves. TD keeps one for each position, for the opener, since either side may move there.
In a game with loops, a training game that lasts too long is stopped, and counts as a draw.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from bpfiles.compiling import compiled
from bpfiles.errors import InvalidValue
from bpfiles.schema import Number, Schema, Whole, one_of
from games.board.compiled.solver import HALF
from games.board.game import Game
from games.board.solution import BoardSolution
from games.catalogue import GameField, load_game, solve
from games.coded.solution import CodedSolution
from games.graph import CAN_WIN
from games.solution import Solution
from gp.sections import setting
from players.baselines import MoveValues
from players.player import Seat, seats
from verification.play.engines import PolicyMoves
from verification.play.figures import BothSeats, Verification

_MOST_MOVES_WITH_LOOPS = 200


class _Positions(NamedTuple):
    """What learning needs of a `Solution`."""

    edge_start: NDArray[np.int32]
    edge_target: NDArray[np.int32]
    value: NDArray[np.int8]
    flags: NDArray[np.int8]
    opener_moves: NDArray[np.bool_]
    most_moves: int


class _Method(NamedTuple):
    """How to learn. The three rates are those of `LearnerSettings`."""

    is_q_learning: bool
    has_optimal_teacher: bool
    learning_rate: float
    exploration: float
    methodical: float


def _positions_of(solution: Solution) -> _Positions:
    """Return the arrays that `train` walks."""
    graph = solution.graph
    arrays = graph.edge_start, graph.edge_target, graph.value, graph.flags, solution.opener_moves
    return _Positions(*arrays, int(np.diff(graph.edge_start).max()))


def _most_moves(solution: Solution) -> int:
    """Return the length of the longest training game. It leaves time for the slowest forced win."""
    if isinstance(solution, CodedSolution) and solution.has_loops:
        return _MOST_MOVES_WITH_LOOPS + 2 * int(max(solution.distances))
    return solution.longest


def coverage_start(solution: BoardSolution) -> NDArray[np.float64]:
    """Return Li and Zhu's triplet-coverage difference of each position, for its last mover."""
    graph = solution.graph
    lead = np.full(solution.positions, -1.0)
    for line in solution.game.line_masks:
        lead[((graph.keys >> 32) & line) == 0] += 1
        lead[(graph.keys & HALF & line) == 0] -= 1
    plies = np.arange(len(graph.ply_start) - 1).repeat(np.diff(graph.ply_start))
    return np.where(plies % 2, lead, -lead) / 3


@compiled
def train(
    graph: _Positions,
    method: _Method,
    values: NDArray[np.float64],
    seats: NDArray[np.bool_],
    draws: NDArray[np.float64],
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
        while edge_start[position] < edge_start[position + 1] and plies < len(path):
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
        is_over = edge_start[position] == edge_start[position + 1]
        results[game] = value[position] if is_over else 0
        for ply in range(plies - 1, -1, -1):
            if not seats[game, sides[ply]]:
                continue
            entry = path[ply] if by_edge else edge_target[path[ply]]
            again = ply + 1  # The side's next move.
            while again < plies and sides[again] != sides[ply]:
                again += 1
            if again == plies:
                aim = float(-results[game] if sides[ply] else results[game])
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
        if self.start == "tcd" and not isinstance(self.game, Game):
            raise InvalidValue(f"tcd counts a board's lines, and {self.game} has none", "start")
        return self


class _Values:
    """The values for one graph. A board has one graph for both openers."""

    def __init__(
        self, settings: LearnerSettings, solution: Solution, random: np.random.Generator
    ) -> None:
        self.solution, graph = solution, solution.graph
        self.by_edge = settings.method == "q-learning"
        self.values = np.zeros(solution.positions)
        if settings.start == "tcd" and isinstance(solution, BoardSolution):
            self.values = coverage_start(solution)
        if self.by_edge:
            self.values = self.values[graph.edge_target]
        if settings.start == "random":
            self.values = random.uniform(-1, 1, len(self.values))
        if not self.by_edge:  # The first values are the last mover's, on a board.
            self.values *= np.where(solution.opener_moves, -1, 1)
        self.graph = _positions_of(solution)

    def move_values(self, index: int) -> dict[int, float]:
        """Return the value of each legal move, by its number, in the position with this index."""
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
        tables = {s: _Values(settings, s, self._random) for s in dict.fromkeys(solutions.values())}
        self._tables = {first: tables[solution] for first, solution in solutions.items()}
        self._longest = max(map(_most_moves, tables))
        self.play(0)  # Compiles now, outside the measured time.

    def play(self, games: int) -> NDArray[np.int8]:
        """Learn from more games, and return the opener's result in each."""
        settings = self._settings
        turns = np.arange(self._played, self._played + games) % 2 == 0
        opens = turns if settings.first == "both" else np.full(games, settings.first == "O")
        learns = np.column_stack((opens, ~opens)) | (settings.method == "td-self-play")
        draws, results = self._random.random((games, self._longest, 2)), np.empty(games, np.int8)
        method = _Method(
            settings.method == "q-learning",
            settings.teacher == "optimal",
            *map(float, (settings.learning_rate, settings.exploration, settings.methodical)),
        )
        for table in dict.fromkeys(self._tables.values()):
            openers = [first for first, own in self._tables.items() if own is table]
            chosen = np.isin(opens, [first == "O" for first in openers])
            found = train(table.graph, method, table.values, learns[chosen], draws[chosen])
            results[chosen] = found
        self._played += games
        return results

    def verify(self) -> BothSeats:
        """Return the exact figures of playing the best moves, with all their ties."""
        found = BothSeats()
        for first, table in self._tables.items():
            labels = Verification("learner", self._settings.game.name, first, "table", "exhaustive")
            found[first] = PolicyMoves(table.solution, first, table.best_moves).verified(labels)
        return found

    def table(self) -> MoveValues:
        """Return the values in the positions that its best moves can lead to."""
        saved: MoveValues = {}
        for first, table in self._tables.items():
            for index in PolicyMoves(table.solution, first, table.best_moves).places_of_decisions():
                position, values = table.solution.position(index, first), table.move_values(index)
                saved[position.key()] = {str(position.move(n)): values[n] for n in values}
        return saved
