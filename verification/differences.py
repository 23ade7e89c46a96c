"""The likeliest positions in which two players would move differently."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

from bpfiles import ask_to_go_on
from games import Action, Side, Solution, State
from players import Player
from verification.kernel import likeliest_disagreements
from verification.move_graphs import MoveGraph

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
