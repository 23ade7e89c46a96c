"""All of O's moves in some solved games, with their facts and what the solution says of each."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.arena import Arena, Side, State, Value
from games.board.game import Game
from games.catalogue import solution_of
from games.coded.game import CodedPosition
from games.coded.solution import CodedSolution
from gp.rule_lists.vocabulary import SubjectTerms
from players.conditions import MOVE, Condition, Fact, Measure, Operand, columns

_LARGE = 2**40
"""Beyond this, a sum of 64-bit numbers could overflow."""
_ROUNDING = 1e-12
_Ranked = tuple[list[Any], NDArray[np.unsignedinteger]]


class SeatedGraph(NamedTuple):
    """All games in all seats as one graph. Its positions are numbered from seat to seat."""

    roots: NDArray[np.int64]
    edge_start: NDArray[np.int64]
    edge_target: NDArray[np.int64]
    move_start: NDArray[np.int64]
    """Like `edge_start`, but counting only O's edges, which are the table's moves."""
    value: NDArray[np.int64]
    """For each position, 1 if O wins with best play, 0 for a draw, and -1 if X wins."""
    has_loops: bool
    """Without loops, every edge leads to a later position."""


class MoveTable:
    """A row for each move of O's, from the position in `sources` to the one in `targets`.

    The games are all boards, or all in Python. Rules can read only the facts that they share.
    """

    def __init__(self, games: Sequence[Arena], seats: Sequence[Side]) -> None:
        self.games, self.game = games, games[0]
        self._solutions = [
            (first, solution_of(game).opened_by(first))
            for game, first in itertools.product(games, seats)
        ]
        self.positions: list[State] = []
        roots, degrees, targets, turns, values = [], [], [], [], []
        for first, solution in self._solutions:
            roots.append(len(self.positions))
            self.positions += [solution.position(n, first) for n in range(solution.positions)]
            degrees.append(np.diff(solution.graph.edge_start))
            targets.append(solution.graph.edge_target.astype(np.int64) + roots[-1])
            turns.append(solution.opener_moves == (first == "O"))
            values.append(solution.graph.value if first == "O" else -solution.graph.value)
        degree, is_own = np.concatenate(degrees), np.concatenate(turns)
        own_degree = np.where(is_own, degree, 0)
        self.graph = SeatedGraph(
            roots=np.array(roots, np.int64),
            edge_start=np.append(0, degree.cumsum()),
            edge_target=np.concatenate(targets),
            move_start=np.append(0, own_degree.cumsum()),
            value=np.concatenate(values).astype(np.int64),
            has_loops=any(solution.has_loops for _, solution in self._solutions),
        )
        self.sources = np.arange(len(is_own)).repeat(own_degree)
        self.targets = self.graph.edge_target[is_own.repeat(degree)]
        self.optimal: NDArray[np.bool_] = np.equal(*self.graph.value[[self.sources, self.targets]])
        """For each move, whether it keeps the value of its position."""
        self.moves = len(self.sources)
        self.words = self.moves // 64 + 1
        self._actions = [move for n in is_own.nonzero()[0] for move in self.positions[n].moves()]
        self._bits = lru_cache(maxsize=4096)(self._bits_of)
        self.ranked: Callable[[SubjectTerms], _Ranked] = lru_cache(maxsize=256)(self._ranked)
        self.column: Callable[[Any], NDArray[Any]] = lru_cache(maxsize=256)(self._column)
        self.distinct = lru_cache(maxsize=64)(self._distinct)

    def keeping(self, goal: str) -> NDArray[np.bool_]:
        """Return for each move whether it keeps a goal, or what can still be had of it."""
        keeps: NDArray[np.bool_] = self.graph.value[self.targets] >= self._wanted(goal)
        return keeps

    def delaying(self, goal: str) -> NDArray[np.bool_]:
        """Return for each move whether it keeps a win that a goal asks for, and comes no nearer.

        Only where there are loops can such moves put the win off for ever.
        """
        if not self.graph.has_loops:
            return np.zeros(self.moves, np.bool_)
        solutions = [own for _, own in self._solutions if isinstance(own, CodedSolution)]
        distances = np.concatenate([solution.distances for solution in solutions])
        is_no_nearer = distances[self.targets] >= distances[self.sources]
        delays: NDArray[np.bool_] = self.optimal & (self._wanted(goal) > 0) & is_no_nearer
        return delays

    def _wanted(self, goal: str) -> NDArray[np.int64]:
        """Return for each move the least value that a goal asks it to leave."""
        roots, value = self.graph.roots, self.graph.value
        if goal == "optimal":
            return value[self.sources]
        wanted = value[roots[np.searchsorted(roots, self.sources, side="right") - 1]]
        if goal == "never-loses":
            wanted = np.minimum(wanted, 0)
        return np.minimum(wanted, value[self.sources])

    def regrets(self) -> NDArray[np.float64]:
        """Return for each optimal move how much of the best chance to win it gives away."""
        best = np.concatenate([own.best_wins(first) for first, own in self._solutions])
        lost = best[self.sources] - best[self.targets]
        return np.where(self.optimal & (lost > _ROUNDING), lost, 0.0)

    @cached_property
    def fact_names(self) -> list[str]:
        """The facts that every game states, with one kind of value. On boards, the user's own."""
        first, *others = self.games
        names = first.own_fact_names if isinstance(first, Game) else first.fact_names
        return [
            name
            for name in names
            if all(game.kind_of_fact(name) is first.kind_of_fact(name) for game in others)
        ]

    def numeric_facts(self) -> list[str]:
        """Return the facts of positions that are numbers with more than two values."""
        return [
            name
            for name, values in self.facts.items()
            if self.game.kind_of_fact(name) is int and len(np.unique(values)) > 2
        ]

    def meeting(self, conditions: Iterable[Condition]) -> bytes:
        """Return a bit for each move that meets all the conditions, in `words` of 64."""
        bits = (1 << 64 * self.words) - 1
        for condition in conditions:
            bits &= self._bits(condition)
        return bits.to_bytes(8 * self.words, "little")

    def _bits_of(self, condition: Condition) -> int:
        values, ranks = self.ranked(condition.terms)
        holds = np.array([condition.accepts(value) for value in values], np.bool_)
        return int.from_bytes(np.packbits(holds[ranks], bitorder="little").tobytes(), "little")

    def _ranked(self, subject: SubjectTerms) -> _Ranked:
        """Return the values that a subject takes, in rising order, and the index of each move's."""
        values, ranks = np.unique(columns.total(subject, self.column), return_inverse=True)
        return values.tolist(), ranks.astype(np.min_scalar_type(len(values)))

    def _column(self, operand: Operand) -> NDArray[Any]:
        """Return each move's value of a fact, a measure or a formula."""
        if isinstance(operand, Measure):
            rows, numbers = self.distinct(operand.fact)
            return _array([operand.of_value(row) for row in rows])[numbers]
        if not isinstance(operand, Fact):
            return columns.values(operand, self.column)
        # A board's facts are those of a move, and other games' those of a position.
        if isinstance(self.game, Game) or operand == MOVE:
            pairs = zip(self.sources.tolist(), self._actions, strict=True)
            return _array([operand.of(self.positions[source], move) for source, move in pairs])
        return self.facts[operand.name][self.sources if operand.time == "now" else self.targets]

    def _distinct(self, fact: Fact) -> tuple[list[Value], NDArray[np.intp]]:
        """Return the values that a fact takes, in no order, and the index of each move's."""
        numbers: dict[Value, int] = {}
        found = [numbers.setdefault(value, len(numbers)) for value in self.column(fact).tolist()]
        return list(numbers), np.array(found, np.intp)

    @cached_property
    def facts(self) -> dict[str, NDArray[Any]]:
        """For each of the `fact_names`, its value in each position. Not for boards."""
        facts = [one.facts() for one in self.positions if isinstance(one, CodedPosition)]
        return {name: _array([own[name] for own in facts]) for name in self.fact_names}


def _array(values: list[Value]) -> NDArray[Any]:
    if all(isinstance(value, int) and abs(value) < _LARGE for value in set(values)):
        return np.array(values)
    return np.fromiter(values, object, len(values))  # `np.array` would take rows apart.


@lru_cache(maxsize=2)
def table_of(games: tuple[Arena, ...], seats: tuple[Side, ...]) -> MoveTable:
    """Return the table of some games, which the runs of a batch share."""
    return MoveTable(games, seats)
