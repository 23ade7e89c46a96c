"""Boards, games in Python and OpenSpiel's games: their rules as b-threads, and their solutions."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from games.arena import MOVES, TooLarge, current_position
from games.board.game import Game, Move, O, Position, X
from games.board.own_facts import FactFunction
from games.catalogue import load_game, rules, solve, with_facts

if TYPE_CHECKING:
    from games.solution import Census, Solution

__all__ = [
    "MOVES",
    "Census",
    "FactFunction",
    "Game",
    "Move",
    "O",
    "Position",
    "Solution",
    "TooLarge",
    "X",
    "current_position",
    "load_game",
    "rules",
    "solve",
    "with_facts",
]

_LOADED_LATER = {"Census": "games.solution", "Solution": "games.solution"}


def __getattr__(name: str) -> Any:
    # On first use, since Numba is slow to load.
    if name in _LOADED_LATER:
        return getattr(importlib.import_module(_LOADED_LATER[name]), name)
    raise AttributeError(f"module 'games' has no attribute {name!r}")
