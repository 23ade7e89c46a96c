"""Conditions and formulas on NumPy columns, with one entry for each move.

A *leaf* is a `Fact` or a `Measure`, and the caller gives its column. Results are exact: where 64
bits might not hold one, the column holds Python's integers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from players.conditions.condition import COMPARISONS, Condition
from players.conditions.formulas import Calculation, Number
from players.conditions.operands import Operand

ColumnValues = NDArray[Any]
ColumnOf = Callable[[Any], ColumnValues]
"""Gives a leaf's column: whole numbers of any type, truths, or text."""

_SAFE = 2**62


def _quotients(dividends: ColumnValues, divisors: ColumnValues) -> ColumnValues:
    is_zero = divisors == 0
    return np.where(is_zero, 0, dividends // np.where(is_zero, 1, divisors))


def _remainders(dividends: ColumnValues, divisors: ColumnValues) -> ColumnValues:
    is_zero = divisors == 0
    return np.where(is_zero, dividends, dividends % np.where(is_zero, 1, divisors))


_OPERATORS: dict[str, Callable[..., ColumnValues]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "//": _quotients,
    "%": _remainders,
    "^": np.bitwise_xor,
    "&": np.bitwise_and,
    "min": np.minimum,
    "max": np.maximum,
    "abs": np.abs,
}


def holds(condition: Condition[Any], column_of: ColumnOf) -> NDArray[np.bool_]:
    """Return where a condition holds.

    >>> from players.conditions import parse_condition
    >>> holds(parse_condition("a * a % 3 == 1"), lambda fact: np.array([3, 10**15])).tolist()
    [False, True]
    """
    found = total(condition.terms, column_of)
    value = condition.value
    if not isinstance(value, str):
        value = int(value)
        found = found.astype(np.int64 if max(_magnitude(found), abs(value)) < _SAFE else object)
    return np.asarray(COMPARISONS[condition.comparison](found, value), np.bool_)


def total(terms: Iterable[tuple[int, Operand]], column_of: ColumnOf) -> ColumnValues:
    """Return what a condition with these `terms` compares: its one operand, or their sum."""
    found = None
    for weight, operand in terms:
        column = values(operand, column_of)
        if weight != 1:
            column = apply("*", column, np.array([weight], object))
        found = column if found is None else apply("+", found, column)
    assert found is not None
    return found


def values(operand: Operand, column_of: ColumnOf) -> ColumnValues:
    """Return the column of a formula. Without any fact it has one entry, which broadcasts."""
    if isinstance(operand, Number):
        return np.array([operand.value], object)
    if isinstance(operand, Calculation):
        return apply(operand.operator, *[values(one, column_of) for one in operand.operands])
    return column_of(operand)


def apply(operator: str, *columns: ColumnValues) -> ColumnValues:
    """Return what one of the `OPERATORS` makes of arrays of whole numbers, which broadcast."""
    magnitudes = [_magnitude(column) for column in columns]
    # From operands under 2**62, only a product can leave 64 bits.
    if operator == "*":
        magnitudes.append(magnitudes[0] * magnitudes[1])
    if max(magnitudes) < _SAFE:
        return _OPERATORS[operator](*[column.astype(np.int64, copy=False) for column in columns])
    return _OPERATORS[operator](*[column.astype(object) for column in columns])


def _magnitude(column: ColumnValues) -> int:
    return max(int(column.max(initial=0)), -int(column.min(initial=0)))
