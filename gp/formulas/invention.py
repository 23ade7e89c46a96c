"""Choosing the formulas that become tests: constructive induction for a decision list.

A *question* is a set of examples that no test explains yet. The best listed or bred formula for it
is taken only if it explains much, so a game in which no formula helps gets none. Where it leaves
exceptions, each side of its split is a further question.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.formulas.breeding import Breeding
from gp.formulas.examples import Examples, Split, is_small
from gp.formulas.listing import Listing
from gp.formulas.trees import Language, Tree
from players.conditions import Condition, Operand, Operation, compared

_SHORTLIST, _FINALISTS = 200, 8
"""So many formulas are rated on a larger sample, and then so many on all examples."""
_LARGER_SAMPLE = 512
_MOST_BITS = 150.0
"""With more, the size of a formula would no longer count, and tricks would beat plain rules."""
_LEAST_SHARE = 0.4
"""Of the entropy of its question, which a formula must explain."""
_MOST_FOLLOW_UPS = 3


class Concept(NamedTuple):
    """Tests on one formula. A move falls under it if it passes any of them."""

    tests: list[Condition]
    is_good: bool
    """Whether such moves tend to be the good ones."""
    origin: str
    """`listed` or `bred`."""


class Topic(NamedTuple):
    """Something to explain, on all moves and then, if that fails, on those that matter most."""

    everywhere: Examples
    in_good_play: Examples | None


@dataclass
class _Question:
    examples: Examples
    topic: int
    breeding: Breeding | None = None
    merit: float = 0.0
    """Of the best formula so far, which the next must beat."""


class _Answer(NamedTuple):
    merit: float
    tests: list[Condition]
    passes: NDArray[np.bool_]


class Inventor:
    """Finds concepts. What it finds follows from its arguments and the number of rounds alone.

    `allows` says whether a test may be used.
    """

    def __init__(
        self,
        language: Language,
        topics: Sequence[Topic],
        allows: Callable[[Condition], bool],
        may_list: bool,
    ) -> None:
        self._language, self._allows, self._may_list = language, allows, may_list
        self._open = [
            _Question(examples, number)
            for number, topic in enumerate(topics)
            for examples in topic
            if examples and examples.bits and language.leaves
        ]

    @property
    def is_done(self) -> bool:
        """Whether every topic has a formula without exceptions."""
        return not self._open

    def listed(self) -> list[Concept]:
        """Return the concepts among the small formulas."""
        found = []
        for question in list(self._open):
            if any(question is other for other in self._open):
                listing = Listing(self._language, question.examples) if self._may_list else None
                question.breeding = Breeding(self._language, question.examples, listing)
                if listing:
                    found += self._concepts(question, listing.best(_SHORTLIST), "listed")
        return found

    def bred(self, number: int, random: Random) -> list[Concept]:
        """Breed for one round, on the open questions in turn, and return any better concepts."""
        if self.is_done:
            return []
        question = self._open[number % len(self._open)]
        assert question.breeding, "listing comes first"
        return self._concepts(question, question.breeding.round(random), "bred")

    def _concepts(self, question: _Question, trees: list[Tree], origin: str) -> list[Concept]:
        """Return the best of some trees if it is news, and listed formulas for its exceptions."""
        answer = self._best(question.examples, trees)
        if not answer or answer.merit <= question.merit:
            return []
        question.merit = answer.merit
        found = [_concept(question.examples, answer, origin)]
        pending = _exceptions(question.examples, answer)
        if not pending:
            is_first = question is next(one for one in self._open if one.topic == question.topic)
            self._open = [
                other
                for other in self._open
                if other is not question and not (is_first and other.topic == question.topic)
            ]
        for _ in range(_MOST_FOLLOW_UPS):
            if pending and self._may_list:
                examples = pending.pop(0)
                answer = self._best(examples, Listing(self._language, examples).best(_SHORTLIST))
                if answer and answer.merit > 0:
                    found.append(_concept(examples, answer, "listed"))
                    pending += _exceptions(examples, answer)
        return found

    def _best(self, examples: Examples, trees: list[Tree]) -> _Answer | None:
        """Return the formula of the highest merit on all examples, if it explains enough."""
        language, sample = self._language, examples.first(_LARGER_SAMPLE)
        rated = []
        for tree in trees:
            formula, bits = language.formula(tree), language.bits(tree)
            if is_small(sample.column(formula)):
                split = sample.split(sample.column(formula), _MOST_BITS)
                if all(map(self._allows, self._tests(formula, split))):
                    rated.append((split.merit - bits, formula, bits))
        answers = []
        for _, formula, bits in sorted(rated, key=lambda one: -one[0])[:_FINALISTS]:
            column = examples.column(formula)
            if not is_small(column):
                continue
            split = examples.split(column, _MOST_BITS)
            tests, passes = self._tests(formula, split), np.isin(column, split.constants)
            if split.comparison == ">=":
                passes = column >= split.constants[0]
            is_telling = examples.bits_left(passes) <= (1 - _LEAST_SHARE) * examples.bits
            if is_telling and all(map(self._allows, tests)):
                answers.append(_Answer(split.merit - bits, tests, passes))
        return max(answers, key=lambda answer: answer.merit, default=None)

    def _tests(self, formula: Operand, split: Split) -> list[Condition]:
        """Return a split as conditions, spelled as a reader would."""
        tidied = self._language.tidied
        match formula, split.comparison, split.constants:
            case Operation("-", sides), "==", [0] if any(map(_is_exclusive_or, sides)):
                return [compared(tidied(Operation("^", sides)), "==", 0)]
            case Operation("-", (left, right)), _, [0] if Operation in (type(left), type(right)):
                return [compared(tidied(left), split.comparison, tidied(right))]
        return [compared(tidied(formula), split.comparison, value) for value in split.constants]


def _is_exclusive_or(formula: Operand) -> bool:
    return isinstance(formula, Operation) and formula.operator == "^"


def _concept(examples: Examples, answer: _Answer, origin: str) -> Concept:
    is_good = examples.is_good[answer.passes].mean() > examples.is_good.mean()
    return Concept(answer.tests, bool(is_good), origin)


def _exceptions(examples: Examples, answer: _Answer) -> list[Examples]:
    """Return those sides of a split that hold both good and bad moves."""
    sides = examples.where(answer.passes), examples.where(~answer.passes)
    return [side for side in sides if len(side.good) and len(side.bad)]
