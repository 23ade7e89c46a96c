"""Which cells of a board answer a move of X's. Every engine, export and search reads this table.

A *relation* leads from the cell that X has just marked to the cells on which O may answer. Like
the facts about rows and neighbours, it follows the board's layout. A pop is never answered, and is
no answer.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from games.board.game import Game

ON_TOP = "on top of X's move"
BESIDE = "beside X's move"
MIRROR_IMAGE = "mirror image of X's move"
OPPOSITE = "opposite X's move"
RELATIONS = (ON_TOP, BESIDE, MIRROR_IMAGE, OPPOSITE)
"""As a player file spells them."""


@lru_cache(maxsize=64)
def answering_cells(game: Game, relation: str) -> Mapping[int, tuple[int, ...]]:
    """Map each cell to the cells that answer X's move there, of which there may be none.

    Only gravity puts a cell on top of another, and only a board without it can be turned by half.

    >>> from games import load_game
    >>> game = load_game("tic-tac-toe")
    >>> [answering_cells(game, relation)[2] for relation in RELATIONS]
    [(), (1, 3), (), (8,)]
    """
    if relation == ON_TOP:
        above = {down: (up,) for up, down in game.below.items()}
        return {cell: above.get(cell, ()) for cell in game.cells}
    height, width = len(game.layout), max(map(len, game.layout))
    cell_at = {(site.row, site.column): cell for cell, site in game.sites.items()}
    table = {}
    for (row, column), cell in cell_at.items():
        points = {
            BESIDE: [(row, column - 1), (row, column + 1)],
            MIRROR_IMAGE: [(row, width + 1 - column)],
            OPPOSITE: [] if game.stacks else [(height + 1 - row, width + 1 - column)],
        }[relation]
        table[cell] = tuple(cell_at[p] for p in points if p in cell_at and cell_at[p] != cell)
    return dict(sorted(table.items()))


def relations_of(game: Game) -> tuple[str, ...]:
    """Return the relations by which some move on a board can be answered."""
    return tuple(name for name in RELATIONS if any(answering_cells(game, name).values()))
