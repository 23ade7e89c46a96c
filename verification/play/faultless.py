"""The paths on which a player neither loses, stalls nor misses a win, counted exactly."""

from __future__ import annotations

import math
from typing import Any

from bpfiles import InputError, activity
from games import Side, solve
from players import AnyPlayer
from verification.play.engines import MAX_PLAYER_STATES, move_graph_of
from verification.play.figures import FaultlessPaths, probability
from verification.play.move_graphs import MoveGraph
from verification.play.oracles import Places, SolvedPlaces
from verification.play.policies import Policy
from verification.play.walk import Budget, visits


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
