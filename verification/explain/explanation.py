"""What each of a player's rules does, how often, and what it is worth.

What a rule does comes from its profile. Its worth comes from an ablation: the player is verified
again without it.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bpfiles.budget import Budget, activity
from bpfiles.display import Displayable
from games.arena import Side
from games.board.game import Game
from players.catalogue import AnyPlayer, rule_names
from players.player import seats
from players.words import sentence, ties_sentence
from verification.explain.lines import Turn, retrace, with_silences
from verification.explain.naming import intents
from verification.explain.profiles import profile_rules
from verification.play.engines import MAX_PLAYER_STATES, RULES, engine_for, is_solvable, verify_seat
from verification.play.figures import BothSeats, Verification, each_seat

MEASURING_BUDGET = 400_000
"""Rules times states, where no solved graph keeps the walks short: about 20 seconds' worth."""
_RULES_OF_THE_GAME = 15
"""In each state, the game's own b-threads take as long as so many of a player's rules."""
_UNSOLVED_STATES = 2_000_000
"""What an explanation verifies of such a player."""


@dataclass(frozen=True)
class Rule:
    """One thread with all its live copies. Shares are weighted by the chance of each decision."""

    name: str
    sentence: str | None
    purpose: str | None
    """What most of its moves do. If it was not measured: what its conditions ask for, if any."""
    purposes: dict[str, float]
    decides: float | None
    """The share of O's decisions that it wins or, by blocking, changes. Rules can share one."""
    optimal_play_rate_without: float | None
    makes_progress: bool = False
    """Whether, but for it, a won game could go on for ever. The rate need not show that."""


@dataclass(frozen=True)
class Explanation(Displayable):
    """A player's rules and, if one was asked about, the bids along a line of play."""

    player: AnyPlayer
    verification: BothSeats
    rules: list[Rule]
    line: list[Turn] | None = None
    note: str | None = None
    """Why the rules were not measured."""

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
    found = explain_verified(player, figures, max_states)
    return dataclasses.replace(found, line=turns)


def is_walked_unsolved(player: AnyPlayer) -> bool:
    """Return whether a player is verified without solving its board."""
    return player.reads_a_board or not is_solvable(player)


def explain_verified(
    player: AnyPlayer,
    result: Verification | BothSeats,
    max_states: int,
    budget: int = MEASURING_BUDGET,
) -> Explanation:
    """Explain a player whose figures are at hand. `budget` is as `MEASURING_BUDGET`."""
    verification = BothSeats({figures.first: figures for figures in each_seat(result)})
    openers, rules = [seats(first)[0] for first in verification], _unmeasured(player)
    states = [figures.states for figures in verification.values()]
    if is_walked_unsolved(player):
        work = (len(rules) + _RULES_OF_THE_GAME) * sum(filter(None, states))
        if None in states or work > budget:
            note = "The rules were not measured one by one: the player reaches too many states."
            return Explanation(player, verification, rules, note=note)
        # With a rule less, a player can reach far more states than it does with all.
        max_states = min(max_states, budget)
    Budget(max_states).spend(max(count or 0 for count in states))
    for index, profile in enumerate(profile_rules(player, openers, max_states)):
        total, without = sum(profile.purposes.values()), None
        makes_progress = False
        ranked = sorted(profile.purposes.items(), key=lambda pair: -pair[1])
        if verification.optimal_play_rate is not None:
            with activity(f"Verifying without rule {index + 1} of {len(rules)}"):
                rest, solving = player.without(index), not player.reads_a_board
                others = _verified(rest, openers, max_states, solving)
            without = others.optimal_play_rate
            makes_progress = _dawdles(others) and not _dawdles(verification)
        rules[index] = dataclasses.replace(
            rules[index],
            purpose=profile.main_purpose(),
            purposes={label: share / total for label, share in ranked},
            # The shares were added in another order than their whole.
            decides=1.0 if total > 1 - 1e-12 else total,
            optimal_play_rate_without=without,
            makes_progress=makes_progress,
        )
    return Explanation(player, verification, rules)


def _dawdles(verification: BothSeats) -> bool:
    """Return whether a player's fault is that it need not end a game which it should win."""
    return any(figures.cycle_start is not None for figures in verification.values())


def _unmeasured(player: AnyPlayer) -> list[Rule]:
    game = player.game
    rules = [Rule(name, None, None, {}, None, None) for name in rule_names(player)]
    for index, (context, thread) in enumerate(player.rules):
        intent = None
        if isinstance(game, Game) and not context.instances:
            intent = intents(context, thread, game)[0]
        words = sentence(context, thread, game)
        rules[index] = dataclasses.replace(rules[index], sentence=words, purpose=intent)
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
