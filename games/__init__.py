"""Boards, games in Python and OpenSpiel's games: their rules as b-threads, and their solutions."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from games.arena import MOVES, Action, Arena, Oracle, Side, State
from games.catalogue import load_game, rules, solve
from games.game import Game
from games.move import Move, O, X
from games.position import Position
from games.referee import current_position

if TYPE_CHECKING:
    from games.solution import Solution

__all__ = [
    "MOVES",
    "Action",
    "Arena",
    "Game",
    "Move",
    "O",
    "Oracle",
    "Position",
    "Side",
    "State",
    "X",
    "current_position",
    "load_game",
    "rules",
    "solve",
]

_LOADED_LATER = ("solution",)


def __getattr__(name: str) -> Any:
    # On first use, since Numba is slow to load.
    for part in _LOADED_LATER if name in __all__ else ():
        if hasattr(module := importlib.import_module(f"games.{part}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'games' has no attribute {name!r}")
