"""A rule's conditions as plain expressions that hold exactly where they do."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias

from bpfiles.models.expressions import (
    FALSE,
    TRUE,
    Constant,
    Expression,
    all_of,
    any_of,
    negated,
)
from players.conditions import EQUALITIES, Calculation, Condition, Number, Operand, is_number
from players.export.guards.arithmetic import Arithmetic, one_if, weighted_sum
from players.plants.facts import Reading

GuardTerm: TypeAlias = Expression | dict[Any, Expression]
"""A number, or else for each value that an operand can have, the condition that it has it."""


class Translation:
    """Follows `Condition.holds`, case by case. `read` gives a fact's term."""

    def __init__(self, arithmetic: Arithmetic, read: Callable[[Reading], GuardTerm]) -> None:
        self._arithmetic, self._read = arithmetic, read

    def holds(self, condition: Condition[Any]) -> Expression:
        """Return where a condition holds."""
        if condition.sides:
            left, right = map(self._term, condition.sides)
            return self._between(left, condition.comparison, right)
        if condition.subject is not None:
            return self._accepts(condition, self._term(condition.subject))
        is_count = all(weight == 1 and operand.is_truth for weight, operand in condition.terms)
        if is_count and (condition.comparison, condition.value) == (">=", 1):
            return any_of(self.holds(Condition.on(operand)) for _, operand in condition.terms)
        terms = [(weight, self._number(operand)) for weight, operand in condition.terms]
        return self._accepts(condition, weighted_sum(terms))

    def _term(self, operand: Operand) -> GuardTerm:
        match operand:
            case Number(value):
                return Constant(value)
            case Calculation(sign, operands):
                return self._arithmetic.formula(sign, *map(self._number, operands))
            case Condition():
                truth = self.holds(operand)
                return {True: truth, False: negated(truth)}
        assert isinstance(operand, Reading)
        return self._read(operand)

    def _number(self, operand: Operand) -> Expression:
        """Return an operand of arithmetic, in which what is no number counts 0."""
        term = self._term(operand)
        if not isinstance(term, dict):
            return term
        numbers = [value for value in term if is_number(value) and value]
        return weighted_sum((int(value), one_if(term[value])) for value in numbers)

    def _accepts(self, condition: Condition[Any], term: GuardTerm) -> Expression:
        if isinstance(term, dict):
            accepted = [is_so for value, is_so in term.items() if condition.accepts(value)]
            others = [is_so for value, is_so in term.items() if not condition.accepts(value)]
            return negated(any_of(others)) if len(others) < len(accepted) else any_of(accepted)
        sign, value = condition.comparison, condition.value
        if sign in EQUALITIES and not (is_number(value) and value == int(value)):
            return Constant(sign == "!=")
        whole = math.ceil(value) if sign in ("<", ">=") else math.floor(value)
        return self._arithmetic.compared(term, sign, Constant(whole))

    def _between(self, left: GuardTerm, sign: str, right: GuardTerm) -> Expression:
        if sign == "!=":
            return negated(self._between(left, "==", right))
        return any_of(
            all_of([is_first, is_second, self._compared(first, sign, second)])
            for first, is_first in _cases(left)
            for second, is_second in _cases(right)
        )

    def _compared(self, left: Any, sign: str, right: Any) -> Expression:
        """Compare two numbers, which are expressions. Anything else can only be equal."""
        if isinstance(left, Expression) and isinstance(right, Expression):
            return self._arithmetic.compared(left, sign, right)
        return TRUE if sign == "==" and left == right else FALSE


def _cases(term: GuardTerm) -> list[tuple[Any, Expression]]:
    if not isinstance(term, dict):
        return [(term, TRUE)]
    return [
        (Constant(int(value)) if is_number(value) else value, is_so)
        for value, is_so in term.items()
    ]
