"""The paths on which a player neither loses, stalls nor misses a win, counted exactly."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from bpfiles import InputError, activity
from games import Side, solve
from players import AnyPlayer
from verification.analysis import Budget, visits
from verification.engines import MAX_PLAYER_STATES, move_graph_of
from verification.figures import probability
from verification.move_graphs import MoveGraph
from verification.places import Places, SolvedPlaces
from verification.policies import Policy


@dataclass(frozen=True)
class FaultlessPaths:
    """One player's paths in one seat, read in three ways. A missed block is no fault by itself."""

    player: str
    basis: str
    """`exhaustive`, or `assumed` for an outside program."""
    paths: int
    faultless: int
    probability: float
    """The chance of a faultless path, with X uniform over its moves and O over its ties."""
    games: int
    """All the games that the rules allow, whoever plays them."""
    baseline: FaultlessPaths | None = None
    """The same for a player that always takes the lowest free cell."""

    @property
    def share_of_paths(self) -> float:
        """The faultless paths as a share of the player's own."""
        return probability(self.faultless / self.paths, self.faultless, self.paths)

    @property
    def against_all_games(self) -> float:
        """1 - other paths / all games. It flatters any player that has few ties."""
        rest = self.games - (self.paths - self.faultless)
        return probability(rest / self.games, rest, self.games)

    def to_json(self) -> dict[str, Any]:
        """Return the figures as plain data."""
        return dataclasses.asdict(self) | {
            "baseline": self.baseline and self.baseline.to_json(),
            "share_of_paths": self.share_of_paths,
            "against_all_games": self.against_all_games,
        }


def count_faultless(
    player: AnyPlayer, first: Side, max_states: int | None = None
) -> FaultlessPaths:
    """Walk a player on the runtime, on a board that can be solved. A limit is `LimitReached`."""
    if not player.game.cells:
        raise InputError(f"faultless paths are counted on boards, and {player.game} has no cells")
    budget = Budget(MAX_PLAYER_STATES if max_states is None else max_states)
    solution = solve(player.game)
    places, games = SolvedPlaces(solution, first), sum(solution.games().values())
    with activity(f"Counting faultless paths, {first} opening"):
        with move_graph_of(player, first) as move_graph:
            own = _count(move_graph, places, budget)
            move_graph.audit()
        policy = Policy(solution, first, lambda place: [min(places.successors(place))])
        lowest = _count(policy, places, Budget())
    baseline = FaultlessPaths("lowest free cell", "exhaustive", *lowest, games)
    return FaultlessPaths(player.name or "player", player.basis, *own, games, baseline)


def _count(move_graph: MoveGraph, places: Places, budget: Budget) -> tuple[int, int, float]:
    """Return the number of paths, that of the faultless ones, and their probability."""
    # By the length of a line and its node: the lines with no missed win so far, and their chance.
    clean: dict[tuple[int, Any], tuple[int, float]] = {(0, move_graph.start): (1, 1.0)}
    paths, faultless, chances = 0, 0, []
    for visit, options, legal in visits(move_graph, places, budget):
        lines, chance = clean.pop((len(visit.line), visit.node), (0, 0.0))
        paths += 0 if options else visit.paths
        if not legal and places.result(visit.position) != "X":
            faultless += lines
            chances.append(chance)
        has_to_win = places.turn(visit.position) == "O" and places.can_win(visit.position)
        for number, node in options.items():
            if not has_to_win or places.result(legal[number]) == "O":
                key = len(visit.line) + 1, node
                other_lines, other_chance = clean.get(key, (0, 0.0))
                clean[key] = other_lines + lines, other_chance + chance / len(options)
    return paths, faultless, probability(math.fsum(chances), faultless, paths)
