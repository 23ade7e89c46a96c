"""The tests on a solved game's facts, each as a range of ranks in one column of its table.

Some are given, and others are invented: listed formulas join at the start, and bred ones while the
search has no small champion. Tests are only ever appended, so a literal keeps its meaning.
"""

from __future__ import annotations

import math
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, islice, product
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import activity, ask_to_go_on
from games.arena import Grid, Row
from games.board.game import Game
from gp.formulas.invention import CaseConditions, Concept
from gp.rule_lists.board_vocabulary import board_tests
from gp.rule_lists.move_table import MoveTable
from gp.rule_lists.table_topics import Leaves
from gp.rule_lists.vocabulary import (
    BLOCKS,
    NEGATED,
    GivenTest,
    Literal,
    Omissions,
    Rule,
    Rules,
    SubjectTerms,
    Vocabulary,
    is_block,
    negation,
    number_of,
)
from gp.score import Score
from gp.settings import GameSettings
from players.conditions import MOVE, SYMMETRIES, Condition, Fact, Measure

_MOST_FACTS_IN_PAIRS = 12
_MOST_CONSTANTS_FOR_A_SUM = 64
_MOST_COUNTED_VALUES, _MOST_ENTRIES = 3, 128
_WEIGHTS = {"sums": 0.25, "entries": 0.5}
"""These are many, and read less well, so each is drawn less often than a single fact."""
_SHARE_OF_A_CONCEPT = 0.1
"""It is drawn so often, beside all the given tests together."""

_SMALL_CHAMPION = 8
"""A champion of this size leaves nothing to breed for, once it meets its target."""
_CANDIDATES_BEFORE_BREEDING = 500
"""Round n comes after n * n times so many, so breeding takes ever less of a long search."""
_SIZE_FOR_A_ROUND, _MOST_LAST_ROUNDS = 4, 6
"""Before a larger champion is simplified, it is owed a round for each so much of its excess."""
_ROUNDS_FOR_A_NARROW_CHAMPION = 3
"""One that errs in positions which it does not reach is owed so many."""


def _subjects(table: MoveTable) -> Iterator[tuple[str, SubjectTerms]]:
    """Yield what can be compared with a constant, the plainest first, each with its family."""
    is_board = isinstance(table.game, Game)
    times = ("now",) if is_board else ("now", "after")
    facts = [Fact(name, time) for time in times for name in table.fact_names]
    rows = [fact for fact in facts if table.game.kind_of_fact(fact.name) in (Row, Grid)]
    if not is_board:
        yield "move", ((1, MOVE),)
    for fact in facts:
        if fact not in rows:
            yield "own facts" if is_board else "facts", ((1, fact),)
    for fact in rows:
        for measure in _measures(table, fact):
            yield "entries" if measure.function == "entry" else "rows", ((1, measure),)
    if is_board:
        return
    numbers = table.numeric_facts()
    for name in numbers:
        yield "changes", ((1, Fact(name, "after")), (-1, Fact(name)))
    for one, other in combinations(numbers[:_MOST_FACTS_IN_PAIRS], 2):
        for time in times:
            for sign in (1, -1):
                yield "sums", ((1, Fact(one, time)), (sign, Fact(other, time)))


def _measures(table: MoveTable, fact: Fact) -> Iterator[Measure]:
    """Yield the numbers and truths that are taken from a row or a grid."""
    is_grid = table.game.kind_of_fact(fact.name) is Grid
    values: list[Any] = table.distinct(fact)[0]
    rows = {row for grid in values for row in grid} if is_grid else set(values)
    for symmetry in SYMMETRIES if is_grid else [None]:
        yield Measure("symmetric", fact, symmetry)
    for function in ("sum", "xor", "max", "min"):
        yield Measure(function, fact)
    entries = {int(entry) for row in rows for entry in row}
    for entry in sorted(entries, key=lambda entry: (abs(entry), -entry))[:_MOST_COUNTED_VALUES]:
        yield Measure("count", fact, entry)

    lengths = set(map(len, rows))
    indices = [range(max(lengths, default=0))]
    if is_grid:
        indices.insert(0, range(max(map(len, values))))
    for place in islice(product(*indices), _MOST_ENTRIES):
        yield Measure("entry", fact, place)
    if not is_grid and len(lengths) > 1:
        yield Measure("entry", fact, (-1,))


