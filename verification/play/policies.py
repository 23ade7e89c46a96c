"""A policy: a player whose moves depend on the position alone, in a game that is solved.

Quick walks of rules that only request moves, in games whose facts the kernel cannot read.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from games import Action, Side, Solution
from players import Player
from verification.play.figures import Verification
from verification.play.oracles import Places, SolvedPlaces, places_for
from verification.play.walk import Budget, analyse, visits


class Policy:
    """A `MoveGraph` whose nodes are the places of the solved graph.

    `choose` is given a place at which O is to move, and returns the numbers of its ties in order.
    """

    start: Hashable = 0

    def __init__(
        self, solution: Solution, first: Side, choose: Callable[[int], Iterable[int]]
    ) -> None:
        self.places = SolvedPlaces(solution, first)
        self._choose = choose

    def options(self, node: int) -> dict[int, int]:
        legal = self.places.successors(node)
        if legal and self.places.turn(node) == "O":
            return {number: legal[number] for number in self._choose(node)}
        return legal

    def result(self, node: int) -> str | None:
        return self.places.result(node)

    def verified(self, labels: Verification) -> Verification:
        """Return the labels with the policy's exact figures."""
        return labels.with_tally(analyse(self, self.places, Budget()))

    def places_of_decisions(self) -> Iterator[int]:
        """Yield the places that it reaches and moves at, those of the shortest lines first."""
        for visit, options, _ in visits(self, self.places, Budget()):
            if options and self.places.turn(visit.position) == "O":
                yield visit.position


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


PolicyMoves = Policy
is_decision_list = is_rule_list
