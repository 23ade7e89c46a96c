"""Boards, games in Python and OpenSpiel's games: their rules as b-threads, and their solutions."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from games.arena import (
    MOVES,
    RESULTS,
    SIDES,
    Action,
    Arena,
    Oracle,
    Referee,
    Side,
    State,
    TooLarge,
    Value,
    current_position,
    moves_along,
    opener_of,
    other,
)
from games.board.facts import FIXED_FACTS, WHOLE_BOARD_FACTS, Lacking, is_board_fact
from games.board.game import MAX_COMPILED_CELLS, Game, Move, O, Position, X, estimated_positions
from games.board.grids import GAMES
from games.board.own_facts import FactFunction
from games.catalogue import (
    AbsentGame,
    GameField,
    is_plain_board,
    load_game,
    needs_code,
    referee_of,
    require_present,
    require_unchanged,
    rules,
    solution_of,
    solve,
    with_facts,
)
from games.coded.answers import NamedMove
from games.coded.spiel import spiel_name

if TYPE_CHECKING:
    from games.board.compiled.search import OutOfSteps, SearchOracle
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
    "with_facts",
]

_LOADED_LATER = {
    "BoardSolution": "games.board.solution",
    "Census": "games.solution",
    "OutOfSteps": "games.board.compiled.search",
    "SearchOracle": "games.board.compiled.search",
    "Solution": "games.solution",
}


def __getattr__(name: str) -> Any:
    # On first use, since Numba is slow to load.
    if name in _LOADED_LATER:
        return getattr(importlib.import_module(_LOADED_LATER[name]), name)
    raise AttributeError(f"module 'games' has no attribute {name!r}")
