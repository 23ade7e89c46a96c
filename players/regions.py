"""The parts of a board that have a name, such as `the centre`."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from games import FIXED_FACTS, Game, Move
from players.conditions import Condition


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


def region_meeting(conditions: Iterable[Condition], game: Game) -> str | None:
    """Return the name of just those cells which meet the conditions that never change."""
    fixed = [c for c in conditions if all(fact.name in FIXED_FACTS for _, fact in c.terms)]
    start = game.start("O")
    cells = {cell for cell in game.cells if all(c.holds(start, Move("O", cell)) for c in fixed)}
    return next((name for name, part in regions_of(game).items() if part == cells), None)
