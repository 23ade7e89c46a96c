"""Choosing the formulas that become tests: constructive induction for a decision list.

A *question* is a set of examples that no test explains yet. The best listed or bred formula for it
is taken only if it explains much, so a game in which no formula helps gets none. Where it leaves
exceptions, each side of its split is a further question.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.formulas.breeding import Breeding
from gp.formulas.examples import Examples, Split, is_small
from gp.formulas.listing import Listing
from gp.formulas.trees import Tree, TreeLanguage
from players.conditions import Calculation, Condition, Number, Operand, compared

_SHORTLIST, _FINALISTS = 100, 6
"""So many formulas are rated on a larger sample, and then so many on all examples."""
_LARGER_SAMPLE = 512
_MOST_BITS = 150.0
"""With more, the size of a formula would no longer count, and tricks would beat plain rules."""
_BITS_FOR_PLAINNESS = 10.0
"""Several plain tests may take so many more than one that is not."""
_LEAST_SHARE, _NEARLY_ALL = 0.25, 0.95
"""Of the entropy of its question, which a formula must explain."""
_LEAST_SHARE_FOR_A_BIT = 0.025
_MOST_FOLLOW_UPS = 3
_BITS_OF_A_PLAIN_DEFINITION = 60.0
"""About three small formulas. Breeding could only fold them into one trick."""
_LEAST_BITS_TO_BREED = 30.0
"""Fewer labels than these would fit some large formula by chance."""


CaseConditions = list[list[Condition]]
"""A move falls under them if it meets all the conditions of any one."""


class Concept(NamedTuple):
    """Tests on one formula."""

    tests: list[Condition]
    good: CaseConditions
    """The side of their split on which more moves are good."""
    origin: str
    """`listed` or `bred`."""


class Topic(NamedTuple):
    """Something to explain, on all moves and then, if that fails, on those that matter most."""

    everywhere: Examples
    in_good_play: Examples | None


@dataclass(eq=False)
class _Question:
    examples: Examples
    topic: int
    is_everywhere: bool
    breeding: Breeding | None = None
    merit: float = 0.0
    """Of the best formula so far, which the next must beat."""


class _Answer(NamedTuple):
    merit: float
    bits: float
    share: float
    """How much of the labels' entropy it explains."""
    tests: list[Condition]
    passes: NDArray[np.bool_]

    @property
    def plainness(self) -> float:
        """More for one that explains much, and above all for a short one."""
        return self.share / self.bits**2

    @property
    def is_telling(self) -> bool:
        """Whether it is worth a test. A long formula with many exceptions is only noise."""
        if self.share >= _NEARLY_ALL:
            return True
        return self.share >= _LEAST_SHARE and self.share / self.bits >= _LEAST_SHARE_FOR_A_BIT

    def sides(self, examples: Examples) -> list[tuple[Examples, CaseConditions]]:
        """Return the moves that pass any of the tests, and those that fail all."""
        return [
            (examples.where(self.passes), [[test] for test in self.tests]),
            (examples.where(~self.passes), [[test.negated() for test in self.tests]]),
        ]


class _Definition(NamedTuple):
    """Just which moves of a topic are good."""

    bits: float
    good: CaseConditions


