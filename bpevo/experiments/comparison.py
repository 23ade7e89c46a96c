"""Players side by side, and head to head."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bp.lowlevel import free_name
from bpfiles import Displayable, InputError, plain_numbers
from games import SIDES, Game, TooLarge, solve
from players import AnyPlayer, load_player, names_its_game, with_timeout
from verification import (
    BothSeats,
    Difference,
    Duel,
    Verification,
    compare_by_sampling,
    compare_exactly,
)

GAMES, SEED = 200, 1
"""The defaults for sampling."""


@dataclass(frozen=True)
class Comparison(Displayable):
    """Each player's figures in both seats, and a duel for each ordered pair."""

    game: Game
    players: dict[str, AnyPlayer] = dataclasses.field(repr=False)
    figures: dict[str, BothSeats]
    head_to_head: list[Duel]
    differences: list[Difference] = dataclasses.field(default_factory=list)

    def seat(self, first: str) -> list[Verification]:
        """Return every player's figures with one side opening."""
        return [seats[first] for seats in self.figures.values()]

    def shown_differences(self, openers: Sequence[str] = SIDES) -> list[Difference]:
        """Return the three most telling differences between the first player and each other one."""
        leader, *others = self.players
        ranked = sorted(
            (d for d in self.differences if d.first in openers),
            key=lambda d: (len(d.right) == 2, -round(d.probability, 12)),
        )
        return [
            d for name in others for d in [d for d in ranked if d.players == (leader, name)][:3]
        ]

    def to_json(self) -> dict[str, Any]:
        """Return the comparison as plain data."""
        return {
            "game": self.game.name,
            "players": [{"name": name, **seats.to_json()} for name, seats in self.figures.items()],
            "head_to_head": [entry.to_json() for entry in self.head_to_head],
            "differences": [entry.to_json() for entry in self.differences],
        }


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
