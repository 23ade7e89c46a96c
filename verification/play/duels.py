"""Two players against each other, exactly.

The likeliest positions in which two players would move differently.
"""

from __future__ import annotations

import dataclasses
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from bpfiles import ask_to_go_on
from games import Action, Arena, Side, Solution, State
from players import Player
from verification.kernel import likeliest_disagreements, play_out
from verification.play.figures import probability
from verification.play.move_graphs import MoveGraph
from verification.play.walk import Budget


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


_KEPT = 3


class Difference(NamedTuple):
    """A position that both players reach, and what each may play there."""

    players: tuple[str, str]
    first: Side
    position: State
    probability: float
    """Of reaching it, or one of its images, along moves that both players make."""
    moves: tuple[list[Action], list[Action]]
    right: list[str]
    """The players all of whose moves there are optimal."""
    wrong: list[Action]
    """The moves of either that are not."""

    def to_json(self) -> dict[str, Any]:
        """Return the difference as plain data."""
        return {
            "players": list(self.players),
            "first": self.first,
            "board": self.position.rows(),
            "probability": self.probability,
            "moves": [list(map(str, moves)) for moves in self.moves],
            "right": self.right,
            "wrong": list(map(str, self.wrong)),
        }


def find_differences(
    names: tuple[str, str], graphs: tuple[MoveGraph, MoveGraph], solution: Solution, first: Side
) -> list[Difference]:
    """Return the likeliest few differences in which someone errs, and then the harmless ones."""
    found: dict[Any, Difference] = {}
    layer: dict[Any, float] = {(0, graphs[0].start, graphs[1].start): 1.0}
    solution = solution.opened_by(first)
    while layer:
        following: Any = Counter()
        for (index, *nodes), chance in layer.items():
            ask_to_go_on()
            left, right = (c.options(node) for c, node in zip(graphs, nodes, strict=True))
            legal = solution.successors(index)
            for move in filter(right.__contains__, left):
                share = chance / max(len(left), len(right))
                following[legal[move], left[move], right[move]] += share
            if left.keys() != right.keys():
                new = _difference(names, solution, first, index, (list(left), list(right)), 0.0)
                earlier = found.setdefault(key := (new.position.canonical(), *new.right), new)
                found[key] = earlier._replace(probability=earlier.probability + chance)
        layer = following
    ordered = sorted(found.values(), key=lambda difference: -round(difference.probability, 12))
    harmless = [difference for difference in ordered if len(difference.right) == 2]
    harmful = [difference for difference in ordered if len(difference.right) < 2]
    return harmful[:_KEPT] + harmless[:_KEPT]


def compiled_differences(
    names: tuple[str, str], players: tuple[Player, Player], solution: Solution, first: Side
) -> list[Difference]:
    """Like `find_differences`, for two players that the kernel can take."""
    found = likeliest_disagreements(players, solution, first, _KEPT)
    return [_difference(names, solution, first, *disagreement) for disagreement in found]


def _difference(
    names: tuple[str, str],
    solution: Solution,
    first: Side,
    place: int,
    ties: tuple[list[int], list[int]],
    chance: float,
) -> Difference:
    position, optimal = solution.position(place, first), set(solution.optimal_numbers(place))
    right = [name for name, own in zip(names, ties, strict=True) if own and optimal.issuperset(own)]
    moves: Any = tuple([position.move(number) for number in own] for own in ties)
    wrong = [position.move(number) for number in sorted({*ties[0], *ties[1]} - optimal)]
    return Difference(names, first, position, chance, moves, right, wrong)
