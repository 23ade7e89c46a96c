"""Quick walks of rules that only request moves, in games whose facts the kernel cannot read."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from games import Action, Side
from players import Player
from verification.analysis import Budget, analyse, visits
from verification.decisions import Node
from verification.figures import Verification
from verification.places import places_for


def is_rule_list(player: Any) -> bool:
    """Return whether each context requests the moves that meet its conditions, and no more."""
    return (
        isinstance(player, Player)
        and not (player.ties or player.lists_cells)
        and all(thread.only_plays for _, thread in player.rules)
    )


def walk_rule_list(player: Player, first: Side) -> Verification:
    """Return the exact figures of such a player, without running its b-threads."""
    labels = Verification.of(player, first, "rules")
    return labels.with_tally(analyse(_Choices(player, first), places_for(player, first), Budget()))


def rule_list_graph(player: Player, first: Side) -> list[Node]:
    """Return such a player's `decision_graph`, without running its b-threads."""
    choices, nodes = _Choices(player, first), []
    numbers = {(choices.start, 0): 0}
    for visit, options, _ in visits(choices, places_for(player, first, judged=False), Budget()):
        following = {
            visit.node.move(move): numbers.setdefault((after, len(visit.line) + 1), len(numbers))
            for move, after in options.items()
        }
        nodes.append(Node(visit.node, visit.chance, following, choices.deciders(visit.node), ()))
    return nodes


class _Choices:
    """A move graph whose nodes are positions, since such rules remember nothing."""

    def __init__(self, player: Player, first: Side) -> None:
        self.start = player.game.start(first)
        levels: dict[float, list[Any]] = {}
        for rule, (context, thread) in enumerate(player.rules):
            levels.setdefault(thread.steps[0].priority, []).append((rule, context.conditions))
        self._levels = [levels[priority] for priority in sorted(levels, reverse=True)]
        self.deciders = lru_cache(maxsize=1)(self._deciders)

    def options(self, position: Any) -> dict[int, Any]:
        moves = self.deciders(position) if position.turn == "O" else position.moves()
        return {move.number: position.after(move) for move in moves}

    def _deciders(self, position: Any) -> dict[Action, tuple[int, ...]]:
        moves = position.moves() if position.turn == "O" else ()
        for level in self._levels:
            met = {
                move: tuple(n for n, tests in level if all(t.holds(position, move) for t in tests))
                for move in moves
            }
            if any(met.values()):
                return {move: rules for move, rules in met.items() if rules}
        return {}

    def result(self, position: Any) -> str | None:
        result: str | None = position.result()
        return result
