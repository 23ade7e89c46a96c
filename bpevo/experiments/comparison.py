"""Players side by side, and head to head."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any

from bp.lowlevel import free_name
from bpfiles import Displayable, InputError, activity, plain_numbers
from games import SIDES, Game, TooLarge, solve
from players import AnyPlayer, load_player, names_its_game, with_timeout
from verification import (
    BothSeats,
    Budget,
    Difference,
    Duel,
    Verification,
    basis_of,
    duel,
    find_differences,
    move_graph_of,
    sample_duel,
    sample_seat,
    verify_seat,
)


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
    players = {name: with_timeout(p, timeout) for name, p in _load(references, game).items()}
    shared = next(iter(players.values())).game
    try:
        solution = solve(shared)
    except TooLarge:
        logging.getLogger("bpevo").info("This game is too large to solve, so it is sampled.")
        with activity("Sampling"):
            sampled = {
                name: BothSeats({first: sample_seat(player, first, games, seed) for first in SIDES})
                for name, player in players.items()
            }
            duels = [sample_duel(a, b, games, seed) for a, b in permutations(players.values(), 2)]
        return Comparison(shared, players, sampled, duels)
    with contextlib.ExitStack() as stack:
        graphs = {
            (name, first): stack.enter_context(move_graph_of(player, first))
            for name, player in players.items()
            for first in SIDES
        }
        figures = {
            name: BothSeats(
                {
                    first: verify_seat(player, first, move_graph=graphs[name, first])
                    for first in SIDES
                }
            )
            for name, player in players.items()
        }
        stack.enter_context(activity("Playing head to head"))
        played = [
            duel(
                (a, b),
                (graphs[a, "O"], graphs[b, "X"]),
                shared,
                basis_of(players[a], players[b]),
                Budget(),
            )
            for a, b in permutations(players, 2)
        ]
        duels = [entry for entry in played if entry]
        if len(duels) < len(played):
            notice = "The sides of this game are not alike, so two players of O cannot meet."
            logging.getLogger("bpevo").info(notice)
        differing = [
            difference
            for a, b in combinations(players, 2)
            for first in SIDES
            for difference in find_differences(
                (a, b), (graphs[a, first], graphs[b, first]), solution, first
            )
        ]
    return Comparison(shared, players, figures, duels, differing)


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
