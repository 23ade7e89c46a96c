"""Noticing when a search goes round a loop on which a b-thread holds an opaque value.

Such states are never merged, so the search would not end. States *look alike* if they differ at
most inside opaque values. A return to one that looks alike may still be progress, as in a loop over
the lines of a `StringIO`, so the loop is first followed alone for many more rounds.
"""

from __future__ import annotations

import itertools
import math
import random

from bp import ProgramError
from bpfiles.budget import Budget, reason_to_stop
from verification.checker.edges import START
from verification.checker.graph import Exploration
from verification.checker.space.stepping import State, Step

STEPS_FOLLOWED = 3_000
"""A loop that goes on for this many steps is taken to have no end."""
_STEPS_REPLAYED = 100_000
"""Or for this much replaying, which each `choose` on the loop needs."""
_LOOK_ALIKES_KEPT = 100
"""The search still takes this many, for the violations that a few more rounds would show."""
_FIRST_WALK = 100

_Lap = tuple[tuple[int, State], ...]
"""Once round a loop: each event, and the look of the state to which it leads."""


class OpaqueLoops:
    """Says which new states a search should leave out. `reason` is set once it cannot finish."""

    def __init__(self, seen: Exploration, budget: Budget) -> None:
        self.reason: str | None = None
        self._seen, self._space = seen, seen.space
        self._budget = budget
        self._looks: set[State] = set()
        self._followed: set[_Lap] = set()
        self._look_alikes = 0
        self._next_walk = _FIRST_WALK
        self._random = random.Random(0)

    def leaves_out(self, source: int, step: Step, target: State) -> bool:
        """Return whether to leave out the new state to which a step leads."""
        look = self._look(target)
        if look == target or self._budget.depth < math.inf:  # A bound on the depth ends any loop.
            return False
        if look not in self._looks:
            self._looks.add(look)
            return False
        self._look_alikes += 1
        if self.reason:
            return self._look_alikes > _LOOK_ALIKES_KEPT
        self._try(self._lap(source, step[0], look), target)
        if self._look_alikes == self._next_walk:
            # A long loop that branches would fill the memory before the search came round it.
            self._next_walk *= 2
            self._try(*self._walk(target))
        return False

    def _try(self, lap: _Lap, state: State) -> None:
        """Set `reason` if this lap, which begins in this state, can be run without end."""
        if lap and lap not in self._followed and not self.reason:
            self._followed.add(lap)
            if last := self._follow(lap, state):
                self.reason = self._explain(state, last)
            if self.reason:
                self._look_alikes = 0

    def _walk(self, state: State) -> tuple[_Lap, State]:
        """Go on at random until a look comes again. Return that lap, if any, and where it ended."""
        steps: list[tuple[int, State]] = []
        met_at = {self._look(state): 0}
        while len(steps) < STEPS_FOLLOWED and not reason_to_stop():
            if not (events := self._selectable(state)):
                break
            event = self._random.choice(events)
            if not (targets := self._targets(state, event)):
                break
            state = self._random.choice(targets)
            look = self._look(state)
            steps.append((event, look))
            if look in met_at:
                return tuple(steps[met_at[look] :]), state
            met_at[look] = len(steps)
        return (), state

    def _look(self, state: State) -> State:
        """Return what all states that look alike have in common."""
        states = self._space.threads.locals
        return (state[0], *sorted([states[number].look for number in state[1:]]))

    def _lap(self, source: int, event: int, look: State) -> _Lap:
        """Return the events and looks on the path since it last had this look, if it ever had."""
        seen, path = self._seen, [source]
        while path[-1] != START and self._look(seen.states[path[-1]]) != look:
            path.append(seen.parents[path[-1]])
        if path[-1] == START:
            return ()
        path.reverse()
        events = [step[0] for step in seen.steps_along(path)]
        looks = [self._look(seen.states[number]) for number in path[1:]]
        return (*zip(events, looks, strict=True), (event, look))

    def _follow(self, lap: _Lap, state: State) -> State | None:
        """Go round and round, and return the last state, or `None` if the loop is left."""
        threads = self._space.threads
        most_replayed = threads.steps_replayed + _STEPS_REPLAYED
        for event, look in itertools.islice(itertools.cycle(lap), STEPS_FOLLOWED):
            following = self._after(state, event, look)
            if following is None or reason_to_stop():
                return None
            state = following
            if threads.steps_replayed > most_replayed:
                break
        return state

    def _after(self, state: State, event: int, look: State) -> State | None:
        targets = self._targets(state, event) if event in self._selectable(state) else []
        return next((target for target in targets if self._look(target) == look), None)

    def _selectable(self, state: State) -> list[int]:
        try:
            return [] if self._space.has_ended(state) else list(next(self._space.offers(state), ()))
        except ProgramError:
            return []

    def _targets(self, state: State, event: int) -> list[State]:
        steps = self._space.successors(state, [event])
        return [target for _, target, _ in steps if isinstance(target, tuple)]

    def _explain(self, first: State, last: State) -> str | None:
        """Name the opaque value of a b-thread that moved, as one that only waits does no harm."""
        threads = self._space.threads
        for number in first[1:]:
            local = threads.locals[number]
            if local.is_opaque and number not in last[1:]:
                return threads.opaque_loop(local)
        return None
