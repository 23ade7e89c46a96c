"""What each of a player's rules does with its moves, measured on the runtime engine."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from games import Side
from players import AnyPlayer, rule_names
from verification.decisions import decision_graph
from verification.tactics import QUIET, purpose, traits

BLOCKING, IDLE = "rule out a move", "never decide"


class RuleProfile(NamedTuple):
    """One rule's shares of all decisions. A move has one purpose, and any number of traits."""

    purposes: dict[str, float]
    traits: dict[str, float]

    def main_purpose(self) -> str:
        """Return the purpose of half of its moves; else such a trait; else the commonest.

        Moves off a board have no traits, and such a rule is left at `fill in`.
        """
        if not self.purposes:
            return IDLE
        half = sum(self.purposes.values()) / 2 - 1e-12
        telling = {label: share for label, share in self.purposes.items() if label != QUIET}
        commonest = telling | self.traits if self.traits else {}
        for shares, least in ((telling, half), (self.traits, half), (commonest, 0)):
            # Rounded, so that the order of a sum does not choose between equals.
            best = max(shares, key=lambda label: round(shares[label], 12), default=None)
            if best and shares[best] >= least:
                return best
        return QUIET


def profile_rules(player: AnyPlayer, seats: Sequence[Side], max_states: int) -> list[RuleProfile]:
    """Return each rule's profile, or raise `LimitReached`."""
    found = [RuleProfile(defaultdict(float), defaultdict(float)) for _ in rule_names(player)]
    decisions = 0.0
    for node in (node for first in seats for node in decision_graph(player, first, max_states)):
        if node.position.turn == "O" and (node.following or not node.position.result()):
            decisions += node.chance
        for move, rules in node.deciders.items():
            label, share = purpose(node.position, move), node.chance / len(node.deciders)
            for rule in rules:
                found[rule].purposes[label] += share
            for trait in traits(node.position, move):
                for rule in rules:
                    found[rule].traits[trait] += share
        for rule in node.blockers:
            found[rule].purposes[BLOCKING] += node.chance
    return [
        RuleProfile(
            *[{label: share / decisions for label, share in kind.items()} for kind in profile]
        )
        for profile in found
    ]
