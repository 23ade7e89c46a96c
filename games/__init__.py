"""Boards, games in Python and OpenSpiel's games: their rules as b-threads, and their solutions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from bp import Program
from games.arena import MOVES, Action, Arena, Oracle, Side, State
from games.catalogue import load_game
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


def rules(game: Any, first: Side = "X") -> Program:
    """Return a new program with a game's rules and no players."""
    arena: Arena = load_game(game)
    return arena.rules(first)


def solve(game: Any) -> Solution:
    """Return every position of a game with its value, or raise `InputError` if it is too large."""
    arena: Arena = load_game(game)
    return arena.solve()
