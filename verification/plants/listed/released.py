"""The fingerprints of plants that runs have stored in the first format.

Those were digests of a plant's graph, with its states and events numbered in the order of one
particular walk. So the only way to compare a plant with one is to repeat that walk, step by step
and on a space of its own. Nothing else rests on it.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from bp import Event, EventSet, Program, ProgramError
from bpfiles.budget import Budget, LimitReached
from players.plants.patterns import Pattern
from verification.checker.space.state_space import Goal, StateSpace
from verification.checker.space.stepping import State, Step
from verification.checker.violations import Inspections
from verification.plants.listed.exploring import watched_controllable, watched_space
from verification.plants.stops import Stops

_FAILS = -1


def released_fingerprint(
    program: Program, controllable: EventSet, budget: Budget, inspections: Inspections
) -> str:
    """Return a plant's fingerprint in the first format, or raise `LimitReached`."""
    with watched_space(program, "comparing the plant with the run's") as space:
        return _Walk(space, controllable, budget, inspections).fingerprint()


class _Walk:
    """Follows all uncontrollable events before it takes the controllable ones of one more state."""

    def __init__(
        self, space: StateSpace, controllable: EventSet, budget: Budget, inspections: Inspections
    ) -> None:
        self._space, self._budget = space, budget
        self._can_block = watched_controllable(space, controllable)
        self._stops = Stops(space, inspections, self._heed_limits)
        self._states: list[State] = []
        self._numbers: dict[State, int] = {}
        self._events: dict[Event, int] = {}
        self._event_of: list[int] = []
        self._controllable: list[bool] = []
        self._failing: set[int] = set()
        self._doomed: set[int] = set()
        self._idle: dict[int, State] = {}
        self._forced_from: dict[int, list[int]] = defaultdict(list)
        self._undecided: deque[tuple[int, list[int], bool]] = deque()
        self._edges: list[tuple[int, int, int, int]] = []
        """For each edge its state, the rank of its level, its event and its target."""

    def fingerprint(self) -> str:
        starts = [self._number(target) for _, target, _ in self._space.start()]
        followed = 0
        while followed < len(self._states) or self._undecided:
            self._heed_limits()
            if followed < len(self._states):
                self._follow_forced(followed)
                followed += 1
            else:
                self._follow_controllable(*self._undecided.popleft())
        self._note_events()
        edges = np.array(self._edges, np.int32).reshape(-1, 4)
        edges = edges[np.lexsort(edges[:, 2::-1].T)]
        sources, _, events, targets = edges.T
        differs = np.diff(edges[:, :3], axis=0, prepend=-1) != 0
        levels = differs[:, :2].any(axis=1).cumsum()[differs.any(axis=1)] - 1
        failing = self._failing | self._hangs(starts)
        arrays: list[Any] = [self._controllable, levels, sources, events, targets, sorted(failing)]
        self._space.monitor.is_on = False  # No verdict rests on these answers.
        for claim in self._space.recipe.possibilities:
            arrays += self._marking(Goal(self._space, claim))
        digest = hashlib.sha256(repr(list(map(Pattern.of, self._events))).encode())
        for array in arrays:
            digest.update(np.asarray(array, "<i4").tobytes())
        return digest.hexdigest()[:16]

    def _follow_forced(self, number: int) -> None:
        space, state = self._space, self._states[number]
        try:
            events = list(next(space.offers(state), ()))
            fails = not events and self._stops.violation(state) is not None
        except ProgramError:
            events, fails = [], True
        if fails:
            self._failing.add(number)
            self._doom(number)
            return
        if not events and self._stops.is_idle(state):
            self._idle[number] = state
        blockable = self._blockable(events)
        steps = space.successors(state, [event for event in events if event not in blockable])
        for step in steps:
            if not isinstance(step[1], tuple) or self._numbers.get(step[1]) in self._doomed:
                self._record(number, 0, [step])
                self._doom(number)
                return
        for target in self._record(number, 0, steps):
            self._forced_from[target].append(number)
        if blockable:
            self._undecided.append((number, blockable, len(blockable) == len(events)))

    def _follow_controllable(self, number: int, events: list[int], can_block_all: bool) -> None:
        space, state = self._space, self._states[number]
        if number in self._doomed:
            return
        self._record(number, 0, space.successors(state, events))
        if not (can_block_all and space.has_priorities):
            return
        try:
            for rank, lower in enumerate(islice(space.offers(state), 1, None), 1):
                self._record(number, rank, space.successors(state, lower))
                if self._blockable(lower) != list(lower):
                    return
        except ProgramError:  # A level that cannot be worked out has no edges.
            return

    def _blockable(self, events: Iterable[int]) -> list[int]:
        self._note_events()
        return [event for event in events if self._controllable[self._event_of[event]]]

    def _record(self, number: int, rank: int, steps: list[Step]) -> list[int]:
        self._note_events()
        targets = [self._number(step[1]) for step in steps]
        for step, target in zip(steps, targets, strict=True):
            self._edges.append((number, rank, self._event_of[step[0]], target))
        return targets

    def _number(self, target: State | ProgramError) -> int:
        if isinstance(target, ProgramError):
            return _FAILS
        if target not in self._numbers:
            if len(self._states) >= self._budget.states:
                raise LimitReached(self._budget.too_large)
            self._numbers[target] = len(self._states)
            self._states.append(target)
        return self._numbers[target]

    def _note_events(self) -> None:
        for event in self._space.events[len(self._event_of) :]:
            if event not in self._events:
                self._events[event] = len(self._events)
                self._controllable.append(self._can_block(event))
            self._event_of.append(self._events[event])

    def _doom(self, number: int) -> None:
        pending = [number]
        while pending:
            state = pending.pop()
            self._doomed.add(state)
            pending += self._forced_from.pop(state, ())

    def _hangs(self, starts: list[int]) -> set[int]:
        if not self._idle:
            return set()
        alive = [frozenset(self._space.bids(state)) for state in self._states]
        lasting = [(a, b) for a, _, _, b in self._edges if b != _FAILS and alive[a] <= alive[b]]
        sources, targets = np.array(lasting, np.int32).reshape(-1, 2).T
        return set(self._stops.hangs(self._idle, len(alive), starts, sources, targets))

    def _marking(self, goal: Goal) -> list[Any]:
        events = np.zeros(len(self._events), bool)
        events[[own for n, own in enumerate(self._event_of) if goal.is_met_by(n)]] = True
        states = []
        for number, state in enumerate(self._states):
            self._heed_limits()
            states.append(number not in self._doomed and goal.is_met_in(state))
        return [states, events]

    def _heed_limits(self) -> None:
        self._budget.spend(len(self._states))
