"""All of O's moves in some solved games, with their facts and what the solution says of each."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.arena import Arena, Side, State, Value
from games.board.game import Game
from games.catalogue import solution_of
from games.coded.game import CodedPosition
from gp.rule_lists.vocabulary import Subject
from players.conditions import MOVE, Condition, Fact

_LARGE = 2**40
"""Beyond this, a sum of 64-bit numbers could overflow."""
_ROUNDING = 1e-12


class SeatedGraph(NamedTuple):
    """All games in all seats as one graph. Its positions are numbered from seat to seat."""

    roots: NDArray[np.int64]
    edge_start: NDArray[np.int64]
    edge_target: NDArray[np.int64]
    move_start: NDArray[np.int64]
    """Like `edge_start`, but counting only O's edges, which are the table's moves."""
    value: NDArray[np.int64]
    """For each position, 1 if O wins with best play, 0 for a draw, and -1 if X wins."""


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
        )
        self.sources = np.arange(len(is_own)).repeat(own_degree)
        self.targets = self.graph.edge_target[is_own.repeat(degree)]
        self.optimal: NDArray[np.bool_] = np.equal(*self.graph.value[[self.sources, self.targets]])
        """For each move, whether it keeps the value of its position."""
        self.moves = len(self.sources)
        self.words = self.moves // 64 + 1
        self._actions = [move for n in is_own.nonzero()[0] for move in self.positions[n].moves()]
        self._bits = lru_cache(maxsize=4096)(self._bits_of)
        self.ranked = lru_cache(maxsize=256)(self._ranked)

    def keeping(self, goal: str) -> NDArray[np.bool_]:
        """Return for each move whether it keeps a goal, or what can still be had of it."""
        if goal == "optimal":
            return self.optimal
        roots, value = self.graph.roots, self.graph.value
        wanted = value[roots[np.searchsorted(roots, self.sources, side="right") - 1]]
        if goal == "never-loses":
            wanted = np.minimum(wanted, 0)
        keeps: NDArray[np.bool_] = value[self.targets] >= np.minimum(wanted, value[self.sources])
        return keeps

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
            for name, values in self._facts.items()
            if not isinstance(values[0], str) and len(np.unique(values)) > 2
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

    def _ranked(self, subject: Subject) -> tuple[list[Any], NDArray[np.unsignedinteger]]:
        """Return the values that a subject takes, in rising order, and the index of each move's."""
        if len(subject) == 1 and subject[0][0] == 1:
            total = self._values_of(subject[0][1])
        else:
            exact = object if max(abs(weight) for weight, _ in subject) > 1 else int
            total = np.zeros(self.moves, exact)
            for weight, fact in subject:
                total = total + np.array([weight], exact) * self._values_of(fact)
        values, ranks = np.unique(total, return_inverse=True)
        return values.tolist(), ranks.astype(np.min_scalar_type(len(values)))

    def _values_of(self, fact: Fact) -> NDArray[Any]:
        # A board's facts are those of a move, and other games' those of a position.
        if isinstance(self.game, Game) or fact == MOVE:
            pairs = zip(self.sources.tolist(), self._actions, strict=True)
            return _array([fact.of(self.positions[source], move) for source, move in pairs])
        return self._facts[fact.name][self.sources if fact.time == "now" else self.targets]

    @cached_property
    def _facts(self) -> dict[str, NDArray[Any]]:
        facts = [one.facts() for one in self.positions if isinstance(one, CodedPosition)]
        return {name: _array([own[name] for own in facts]) for name in self.fact_names}


def _array(values: list[Value]) -> NDArray[Any]:
    is_small = all(not isinstance(value, str) and abs(value) < _LARGE for value in set(values))
    return np.array(values, None if is_small else object)
