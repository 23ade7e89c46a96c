"""What each of a player's rules does, how often, and what it is worth.

What a rule does comes from its profile. Its worth comes from an ablation: the player is verified
again without it.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from bpfiles.budget import Budget, activity
from bpfiles.display import Displayable
from games.arena import Side
from players.catalogue import AnyPlayer, rule_names
from players.player import seats
from players.words import sentence, ties_sentence
from verification.explain.lines import Turn, retrace, with_silences
from verification.explain.naming import stated_purpose
from verification.explain.profiles import IDLE, RuleProfile, profile_in_layers, profile_rules
from verification.kernel.layers import LayerWalk
from verification.play.engines import (
    MAX_PLAYER_STATES,
    RULES,
    engine_for,
    fits_the_kernel,
    is_solvable,
    verify_seat,
)
from verification.play.figures import BothSeats

MEASURING_BUDGET = 400_000
"""Rules times states, where no solved graph keeps the walks short: about 20 seconds' worth."""
_RULES_OF_THE_GAME = 15
"""In each state, the game's own b-threads take as long as so many of a player's rules."""
_RULES_OF_A_PURPOSE = 5
"""So does telling what the moves of a state do."""
_SPEED_OF_THE_KERNEL = 25
"""How many times as much the kernel can walk in the same time."""
_UNSOLVED_STATES = 2_000_000
"""What an explanation verifies of a player that is walked without a solved graph."""
_STATES_TRIED = 2_000
"""For each number of moves, in the search for a loss that spares a whole walk."""
_TOO_MANY = "The rules were not measured one by one: the player reaches too many states."


@dataclass(frozen=True)
class Rule:
    """One thread with all its live copies. Shares are weighted by the chance of each decision."""

    name: str
    sentence: str | None
    purpose: str | None
    """The commonest of its `purposes`. Without those: what its conditions ask for, if any."""
    purposes: dict[str, float] = field(default_factory=dict)
    decides: float | None = None
    """The share of O's decisions that it wins or, by blocking, changes. Rules can share one."""
    optimal_play_rate_without: float | None = None
    makes_progress: bool = False
    """Whether, but for it, a won game could go on for ever. The rate need not show that."""
    never_loses_without: bool | None = None


@dataclass(frozen=True)
class Explanation(Displayable):
    """A player's rules and, if one was asked about, the bids along a line of play.

    The rules are measured once they are asked for, which printing a line never does.
    """

    player: AnyPlayer
    verification: BothSeats
    line: list[Turn] | None = None
    max_states: int = MAX_PLAYER_STATES
    budget: int = MEASURING_BUDGET

    @cached_property
    def rules(self) -> list[Rule]:
        """Each rule in the player's own order, with its figures if those are within the budget."""
        # With a line, the call that made it has ended by now, and its limit on memory too.
        with contextlib.nullcontext() if self.line is None else Budget():
            return _measured(self.player, self.verification, self.max_states, self.budget)

    @property
    def note(self) -> str | None:
        """Why the rules were not measured."""
        return _TOO_MANY if any(rule.decides is None for rule in self.rules) else None

    def measured(self) -> Explanation:
        """Return it with its rules measured now, within the caller's limits."""
        _ = self.rules
        return self

    @property
    def ties(self) -> str | None:
        """How the player breaks ties, as a sentence."""
        return ties_sentence(self.player.ties)

    def to_json(self) -> dict[str, Any]:
        """Return the explanation as plain data."""
        return {
            "player": self.player.name,
            "game": self.player.game.name,
            "optimal_play_rate": self.verification.optimal_play_rate,
            "rules": [dataclasses.asdict(rule) for rule in self.rules],
            "ties": self.ties,
            "note": self.note,
            "line": None if self.line is None else [turn.to_json() for turn in self.line],
        }


def explain_player(
    player: AnyPlayer,
    seats: Sequence[Side],
    line: Sequence[str] | None = None,
    max_states: int = MAX_PLAYER_STATES,
) -> Explanation:
    """Explain a player over some seats; a rate over two is that of the worse one.

    A player with more than `max_states` raises `LimitReached`, unless it is walked unsolved: then
    its rules are left unmeasured.

    >>> from players import load_player
    >>> player = load_player("random", "mnk:columns=2,rows=2,connect=2")
    >>> [rule] = explain_player(player, ["O"]).rules
    >>> rule.decides, rule.optimal_play_rate_without
    (1.0, 0.0)
    """
    turns = None
    if line is not None:
        turns = with_silences(player, retrace(player, seats[0], line))
    if is_walked_unsolved(player):
        max_states = min(max_states, _UNSOLVED_STATES)
    figures = _verified(player, seats, max_states, solving=not player.reads_a_board)
    found = Explanation(player, figures, turns, max_states)
    return found.measured() if turns is None else found


