"""Several players of one game: each in both seats, and each pair head to head."""

from __future__ import annotations

import contextlib
import functools
import logging
from collections.abc import Mapping
from itertools import combinations, permutations, product
from typing import Any

from bpfiles import activity
from games import SIDES, Side, Solution
from players import AnyPlayer
from verification.play.duels import (
    Difference,
    Duel,
    compiled_differences,
    compiled_duel,
    duel,
    find_differences,
)
from verification.play.engines import move_graph_of, verify_seat
from verification.play.figures import BothSeats
from verification.play.move_graphs import MoveGraph
from verification.play.sampling import sample_duel, sample_seat
from verification.play.walk import Budget


def compare_exactly(
    players: Mapping[str, AnyPlayer], solution: Solution
) -> tuple[dict[str, BothSeats], list[Duel], list[Difference]]:
    """Return each player's figures, a duel for each ordered pair, and where each pair differs."""
    with contextlib.ExitStack() as stack:

        @functools.cache
        def graph(name: str, first: Side) -> MoveGraph:
            """Only a player that the kernel cannot take, or one that meets it, needs b-threads."""
            opened: MoveGraph = stack.enter_context(move_graph_of(players[name], first))
            return opened

        def compilable(a: str, b: str) -> Any:
            pair = players[a], players[b]
            return pair if all(player.is_compilable for player in pair) else None

        figures = {name: BothSeats() for name in players}
        for (name, player), first in product(players.items(), SIDES):
            walked = None if player.is_compilable else graph(name, first)
            figures[name][first] = verify_seat(player, first, move_graph=walked)
        stack.enter_context(activity("Playing head to head"))
        duels: list[Duel | None] = []
        for a, b in permutations(players, 2):
            if pair := compilable(a, b):
                duels.append(compiled_duel((a, b), pair, solution))
                continue
            basis = (
                "exhaustive" if players[a].basis == players[b].basis == "exhaustive" else "assumed"
            )
            graphs = graph(a, "O"), graph(b, "X")
            duels.append(duel((a, b), graphs, players[a].game, basis, Budget()))
        if None in duels:
            notice = "The sides of this game are not alike, so two players of O cannot meet."
            logging.getLogger("bpevo").info(notice)
        differences = []
        for (a, b), first in product(combinations(players, 2), SIDES):
            if pair := compilable(a, b):
                differences += compiled_differences((a, b), pair, solution, first)
            else:
                graphs = graph(a, first), graph(b, first)
                differences += find_differences((a, b), graphs, solution, first)
    return figures, list(filter(None, duels)), differences


def compare_by_sampling(
    players: Mapping[str, AnyPlayer], games: int, seed: int
) -> tuple[dict[str, BothSeats], list[Duel]]:
    """Return each player's figures and a duel for each ordered pair, each from so many games."""
    with activity("Sampling"):
        figures = {
            name: BothSeats({first: sample_seat(player, first, games, seed) for first in SIDES})
            for name, player in players.items()
        }
        duels = [sample_duel(a, b, games, seed) for a, b in permutations(players.values(), 2)]
    return figures, duels
