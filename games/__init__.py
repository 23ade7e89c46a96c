"""Boards, games in Python and OpenSpiel's games: their rules as b-threads, and their solutions."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from games.absent import AbsentGame
from games.arena import (
    MOVES,
    RESULTS,
    SIDES,
    Action,
    Arena,
    Oracle,
    Side,
    State,
    Value,
    moves_along,
    opener_of,
    other,
)
from games.arena import Arena as Referee
from games.board.facts import FIXED_FACTS, WHOLE_BOARD_FACTS, Lacking, is_board_fact
from games.board.game import Game
from games.board.grids import GAMES
from games.board.move import Move, O, X
from games.board.own_facts import FactFunction, with_facts
from games.board.position import Position
from games.board.referee import current_position
from games.board.size import MAX_COMPILED_CELLS, TooLarge, estimated_positions
from games.catalogue import (
    GameField,
    is_plain_board,
    load_game,
    needs_code,
    referee_of,
    require_present,
    rules,
    solution_of,
    solve,
)
from games.coded.position import NamedMove
from games.coded.spiel import action_names, spiel_name, state_key
from games.coded.user_games import require_unchanged

if TYPE_CHECKING:
    from games.board.oracle import OutOfSteps, SearchOracle
    from games.board.solution import BoardSolution
    from games.solution import Census, Solution

__all__ = [
    "FIXED_FACTS",
    "GAMES",
    "MAX_COMPILED_CELLS",
    "MOVES",
    "RESULTS",
    "SIDES",
    "WHOLE_BOARD_FACTS",
    "AbsentGame",
    "Action",
    "Arena",
    "BoardSolution",
    "Census",
    "FactFunction",
    "Game",
    "GameField",
    "Lacking",
    "Move",
    "NamedMove",
    "O",
    "Oracle",
    "OutOfSteps",
    "Position",
    "Referee",
    "SearchOracle",
    "Side",
    "Solution",
    "State",
    "TooLarge",
    "Value",
    "X",
    "action_names",
    "current_position",
    "estimated_positions",
    "is_board_fact",
    "is_plain_board",
    "load_game",
    "moves_along",
    "needs_code",
    "opener_of",
    "other",
    "referee_of",
    "require_present",
    "require_unchanged",
    "rules",
    "solution_of",
    "solve",
    "spiel_name",
    "state_key",
    "with_facts",
]

_LOADED_LATER = ("solution", "board.oracle", "board.solution")


def __getattr__(name: str) -> Any:
    # On first use, since Numba is slow to load.
    for part in _LOADED_LATER if name in __all__ else ():
        if hasattr(module := importlib.import_module(f"games.{part}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'games' has no attribute {name!r}")
