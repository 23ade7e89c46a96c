"""Players side by side, and head to head."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

from bp.lowlevel import free_name
from bpevo.subjects.game import Comparison
from bpfiles import InputError, plain_numbers
from games import TooLarge, solve
from players import AnyPlayer, load_player, names_its_game, with_timeout
from verification import (
    compare_by_sampling,
    compare_exactly,
)

GAMES, SEED = 200, 1
"""The defaults for sampling."""


def compare(
    references: Sequence[Any], game: Any, games: int, seed: int, timeout: float | None
) -> Comparison:
    """Compare players on `game`, by default the one that their files name.

    If it is too large to solve, each figure comes from `games` seeded games instead.
    """
    games, seed, timeout = map(plain_numbers, (games, seed, timeout))
    if type(games) is not int or games < 1:
        raise InputError("the number of games is a whole number from 1 up")
    loaded = _load(references, game)
    players = dict(zip(loaded, with_timeout(list(loaded.values()), timeout), strict=True))
    shared = next(iter(players.values())).game
    try:
        solution = solve(shared)
    except TooLarge:
        logging.getLogger("bpevo").info("This game is too large to solve, so it is sampled.")
        return Comparison(shared, players, *compare_by_sampling(players, games, seed))
    for option in sampling_options(games, seed):
        raise InputError(f"--{option} is for sampling, but {shared} is compared exactly")
    return Comparison(shared, players, *compare_exactly(players, solution))


def sampling_options(games: int, seed: int) -> dict[str, int]:
    """Return the options of sampling that were set to something other than their defaults."""
    options = (("games", games, GAMES), ("seed", seed, SEED))
    return {name: value for name, value, default in options if value != default}


def _load(references: Sequence[Any], game: Any) -> dict[str, AnyPlayer]:
    if len(references) < 2:
        raise InputError("a comparison needs at least two players")
    if game is None:
        own = [load_player(reference) for reference in references if names_its_game(reference)]
        if other := next((player for player in own if player.game != own[0].game), None):
            raise InputError(
                f"{own[0].name} plays {own[0].game} but {other.name} plays {other.game}; "
                "choose one with --game"
            )
        game = own[0].game if own else None
    players: dict[str, AnyPlayer] = {}
    for reference in references:
        player = load_player(reference, game)
        name = free_name(player.name or "player", players)
        players[name] = dataclasses.replace(player, name=name)
    return players