def _tests_on(table: MoveTable, subject: SubjectTerms, family: str) -> list[GivenTest]:
    """Return tests that the subject equals each of its values, and that it reaches each."""
    values, ranks = table.ranked(subject)
    if len(values) < 2:
        return []
    pairs = []
    if subject[0][1].is_truth:
        pairs.append((Condition(subject, "!=", False), Condition(subject, "==", False)))
    elif len(values) == 2:
        pairs.append((Condition(subject, "==", values[1]), Condition(subject, "==", values[0])))
    else:
        if len(subject) > 1:
            commonest = np.argsort(-np.bincount(ranks), kind="stable")[:_MOST_CONSTANTS_FOR_A_SUM]
            values = [values[rank] for rank in sorted(commonest)]
        pairs += [(Condition(subject, "==", v), Condition(subject, "!=", v)) for v in values]
        if not isinstance(values[0], str):
            pairs += [(Condition(subject, ">=", v), Condition(subject, "<", v)) for v in values[1:]]
    weight = _WEIGHTS.get(family, 1.0)
    return [GivenTest(*pair, family, weight / len(pairs)) for pair in pairs]


def _offered_tests(table: MoveTable) -> Iterator[list[GivenTest]]:
    """Yield the tests on each subject. A board has its usual ones after those of its user."""
    for family, subject in _subjects(table):
        yield _tests_on(table, subject, family)
    if isinstance(table.game, Game):
        by_subject: dict[SubjectTerms, list[GivenTest]] = {}
        for test in board_tests([game for game in table.games if isinstance(game, Game)]):
            by_subject.setdefault(test.subject, []).append(test)
        yield from by_subject.values()


class _TestsByRank(NamedTuple):
    """The tests on one subject, by the ranks of their constants among its values."""

    equal: dict[int, Literal]
    thresholds: list[int]
    reaching: list[Literal]
    """The test for each of the `thresholds`, which rise."""