def is_walked_unsolved(player: AnyPlayer) -> bool:
    """Return whether a player is verified without solving its board."""
    return player.reads_a_board or not is_solvable(player)


def _measured(
    player: AnyPlayer, verification: BothSeats, max_states: int, budget: int
) -> list[Rule]:
    openers, rules = [seats(first)[0] for first in verification], _unmeasured(player)
    counts = [figures.states for figures in verification.values()]
    states = sum(filter(None, counts))
    if not is_walked_unsolved(player):
        Budget(max_states).spend(max(count or 0 for count in counts))
        profiles = profile_rules(player, openers, max_states)
    elif None in counts:
        return rules
    elif fits_the_kernel(player) and len(rules) * states <= budget * _SPEED_OF_THE_KERNEL:
        with_purposes = _RULES_OF_A_PURPOSE * states <= budget
        profiles = profile_in_layers(player, openers, max_states, with_purposes)
        # With a rule less, a player can reach far more states than it does with all.
        max_states = min(max_states, budget * _SPEED_OF_THE_KERNEL // max(len(rules), 1))
    elif (len(rules) + _RULES_OF_THE_GAME) * states <= budget:
        max_states = min(max_states, budget)
        profiles = profile_rules(player, openers, max_states)
    else:
        return rules
    for index, profile in enumerate(profiles):
        with activity(f"Verifying without rule {index + 1} of {len(rules)}"):
            rule = _with_profile(rules[index], profile)
            rules[index] = _with_worth(rule, player.without(index), verification, max_states)
    return rules


def _with_profile(rule: Rule, profile: RuleProfile) -> Rule:
    ranked = profile.ranked_purposes()
    if ranked or not profile.decides:
        rule = dataclasses.replace(rule, purpose=ranked[0] if ranked else IDLE)
    return dataclasses.replace(
        rule,
        purposes={label: profile.purposes[label] / profile.decides for label in ranked},
        # The shares were added in another order than their whole.
        decides=1.0 if profile.decides > 1 - 1e-12 else profile.decides,
    )


def _with_worth(rule: Rule, rest: AnyPlayer, whole: BothSeats, max_states: int) -> Rule:
    """Return a rule with the figures of the `rest` of its player."""
    openers = [seats(first)[0] for first in whole]
    # Without an oracle a walk could only say whether it can lose, and one loss settles that.
    if whole.optimal_play_rate is None and fits_the_kernel(rest):
        walks = (LayerWalk(rest, first, oracle=None) for first in openers)
        if any(walk.meets_a_defeat(_STATES_TRIED) for walk in walks):
            return dataclasses.replace(rule, never_loses_without=False)
    without = _verified(rest, openers, max_states, solving=not rest.reads_a_board)
    return dataclasses.replace(
        rule,
        optimal_play_rate_without=without.optimal_play_rate,
        never_loses_without=without.never_loses,
        makes_progress=_dawdles(without) and not _dawdles(whole),
    )


def _dawdles(verification: BothSeats) -> bool:
    """Return whether a player's fault is that it need not end a game which it should win."""
    return any(figures.cycle_start is not None for figures in verification.values())


def _unmeasured(player: AnyPlayer) -> list[Rule]:
    rules = [Rule(name, None, None) for name in rule_names(player)]
    for index, (context, thread) in enumerate(player.rules):
        purpose = None if context.instances else stated_purpose(context, thread, player.game)
        rules[index] = Rule(rules[index].name, sentence(context, thread, player.game), purpose)
    return rules


def _verified(
    player: AnyPlayer, openers: Sequence[Side], max_states: int, solving: bool
) -> BothSeats:
    # A decision list has one state for each position, so a solved game is limit enough.
    is_bounded = engine_for(player) == RULES and is_solvable(player)
    limit = None if is_bounded else max_states
    return BothSeats(
        {side: verify_seat(player, side, max_states=limit, solving=solving) for side in openers}
    )
