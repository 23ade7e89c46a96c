"""A quick walk of rules that only request moves, for boards whose facts the kernel cannot read."""

from __future__ import annotations

from typing import Any

from games import Side
from players import Player, move_rule
from verification.analysis import Budget, analyse
from verification.figures import Verification
from verification.places import places_for


def is_rule_list(player: Any) -> bool:
    """Return whether each context requests the moves that meet its conditions, and no more."""
    return (
        isinstance(player, Player)
        and not (player.ties or player.lists_cells)
        and all(
            thread.steps == move_rule((), thread.steps[0].priority).threads[0].steps
            for _, thread in player.rules
        )
    )


def walk_rule_list(player: Player, first: Side) -> Verification:
    """Return the exact figures of such a player, without running its b-threads."""
    labels = Verification(player.name or "player", player.game.name, first, "rules", player.basis)
    return labels.with_tally(analyse(_Choices(player, first), places_for(player, first), Budget()))


class _Choices:
    """A move graph whose nodes are positions, since such rules remember nothing."""

    def __init__(self, player: Player, first: Side) -> None:
        self.start = player.game.start(first)
        self._rules = [(thread.steps[0].priority, c.conditions) for c, thread in player.rules]

    def options(self, position: Any) -> dict[int, Any]:
        moves = position.moves()
        if position.turn == "O":
            bids = {
                (priority, move)
                for priority, conditions in self._rules
                for move in moves
                if all(condition.holds(position, move) for condition in conditions)
            }
            highest = max((priority for priority, _ in bids), default=None)
            moves = [move for move in moves if (highest, move) in bids]
        return {move.number: position.after(move) for move in moves}

    def result(self, position: Any) -> str | None:
        result: str | None = position.result()
        return result
