"""Board games: one description, and from it the rules as b-threads and the solved graph."""

from __future__ import annotations

from typing import TYPE_CHECKING

from games.catalogue import load_game
from games.game import MOVES, Game, Move, O, X
from games.position import Position
from games.referee import current_position, rules

if TYPE_CHECKING:
    from games.solution import Solution

__all__ = [
    "MOVES",
    "Game",
    "Move",
    "O",
    "Position",
    "X",
    "current_position",
    "load_game",
    "rules",
    "solve",
]


def solve(game: Game | str) -> Solution:
    """Return every position of a game with its value, or raise `InputError` if it is too large."""
    from games import solution  # Numba is slow to load.

    return solution.solve(load_game(game))
