"""The tests on a solved game's facts, each as a range of ranks in one column of its table."""

from __future__ import annotations

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import activity, ask_to_go_on
from games.arena import Arena, Side
from games.board.game import Game
from gp.rule_lists.boards import board_tests
from gp.rule_lists.move_table import MoveTable
from gp.rule_lists.vocabulary import (
    NEGATED,
    GivenTest,
    Literal,
    Omissions,
    Rule,
    Subject,
    Vocabulary,
    negation,
    number_of,
)
from players.conditions import MOVE, Condition, Fact

_MOST_FACTS_IN_PAIRS = 12
_MOST_CONSTANTS_FOR_A_SUM = 64
_WEIGHT_OF_A_SUM = 0.25
"""There are many sums, and they read less well, so each is drawn less often than a single fact."""


def _subjects(table: MoveTable) -> Iterator[tuple[str, Subject]]:
    """Yield what can be compared with a constant, the plainest first, each with its family."""
    if isinstance(table.game, Game):
        for name in table.fact_names:
            yield "own facts", ((1, Fact(name)),)
        return
    yield "move", ((1, MOVE),)
    times, numbers = ("now", "after"), table.numeric_facts()
    for time in times:
        for name in table.fact_names:
            yield "facts", ((1, Fact(name, time)),)
    for name in numbers:
        yield "changes", ((1, Fact(name, "after")), (-1, Fact(name)))
    for one, other in combinations(numbers[:_MOST_FACTS_IN_PAIRS], 2):
        for time in times:
            for sign in (1, -1):
                yield "sums", ((1, Fact(one, time)), (sign, Fact(other, time)))


def _tests_on(table: MoveTable, subject: Subject, family: str) -> list[GivenTest]:
    """Return tests that the subject equals each of its values, and that it reaches each."""
    values, ranks = table.ranked(subject)
    if len(values) < 2:
        return []
    pairs = []
    if len(values) == 2:
        pairs.append((Condition(subject, "==", values[1]), Condition(subject, "==", values[0])))
    else:
        if len(subject) > 1:
            commonest = np.argsort(-np.bincount(ranks), kind="stable")[:_MOST_CONSTANTS_FOR_A_SUM]
            values = [values[rank] for rank in sorted(commonest)]
        pairs += [(Condition(subject, "==", v), Condition(subject, "!=", v)) for v in values]
        if not isinstance(values[0], str):
            pairs += [(Condition(subject, ">=", v), Condition(subject, "<", v)) for v in values[1:]]
    weight = _WEIGHT_OF_A_SUM if family == "sums" else 1.0
    return [GivenTest(*pair, family, weight / len(pairs)) for pair in pairs]


def _offered_tests(table: MoveTable) -> Iterator[list[GivenTest]]:
    """Yield the tests on each subject. A board has its usual ones after those of its user."""
    for family, subject in _subjects(table):
        yield _tests_on(table, subject, family)
    if isinstance(table.game, Game):
        by_subject: dict[Subject, list[GivenTest]] = {}
        for test in board_tests([game for game in table.games if isinstance(game, Game)]):
            by_subject.setdefault(test.subject, []).append(test)
        yield from by_subject.values()


class _Column(NamedTuple):
    """The tests on one subject, by the ranks of their constants among its values."""

    equal: dict[int, Literal]
    thresholds: list[int]
    reaching: list[Literal]
    """The test for each of the `thresholds`, which rise."""


