"""Taking out of a player all that it does not need, without making any figure worse.

It is a greedy search: each cut is tried in turn, verified, and kept if it does no harm.
"""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator, Sequence
from typing import TypeVar

from bpfiles.budget import LimitReached, ask_to_go_on, clock, note_progress
from games.arena import Side
from gp.cells.fitness import MAX_CANDIDATE_STATES
from gp.cells.grammar import edited, with_contexts, without_idle_slots
from gp.variation import replaced
from players.contexts import ROLES, Context, Thread
from players.player import Player
from verification.play.engines import verify_seat
from verification.play.figures import Verification

_Item = TypeVar("_Item")

BUDGET = 20_000_000
"""In states rather than seconds, so that a seed gives one champion on any machine."""
# Setting a walk up takes about as long as this many states.
_STATES_PER_TRIAL = 2000
# Sums taken in another order differ in their last digits.
_ROUNDING = 1e-14


def simplify(
    player: Player, seats: Sequence[Side], budget: int = BUDGET, deadline: float = math.inf
) -> Player:
    """Return a player that is no larger and no worse, with its priorities numbered from 1.

    After `budget` states or at the `deadline`, the cuts that were not yet tried are left out.
    """
    trials = _Cuts(seats, budget, deadline)
    try:
        trials.accept(player)
        player = _merged(player)
        while True:
            size, index = player.size, 0
            while index < len(player.contexts):
                for smaller in _reductions(player.contexts[index]):
                    candidate = with_contexts(player, replaced(player.contexts, index, *smaller))
                    if candidate.contexts and trials.accept(candidate):
                        player = candidate
                        break
                else:
                    index += 1
            player = _merged(player)
            if player.size == size:
                break
    except LimitReached as limit:
        logging.getLogger("bpevo").info("Simplifying %s, at size %d.", limit, player.size)
    return _ranked(player)


class _Cuts:
    """Verifies one smaller player after another, within a budget of states."""

    def __init__(self, seats: Sequence[Side], budget: int, deadline: float) -> None:
        self._seats = seats
        self._deadline = deadline
        self._budget = budget
        self._spent = 0
        self._merits: dict[Side, list[float]] = {}

    def accept(self, player: Player) -> bool:
        """Return whether a player is no worse than the last that was accepted."""
        if clock() >= self._deadline:
            return False
        found = {}
        for first in self._seats:
            ask_to_go_on()
            if self._spent >= self._budget:
                raise LimitReached(f"stopped at its budget of {self._budget:,} states")
            most = min(self._budget - self._spent, MAX_CANDIDATE_STATES)
            figures = verify_seat(player, first, max_states=most)
            self._spent += (figures.states or most) + _STATES_PER_TRIAL
            note_progress(self._spent, f"of at most {self._budget:,} states")
            if figures.basis != "exhaustive":
                if not self._merits:
                    raise LimitReached(figures.reason)
                return False
            found[first] = _merits(figures)
            pairs = zip(found[first], self._merits.get(first, found[first]), strict=True)
            if any(now < then - _ROUNDING for now, then in pairs):
                return False
        self._merits = found
        return True


def _merits(figures: Verification) -> list[float]:
    gains = (figures.optimal, figures.never_loses, figures.optimal_play_rate)
    more_gains = (figures.optimal_move_rate, figures.win_probability)
    shares = (figures.wins_taken, figures.blocks_made)
    harms = (figures.loss_probability, figures.losses, figures.stalls)
    return [
        *[gain or 0 for gain in gains + more_gains],
        *[1 if share is None else share for share in shares],
        *[-(harm or 0) for harm in harms],
    ]


def _reductions(context: Context) -> Iterator[tuple[Context, ...]]:
    """Yield what could stand in a context's place, the largest cuts first."""
    yield ()
    options = []
    if len(context.instances) > 1:
        options += [edited(context, instances=rest) for rest in _each_without(context.instances)]
    if len(context.threads) > 1:
        options += [edited(context, threads=rest) for rest in _each_without(context.threads)]
    options += [edited(context, when=rest) for rest in _each_without(context.when)]
    for number, thread in enumerate(context.threads):
        options += [
            edited(context, threads=replaced(context.threads, number, shorter))
            for shorter in _shorter_threads(thread)
        ]
    for option in options:
        yield (without_idle_slots(option),)


def _shorter_threads(thread: Thread) -> Iterator[Thread]:
    if len(thread.steps) > 1:
        yield from (thread._replace(steps=rest) for rest in _each_without(thread.steps))
    if thread.repeat:
        yield thread._replace(repeat=False)
    for index, step in enumerate(thread.steps):
        for role in ROLES:
            for rest in _each_without(getattr(step, role)):
                shorter = step.with_terms(role, rest)
                if shorter.request or shorter.wait or shorter.block:
                    yield thread._replace(steps=replaced(thread.steps, index, shorter))


def _each_without(items: tuple[_Item, ...]) -> list[tuple[_Item, ...]]:
    return [replaced(items, index) for index in range(len(items))]


def _merged(player: Player) -> Player:
    """Join contexts that differ only in their instances, or only in their threads."""
    kept: list[Context] = []
    for context in map(without_idle_slots, player.contexts):
        for index, other in enumerate(kept):
            alike = (len(other.slots), other.when, other.symmetric)
            if alike != (len(context.slots), context.when, context.symmetric):
                continue
            if context.threads == other.threads or context.instances == other.instances:
                kept[index] = edited(
                    other,
                    instances=tuple(dict.fromkeys(other.instances + context.instances)),
                    threads=tuple(dict.fromkeys(other.threads + context.threads)),
                )
                break
        else:
            kept.append(context)
    return with_contexts(player, tuple(kept))


def _ranked(player: Player) -> Player:
    """Number the priorities from 1 in the same order, and put the most urgent context first."""
    steps = [step for c in player.contexts for thread in c.threads for step in thread.steps]
    order = sorted({step.priority for step in steps if step.request})
    rank = {priority: index + 1 for index, priority in enumerate(order)}

    def ranked(thread: Thread) -> Thread:
        new = [s._replace(priority=rank[s.priority] if s.request else 0) for s in thread.steps]
        return thread._replace(steps=tuple(new))

    def urgency(context: Context) -> float:
        return max(step.priority for thread in context.threads for step in thread.steps)

    contexts = [edited(c, threads=tuple(map(ranked, c.threads))) for c in player.contexts]
    return with_contexts(player, tuple(sorted(contexts, key=urgency, reverse=True)))
