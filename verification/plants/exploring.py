"""Building a plant's graph: one walk, past every failure that a controller could avoid.

Uncontrollable events are followed first. A state from which they force a failure is doomed, and
its controllable events are never followed.
"""

from __future__ import annotations

import contextlib
import dataclasses
import math
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from bp import Event, EventSet, Program, ProgramError, Trace
from bp.parts import holds_event
from bpfiles.budget import Budget, LimitReached, activity
from verification.checker.audit.auditor import Auditor
from verification.checker.check import collecting_seldom
from verification.checker.graph import START, Exploration
from verification.checker.properties.hangs import CircularWaits, UnfinishedRuns
from verification.checker.purity.reach import ARGUMENT, Access
from verification.checker.refusal import CANNOT_BE_CHECKED, Refusal
from verification.checker.space.outcomes import Picked
from verification.checker.space.state_space import Goal, StateSpace
from verification.checker.space.stepping import State, Step
from verification.checker.violations import Inspections, Marked, Violation, failure, hang
from verification.plants.graph import Marking, PlantContexts, PlantGraph

FINITE = Inspections(deadlocks=True, liveness=True, all_violations=True, only_finite=True)
"""The failures that a finite trace can show, but for hangs."""
WITH_HANGS = FINITE._replace(hangs=True)
_FAULTS_CONFIRMED = 5
_COLUMNS = 4


def explore(
    program: Program, controllable: EventSet, budget: Budget, inspections: Inspections
) -> PlantGraph:
    """Return a plant's graph, or raise `LimitReached`. A goal that fails raises `ProgramError`."""
    try:
        with activity("exploring the plant"), collecting_seldom(), StateSpace(program) as space:
            with contextlib.closing(Auditor(program, space.monitor, inspections)) as auditor:
                graph = _Explorer(space, controllable, budget, inspections).graph()
                space.monitor.require_no_doubts()
                for violation in _first_failures(graph):
                    auditor.confirm(violation)
            # The graph's contexts may run an effect again, when the watch's view is out of date.
            space.monitor.is_on = False
            return graph
    except Refusal as refusal:
        raise LimitReached(f"the plant {CANNOT_BE_CHECKED}: {refusal}") from None


def watched_controllable(space: StateSpace, controllable: EventSet) -> Callable[[Event], bool]:
    """Return the test for a controllable event, under the same watch as the program's own code."""
    space.monitor.reach.add("controllable", ARGUMENT, controllable, Access.PROGRAM)

    def can_block(event: Event) -> bool:
        test = partial(holds_event, controllable, event, "controllable")
        return space.monitor.run("controllable", test)

    return can_block


def left_out_of(space: StateSpace) -> tuple[str, ...]:
    """Return the claims that no finite trace refutes, and that a controller is not judged by."""
    claims = [f"the `sometimes` goal {goal.name!r}" for goal in space.recipe.goals]
    if space.has_hot_bids:
        claims.insert(0, "hot bids that stay pending for ever")
    return tuple(claims)