class TableVocabulary(Vocabulary):
    """Tests that each ask whether a move's rank in one column lies in a range.

    A subject is left out if it is constant, or sorts the moves just as an earlier one does.
    """

    def __init__(self, table: MoveTable, without: Sequence[str]) -> None:
        self.table = table
        self._columns: list[_Column] = []
        self._spans: list[tuple[int, int, int]] = []
        """For each test: its column, and the lowest and highest rank that passes."""
        tests: list[GivenTest] = []
        kept: dict[bytes, NDArray[np.unsignedinteger]] = {}
        omissions = Omissions(without)
        with activity("Listing the facts of every move"):
            for offered in _offered_tests(table):
                spared = [test for test in offered if omissions.spare(test)]
                if not spared:
                    continue
                values, ranks = table.ranked(spared[0].subject)
                ask_to_go_on(3 * ranks.nbytes)
                if len(values) < 2 or ranks.tobytes() in kept:
                    continue
                if (len(values) - 1 - ranks).tobytes() not in kept:
                    kept[ranks.tobytes()] = ranks
                    tests += self._add_column(spared)
        omissions.check(tests)
        super().__init__(tests)
        self.ranks = np.empty((table.moves, 0), np.uint8)
        """For each move and column, the index of the move's value among the column's values."""
        if kept:
            self.ranks = np.column_stack(list(kept.values()))
        self.spans = np.array(self._spans, np.int64).reshape(len(tests), 3)
        self.bitset = lru_cache(maxsize=4096)(self._bitset)
        self._around = lru_cache(maxsize=2**14)(self._literals_around)

    def _add_column(self, tests: list[GivenTest]) -> list[GivenTest]:
        """Number the tests on one subject, and return them without any that no move can tell."""
        values, _ = self.table.ranked(tests[0].subject)
        column, added = _Column({}, [], []), []
        for test in tests:
            number, rank = len(self._spans), bisect_left(values, test.condition.value)
            if not test.is_threshold:
                column.equal[rank], highest = number, rank
                if len(values) == 2:
                    column.equal[1 - rank] = negation(number)
            elif 0 < rank < len(values):
                column.thresholds.append(rank)
                column.reaching.append(number)
                highest = len(values) - 1
            else:
                continue
            self._spans.append((len(self._columns), rank, highest))
            added.append(test)
        self._columns.append(column)
        return added

    def describe(self, move: int, rival: int) -> list[Literal]:
        """Return the tightest literals that a move meets, and that it differs from its rival."""
        literals: list[Literal] = []
        pairs = zip(self.ranks[move].tolist(), self.ranks[rival].tolist(), strict=True)
        for index, (rank, rivals_rank) in enumerate(pairs):
            literals += self._around(index, rank)
            if rank != rivals_rank and rivals_rank in self._columns[index].equal:
                literals.append(negation(self._columns[index].equal[rivals_rank]))
        return list(dict.fromkeys(literals))

    def _literals_around(self, index: int, rank: int) -> list[Literal]:
        column = self._columns[index]
        literals = [column.equal[rank]] if rank in column.equal else []
        reached = bisect_right(column.thresholds, rank)
        if reached > 0:
            literals.append(column.reaching[reached - 1])
        if reached < len(column.thresholds):
            literals.append(negation(column.reaching[reached]))
        return literals

    def missed(self, move: int, literals: Rule) -> Rule:
        """Return those of some given literals that a move does not meet."""
        ranks, found = self.ranks[move].tolist(), []
        for literal in literals:
            column, lowest, highest = self._spans[number_of(literal)]
            if (lowest <= ranks[column] <= highest) != (literal < NEGATED):
                found.append(literal)
        return frozenset(found)

    def _bitset(self, rule: Rule) -> bytes:
        return self.table.meeting(self.conditions(rule))

    def _paraphrase(self, condition: Condition) -> list[Literal]:
        """Adopt a condition of the user's as a test that no operator draws.

        Its number follows from its text, so that a resumed run numbers it as an unbroken one does.
        """
        number = len(self.tests) + zlib.crc32(str(condition).encode()) % (NEGATED // 2)
        while number in self._numbered:
            number += 1
        self._numbered[number] = GivenTest(condition, condition, "adopted")
        self._literals[condition] = number
        return [number]


@lru_cache(maxsize=2)
def vocabulary_of(
    games: tuple[Arena, ...], seats: tuple[Side, ...], without: tuple[str, ...]
) -> TableVocabulary:
    """Return the vocabulary and its table, which the runs of a batch share."""
    return TableVocabulary(MoveTable(games, seats), without)
