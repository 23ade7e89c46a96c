"""Several players of one game: each in both seats, and each pair head to head."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Mapping
from itertools import combinations, permutations

from bpfiles import activity
from games import SIDES, Solution
from players import AnyPlayer
from verification.analysis import Budget
from verification.differences import Difference, find_differences
from verification.duels import Duel, duel
from verification.engines import move_graph_of, verify_seat
from verification.figures import BothSeats
from verification.sampling import sample_duel, sample_seat


def compare_exactly(
    players: Mapping[str, AnyPlayer], solution: Solution
) -> tuple[dict[str, BothSeats], list[Duel], list[Difference]]:
    """Return each player's figures, a duel for each ordered pair, and where each pair differs."""
    with contextlib.ExitStack() as stack:
        graphs = {
            (name, first): stack.enter_context(move_graph_of(player, first))
            for name, player in players.items()
            for first in SIDES
        }
        figures = {name: BothSeats() for name in players}
        for (name, first), graph in graphs.items():
            figures[name][first] = verify_seat(players[name], first, move_graph=graph)
        stack.enter_context(activity("Playing head to head"))
        duels = []
        for a, b in permutations(players, 2):
            basis = (
                "exhaustive" if players[a].basis == players[b].basis == "exhaustive" else "assumed"
            )
            duels.append(
                duel((a, b), (graphs[a, "O"], graphs[b, "X"]), players[a].game, basis, Budget())
            )
        if None in duels:
            notice = "The sides of this game are not alike, so two players of O cannot meet."
            logging.getLogger("bpevo").info(notice)
        differences = []
        for a, b in combinations(players, 2):
            for first in SIDES:
                pair = graphs[a, first], graphs[b, first]
                differences += find_differences((a, b), pair, solution, first)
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
