"""Quick walks of rules that only request moves, in games whose facts the kernel cannot read."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable
from typing import Any

from games import Action, Side
from players import Player
from verification.analysis import Budget, analyse
from verification.figures import Verification
from verification.places import Places, places_for


def is_rule_list(player: Any) -> bool:
    """Return whether each context requests the moves that meet its conditions, and no more."""
    return (
        isinstance(player, Player)
        and not (player.ties or player.lists_cells)
        and all(thread.only_plays for _, thread in player.rules)
    )


def is_beyond_the_kernel(player: Any) -> bool:
    """Return whether a player is a rule list that the kernel cannot take, so it is walked here."""
    return is_rule_list(player) and bool(player.game.own_fact_names or not player.game.cells)


def walk_rule_list(player: Player, first: Side, max_states: float = math.inf) -> Verification:
    """Return the exact figures of such a player, without running its b-threads."""
    choices = Choices(player, places_for(player, first))
    tally = analyse(choices, choices.places, Budget(max_states))
    return Verification.of(player, first, "rules").with_tally(tally)


class Choices:
    """A move graph whose nodes are the places of positions, since such rules remember nothing."""

    start: Hashable = 0

    def __init__(self, player: Player, places: Places) -> None:
        self.places = places
        levels: dict[float, list[Any]] = {}
        for rule, (context, thread) in enumerate(player.rules):
            levels.setdefault(thread.steps[0].priority, []).append((rule, context.conditions))
        self._levels = [levels[priority] for priority in sorted(levels, reverse=True)]
        # One position can come up after lines of many lengths.
        self.deciders = functools.cache(self._deciders)

    def options(self, place: int) -> dict[int, int]:
        legal = self.places.successors(place)
        if self.places.turn(place) != "O":
            return legal
        return {move.number: legal[move.number] for move in self.deciders(place)}

    def _deciders(self, place: int) -> dict[Action, tuple[int, ...]]:
        """Return O's ties, each with the rules that request it."""
        if self.places.turn(place) != "O":
            return {}
        position = self.places.position(place)
        moves = position.moves()
        for level in self._levels:
            met = {
                move: tuple(n for n, tests in level if all(t.holds(position, move) for t in tests))
                for move in moves
            }
            if any(met.values()):
                return {move: rules for move, rules in met.items() if rules}
        return {}

    def result(self, place: int) -> str | None:
        return self.places.result(place)