class _Explorer:
    """Follows uncontrollable events first, and stops at a state where they force a failure."""

    def __init__(
        self, space: StateSpace, controllable: EventSet, budget: Budget, inspections: Inspections
    ) -> None:
        self._space, self._budget, self._inspections = space, budget, inspections
        claims = space.recipe.possibilities
        self._goals = [Goal(space, claim) for claim in claims]
        self._marks = [Goal(space, claim) for claim in claims if isinstance(claim, Marked)]
        self._can_block = watched_controllable(space, controllable)
        self._states: list[State] = []
        self._numbers: dict[State, int] = {}
        # Events that are equal are blocked as one, though the space tells 1 from True.
        self._events: dict[Event, int] = {}
        self._event_of: list[int] = []
        self._variants: dict[int, Event] = {}
        self._firsts: set[int] = set()
        """The space's numbers of the events in `_events`. Any other is a variant of one."""
        self._controllable: list[bool] = []
        self._faults: dict[Hashable, int] = {}
        self._violations: list[Violation] = []
        self._failing: dict[int, int] = {}
        self._doomed: set[int] = set()
        self._failed_effects: set[tuple[int, int]] = set()
        self._may_stop: list[int] = []
        self._idle: list[int] = []
        """The unmarked states in which b-threads wait, and nothing is requested."""
        self._forced_from: dict[int, list[int]] = defaultdict(list)
        self._undecided: deque[tuple[int, list[int], bool]] = deque()
        self._edges = array("i")
        """For each edge its state, the rank of its level, its event and its target."""
        self._choices: dict[int, tuple[Picked, ...]] = {}
        space.threads.goes_on = True

    def graph(self) -> PlantGraph:
        space = self._space
        starts = [(self._number(target), choices) for _, target, choices in space.start()]
        followed = 0
        while True:
            self._heed_limits()
            if followed < len(self._states):
                self._follow_forced(followed)
                followed += 1
            elif self._undecided:
                self._follow_controllable(*self._undecided.popleft())
            else:
                break
        self._note_events()
        graph = PlantGraph.of(
            np.asarray(self._edges, np.int32).reshape(-1, _COLUMNS),
            self._choices,
            self._variants,
            events=list(self._events),
            controllable=np.array(self._controllable, bool),
            starts=starts,
            faults=self._violations,
            failing=self._failing,
            markings=list(map(self._marking, self._goals)),
            may_stop=np.array(self._may_stop, np.int32),
            contexts=PlantContexts(space, self._states, self._failed_effects),
            left_out=left_out_of(space),
        )
        if self._idle and self._inspections.hangs:
            for number, violation in self._hangs(graph):
                graph.failing.setdefault(number, self._fault(violation))
        return graph

    def _follow_forced(self, number: int) -> None:
        space, state = self._space, self._states[number]
        try:
            events = list(next(space.offers(state), ()))
            violation = None if events else self._inspect_stop(state)
        except ProgramError as error:
            self._require_unavoidable(state, error)
            events, violation = [], failure(error, _only_outcome("failed"))
        if violation:
            self._failing[number] = self._fault(violation)
            self._doom(number)
            return
        has_waiters = len(state) > 1 and not space.has_ended(state)
        if not events and has_waiters and not self._is_marked(state):
            self._idle.append(number)
        self._note_events()
        blockable = [event for event in events if self._controllable[self._event_of[event]]]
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
        if can_block_all and space.has_priorities:
            can_block_all = self._follow_lower_levels(number)
        if can_block_all and self._is_marked(state) and not self._inspect_stop(state):
            self._may_stop.append(number)

    def _follow_lower_levels(self, number: int) -> bool:
        """Record what blocking a whole level lets through; return whether all can be blocked."""
        space, state = self._space, self._states[number]
        try:
            for rank, lower in enumerate(islice(space.offers(state), 1, None), 1):
                self._record(number, rank, space.successors(state, lower))
                if not all(self._controllable[self._event_of[event]] for event in lower):
                    return False
        except ProgramError as error:
            self._require_unavoidable(state, error)
            return False
        return True

    def _is_marked(self, state: State) -> bool:
        """Whether a run may stop here. Unlike `Inspections.at_stop`, it asks once a context."""
        try:
            return any(mark.is_met_in(state) for mark in self._marks)
        except ProgramError:  # It is raised again where the goal itself is judged.
            return False

    def _inspect_stop(self, state: State) -> Violation | None:
        inspections = self._inspections._replace(deadlocks=not self._is_marked(state))
        return self._space.inspect_end(state, inspections, _only_outcome)

    def _hangs(self, graph: PlantGraph) -> Iterator[tuple[int, Violation]]:
        """Yield the idle states that the checker takes for hangs, on any way of the plant's."""
        space, starts = self._space, {state for state, _ in graph.starts}
        is_step = graph.edge_target >= 0
        seen = Exploration(space)
        seen.states = self._states
        seen.parents.extend(START if number in starts else 0 for number in range(graph.size))
        seen.targets.extend(graph.edge_target[is_step].tolist())
        seen.offsets.extend(np.bincount(graph.edge_source[is_step], minlength=graph.size).cumsum())
        unfinished = UnfinishedRuns(seen, self._heed_limits)
        for number in self._idle:
            unfinished.suspect(number)
        for number, _ in unfinished.hangs(math.inf):
            yield number, hang(space.bids(self._states[number]), _only_outcome("finished"))
        waits = CircularWaits(space, self._heed_limits)
        for number in self._idle:
            if number not in starts and (knot := waits.knot(self._states[number])):
                bids = space.bids(self._states[number])
                waiting = {name: bids[name] for name in knot}
                yield number, hang(waiting, _only_outcome("finished"), is_circular=True)

    def _require_unavoidable(self, state: State, error: ProgramError) -> None:
        """A block outweighs a predicate that fails, and the graph has no room for such a move."""
        self._note_events()
        if any(self._controllable[self._event_of[n]] for n in self._space.requested(state)):
            raise Refusal(f"{error.summary}, when it was asked whether it blocks an event")

    def _record(self, number: int, rank: int, steps: list[Step]) -> list[int]:
        self._note_events()
        targets = [self._number(step[1]) for step in steps]
        for (event, result, choices), target in zip(steps, targets, strict=True):
            if isinstance(result, ProgramError) and self._effects_fail(number, event, result):
                self._failed_effects.add((number, event))
            edge = len(self._edges) // _COLUMNS
            if choices:
                self._choices[edge] = choices
            if event not in self._firsts:
                self._variants[edge] = self._space.events[event]
            self._edges.extend((number, rank, self._event_of[event], target))
        return targets

    def _effects_fail(self, number: int, event: int, error: ProgramError) -> bool:
        """Whether a step that failed did not get past its effects."""
        space = self._space
        if any(effect.name == error.source for effect in space.recipe.effects):
            return True
        try:  # An effect may have passed on an error from another source.
            context = space.context(self._states[number])
            space.contexts.changed_by(context, space.events[event], event)
        except ProgramError:
            return True
        return False

    def _doom(self, number: int) -> None:
        """Give up a state, and each from which uncontrollable events lead to it."""
        pending = [number]
        while pending:
            state = pending.pop()
            self._doomed.add(state)
            pending += self._forced_from.pop(state, ())

    def _note_events(self) -> None:
        while len(self._event_of) < len(self._space.events):
            event = self._space.events[len(self._event_of)]
            can_block = self._can_block(event)
            if event not in self._events:
                self._events[event] = len(self._events)
                self._controllable.append(can_block)
                self._firsts.add(len(self._event_of))
            elif can_block != self._controllable[self._events[event]]:
                raise Refusal(f"only one of two events that equal {event} is controllable")
            self._event_of.append(self._events[event])

    def _number(self, target: State | ProgramError) -> int:
        if isinstance(target, ProgramError):
            return ~self._error(target)
        number = self._numbers.get(target)
        if number is None:
            if len(self._states) >= self._budget.states:
                raise LimitReached(self._budget.too_large)
            number = self._numbers[target] = len(self._states)
            self._states.append(target)
        return number

    def _error(self, error: ProgramError) -> int:
        if error not in self._faults:
            self._faults[error] = self._fault(failure(error, _only_outcome("failed")))
        return self._faults[error]

    def _fault(self, violation: Violation) -> int:
        cause = violation.kind, violation.message, violation.trace.outcome
        if cause not in self._faults:
            self._faults[cause] = len(self._violations)
            self._violations.append(violation)
        return self._faults[cause]

    def _marking(self, goal: Goal) -> Marking:
        events = np.zeros(len(self._events), bool)
        events[[own for n, own in enumerate(self._event_of) if goal.is_met_by(n)]] = True
        states = []
        for number, state in enumerate(self._states):
            self._heed_limits()
            states.append(number not in self._doomed and goal.is_met_in(state))
        return Marking(goal.name, np.array(states, bool), events)

    def _heed_limits(self) -> None:
        self._budget.spend(len(self._states))


