"""A model's expressions, with every name resolved: truth values, whole numbers and symbols.

A symbol is the name of a location or of an enumeration's literal, held as text. Readers check the
types, so whoever evaluates or translates an expression can rely on them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

Value: TypeAlias = bool | int | str

_MOST_TRIED = 1_000


class Operator(Enum):
    """What an `Operation` does. `AND`, `OR` and `ADD` take any number of operands."""

    NOT = "not"
    AND = "and"
    OR = "or"
    EQUAL = "="
    LESS = "<"
    AT_MOST = "<="
    ADD = "+"
    NEGATE = "-"
    MULTIPLY = "*"
    DIVIDE = "div"
    """It rounds towards zero, as in CIF and C. The divisor is a constant other than 0."""
    REMAINDER = "mod"
    """What `DIVIDE` leaves, with the sign of the dividend."""
    IF = "if"
    """Its operands are a condition, the value where that holds, and the value elsewhere."""


class Constant(NamedTuple):
    """A value that never changes."""

    value: Value


class Variable(NamedTuple):
    """An attribute of an entity: an automaton's `at` or one of its variables, or `tokens`."""

    entity: str
    attribute: str


class Operation(NamedTuple):
    """An operator with its operands."""

    operator: Operator
    operands: tuple[Expression, ...]


Expression: TypeAlias = Constant | Variable | Operation

TRUE, FALSE = Constant(True), Constant(False)


def evaluate(expression: Expression, read: Callable[[Variable], Value]) -> Value:
    """Return an expression's value. `and`, `or` and `if` read no more than they need.

    >>> level = Variable("tank", "level")
    >>> evaluate(operation(Operator.LESS, level, Constant(3)), {level: 2}.__getitem__)
    True
    """
    if isinstance(expression, Constant):
        return expression.value
    if isinstance(expression, Variable):
        return read(expression)
    operator, operands = expression
    if operator is Operator.AND:
        return all(evaluate(operand, read) for operand in operands)
    if operator is Operator.OR:
        return any(evaluate(operand, read) for operand in operands)
    if operator is Operator.IF:
        condition, then, otherwise = operands
        return evaluate(then if evaluate(condition, read) else otherwise, read)
    return applied(operator, *[evaluate(operand, read) for operand in operands])


def applied(operator: Operator, *values: Any) -> Value:
    """Return what an operator gives for these values."""
    result: Value = _MEANINGS[operator](*values)
    return result


def _quotient(dividend: int, divisor: int) -> int:
    size = abs(dividend) // abs(divisor)
    return size if (dividend < 0) == (divisor < 0) else -size


_MEANINGS: dict[Operator, Any] = {
    Operator.NOT: lambda value: not value,
    Operator.AND: lambda *values: all(values),
    Operator.OR: lambda *values: any(values),
    Operator.EQUAL: lambda left, right: left == right,
    Operator.LESS: lambda left, right: left < right,
    Operator.AT_MOST: lambda left, right: left <= right,
    Operator.ADD: lambda *values: sum(values),
    Operator.NEGATE: lambda value: -value,
    Operator.MULTIPLY: lambda *values: math.prod(values),
    Operator.DIVIDE: _quotient,
    Operator.REMAINDER: lambda left, right: left - right * _quotient(left, right),
    Operator.IF: lambda condition, then, otherwise: then if condition else otherwise,
}


def variables_in(*expressions: Expression) -> tuple[Variable, ...]:
    """Return the variables that the expressions name, each once, in the order of reading."""
    found: dict[Variable, None] = {}
    seen: set[int] = set()  # Algebraic variables make one part occur many times.
    waiting = list(reversed(expressions))
    while waiting:
        part = waiting.pop()
        if isinstance(part, Variable):
            found[part] = None
        elif isinstance(part, Operation) and id(part) not in seen:
            seen.add(id(part))
            waiting += reversed(part.operands)
    return tuple(found)


def plainly_holds(condition: Expression, values_of: Callable[[Variable], Sequence[Value]]) -> bool:
    """Return whether it is always true, as where an edge's own guard keeps a number in range.

    It tries the values of one variable only, so a false answer proves nothing.
    """
    variables = variables_in(condition)
    if len(variables) != 1 or len(values := values_of(variables[0])) > _MOST_TRIED:
        return condition == TRUE
    return all(evaluate(condition, {variables[0]: value}.__getitem__) for value in values)


def substituted(expression: Expression, values: Mapping[Variable, Expression]) -> Expression:
    """Return the expression with these variables replaced, all at once, and simplified."""
    done: dict[int, Expression] = {}

    def replaced(part: Expression) -> Expression:
        if isinstance(part, Variable):
            return values.get(part, part)
        if isinstance(part, Constant):
            return part
        if id(part) not in done:
            done[id(part)] = operation(part.operator, *map(replaced, part.operands))
        return done[id(part)]

    return replaced(expression)


def operation(operator: Operator, *operands: Expression) -> Expression:
    """Return an operation, with what is constant in it worked out."""
    if operator is Operator.AND:
        return all_of(operands)
    if operator is Operator.OR:
        return any_of(operands)
    if operator is Operator.NOT:
        return negated(*operands)
    if operator is Operator.IF:
        return if_else(*operands)
    values = [operand.value for operand in operands if isinstance(operand, Constant)]
    if len(values) == len(operands):
        return Constant(applied(operator, *values))
    return Operation(operator, operands)


def all_of(conditions: Iterable[Expression]) -> Expression:
    """Return the conjunction, flat and without constants."""
    return _joined(Operator.AND, conditions, TRUE)


def any_of(conditions: Iterable[Expression]) -> Expression:
    """Return the disjunction, flat and without constants."""
    return _joined(Operator.OR, conditions, FALSE)


def _joined(operator: Operator, conditions: Iterable[Expression], empty: Constant) -> Expression:
    parts: list[Expression] = []
    for condition in conditions:
        if isinstance(condition, Constant):
            if condition != empty:
                return condition
        elif isinstance(condition, Operation) and condition.operator is operator:
            parts += condition.operands
        else:
            parts.append(condition)
    if len(parts) > 1:
        return Operation(operator, tuple(parts))
    return parts[0] if parts else empty


def negated(condition: Expression) -> Expression:
    """Return the opposite of a condition."""
    if isinstance(condition, Constant):
        return Constant(not condition.value)
    if isinstance(condition, Operation) and condition.operator is Operator.NOT:
        return condition.operands[0]
    return Operation(Operator.NOT, (condition,))


def equal(left: Expression, right: Expression) -> Expression:
    """Return the condition that two values are equal."""
    return operation(Operator.EQUAL, left, right)


def if_else(condition: Expression, then: Expression, otherwise: Expression) -> Expression:
    """Return the expression that is `then` where the condition holds, and else `otherwise`."""
    if isinstance(condition, Constant):
        return then if condition.value else otherwise
    if then == otherwise:
        return then
    return Operation(Operator.IF, (condition, then, otherwise))


def conjuncts(condition: Expression) -> tuple[Expression, ...]:
    """Return the parts that must all hold for a condition to hold. `true` has none."""
    if isinstance(condition, Operation) and condition.operator is Operator.AND:
        return tuple(part for operand in condition.operands for part in conjuncts(operand))
    return () if condition == TRUE else (condition,)