class TableVocabulary(Vocabulary):
    """Tests that each ask whether a move's rank in one column lies in a range.

    A subject is left out if it is constant, or sorts the moves just as an earlier one does.
    """

    def __init__(self, table: MoveTable, settings: GameSettings) -> None:
        self.table, self._settings = table, settings
        self._columns: list[_TestsByRank] = []
        self._spans: list[tuple[int, int, int]] = []
        """For each test: its column, and the lowest and highest rank that passes."""
        tests: list[GivenTest] = []
        kept: dict[bytes, NDArray[np.unsignedinteger]] = {}
        leaves = Leaves(table)
        omissions = Omissions(settings.grammar.without)
        with activity("Listing the facts of every move"):
            for offered in _offered_tests(table):
                spared = [test for test in offered if omissions.spare(test)]
                if not spared:
                    continue
                if spared[0].family in ("own facts", "facts", "rows", "entries"):
                    leaves.add(spared[0].subject[0][1])
                values, ranks = table.ranked(spared[0].subject)
                ask_to_go_on(3 * ranks.nbytes)
                if len(values) < 2 or ranks.tobytes() in kept:
                    continue
                if (len(values) - 1 - ranks).tobytes() not in kept:
                    kept[ranks.tobytes()] = ranks
                    tests += self._add_column(spared)
        omissions.expect_formulas(table.fact_names)
        omissions.check(tests)
        super().__init__(tests)
        self.ranks = np.empty((table.moves, 0), np.uint8)
        """For each move and column, the index of the move's value among the column's values."""
        if kept:
            self.ranks = np.column_stack(list(kept.values()))
        self.spans = np.array(self._spans, np.int64).reshape(len(tests), 3)
        self.bitset = lru_cache(maxsize=4096)(self._bitset)
        self._around = lru_cache(maxsize=2**14)(self._literals_around)

        def allows(condition: Condition) -> bool:
            return omissions.spare(GivenTest(condition, condition.negated(), ""))

        self._weight_of_a_concept = _SHARE_OF_A_CONCEPT * sum(test.weight for test in tests)
        self._concepts: list[Rules] = []
        """For each invented concept, the list that plays by it."""
        with activity("Listing formulas"):
            self._inventor = leaves.inventor(settings, allows)
            for concept in self._inventor.listed():
                self._take(concept)

    def review(self, candidates: int, champion: Score) -> None:
        if not champion.secure or champion.size > _SMALL_CHAMPION:
            self.breed(math.isqrt(candidates // _CANDIDATES_BEFORE_BREEDING))

    def breed(self, rounds: int) -> None:
        may_breed = self._settings.grammar.formulas in ("all", "bred")
        while may_breed and self.rounds < rounds:
            random = Random(f"{self._settings.seed}:formulas:{self.rounds}")
            with activity("Breeding formulas"):
                for concept in self._inventor.bred(self.rounds, random):
                    self._take(concept)
            self.rounds += 1

    def shortcuts(self, size: int) -> list[Rules]:
        # A perfect table can end the search before a formula has had its chance.
        self.breed(min(math.ceil((size - _SMALL_CHAMPION) / _SIZE_FOR_A_ROUND), _MOST_LAST_ROUNDS))
        symmetries = [
            (frozenset({number}),)
            for number, test in enumerate(self.tests)
            if test.family == "rows" and test.subject[0][1].is_truth
        ]
        return [*symmetries, *self._concepts]

    def general_list(self, champion: Rules) -> Rules | None:
        if not self.is_general(champion):
            self.breed(_ROUNDS_FOR_A_NARROW_CHAMPION)
        rules = self._rules(self._inventor.definitions)
        return rules if rules and self.is_general(rules) else None

    def is_general(self, rules: Rules) -> bool:
        table = self.table
        # For each move, the first rule that matches it. A blocked one comes after all others.
        ranks = np.full(table.moves, len(rules))
        for index, rule in sorted(enumerate(rules), key=lambda pair: (is_block(pair[1]), -pair[0])):
            bits = np.frombuffer(self.bitset(rule - {BLOCKS}), np.uint8)
            matches = np.unpackbits(bits, count=table.moves, bitorder="little").view(np.bool_)
            ranks[matches] = len(rules) + 1 if is_block(rule) else index
        best = np.full(len(table.positions), len(rules) + 1)
        np.minimum.at(best, table.sources, ranks)
        values = table.graph.value
        counts = values[table.sources] >= values[table.graph.roots].min()
        is_played = counts & (ranks == best[table.sources])
        is_right = table.keeping(self._settings.goal) & (ranks <= len(rules))
        return bool(is_right[is_played].all())

    def _rules(self, cases: CaseConditions) -> Rules:
        return tuple(map(self.rule, cases))

    def _take(self, concept: Concept) -> None:
        """Append those of a concept's tests that are new."""
        family, weight = f"{concept.origin} formula", self._weight_of_a_concept / len(concept.tests)
        new = [
            GivenTest(condition, condition.negated(), family, weight)
            for condition in concept.tests
            if condition not in self._literals
        ]
        if new:
            for test in self._add_column(new):
                self._append(test)
            self.ranks = np.column_stack([self.ranks, self.table.ranked(new[0].subject)[1]])
            self.spans = np.array(self._spans, np.int64)
        for condition in concept.tests:
            # It was chosen for what it explains in many positions, so it wins a tie in simplifying.
            self._lateness[number_of(self._literals[condition])] = 0
        self._concepts.append(self._rules(concept.good))

    def _add_column(self, tests: list[GivenTest]) -> list[GivenTest]:
        """Number the tests on one subject, and return them without any that no move can tell."""
        values, _ = self.table.ranked(tests[0].subject)
        column, added = _TestsByRank({}, [], []), []
        for test in tests:
            number, rank = len(self._spans), bisect_left(values, test.condition.value)
            if test.condition.comparison == "!=":  # A truth, which holds at the higher rank.
                rank = 1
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
        if condition.negated() in self._literals:
            return [negation(self._literals[condition.negated()])]
        number = NEGATED // 2 + zlib.crc32(str(condition).encode()) % (NEGATED // 4)
        while number in self._numbered:
            number += 1
        self._numbered[number] = GivenTest(condition, condition.negated(), "adopted")
        self._literals[condition] = number
        return [number]
