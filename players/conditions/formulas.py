"""Formulas: arithmetic on facts, and numbers that are taken from a row or a grid.

They mean what they do in Python, on whole numbers of any size, and always have a value: `x // 0`
is 0, `x % 0` is `x`, and a missing entry is 0, as is the largest of none.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

from players.conditions.operands import Fact, Operand, is_number, literal


def _quotient(dividend: Any, divisor: Any) -> Any:
    return dividend // divisor if divisor else 0


def _remainder(dividend: Any, divisor: Any) -> Any:
    return dividend % divisor if divisor else dividend


OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": _quotient,
    "%": _remainder,
    # A plant's number may have a fraction, which has no bits.
    "^": lambda left, right: int(left) ^ int(right),
    "&": lambda left, right: int(left) & int(right),
    "min": min,
    "max": max,
    "abs": abs,
}
"""What each operator makes of numbers. `abs` takes one, and all others two."""

_Grid = tuple[tuple[int, ...], ...]


def _mirrored(grid: _Grid) -> _Grid:
    return tuple([row[::-1] for row in grid])


def _equals_its_transpose(grid: _Grid) -> bool:
    is_square = all(len(row) == len(grid) for row in grid)
    return is_square and grid == tuple(zip(*grid, strict=True))


SYMMETRIES: dict[str, Callable[[_Grid], bool]] = {
    "half turn": lambda grid: grid == _mirrored(grid)[::-1],
    "left-right": lambda grid: grid == _mirrored(grid),
    "top-bottom": lambda grid: grid == grid[::-1],
    "diagonal": _equals_its_transpose,
    "anti-diagonal": lambda grid: _equals_its_transpose(_mirrored(grid)),
}
"""Whether a grid has each symmetry. Only a square one has the last two."""

SUMMARIES: dict[str, Callable[[Sequence[int]], int]] = {
    "sum": sum,
    "xor": lambda entries: reduce(operator.xor, entries, 0),
    "max": lambda entries: max(entries, default=0),
    "min": lambda entries: min(entries, default=0),
}
"""The measures that take all entries, and no argument."""


class Number(NamedTuple):
    """A whole number in a formula."""

    value: int

    @property
    def size(self) -> int:
        return 1

    @property
    def is_truth(self) -> bool:
        return False

    @property
    def needs_effects(self) -> bool:
        return False

    def facts(self) -> Iterator[Any]:
        yield from ()

    def with_facts(self, change: Callable[[Any], Any]) -> Number:
        return self

    def of(self, state: Any, action: Any, /) -> int:
        return self.value

    def bracketed(self) -> str:
        return f"({self})" if self.value < 0 else str(self)

    def __str__(self) -> str:
        return str(self.value)


class Measure(NamedTuple):
    """A number or a truth that is taken from a fact that is a row or a grid.

    | `function`                 | `argument`                                     | In a file     |
    | `sum`, `xor`, `max`, `min` | `None`                                         | `sum(r)`      |
    | `count`                    | the value that is counted                      | `count(r, 0)` |
    | `entry`                    | a tuple of one index, or of two for a grid     | `g[1][-1]`    |
    | `symmetric`                | `None`, or for a grid one of the `SYMMETRIES`  | `symmetric(r)`|

    >>> measure = Measure("count", Fact("heaps", "after"), 1)
    >>> print(measure, measure.of_value((1, 5, 1)))
    after(count(heaps, 1)) 2
    """

    function: str
    fact: Fact
    argument: Any = None

    @property
    def size(self) -> int:
        """1 for its fact, and 1 for a value that is counted."""
        return 2 if self.function == "count" else 1

    @property
    def is_truth(self) -> bool:
        return self.function == "symmetric"

    @property
    def needs_effects(self) -> bool:
        return False

    def facts(self) -> Iterator[Fact]:
        yield self.fact

    def with_facts(self, change: Callable[[Any], Any]) -> Measure:
        return self._replace(fact=change(self.fact))

    def of(self, position: Any, move: Any, /) -> int:
        return self.of_value(self.fact.of(position, move))

    def of_value(self, value: Any) -> int:
        """Return what it is where its fact has this value."""
        if self.function == "entry":
            for index in self.argument:
                if not -len(value) <= index < len(value):
                    return 0
                value = value[index]
            return int(value)
        if self.function == "symmetric":
            if self.argument is None:
                return bool(value == value[::-1])
            return SYMMETRIES[self.argument](value)
        is_grid = value and isinstance(value[0], tuple)
        entries = [entry for row in value for entry in row] if is_grid else value
        if self.function == "count":
            return entries.count(self.argument)
        return SUMMARIES[self.function](entries)

    def bracketed(self) -> str:
        return str(self)

    def __str__(self) -> str:
        if are_all_after(self):
            return f"after({untimed(self)})"
        if self.function == "entry":
            return str(self.fact) + "".join(f"[{index}]" for index in self.argument)
        if self.argument is None:
            return f"{self.function}({self.fact})"
        return f"{self.function}({self.fact}, {literal(self.argument)})"


class Calculation(NamedTuple):
    """One of the `OPERATORS` on its operands. What is no number counts 0 in it, as in a sum.

    >>> remainder = Calculation("%", (Fact("a", "after"), Number(7)))
    >>> print(remainder, remainder.size, Calculation("&", (remainder, Fact("b"))), sep="; ")
    after(a % 7); 2; after(a % 7) & b
    """

    operator: str
    operands: tuple[Operand, ...]

    @property
    def size(self) -> int:
        """Its facts, and its constants other than weights."""
        match self:
            case Calculation("*", (Number(), other) | (other, Number())):
                return other.size
        return sum([operand.size for operand in self.operands])

    @property
    def is_truth(self) -> bool:
        return False

    @property
    def needs_effects(self) -> bool:
        return any(operand.needs_effects for operand in self.operands)

    def facts(self) -> Iterator[Any]:
        for operand in self.operands:
            yield from operand.facts()

    def with_facts(self, change: Callable[[Any], Any]) -> Calculation:
        return Calculation(self.operator, tuple([one.with_facts(change) for one in self.operands]))

    def of(self, state: Any, action: Any, /) -> Any:
        values = [operand.of(state, action) for operand in self.operands]
        return OPERATORS[self.operator](*[value if is_number(value) else 0 for value in values])

    def bracketed(self) -> str:
        if self.operator.isalpha() or are_all_after(self):
            return str(self)
        return f"({self})"

    def __str__(self) -> str:
        if are_all_after(self):
            return f"after({untimed(self)})"
        if self.operator.isalpha():
            return f"{self.operator}({', '.join(map(standing_alone, self.operands))})"
        left, right = self.operands
        return f"{self._part(left, True)} {self.operator} {self._part(right, False)}"

    def _part(self, operand: Operand, is_left: bool) -> str:
        """Write an operand, in brackets unless it starts a chain or is a product in a sum."""
        if not isinstance(operand, Calculation):
            return operand.bracketed()
        if self.operator in ("+", "-"):
            is_clear = operand.operator == "*" or (is_left and operand.operator in ("+", "-"))
        else:
            is_clear = is_left and operand.operator == self.operator in ("*", "^", "&")
        return str(operand) if is_clear else operand.bracketed()


FORMULAS = (Number, Measure, Calculation)


def standing_alone(operand: Operand) -> str:
    """Write an argument of a function, or one side of a comparison."""
    return str(operand) if isinstance(operand, FORMULAS) else operand.bracketed()


def are_all_after(operand: Operand) -> bool:
    """Return whether it can be said once, of all its facts, that they are read afterwards."""
    facts = list(operand.facts())
    return bool(facts) and all(fact.is_after and not fact.needs_quotes for fact in facts)


def untimed(operand: Operand) -> Operand:
    """Return an operand with all its facts as they are now."""
    return operand.with_facts(lambda fact: fact.timed(False))
