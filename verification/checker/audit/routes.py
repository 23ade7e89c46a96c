"""The paths that an audit repeats: all if they are few, and otherwise a seeded sample.

An audit can catch a wrong entry of a table, and a wrong merge of a b-thread's states. Both come
from a run of the program's code. So the sample aims at each b-thread's own steps and at the effects
first, and its length grows with how often that code ran, and not with the size of their product.

Paths are walked by the steps of the `StateSpace`. That also holds the engine to those steps.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from random import Random
from typing import TypeAlias

from bp import Context, ProgramError
from bp.events import IndexKey
from bpfiles.budget import ask_to_go_on
from verification.checker.audit.searched import Arrival, Searched
from verification.checker.refusal import Refusal
from verification.checker.space.contexts import LazyTable
from verification.checker.space.state_space import StateSpace
from verification.checker.space.stepping import NO_EVENT, State, Step

Steps: TypeAlias = list[Step]
"""Steps from the start. Only the last may fail."""

BEFORE_START: State = ()

_TAIL = 20
"""A step counts as audited when so many follow it: a wrong merge shows only later."""
_LONG_RUN = 1000
_LEAST_RUNS, _FEWEST_RUNS = 16, 4
_REPEATS_KEPT = 200
# In units of one b-thread or entity that is compared once.
_STEP_COST, _LEAST_WORK, _MOST_WORK = 10, 40_000, 3_000_000
# Beyond the least work, a sample gets a step for every so many transitions, but no more than is
# due to the program's code: a few steps, some for each b-thread, and one for so many of its runs.
_TRANSITIONS_TO_A_STEP = 30
_FEW_STEPS, _STEPS_OF_A_THREAD, _RUNS_TO_A_STEP = 500, 5, 30
_TRANSITIONS_COMPARED = 500
"""How many of the engine's own transitions are held against the space's."""


class Routes:
    """Paths through a search. The same search gives the same.

    `depth` bounds their events. With `may_fail`, a failure ends a path, and is no fault of the
    engine.
    """

    def __init__(self, searched: Searched, depth: float = math.inf, may_fail: bool = False) -> None:
        self.searched = searched
        self.paths: list[Steps] = []
        self._space = space = searched.space
        self._depth, self._may_fail = depth, may_fail
        self._random = Random(0)
        self._has_every_choice = True
        self._unmerged = LazyTable(self._unmerged_steps)
        self._steps = LazyTable(self._steps_by)
        self.selectable = LazyTable(self._selectable_in)
        """For each state, the events that can be selected, in the order of their numbers."""
        self._coverage = _Coverage(space, self._steps)
        self._spent = 0
        self.steps_allowed = _steps_allowed(searched)

    @property
    def transitions_covered(self) -> int:
        """How many of the search's transitions a sample takes, each with its tail."""
        return len(self._coverage.transitions)

    def take_every_path(self, most: int, steps: float) -> bool:
        """Take all complete paths, and return true, unless there is a loop or they pass a limit."""
        paths: list[Steps] = []
        path: Steps = []
        on_path: set[State | ProgramError] = set()
        # One path may cost more than `steps`, if the program's code ran about as often.
        longest = _FEWEST_RUNS * steps + self._space.monitor.runs
        pending = [(0, step) for step in self._steps[BEFORE_START, NO_EVENT]]
        while pending:
            depth, step = pending.pop()
            on_path.difference_update(target for _, target, _ in path[depth:])
            path[depth:] = [step]
            if step[1] in on_path or depth > longest:
                return False
            on_path.add(step[1])
            events = self._events_after(path)
            if len(paths) + len(pending) + len(events) > most:
                return False
            for event in events:
                pending += [(depth + 1, onward) for onward in self._steps[step[1], event]]
            if not events:
                paths.append(path.copy())
                if len(paths) > 1:
                    steps -= len(path)
            if len(paths) + len(pending) > most or steps < 0:
                return False
        if self._has_every_choice:
            self.paths = paths
        return self._has_every_choice

    def take_failure(self, way: Iterable[Arrival], event: int) -> None:
        """Take a run that follows a way, and then fails by an event."""
        path = self._along(way)
        steps = self._steps[path[-1][1] if path else BEFORE_START, event]
        self._take([*path, next((s for s in steps if isinstance(s[1], ProgramError)), steps[0])])

    def take_sample(self) -> None:
        """Take one long run, and then others through what is left, while steps are allowed."""
        coverage = self._coverage
        self._take([], min(_LONG_RUN, self.steps_allowed // 4))
        for step in self._steps[BEFORE_START, NO_EVENT]:
            if self._has_steps_left() and not coverage.has_taken(BEFORE_START, step):
                self._take([step])
        drawn = []
        for state in islice(self.searched.samples(self._random), self.steps_allowed // 4):
            if not self._has_steps_left():
                break
            drawn.append(state)
            while self._has_steps_left() and (
                events := coverage.new_events(state, self.selectable[state])
            ):
                self._take_through(state, events)
        # Then the transitions of the product, one from each state in turn.
        while drawn:
            unfinished = []
            for state in drawn:
                if self._has_steps_left() and (events := self._untaken_events(state)):
                    self._take_through(state, events)
                    unfinished.append(state)
            drawn = unfinished
        while len(self.paths) < _LEAST_RUNS and self._spent < self.steps_allowed:
            self._take([])

    def require_agreement(self) -> None:
        """Raise `Refusal` unless the engine's steps from states on the paths are the space's."""
        searched = self.searched
        on_paths = [
            step[1]
            for path in self.paths
            for events, step in enumerate(path)
            if events < self._depth
        ]
        states = [state for state in dict.fromkeys(on_paths) if isinstance(state, tuple)]
        self._random.shuffle(states)
        states.sort(key=lambda state: state not in self._coverage.sources_of_new_steps)
        steps_left = _TRANSITIONS_COMPARED
        for state in [BEFORE_START, *states]:
            ask_to_go_on()
            events = self.selectable[state]
            steps = [step for event in events for step in self._steps[state, event]]
            arrivals = {(event, target) for event, target, _ in steps if isinstance(target, tuple)}
            own = searched.arrivals_from(state) if state else None
            if not all(searched.has(target) for _, target in arrivals):
                raise _engine_differs("it has missed a state")
            if own is not None and own != arrivals:
                raise _engine_differs("it takes other steps from a state")
            steps_left -= len(steps)
            if steps_left < 0:
                break

    def fails_in(self, state: State) -> bool:
        """Return whether a run fails on coming to a state: in selecting, or in its clean-up."""
        if not self._may_fail or self.selectable[state]:
            return False
        return bool(self._space.successors(state) or self._space.clean_up_error(state))

    def _has_steps_left(self) -> bool:
        # A few runs are made whatever they cost, unless a single one is deeper than all that.
        if len(self.paths) < _FEWEST_RUNS:
            return self._spent <= self.steps_allowed * _FEWEST_RUNS
        return self._spent <= self.steps_allowed

    def _take_through(self, state: State, events: Sequence[int]) -> None:
        """Take a run that comes to a state, and goes on by one of these events."""
        path = self._along(self.searched.way_to(state))
        self._take([*path, self._step(state, self._random.choice(events))])

    def _along(self, way: Iterable[Arrival]) -> Steps:
        path, source = [], BEFORE_START
        for event, target in way:
            steps = self._steps[source, event] if event in self.selectable[source] else []
            step = next((step for step in steps if step[1] == target), None)
            if step is None:
                raise _engine_differs("it takes a step that the program does not have")
            path.append(step)
            source = target
        return path

    def _take(self, path: Steps, least: int = _TAIL) -> None:
        """Add a run that begins so, and goes on for `least` steps and while it meets new ones."""
        ask_to_go_on()
        coverage = self._coverage
        coverage.note(path, 0)
        end = len(path) + least
        longest = len(path) + min(_LONG_RUN, self.steps_allowed - self._spent)
        while len(path) < end and self._extend(path):
            if coverage.note(path, len(path) - 1) and len(path) < longest:
                end = max(end, len(path) + _TAIL)
        covered = len(path)
        for _ in range(_TAIL):
            if not self._extend(path):
                coverage.note(path, covered)
                break
        self._spent += len(path)
        self.paths.append(path)

    def _extend(self, path: Steps) -> bool:
        """Add the step that is most worth taking, or return false if the run is over."""
        if not (selectable := self._events_after(path)):
            return False
        state = path[-1][1] if path else BEFORE_START
        assert isinstance(state, tuple)
        events = self._coverage.new_events(state, selectable)
        # Among many b-threads, chance alone would seldom move the one that has to show its tail.
        if not events and self._random.getrandbits(1):
            events = self._coverage.events_of_followed(state, selectable)
        events = events or self._untaken_events(state)
        path.append(self._step(state, self._random.choice(events or selectable)))
        return True

    def _step(self, state: State, event: int) -> Step:
        steps: list[Step] = self._steps[state, event]
        if len(steps) > 1:
            steps = self._coverage.least_taken(state, steps)
        return self._random.choice(steps)

    def _events_after(self, path: Steps) -> Sequence[int]:
        state = path[-1][1] if path else BEFORE_START
        if isinstance(state, ProgramError) or len(path) > self._depth:
            return ()
        events: Sequence[int] = self.selectable[state]
        return events

    def _untaken_events(self, state: State) -> list[int]:
        done = self._coverage.events_done.get(state, ())
        return [event for event in self.selectable[state] if event not in done]

    def _selectable_in(self, state: State) -> list[int]:
        if state == BEFORE_START:
            return [NO_EVENT]
        try:
            return sorted(next(self._space.offers(state), ()))
        except ProgramError as error:
            self._allow(error)
            return []

    def _steps_by(self, key: tuple[State, int]) -> list[Step]:
        """Return a step for each way of choosing after an event."""
        state, event = key
        steps = self._space.successors(state, [event]) if state else self._space.start()
        if any(choices for _, _, choices in steps):
            steps = [step for step in self._unmerged[state] if step[0] == event]
        for _, target, _ in steps:
            if isinstance(target, ProgramError):
                self._allow(target)
        return steps

    def _unmerged_steps(self, state: State) -> list[Step]:
        steps, is_whole = self._space.unmerged_steps(state or None, _REPEATS_KEPT)
        self._has_every_choice &= is_whole
        return steps

    def _allow(self, error: ProgramError) -> None:
        if not self._may_fail:
            raise _engine_differs(f"it has missed that {error.summary}")


def _steps_allowed(searched: Searched) -> int:
    space, threads, entities = searched.space, 0, 0
    if isinstance(first := space.start()[0][1], tuple):
        threads, entities = len(first[1:]), len(Context(space.context(first)))
    cost = _STEP_COST + threads + entities
    due = _FEW_STEPS + _STEPS_OF_A_THREAD * threads + space.monitor.runs // _RUNS_TO_A_STEP
    more = min(searched.transitions // _TRANSITIONS_TO_A_STEP, due)
    return min(_LEAST_WORK // cost + more, _MOST_WORK // cost)


def _engine_differs(how: str) -> Refusal:
    return Refusal(f"the engine disagrees with the program's steps: {how}")


class _Coverage:
    """What a sample has taken: the b-threads' own steps, effects, and the product's transitions."""

    def __init__(self, space: StateSpace, steps: Mapping[tuple[State, int], list[Step]]) -> None:
        self.transitions: set[tuple[State, int, State | ProgramError]] = set()
        self.events_done: dict[State, set[int]] = defaultdict(set)
        """For each state, the events after which each way of choosing has been taken."""
        self.sources_of_new_steps: set[State] = set()
        self._space, self._steps = space, steps
        self._events_under: dict[IndexKey, list[int]] = defaultdict(list)
        for number, event in enumerate(space.events):
            for key in (event, event.name, None):
                self._events_under[key].append(number)
        self._waking = LazyTable(self._waking_events)
        self._untried = LazyTable(lambda number: set(self._waking[number]))
        """For each state of a b-thread, the events by which it has yet to step."""
        self._effects: set[Hashable] = set()
        self._new_effects = LazyTable(lambda head: LazyTable(lambda n: self._effect(head, n)))
        self._taken: set[Hashable] = set()
        self._chosen: set[Hashable] = set()
        self._followed: set[str] = set()
        """The b-threads that took the last new step."""

    def new_events(self, state: State, selectable: Sequence[int]) -> list[int]:
        """Return the events that make a b-thread take a new step, or else have a new effect."""
        untried = set().union(*map(self._untried.__getitem__, state[1:]))
        events = [event for event in selectable if event in untried]
        if events or not (state and self._space.recipe.effects):
            return events
        effects = self._new_effects[state[0]]
        return [event for event in selectable if effects[event] not in self._effects]

    def events_of_followed(self, state: State, selectable: Sequence[int]) -> list[int]:
        """Return the events that move a b-thread which took the last new step."""
        locals = self._space.threads.locals
        followed = [n for n in state[1:] if locals[n].thread.name in self._followed]
        waking = set().union(*map(self._waking.__getitem__, followed))
        return [event for event in selectable if event in waking]

    def has_taken(self, state: State, step: Step) -> bool:
        """Return whether a run has taken this very way of choosing from this state."""
        return (state, step[0], _picks(step)) in self._taken

    def least_taken(self, state: State, steps: list[Step]) -> list[Step]:
        """Return the ways of choosing that are new to their b-threads, or else to this state."""
        new = [step for step in steps if self._is_new_choice(state, step)]
        return new or [step for step in steps if not self.has_taken(state, step)] or steps

    def note(self, path: Steps, first: int) -> bool:
        """Note a path's steps from the `first` on, and return whether any teaches something new."""
        is_new = False
        for index in range(first, len(path)):
            source = path[index - 1][1] if index else BEFORE_START
            assert isinstance(source, tuple)
            is_new |= self._note_step(source, path[index])
        return is_new

    def _note_step(self, state: State, step: Step) -> bool:
        event, target, choices = step
        if not choices and (state, event, ()) in self._taken:  # Runs often begin alike.
            return False
        ways: Sequence[Step] = ()
        is_new = False
        if choices:
            is_new = self._is_new_choice(state, step)
            self._chosen.update(self._choices_in(state, step))
            ways = self._steps[state, event]
        self._taken.add((state, event, _picks(step)))
        if not state:
            return is_new
        self.transitions.add((state, event, target))
        if all(self.has_taken(state, way) for way in ways):
            self.events_done[state].add(event)
        if moved := [n for n in state[1:] if event in self._untried[n]]:
            self._followed = {self._space.threads.locals[n].thread.name for n in moved}
            is_new = True
        has_new_ways = any(self._is_new_choice(state, way) for way in ways)
        if not has_new_ways:
            for number in moved:
                self._untried[number].remove(event)
        if self._space.recipe.effects:
            effect = self._new_effects[state[0]][event]
            is_new |= effect not in self._effects
            self._effects.add(effect)
        if is_new:
            self.sources_of_new_steps.add(state)
        return is_new

    def _is_new_choice(self, state: State, step: Step) -> bool:
        return not self._chosen.issuperset(self._choices_in(state, step))

    def _choices_in(self, state: State, step: Step) -> Iterator[Hashable]:
        """Yield each choosing b-thread's own part in a step: its state, the event and options."""
        locals = self._space.threads.locals
        numbers = {locals[number].thread.name: number for number in state[1:]}
        options: dict[str, list[int]] = defaultdict(list)
        for name, option in _picks(step):
            options[name].append(option)
        for name, picked in options.items():
            yield numbers.get(name, name), step[0], tuple(picked)

    def _waking_events(self, number: int) -> frozenset[int]:
        """Return the events that may resume a b-thread's state. No predicate is asked."""
        bid = self._space.threads.locals[number].statement
        keys: list[IndexKey] = []
        for role in (bid.request, bid.wait_for, bid.interrupt):
            keys += role if isinstance(role, tuple) else role.keys
        return frozenset().union(*[self._events_under.get(key, ()) for key in keys])

    def _effect(self, head: int, event: int) -> Hashable:
        """Return what an event does to the entities that it writes."""
        space = self._space
        before = space.context((head,))
        try:
            changed = space.contexts.changed_by(before, space.events[event], event)
        except ProgramError:
            return event
        return event, *changed.items(), *map(before.entity_number, changed)


def _picks(step: Step) -> tuple[tuple[str, int], ...]:
    """Return a step's choices without their values, which may not be hashable."""
    return tuple([pick[:2] for pick in step[2]])
