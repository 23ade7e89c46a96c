"""The genome of a decision list, and the vocabulary of tests that it is written in.

A *test* is a condition that the search is given. A *literal* says that one test passes, or that it
fails. A rule is a set of literals, all of which a move must meet. The operators see literals only
as numbers, so they know nothing of any game; the vocabulary turns them back into conditions.

Two kinds of literal are no tests, and are never negated. `BLOCKS` makes its rule a *block*, which
forbids the moves that it matches, wherever it stands in the list. On a board, an *answer* says how
a move lies to X's last one. A rule has at most one answer.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

from bpfiles.errors import InputError, InvalidValue, quoted
from gp.score import Score
from players.conditions import OPERATORS, Calculation, Condition, Measure, Operand, parse_condition

Literal = int
"""The number of a test that must pass, or that number plus `NEGATED` for one that must fail."""
Rule = frozenset[Literal]
Rules = tuple[Rule, ...]
"""A genome. The first rule that matches any move decides; if none does, any move may be played."""
SubjectTerms = tuple[tuple[int, Any], ...]
"""What a test compares with a constant: a fact or a formula, or a weighted sum of them."""

NEGATED = 2**29
BLOCKS = NEGATED - 1
_OBSCURITY_OF_NEGATION = 12
"""A negation reads as badly as a test that stands so much later in the vocabulary."""


def number_of(literal: Literal) -> int:
    """Return the number of a literal's test."""
    return literal % NEGATED


def negation(literal: Literal) -> Literal:
    """Return the literal that holds just where this one does not."""
    return literal ^ NEGATED


def passing(literals: Rule) -> Rule:
    """Return the literals that are not negated."""
    return frozenset([literal for literal in literals if literal < NEGATED])


def is_block(rule: Rule) -> bool:
    """Return whether a rule forbids the moves that it matches."""
    return BLOCKS in rule


class GivenTest(NamedTuple):
    """A condition that the search may use, with the words for its failing."""

    condition: Condition
    opposite: Condition
    family: str
    weight: float = 1.0
    """How often it is drawn at random, beside the other tests."""

    @property
    def subject(self) -> SubjectTerms:
        return self.condition.terms

    @property
    def is_threshold(self) -> bool:
        """Whether it asks that a number reach a constant."""
        return self.condition.comparison == ">="


class Omissions:
    """The entries of `grammar.without`.

    Each is a test, a test's opposite, or the name of a fact, an operator or a measure of rows.
    """

    def __init__(self, entries: Sequence[str]) -> None:
        self._entries = {entry: _condition_in(entry) for entry in entries}
        self._matched: set[str] = set()

    def spare(self, test: GivenTest) -> bool:
        """Return whether a test stays in the vocabulary."""
        names = [name for _, operand in test.subject for name in _names_in(operand)]
        matching = [
            entry
            for entry, condition in self._entries.items()
            if entry in names or condition in (test.condition, test.opposite)
        ]
        self._matched.update(matching)
        return not matching

    def expect_formulas(self, facts: Sequence[str]) -> None:
        """Accept the entries that a formula on these facts could match later."""
        for entry, condition in self._entries.items():
            if entry in OPERATORS:
                self._matched.add(entry)
            elif condition and all(fact.name in facts for fact in condition.facts()):
                is_sum = len(condition.terms) > 1
                if is_sum or condition.has_formula:
                    self._matched.add(entry)

    def check(self, left: Sequence[GivenTest]) -> None:
        """Refuse an entry that matched none of the tests asked about, or that none is left."""
        for entry in self._entries:
            if entry not in self._matched:
                raise InputError(
                    f"grammar.without: {quoted(entry)} is none of this game's tests, and no fact "
                    "that they read. A run lists its tests in tests.txt"
                )
        if self._entries and not left:
            raise InputError("grammar.without: no test is left to write a rule with")


def _names_in(operand: Operand) -> Iterator[str]:
    if isinstance(operand, Calculation):
        yield operand.operator
        for part in operand.operands:
            yield from _names_in(part)
        return
    if isinstance(operand, Measure):
        yield operand.function
    for fact in operand.facts():
        yield fact.name


def _condition_in(entry: str) -> Condition | None:
    try:
        return parse_condition(entry)
    except InvalidValue:  # A fact's name can be any text.
        return None


