"""What each of a player's rules does, how often, and what it is worth."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bpfiles import Displayable, LimitReached, activity
from games import Side
from players import AnyPlayer, Player, rule_names, sentence
from verification.decisions import decision_graph
from verification.engines import MAX_PLAYER_STATES, verify_seat
from verification.figures import BothSeats
from verification.lines import Turn, retrace
from verification.tactics import QUIET, purpose

_BLOCKING, _IDLE = "rule out a move", "never decide"


@dataclass(frozen=True)
class Rule:
    """One thread with all its live copies. Shares are weighted by the chance of each decision."""

    name: str
    sentence: str | None
    purpose: str
    """What at least half of its moves do, or else `fill in`."""
    purposes: dict[str, float]
    decides: float
    """The share of O's decisions that it wins or, by blocking, changes. Rules can share one."""
    optimal_play_rate_without: float | None


@dataclass(frozen=True)
class Explanation(Displayable):
    """A player's rules and, if one was asked about, the bids along a line of play."""

    player: AnyPlayer
    verification: BothSeats
    rules: list[Rule]
    line: list[Turn] | None = None

    def to_json(self) -> dict[str, Any]:
        """Return the explanation as plain data."""
        return {
            "player": self.player.name,
            "game": self.player.game.name,
            "optimal_play_rate": self.verification.optimal_play_rate,
            "rules": [dataclasses.asdict(rule) for rule in self.rules],
            "line": None if self.line is None else [turn.to_json() for turn in self.line],
        }


def explain_player(
    player: AnyPlayer,
    seats: Sequence[Side],
    line: Sequence[str] | None = None,
    max_states: int = MAX_PLAYER_STATES,
) -> Explanation:
    """Explain a player over some seats; a rate over two is that of the worse one.

    A player with more than `max_states` raises `LimitReached`.
    """
    names = rule_names(player)
    turns = None if line is None else retrace(player, seats[0], line)
    sentences: list[Any] = [sentence(*rule) for rule in player.rules] or [None] * len(names)
    rules = []
    for index, deeds in enumerate(_deeds(player, seats, max_states)):
        total = sum(deeds.values())
        shares = {deed: weight / total for deed, weight in deeds.most_common()}
        with activity(f"Verifying without rule {index + 1} of {len(names)}"):
            without = _verified(player.without(index), seats, max_states).optimal_play_rate
        rules.append(
            Rule(names[index], sentences[index], _summed_up(deeds), shares, min(total, 1), without)
        )
    return Explanation(player, _verified(player, seats, max_states), rules, turns)


def with_telling_names(player: Player, seats: Sequence[Side], max_states: int) -> Player:
    """Return the player with each thread named after what it does, if it can be walked."""
    try:
        purposes = [_summed_up(deeds) for deeds in _deeds(player, seats, max_states)]
    except LimitReached:
        return player
    names = (
        f"{name} {purposes[: index + 1].count(name)}" if purposes.count(name) > 1 else name
        for index, name in enumerate(purposes)
    )
    contexts = [
        dataclasses.replace(
            context, threads=tuple(t._replace(name=next(names)) for t in context.threads)
        )
        for context in player.contexts
    ]
    return dataclasses.replace(player, contexts=tuple(contexts))


def _deeds(player: AnyPlayer, seats: Sequence[Side], max_states: int) -> list[Counter[str]]:
    """Return, for each rule, the share of all decisions in which it serves each purpose."""
    deeds: list[Any] = [Counter() for _ in rule_names(player)]
    decisions = 0.0
    for node in (node for first in seats for node in decision_graph(player, first, max_states)):
        if node.position.turn == "O" and (node.following or not node.position.result()):
            decisions += node.chance
        for move, rules in node.deciders.items():
            deed = purpose(node.position, move)
            for rule in rules:
                deeds[rule][deed] += node.chance / len(node.deciders)
        for rule in node.blockers:
            deeds[rule][_BLOCKING] += node.chance
    return [Counter({deed: weight / decisions for deed, weight in d.items()}) for d in deeds]


def _summed_up(deeds: Counter[str]) -> str:
    if not deeds:
        return _IDLE
    deed, weight = deeds.most_common(1)[0]
    return deed if 2 * weight >= sum(deeds.values()) - 1e-12 else QUIET


def _verified(player: AnyPlayer, seats: Sequence[Side], max_states: int) -> BothSeats:
    return BothSeats({first: verify_seat(player, first, max_states=max_states) for first in seats})
