"""All of O's moves in a solved game, with what a rule can see of each and whether it is right."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles import activity, ask_to_go_on
from games import Arena, Side, solve
from gp.lines.vocabulary import tests_for
from players import COMPARISONS, MOVE, Condition, Fact

Terms = tuple[tuple[int, Fact], ...]
_MOST_FACTS_IN_PAIRS = 12
# Beyond this, a sum of 64-bit numbers could overflow.
_LARGE = 2**40


class Rule(NamedTuple):
    """Requests each move that meets all its conditions."""

    text: str
    conditions: tuple[Condition, ...]
    size: int
    moves: bytes
    """A bit for each of the table's moves, in words of 64."""


Rules = tuple[Rule, ...]
"""A genome. In each position, the first rule that matches any move decides."""


class Column(NamedTuple):
    """A fact, or a sum or difference of two, with the values that it takes, in rising order."""

    terms: Terms
    values: list[Any]


class Graph(NamedTuple):
    """The games of all seats in one graph, whose places are numbered from seat to seat."""

    roots: NDArray
    edge_start: NDArray
    edge_target: NDArray
    move_start: NDArray
    """Like `edge_start`, but counting only O's edges, which are the table's moves."""
    right: NDArray
    """For each move, whether it keeps the position's value."""
    won: NDArray
    """For each place, whether O wins from there."""


class Table:
    """`ranks[move, column]` is the index of a move's value among the column's values."""

    def __init__(self, game: Arena, seats: Sequence[Side]) -> None:
        self.game = game
        self.solutions = [solve(game).opened_by(first) for first in seats]
        pairs = list(zip(self.solutions, seats, strict=True))
        self.positions = [s.position(n, first) for s, first in pairs for n in range(s.positions)]
        roots = np.cumsum([0, *[solution.positions for solution in self.solutions]])[:-1]
        degrees = np.concatenate([np.diff(s.graph.edge_start) for s in self.solutions])
        targets = np.concatenate(
            [s.graph.edge_target + root for s, root in zip(self.solutions, roots, strict=True)]
        )
        own = np.concatenate([s.opener_moves == (first == "O") for s, first in pairs])
        value = np.concatenate([s.graph.value * (1 if first == "O" else -1) for s, first in pairs])
        self.sources = np.arange(len(own)).repeat(degrees * own)
        self.targets = targets[own.repeat(degrees)]
        edge_start, move_start = (np.append(0, d.cumsum()) for d in (degrees, degrees * own))
        right = value[self.sources] == value[self.targets]
        self.graph = Graph(roots, edge_start, targets, move_start, right, value > 0)
        self.words = len(right) // 64 + 1
        self._moves = [move for n in own.nonzero()[0] for move in self.positions[n].moves()]
        self._bits = lru_cache(maxsize=4096)(self._bits_of)
        self._ranked = lru_cache(maxsize=256)(self._ranks_of)
        self.columns, self.ranks = self._distinct_columns()

    def rule(self, conditions: Sequence[Condition]) -> Rule:
        """Return the rule with these conditions, put in a standard order."""
        ordered = tuple(sorted(dict.fromkeys(conditions), key=_spelled))
        bits = (1 << 64 * self.words) - 1
        for condition in ordered:
            bits &= self._bits(condition)
        size = 1 + sum([len(condition.terms) for condition in ordered])
        moves = bits.to_bytes(8 * self.words, "little")
        return Rule(" and ".join(map(_spelled, ordered)), ordered, size, moves)

    def moves_at(self, place: int) -> NDArray[np.intp]:
        """Return O's moves at a place; none if it is not O's turn."""
        return np.arange(*self.graph.move_start[place : place + 2])

    def _bits_of(self, condition: Condition) -> int:
        values, ranks = self._ranked(condition.terms)
        holds = np.array([COMPARISONS[condition.comparison](v, condition.value) for v in values])
        return int.from_bytes(np.packbits(holds[ranks] > 0, bitorder="little").tobytes(), "little")

    def _ranks_of(self, terms: Terms) -> tuple[list[Any], NDArray]:
        found = [self._of(fact) for _, fact in terms]
        if len(terms) > 1 or terms[0][0] != 1:
            exact = object if max(abs(weight) for weight, _ in terms) > 1 else int
            pairs = zip(terms, found, strict=True)
            found = [sum(np.array([weight], exact) * each for (weight, _), each in pairs)]  # type: ignore[list-item]
        values, ranks = np.unique(found[0], return_inverse=True)
        return values.tolist(), ranks.astype(np.min_scalar_type(len(values)))

    def _of(self, fact: Fact) -> NDArray:
        if fact == MOVE:
            return _array([move.name for move in self._moves])
        return self._facts[fact.name][self.sources if fact.time == "now" else self.targets]

    @cached_property
    def _facts(self) -> dict[str, NDArray]:
        return {
            name: _array([position.facts()[name] for position in self.positions])
            for name in self.game.fact_names
        }

    def _distinct_columns(self) -> tuple[list[Column], NDArray]:
        """Leave out what is constant, and what sorts the moves just as an earlier column does."""
        columns: list[Column] = []
        kept: dict[bytes, NDArray] = {}
        with activity("Listing the facts of every move"):
            for terms in self._subjects():
                values, ranks = self._ranked(terms)
                ask_to_go_on(3 * ranks.nbytes)
                mirrored = (max(len(values), 1) - 1 - ranks).tobytes()
                is_new = len(values) > 1 and ranks.tobytes() not in kept and mirrored not in kept
                if is_new or not columns:
                    kept[ranks.tobytes()] = ranks
                    columns.append(Column(terms, values))
        return columns, np.column_stack(list(kept.values()))

    def _subjects(self) -> Iterator[Terms]:
        yield ((1, MOVE),)
        times = ("now", "after")
        yield from (((1, Fact(name, time)),) for time in times for name in self._facts)
        numbers = [
            name
            for name, values in self._facts.items()
            if not isinstance(values[0], str) and len(np.unique(values)) > 2
        ]
        yield from (((1, Fact(name, "after")), (-1, Fact(name))) for name in numbers)
        for a, b in combinations(numbers[:_MOST_FACTS_IN_PAIRS], 2):
            yield from (((1, Fact(a, t)), (sign, Fact(b, t))) for t in times for sign in (1, -1))


class BoardTable(Table):
    """On a board, facts are those of a move: the user's own, and those of the search on lines."""

    game: Any

    def _of(self, fact: Fact) -> NDArray:
        pairs = zip(self.sources.tolist(), self._moves, strict=True)
        return _array([fact.of(self.positions[place], move) for place, move in pairs])

    def _subjects(self) -> Iterator[Terms]:
        yield from (((1, Fact(name)),) for name in self.game.own_fact_names)
        yield from dict.fromkeys(test.terms for test in tests_for([self.game]))


@lru_cache(maxsize=2)
def table_of(game: Arena, seats: tuple[Side, ...]) -> Table:
    """Return the table, which the runs of a batch share."""
    return (BoardTable if game.cells else Table)(game, seats)


_spelled = lru_cache(maxsize=4096)(Condition.__str__)


def _array(values: list[Any]) -> NDArray:
    is_small = all(not isinstance(value, str) and abs(value) < _LARGE for value in set(values))
    return np.array(values, None if is_small else object)