class Inventor:
    """Finds concepts. What it finds follows from its arguments and the number of rounds alone.

    `allows` says whether a test may be used.
    """

    def __init__(
        self,
        language: TreeLanguage,
        topics: Sequence[Topic],
        allows: Callable[[Condition], bool],
        may_list: bool,
    ) -> None:
        self._language, self._allows, self._may_list = language, allows, may_list
        self._open = [
            _Question(examples, number, examples is topic.everywhere)
            for number, topic in enumerate(topics)
            for examples in topic
            if examples and examples.bits and language.leaves
        ]
        self._definitions: dict[int, _Definition] = {}

    @property
    def definitions(self) -> CaseConditions:
        """Just which moves are good, topic by topic, for those where a few tests say so."""
        return [case for _, found in sorted(self._definitions.items()) for case in found.good]

    def listed(self) -> list[Concept]:
        """Return the concepts among the small formulas."""
        found = []
        for question in list(self._open):
            if question in self._open:
                listing = Listing(self._language, question.examples) if self._may_list else None
                question.breeding = Breeding(self._language, question.examples, listing)
                if listing:
                    found += self._concepts(question, listing.best(_SHORTLIST), "listed")
        return found

    def bred(self, number: int, random: Random) -> list[Concept]:
        """Breed for one round, on the open questions in turn, and return any better concepts."""
        questions = [one for one in self._open if one.examples.bits >= _LEAST_BITS_TO_BREED]
        if not questions:
            return []
        question = questions[number % len(questions)]
        assert question.breeding, "listing comes first"
        return self._concepts(question, question.breeding.round(random), "bred")

    def _concepts(self, question: _Question, trees: list[Tree], origin: str) -> list[Concept]:
        """Return the best of some trees if it is news, and listed formulas for its exceptions."""
        answers = self._answers(question.examples, trees)
        if not answers or answers[0].merit <= question.merit:
            return []
        question.merit = answers[0].merit
        found, definition = self._followed_up(question.examples, answers[0], origin)
        # A plain formula and its exceptions read better than a trick that covers both.
        plain = max(answers, key=lambda answer: answer.plainness)
        if plain.bits < answers[0].bits:
            others, other = self._followed_up(question.examples, plain, origin)
            most_bits = definition.bits + _BITS_FOR_PLAINNESS if definition else math.inf
            if other and other.bits <= most_bits:
                found, definition = others, other
        if definition and question.is_everywhere:
            known = self._definitions.get(question.topic, _Definition(question.examples.bits, []))
            # One that is longer than the labels themselves is only a table in disguise.
            if definition.bits < known.bits:
                self._definitions[question.topic] = definition
        if definition and (len(found) == 1 or definition.bits <= _BITS_OF_A_PLAIN_DEFINITION):
            self._open.remove(question)
            if question.is_everywhere:
                self._open = [other for other in self._open if other.topic != question.topic]
        return found

    def _followed_up(
        self, examples: Examples, first: _Answer, origin: str
    ) -> tuple[list[Concept], _Definition | None]:
        """Return an answer and, if they leave none, those to its exceptions and what all define."""
        found: list[Concept] = []
        bits, is_exact = 0.0, True
        good: CaseConditions = []
        answered: list[tuple[Examples, _Answer, CaseConditions]] = [(examples, first, [[]])]
        listings = _MOST_FOLLOW_UPS if self._may_list else 0
        for whole, answer, path in answered:
            sides = answer.sides(whole)
            _, better = max(sides, key=lambda side: len(side[0].good) / len(side[0].moves))
            found.append(Concept(answer.tests, better, "listed" if found else origin))
            bits += answer.bits
            for side, cases in sides:
                longer = [[*start, *case] for start in path for case in cases]
                if not len(side.bad):
                    good += longer
                if not len(side.good) or not len(side.bad):
                    continue
                further = []
                if listings:
                    listings -= 1
                    further = self._answers(side, Listing(self._language, side).best(_SHORTLIST))
                if further and further[0].merit > 0:
                    answered.append((side, further[0], longer))
                else:
                    is_exact = False
        if not is_exact:  # Answers that leave exceptions of their own mostly fit by chance.
            return found[:1], None
        return found, _Definition(bits, good)

    def _answers(self, examples: Examples, trees: list[Tree]) -> list[_Answer]:
        """Return the best and the plainest formulas that explain enough, by their merit."""
        language, sample = self._language, examples.first(_LARGER_SAMPLE)
        formulas = [(language.formula(tree), language.bits(tree)) for tree in trees]
        rated = [(self._answer(sample, *pair), pair) for pair in formulas]
        left = [(answer, pair) for answer, pair in rated if answer]
        best = sorted(left, key=lambda one: -one[0].merit)[:_FINALISTS]
        plainest = sorted(left, key=lambda one: -one[0].plainness)[:_FINALISTS]
        answers = [self._answer(examples, *pair) for _, pair in best + plainest]
        telling = [answer for answer in answers if answer and answer.is_telling]
        return sorted(telling, key=lambda answer: -answer.merit)

    def _answer(self, examples: Examples, formula: Operand, bits: float) -> _Answer | None:
        column = examples.column(formula)
        if not is_small(column):
            return None
        split = examples.split(column, _MOST_BITS)
        if formula.is_truth:
            split = split._replace(comparison="==", constants=[1])
        tests, passes = self._tests(formula, split), split.passes(column)
        if not all(map(self._allows, tests)):
            return None
        share = 1 - examples.bits_left(passes) / examples.bits
        return _Answer(split.merit - bits, split.bits + bits, share, tests, passes)

    def _tests(self, formula: Operand, split: Split) -> list[Condition[Any]]:
        """Return a split as conditions, spelled as a reader would."""
        tidied = self._language.tidied
        if formula.is_truth:
            return [Condition.on(formula)]
        match formula, split.comparison, split.constants:
            case Calculation("-", sides), "==", [0] if any(map(_is_exclusive_or, sides)):
                return [compared(tidied(Calculation("^", sides)), "==", 0)]
            case Calculation("-", (left, right)), _, [0] if Calculation in (
                type(left),
                type(right),
            ):
                return [compared(tidied(left), split.comparison, tidied(right))]
        tests = [compared(tidied(formula), split.comparison, value) for value in split.constants]
        return list(map(_collected, tests))


def _is_exclusive_or(formula: Operand) -> bool:
    return isinstance(formula, Calculation) and formula.operator == "^"


def _collected(test: Condition) -> Condition:
    """Return a test with each term of its sum once, plus before minus, and its constants in one."""
    weights: Counter[Any] = Counter()
    value = test.value
    for weight, term in test.terms:
        if isinstance(term, Number):
            value -= weight * term.value
        else:
            weights[term] += weight
    terms = [(weight, term) for term, weight in weights.items() if weight]
    if test.comparison == "==" and all(weight < 0 for weight, _ in terms):
        terms, value = [(-weight, term) for weight, term in terms], -value
    return Condition(tuple(sorted(terms, key=lambda term: term[0] < 0)), test.comparison, value)
