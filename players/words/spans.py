"""The values and the cells that a board's conditions allow."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from games.board.facts import FIXED_FACTS, is_board_fact
from games.board.game import Game, Move
from players.conditions import Condition, Fact

# The bounds of a board's facts, where they are not 0 and infinity.
_LEAST = {"row": 1, "column": 1}
_MOST = {"pop": 1, "odd_row": 1, "X_under": 1, "O_under": 1}


class Span(NamedTuple):
    """The whole numbers from `low` to `high`, or all the others if it is `excluded`.

    >>> from players import parse_condition
    >>> spans, _ = spans_of([parse_condition("row > 1"), parse_condition("row <= 3")])
    >>> spans
    [(Fact(name='row', time='now'), Span(low=2, high=3, excluded=False))]
    """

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

    def is_all_but_zero(self, fact: Fact) -> bool:
        """Return whether it allows every value of a fact but 0."""
        return self.needs == 1 and self.high >= _MOST.get(fact.name, math.inf)


def spans_of(conditions: Iterable[Condition]) -> tuple[list[tuple[Fact, Span]], list[Condition]]:
    """Return each fact's span, and the rest: sums, formulas, a user's facts, what never varies."""
    spans: list[tuple[Fact, Span]] = []
    rest = []
    for condition in conditions:
        span = _span(condition)
        if span is None:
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
    if not isinstance(condition.subject, Fact) or isinstance(condition.value, str):
        return None
    name, value = condition.subject.name, int(condition.value)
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


@lru_cache(maxsize=16)
def regions_of(game: Game) -> dict[str, frozenset[int]]:
    """Return the cells of each named part. Only a rectangle with a middle has any."""
    rows = game.layout
    width = len(rows[0])
    if width < 3 or any(len(row) != width or 0 in row for row in rows):
        return {}
    middle = slice((width - 1) // 2, width // 2 + 1)
    if game.stacks:
        inner = "the middle column" if width % 2 else "a middle column"
        return {
            inner: frozenset(cell for row in rows for cell in row[middle]),
            "an outer column": frozenset(row[end] for row in rows for end in (0, -1)),
        }
    if len(rows) < 3:
        return {}
    central_rows = rows[(len(rows) - 1) // 2 : len(rows) // 2 + 1]
    centre = frozenset(cell for row in central_rows for cell in row[middle])
    corners = frozenset(rows[down][across] for down in (0, -1) for across in (0, -1))
    border = frozenset((*rows[0], *rows[-1], *(row[end] for row in rows for end in (0, -1))))
    return {
        "the centre" if len(centre) == 1 else "a central cell": centre,
        "a corner": corners,
        "an edge": border - corners,
    }


def region_of(cells: Iterable[int], game: Game) -> str | None:
    """Return the name of the part of a board that has just these cells."""
    return next((name for name, part in regions_of(game).items() if part == set(cells)), None)


def is_fixed(condition: Condition) -> bool:
    """Return whether a condition depends only on where a cell lies."""
    return all(fact.name in FIXED_FACTS for fact in condition.facts())


def region_meeting(conditions: Iterable[Condition], game: Game) -> str | None:
    """Return the name of just those cells which meet the conditions that `is_fixed`."""
    start, fixed = game.start("O"), list(filter(is_fixed, conditions))
    # As they are now, since most cells cannot be played at the start.
    fixed = [condition.with_facts(lambda fact: fact.timed(False)) for condition in fixed]
    cells = [cell for cell in game.cells if all(c.holds(start, Move("O", cell)) for c in fixed)]
    return region_of(cells, game)
