"""The values that a condition allows a board's fact to have. No such fact is ever negative."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from games import is_board_fact
from players.conditions import Condition, Fact

_LEAST = {"row": 1, "column": 1}
_MOST = {"pop": 1, "odd_row": 1, "X_under": 1, "O_under": 1}


class Span(NamedTuple):
    """The whole numbers from `low` to `high`, or all the others if it is `excluded`."""

    low: int
    high: float = math.inf
    excluded: bool = False

    @property
    def needs(self) -> int:
        """The least value that it allows."""
        return 0 if self.excluded else self.low

    @property
    def is_zero(self) -> bool:
        """Whether it allows nothing but 0."""
        return self == (0, 0, False)


def spans_of(conditions: Iterable[Condition]) -> tuple[list[tuple[Fact, Span]], list[Condition]]:
    """Return the span of each fact, and the rest: sums, a user's facts, and what never varies."""
    spans: list[tuple[Fact, Span]] = []
    rest = []
    for condition in conditions:
        if (span := _span(condition)) is None:
            rest.append(condition)
            continue
        fact = condition.terms[0][1]
        for index, (known, earlier) in enumerate(spans):
            both = Span(max(span.low, earlier.low), min(span.high, earlier.high))
            if known == fact and not (span.excluded or earlier.excluded) and both.low <= both.high:
                spans[index] = (fact, both)
                break
        else:
            spans.append((fact, span))
    return spans, rest


def _span(condition: Condition) -> Span | None:
    if [weight for weight, _ in condition.terms] != [1] or isinstance(condition.value, str):
        return None
    name, value = condition.terms[0][1].name, int(condition.value)
    if not is_board_fact(name):
        return None
    least, most = _LEAST.get(name, 0), _MOST.get(name, math.inf)
    if condition.comparison == "!=" and least < value < most:
        return Span(value, value, excluded=True)
    low, high = {
        "==": (value, value),
        "!=": (value + 1, most) if value <= least else (least, value - 1),
        "<=": (least, value),
        "<": (least, value - 1),
        ">=": (value, most),
        ">": (value + 1, most),
    }[condition.comparison]
    span = Span(max(low, least), min(high, most))
    return span if span.low <= span.high and span != Span(least, most) else None
