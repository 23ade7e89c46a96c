"""Two players against each other, exactly."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from games import Arena, Solution, State
from players import Player
from verification.analysis import Budget
from verification.figures import probability
from verification.kernel import play_out
from verification.move_graphs import MoveGraph


@dataclass(frozen=True)
class Duel:
    """Every game between two players, as the opener sees them. A stall forfeits the game."""

    opener: str
    second: str
    basis: str
    paths: int
    wins: int
    draws: int
    losses: int
    forfeits: int
    """How many of the wins and losses came from a stall."""
    win_probability: float
    draw_probability: float
    loss_probability: float
    intervals: dict[str, tuple[float, float]] | None = None
    """On a sampled basis, the 95% confidence interval of each probability."""

    def to_json(self) -> dict[str, Any]:
        """Return the results as plain data."""
        return dataclasses.asdict(self)


def duel(
    names: tuple[str, str],
    graphs: tuple[MoveGraph, MoveGraph],
    game: Arena,
    basis: str,
    budget: Budget,
) -> Duel | None:
    """Walk two graphs together. Each player is O in its own; the first was made with O opening.

    A move's number is the same for both sides, which is all that swapping the marks takes.
    There is no duel in a game that is not the same with its sides swapped.
    """
    counts = dict.fromkeys(("O", "draw", "X", "forfeit"), 0)
    chances: dict[str, list[float]] = {"O": [], "draw": [], "X": []}
    layer = {(game.start("O"), game.start("X"), graphs[0].start, graphs[1].start): (1, 1.0)}
    visited = 0
    while layer:
        following: dict[Any, tuple[int, float]] = {}
        for (position, mirror, *nodes), (paths, chance) in layer.items():
            visited += 1
            budget.spend(visited)
            if not is_mirrored(position, mirror):
                return None
            if (result := position.result()) is None:
                options = [c.options(node) for c, node in zip(graphs, nodes, strict=True)]
                ties = options[position.turn == "X"]
                for number in ties:
                    after = [seen.after(seen.move(number)) for seen in (position, mirror)]
                    key = (*after, options[0][number], options[1][number])
                    earlier_paths, earlier_chance = following.get(key, (0, 0.0))
                    following[key] = (earlier_paths + paths, earlier_chance + chance / len(ties))
                if ties:
                    continue
                result = "X" if position.turn == "O" else "O"
                counts["forfeit"] += paths
            counts[result] += paths
            chances[result].append(chance)
        layer = following
    return _added_up(names, basis, counts, chances)


def compiled_duel(
    names: tuple[str, str], players: tuple[Player, Player], solution: Solution
) -> Duel:
    """Return the `duel` of two players that the kernel can take, without running b-threads."""
    return _added_up(names, "exhaustive", *play_out(*players, solution))


def _added_up(
    names: tuple[str, str], basis: str, counts: dict[str, int], chances: dict[str, list[float]]
) -> Duel:
    total = counts["O"] + counts["draw"] + counts["X"]
    win, draw, loss = (probability(math.fsum(chances[key]), counts[key], total) for key in chances)
    wins, draws, losses, forfeits = (counts[key] for key in ("O", "draw", "X", "forfeit"))
    return Duel(*names, basis, total, wins, draws, losses, forfeits, win, draw, loss)


def is_mirrored(position: State, mirror: State) -> bool:
    """Return whether two positions offer the same moves, or result, with the sides swapped."""
    result = position.result()
    swapped = [move.swapped() for move in position.moves()]
    return (swapped, {"X": "O", "O": "X"}.get(result or "", result)) == (
        mirror.moves(),
        mirror.result(),
    )