def _only_outcome(outcome: str) -> Trace:
    return Trace(outcome=outcome)


def _first_failures(graph: PlantGraph) -> Iterable[Violation]:
    """Yield a shortest trace to each of the nearest faults that need no controller's help."""
    is_top = np.r_[True, np.diff(graph.level_state) != 0][: len(graph.level_state)]
    usable = is_top[graph.move_level[graph.edge_move]]
    order, entries = graph.search(usable)
    is_reached = np.zeros(graph.size, bool)
    is_reached[order] = True
    ways: dict[int, tuple[int, list[int]]] = {}
    for state, fault in graph.failing.items():
        if is_reached[state] and fault not in ways:
            ways[fault] = state, []
    edges = np.flatnonzero(usable & (graph.edge_target < 0) & is_reached[graph.edge_source])
    for edge in edges[np.unique(graph.edge_target[edges], return_index=True)[1]].tolist():
        ways[~int(graph.edge_target[edge])] = int(graph.edge_source[edge]), [edge]
    for fault in sorted(ways)[:_FAULTS_CONFIRMED]:
        start, lead = graph.way_to(ways[fault][0], entries)
        violation = graph.faults[fault]
        trace = graph.trace(start, lead + ways[fault][1], violation.trace.outcome)
        yield dataclasses.replace(violation, trace=trace)
