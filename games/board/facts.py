"""The facts of a board: what a rule can see of a move. Compiled code is held to this definition.

A line is *open* for a side while the other side has no mark on it. A set of cells is a bit mask.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from operator import index
from typing import NamedTuple

from games.arena import SIDES, Side

HEIGHTS = ("", "_above", "_two_above")
"""The endings of a fact about lines: through the move's cell, the one on it, or the next."""
_LACKING = re.compile(r"([XO])_lines_lacking_(0|[1-9]\d{0,2})(_above|_two_above|)")

_Groups = Sequence[Sequence[int]]


class CellSite(NamedTuple):
    """Where a cell lies: its fixed facts, its neighbours and its lines."""

    row: int
    odd_row: bool
    column: int
    side_distance: int
    room_above: int
    lines_through: int
    under: int
    beside: int
    around: int
    lines: tuple[tuple[int, ...], ...]
    """The lines through the cell, through the one on top of it, and through the next."""


FIXED_FACTS = CellSite._fields[:6]
"""These never change during a game, so they can break ties."""
NEIGHBOUR_FACTS = tuple(f"{side}_{where}" for where in CellSite._fields[6:9] for side in SIDES)
WHOLE_BOARD_FACTS = ("X_lines", "O_lines", "X_threats", "O_threats", "marks")
_ON_EVERY_BOARD = ("pop", *FIXED_FACTS, *NEIGHBOUR_FACTS, *WHOLE_BOARD_FACTS)


class Lacking(NamedTuple):
    """The fact that counts a side's open lines which lack exactly `marks` marks.

    >>> Lacking.named("O_lines_lacking_1_above")
    Lacking(side='O', marks=1, height=1)
    """

    side: Side
    marks: int
    height: int = 0

    @staticmethod
    @lru_cache(maxsize=1024)
    def named(name: str) -> Lacking | None:
        """Return the fact of this name, if it is of this kind."""
        match = _LACKING.fullmatch(name)
        if match is None:
            return None
        return Lacking("X" if match[1] == "X" else "O", int(match[2]), HEIGHTS.index(match[3]))

    def __str__(self) -> str:
        return f"{self.side}_lines_lacking_{self.marks}{HEIGHTS[self.height]}"


def cell_mask(cells: Iterable[int]) -> int:
    """Return the cells as bits, cell 1 lowest."""
    return sum(1 << (index(cell) - 1) for cell in set(cells))


def board_fact_names(longest_line: int) -> tuple[str, ...]:
    """Return the names of a board's facts. No line lacks more marks than the longest has."""
    lacking = [
        str(Lacking(side, marks, height))
        for height in range(len(HEIGHTS))
        for side in SIDES
        for marks in range(longest_line + 1)
    ]
    return (*_ON_EVERY_BOARD, *lacking)


def is_board_fact(name: str) -> bool:
    """Return whether a fact is one that every board has, and not a user's own."""
    return name in _ON_EVERY_BOARD or Lacking.named(name) is not None


def fact_of_cell(name: str, site: CellSite, crosses: int, noughts: int) -> int:
    """Return a fact about a cell's site, its neighbours or its lines, given each side's marks."""
    own, theirs = (crosses, noughts) if name.startswith("X") else (noughts, crosses)
    if lacking := Lacking.named(name):
        gaps = [line & ~own for line in site.lines[lacking.height] if not line & theirs]
        return len([gap for gap in gaps if gap.bit_count() == lacking.marks])
    if name in FIXED_FACTS:
        value: int = getattr(site, name)
        return value
    if name in NEIGHBOUR_FACTS:
        neighbours: int = getattr(site, name.partition("_")[2])
        return (neighbours & own).bit_count()
    raise ValueError(f"a board has no fact {name!r}")


def sites_of(layout: _Groups, lines: _Groups, stacks: _Groups) -> dict[int, CellSite]:
    """Return where each cell lies. Rows count from the bottom, and columns from the left."""
    height, width = len(layout), max(map(len, layout))
    cell_at = {
        (height - down, column): cell
        for down, row in enumerate(layout)
        for column, cell in enumerate(row, 1)
        if cell
    }
    through: dict[int, list[int]] = {cell: [] for cell in cell_at.values()}
    for line in lines:
        mask = cell_mask(line)
        for cell in line:
            through[cell].append(mask)
    above = {cell: stack[level + 1 :] for stack in stacks for level, cell in enumerate(stack)}
    under = {up: [down] for stack in stacks for down, up in pairwise(stack)}

    sites = {}
    for (row, column), cell in cell_at.items():
        distances = [column - 1, width - column]
        if not stacks:
            distances += [row - 1, height - row]
        beside = [(row, column - 1), (row, column + 1)]
        around = [(row + up, column + right) for up in (-1, 1) for right in (-1, 0, 1)] + beside
        lines_by_height = [tuple(through[up]) for up in (cell, *above.get(cell, ()))]
        lines_by_height += [()] * len(HEIGHTS)  # There are none above the top of a stack.
        sites[cell] = CellSite(
            row=row,
            odd_row=row % 2 == 1,
            column=column,
            side_distance=min(distances),
            room_above=len(above.get(cell, ())),
            lines_through=len(through[cell]),
            under=cell_mask(under.get(cell, ())),
            beside=cell_mask(cell_at[point] for point in beside if point in cell_at),
            around=cell_mask(cell_at[point] for point in around if point in cell_at),
            lines=tuple(lines_by_height[: len(HEIGHTS)]),
        )
    return sites
