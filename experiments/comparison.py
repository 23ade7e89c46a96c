"""Players side by side, and head to head."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

from bp.threads import free_name
from bpfiles import InputError
from bpfiles.display import Displayable
from games import Game, Position
from games.game import SIDES
from players import load_player
from players.catalogue import AnyPlayer, names_its_game
from verification.analysis import Budget
from verification.duels import Duel, duel
from verification.engines import conduct_of, verify_seat
from verification.figures import BothSeats


@dataclass(frozen=True)
class Comparison(Displayable):
    """Each player's figures in both seats, and a duel for each ordered pair."""

    game: Game
    players: dict[str, AnyPlayer] = dataclasses.field(repr=False)
    figures: dict[str, BothSeats]
    head_to_head: list[Duel]

    def to_json(self) -> dict[str, Any]:
        """Return the comparison as plain data."""
        return {
            "game": self.game.name,
            "players": [{"name": name, **seats.to_json()} for name, seats in self.figures.items()],
            "head_to_head": [entry.to_json() for entry in self.head_to_head],
        }


def compare(references: Sequence[Any], game: Game | str | None = None) -> Comparison:
    """Compare players on `game`, by default the one that their files name."""
    players = _load(references, game)
    shared = next(iter(players.values())).game
    figures = {
        name: BothSeats({first: verify_seat(player, first) for first in SIDES})
        for name, player in players.items()
    }
    with contextlib.ExitStack() as stack:
        conducts = {
            (name, first): stack.enter_context(conduct_of(player, first))
            for name, player in players.items()
            for first in SIDES
        }
        duels = [
            duel(
                (a, b),
                (conducts[a, "O"], conducts[b, "X"]),
                Position(shared, "O"),
                "exhaustive",
                Budget(),
            )
            for a, b in permutations(players, 2)
        ]
    return Comparison(shared, players, figures, duels)


def _load(references: Sequence[Any], game: Game | str | None) -> dict[str, AnyPlayer]:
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