class Vocabulary:
    """The tests of one search, the plainest first. It turns rules into conditions, and back.

    >>> def at_least(n):
    ...     return GivenTest(parse_condition(f"a >= {n}"), parse_condition(f"a < {n}"), "facts")
    >>> vocabulary = Vocabulary([at_least(1), at_least(2), at_least(3)])
    >>> rule = frozenset({0, 1, negation(2)})
    >>> [str(condition) for condition in vocabulary.conditions(rule)], vocabulary.size((rule,))
    (['a == 2'], 2)
    """

    offers_blocks = False
    """Whether the operators may make blocks."""
    offered_answers: Sequence[Literal] = ()
    """The answers that they may use."""
    rounds = 0
    """How many rounds of breeding formulas it has had."""

    def __init__(self, tests: Sequence[GivenTest], relations: Sequence[str] = ()) -> None:
        self.tests: list[GivenTest] = []
        self.answers = {BLOCKS - number: name for number, name in enumerate(relations, 1)}
        """For each answer, its relation to X's last move."""
        self.kinds = {BLOCKS: "block", **self.answers}
        """The literals that are no tests, with their words."""
        self._numbered: dict[int, GivenTest] = {}
        self._running_weights: list[float] = []
        self._literals: dict[Condition, Literal] = {}
        self._by_subject: dict[SubjectTerms, list[int]] = defaultdict(list)
        self._groups: dict[Literal, int] = {}
        """For each literal, the first test on its subject."""
        self._lateness: dict[int, int] = {}
        """For each test, how late it counts as standing."""
        for test in tests:
            self._append(test)
        self._rule_size = lru_cache(maxsize=2**14)(self._size_of_rule)
        self._size_of_group = lru_cache(maxsize=2**14)(self._count_group)

    def _append(self, test: GivenTest) -> None:
        number = len(self.tests)
        self.tests.append(test)
        self._numbered[number] = test
        self._running_weights.append(sum(self._running_weights[-1:]) + test.weight)
        self._literals[test.condition] = number
        self._literals.setdefault(test.opposite, negation(number))
        self._by_subject[test.subject].append(number)
        self._groups[number] = self._groups[negation(number)] = self._by_subject[test.subject][0]
        self._lateness[number] = number

    def breed(self, rounds: int) -> None:
        """Go on breeding formulas until it has had so many rounds, if this kind has any."""

    def review(self, candidates: int, champion: Score) -> None:
        """Breed as many formulas as a search deserves that has come so far."""

    def shortcuts(self, size: int) -> list[Rules]:
        """Return short lists that might say all that a champion of this size does."""
        return []

    def general_list(self, champion: Rules) -> Rules | None:
        """Return a list of invented tests that is general, to hold against a champion."""
        return None

    def is_general(self, rules: Rules) -> bool:
        """Return whether a list is known to be right even in positions that it never reaches.

        Positions that are worse for O than the start do not count.
        """
        return False

    def __str__(self) -> str:
        return "".join(f"{test.condition}  # {test.family}\n" for test in self.tests)

    def draw(self, random: Random) -> Literal:
        """Return a random test by its weight, or just as often its negation."""
        running = self._running_weights
        number = bisect_right(running, random.random() * running[-1], hi=len(running) - 1)
        return negation(number) if random.random() < 0.5 else number

    def relatives(self, literal: Literal) -> list[int]:
        """Return the numbers of the given tests that have the same subject as a literal's."""
        if literal in self.kinds:
            return []
        return self._by_subject.get(self._numbered[number_of(literal)].subject, [])

    def size(self, rules: Rules) -> int:
        """Return the size of these rules in a player."""
        return sum(map(self._rule_size, rules))

    def _size_of_rule(self, rule: Rule) -> int:
        """Go subject by subject, since a new rule seldom says anything new about one."""
        size = 1 if rule.isdisjoint(self.answers) else 2
        for literals in self._grouped(rule):
            size += self._size_of_group(tuple(literals))
        return size

    def _count_group(self, literals: tuple[Literal, ...]) -> int:
        return sum([condition.size for condition in self._merged(literals)])

    def _grouped(self, rule: Rule) -> Iterable[list[Literal]]:
        groups: dict[int, list[Literal]] = {}
        for literal in sorted(rule.difference(self.kinds)):
            groups.setdefault(self._groups.get(literal, literal), []).append(literal)
        return groups.values()

    def obscurity(self, rules: Rules) -> int:
        """Return more for lists with negations and late tests, the more so near their top."""
        total = 0
        for index, rule in enumerate(rules):
            prominence = len(rules) + 2 - index
            for literal in rule:
                total += prominence * self._lateness.get(number_of(literal), len(self.tests))
                if literal >= NEGATED:
                    total += prominence * _OBSCURITY_OF_NEGATION
        return total

    def condition(self, literal: Literal) -> Condition:
        """Return what one literal says."""
        test = self._numbered[number_of(literal)]
        return test.opposite if literal >= NEGATED else test.condition

    def conditions(self, rule: Rule) -> list[Condition]:
        """Return a rule's conditions. Of the thresholds on a subject, only the tightest remain."""
        return [condition for group in self._grouped(rule) for condition in self._merged(group)]

    def _merged(self, literals: Sequence[Literal]) -> list[Condition]:
        others: list[Condition] = []
        reached: dict[int, Condition] = {}
        missed: dict[int, Condition] = {}
        for literal in literals:
            test = self._numbered[number_of(literal)]
            if not test.is_threshold:
                others.append(self.condition(literal))
            elif literal < NEGATED:
                reached[int(test.condition.value)] = test.condition
            else:
                missed[int(test.condition.value)] = test.opposite
        if reached and missed and min(missed) == max(reached) + 1:
            return [*others, reached[max(reached)]._replace(comparison="==")]
        if reached:
            others.append(reached[max(reached)])
        if missed:
            others.append(missed[min(missed)])
        return others

    def rule(self, conditions: Iterable[Condition]) -> Rule:
        """Return the rule with these conditions, or raise an `InputError`."""
        literals: set[Literal] = set()
        for condition in conditions:
            if condition in self._literals:
                literals.add(self._literals[condition])
            else:
                literals.update(self._paraphrase(condition))
        return frozenset(literals)

    def _paraphrase(self, condition: Condition) -> list[Literal]:
        """Return literals that together say a condition which is none of the tests."""
        raise no_test_for(condition)


def no_test_for(condition: Condition) -> InputError:
    """Return the error for a user's condition that a vocabulary cannot say."""
    return InputError(f"the search has no test for the condition {condition}")
