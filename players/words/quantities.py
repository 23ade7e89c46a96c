"""The facts and formulas that a rule reads in a game in Python, so that a reader can check it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from games.arena import State
from players.conditions import MOVE, Calculation, Condition, Fact, Operand, literal, sum_text
from players.conditions.formulas import untimed


class Quantity(NamedTuple):
    """A fact, a formula or a weighted sum, which has one value in each position.

    >>> from players import parse_condition
    >>> [str(one) for one in quantities([parse_condition("after(a ^ b) == c")])]
    ['a', 'b', 'c', 'a ^ b']
    """

    terms: tuple[tuple[int, Operand], ...]

    @property
    def single(self) -> Operand | None:
        """Its one operand, unless it is a sum."""
        return Condition(self.terms, "==", 0).subject

    def at(self, position: State) -> str:
        """Return its value, spelled as a condition would spell it."""
        if self.single is not None:
            return literal(self.single.of(position, None))
        return str(sum(weight * operand.of(position, None) for weight, operand in self.terms))

    def __str__(self) -> str:
        if isinstance(self.single, Fact):
            return self.single.name
        if self.single is not None:
            return str(self.single)
        return sum_text(self.terms, lambda operand: operand.bracketed())


def quantities(conditions: Iterable[Condition]) -> list[Quantity]:
    """Return the facts that some conditions read, and then the formulas over those."""
    facts: list[Quantity] = []
    formulas: list[Quantity] = []
    for condition in conditions:
        facts += [Quantity(((1, untimed(fact)),)) for fact in condition.facts() if fact != MOVE]
        if condition.sides:
            for side in condition.sides:
                formulas += _of_one_time(((1, side),))
        else:
            formulas += _of_one_time(condition.terms)
    return list(dict.fromkeys([*facts, *formulas]))


def _of_one_time(terms: tuple[tuple[int, Operand], ...]) -> Iterator[Quantity]:
    """Yield a sum or, if it mixes facts from before and after the move, its parts that do not."""
    times = {fact.time for _, operand in terms for fact in operand.facts()}
    if times in ({"now"}, {"after"}):
        yield Quantity(tuple((weight, untimed(operand)) for weight, operand in terms))
    elif len(terms) > 1:
        for _, operand in terms:
            yield from _of_one_time(((1, operand),))
    elif isinstance(terms[0][1], Calculation):
        for operand in terms[0][1].operands:
            yield from _of_one_time(((1, operand),))
