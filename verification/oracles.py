"""Choosing the `Oracle` for a player: the solved game, a search on demand, or none."""

from __future__ import annotations

import contextlib
import threading
from typing import Any

from games import (
    Oracle,
    OutOfSteps,
    SearchOracle,
    Side,
    Solution,
    TooLarge,
    estimated_positions,
    solve,
)
from players import AnyPlayer

FIRST_STEPS = 50_000_000
"""The positions that an oracle may search for the game's value, about ten seconds' worth."""
_VAST = 1e12
"""With more positions it gets a tenth of that, since it ends either at once or not at all."""
LATER_STEPS = 500_000_000
"""What it may search for each walk after that."""
_oracles = threading.local()


def solution_for(player: AnyPlayer) -> Solution | None:
    """Return the solved game, unless the board is too large or the player has no need of it."""
    try:
        needs_none = player.reads_a_board and not player.game.own_fact_names
        return None if needs_none else solve(player.game)
    except TooLarge:
        if not player.game.cells:
            raise
        return None


def search_oracle(game: Any, first: Side) -> SearchOracle | None:
    """Return an oracle for a board whose value it can find within its first steps."""
    if not game.fits_a_bitboard:
        return None
    # This thread's latest is kept, since a player is often walked again with one rule less.
    if getattr(_oracles, "game", None) != game:
        _oracles.game = _oracles.found = None
        oracle = SearchOracle(game, FIRST_STEPS / (10 if estimated_positions(game) > _VAST else 1))
        with contextlib.suppress(OutOfSteps):
            oracle.value(game.start(first))
            _oracles.found = oracle
        _oracles.game = game
    found: SearchOracle | None = _oracles.found
    if found:
        found.steps = LATER_STEPS
    return found


def oracle_for(player: AnyPlayer, first: Side) -> Oracle | None:
    """Return what knows the values of the positions in a player's game, if anything does."""
    return solution_for(player) or search_oracle(player.game, first)
