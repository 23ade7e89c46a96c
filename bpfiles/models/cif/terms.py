"""Expressions with their types and sizes, and the operations that build them.

What is constant is computed at once. An algebraic variable is shared wherever it is used, so a term
can be far larger than the memory that it takes. Its size is what a walk over it would visit.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from bpfiles.models.cif.limits import MAX_INTEGER, MIN_INTEGER
from bpfiles.models.expressions import Constant, Expression, Operation, Operator, Value, applied

Type: TypeAlias = range | tuple[bool, ...] | tuple[str, ...]
"""A type is its values. Two enumerations are alike if their literals are, in the same order."""

BOOL: Type = (False, True)
INT: Type = range(MIN_INTEGER, MAX_INTEGER + 1)


class Typed(NamedTuple):
    """An expression, with a type that holds every value that it can have."""

    expression: Expression
    type: Type
    size: int = 1
    depth: int = 0

    @property
    def value(self) -> Value | None:
        """Its value, if it is constant."""
        return self.expression.value if isinstance(self.expression, Constant) else None

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and the greatest value of a number."""
        assert isinstance(self.type, range)
        return self.type.start, self.type.stop - 1


TRUE, FALSE = Typed(Constant(True), BOOL), Typed(Constant(False), BOOL)


def described(values: Type) -> str:
    """Return a type as an error message names it."""
    if isinstance(values, range):
        return "a number"
    if values == BOOL:
        return "a truth value"
    more = ", ..." if len(values) > 5 else ""
    return f"one of {', '.join(map(str, values[:5]))}{more}"


def are_alike(first: Type, second: Type) -> bool:
    """Tell whether values of two types can be compared."""
    both_numbers = isinstance(first, range) and isinstance(second, range)
    return both_numbers or first is second or first == second


def constant(value: Value, values: Type = INT) -> Typed:
    """Return a value of a type as a term."""
    if isinstance(values, range):
        return Typed(Constant(value), range(int(value), int(value) + 1))
    return Typed(Constant(value), values)


def _operation(operator: Operator, operands: Sequence[Typed], values: Type) -> Typed:
    expression = Operation(operator, tuple(operand.expression for operand in operands))
    size = 1 + sum(operand.size for operand in operands)
    return Typed(expression, values, size, 1 + max(operand.depth for operand in operands))


def negation(term: Typed) -> Typed:
    """Return `not term`."""
    if term.value is not None:
        return constant(not term.value, BOOL)
    return _operation(Operator.NOT, [term], BOOL)


def all_of(terms: Sequence[Typed]) -> Typed:
    """Return the conjunction, which is true for no terms."""
    return _junction(Operator.AND, terms, neutral=TRUE, decisive=FALSE)


def any_of(terms: Sequence[Typed]) -> Typed:
    """Return the disjunction, which is false for no terms."""
    return _junction(Operator.OR, terms, neutral=FALSE, decisive=TRUE)


def _junction(operator: Operator, terms: Sequence[Typed], neutral: Typed, decisive: Typed) -> Typed:
    if any(term.value is decisive.value for term in terms):
        return decisive
    open_terms = [term for term in terms if term.value is None]
    if len(open_terms) < 2:
        return open_terms[0] if open_terms else neutral
    return _operation(operator, open_terms, BOOL)


def implication(premise: Typed, conclusion: Typed) -> Typed:
    """Return `premise => conclusion`."""
    return any_of([negation(premise), conclusion])


def equality(left: Typed, right: Typed) -> Typed:
    """Return `left = right`, with a constant on the right."""
    if left.value is not None and right.value is not None:
        return constant(left.value == right.value, BOOL)
    if left.value is not None:
        left, right = right, left
    if isinstance(right.value, bool):
        return left if right.value else negation(left)
    return _operation(Operator.EQUAL, [left, right], BOOL)


def less(left: Typed, right: Typed) -> Typed:
    """Return `left < right`."""
    if isinstance(left.value, int) and isinstance(right.value, int):
        return constant(left.value < right.value, BOOL)
    return _operation(Operator.LESS, [left, right], BOOL)


def at_most(left: Typed, right: Typed) -> Typed:
    """Return `left <= right`."""
    if isinstance(left.value, int) and isinstance(right.value, int):
        return constant(left.value <= right.value, BOOL)
    return _operation(Operator.AT_MOST, [left, right], BOOL)


def _arithmetic(operator: Operator, operands: Sequence[Typed], extremes: Sequence[int]) -> Typed:
    """Return an operation on numbers, whose least and greatest results are among `extremes`."""
    if all(operand.value is not None for operand in operands):
        return constant(extremes[0])
    return _operation(operator, operands, range(min(extremes), max(extremes) + 1))


def total(terms: Sequence[Typed]) -> Typed:
    """Return the sum."""
    lows, highs = zip(*(term.bounds for term in terms), strict=True)
    return _arithmetic(Operator.ADD, terms, [sum(lows), sum(highs)])


def opposite(term: Typed) -> Typed:
    """Return `-term`."""
    return _arithmetic(Operator.NEGATE, [term], [-bound for bound in term.bounds])


def product(left: Typed, right: Typed) -> Typed:
    """Return `left * right`."""
    extremes = [first * second for first in left.bounds for second in right.bounds]
    return _arithmetic(Operator.MULTIPLY, [left, right], extremes)


def quotient(dividend: Typed, divisor: int) -> Typed:
    """Return `dividend div divisor`."""
    extremes = [int(applied(Operator.DIVIDE, bound, divisor)) for bound in dividend.bounds]
    return _arithmetic(Operator.DIVIDE, [dividend, constant(divisor)], extremes)


def remainder(dividend: Typed, divisor: int) -> Typed:
    """Return `dividend mod divisor`."""
    low, high = dividend.bounds
    if dividend.value is not None:
        return constant(applied(Operator.REMAINDER, low, divisor))
    largest = abs(divisor) - 1
    extremes = [max(min(low, 0), -largest), min(max(high, 0), largest)]
    return _arithmetic(Operator.REMAINDER, [dividend, constant(divisor)], extremes)


def smaller(left: Typed, right: Typed) -> Typed:
    """Return `min(left, right)`."""
    low, high = map(min, left.bounds, right.bounds)
    return choice([(less(left, right), left)], right)._replace(type=range(low, high + 1))


def larger(left: Typed, right: Typed) -> Typed:
    """Return `max(left, right)`."""
    low, high = map(max, left.bounds, right.bounds)
    return choice([(less(left, right), right)], left)._replace(type=range(low, high + 1))


def magnitude(term: Typed) -> Typed:
    """Return `abs(term)`."""
    result = larger(term, opposite(term))
    low, high = result.bounds
    return result._replace(type=range(max(low, 0), high + 1))


def choice(branches: Sequence[tuple[Typed, Typed]], otherwise: Typed) -> Typed:
    """Return the value of the first branch whose condition holds."""
    if len(branches) > 16:  # Halving keeps a long table from nesting deeply.
        early, late = branches[: len(branches) // 2], branches[len(branches) // 2 :]
        is_early = any_of([condition for condition, _ in early])
        return choice([(is_early, choice(early[:-1], early[-1][1]))], choice(late, otherwise))
    result = otherwise
    for condition, value in reversed(branches):
        if condition.value is None:
            values = value.type
            if isinstance(values, range):
                ends = [*value.bounds, *result.bounds]
                values = range(min(ends), max(ends) + 1)
            result = _operation(Operator.IF, [condition, value, result], values)
        elif condition.value:
            result = value
    return result
