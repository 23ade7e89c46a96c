"""Walking a plant once, past every failure that a controller could avoid."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from array import array
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from bp import Event, Program, ProgramError, Trace
from bp.lowlevel import Scene
from bpfiles import LimitReached, activity, ask_to_go_on, note_progress
from verification.checker.audit.auditor import Auditor
from verification.checker.check import collecting_seldom
from verification.checker.endings import Inspections, failure
from verification.checker.goals import Goal
from verification.checker.outcomes import Picked
from verification.checker.refusal import Refusal
from verification.checker.results import Violation
from verification.checker.search import Limits
from verification.checker.space import State, StateSpace, Step
from verification.plants.graph import Marking, PlantGraph

FINITE = Inspections(deadlocks=True, liveness=True, all_violations=True, only_finite=True)
"""Every failure that a finite trace can show."""
_FAULTS_CONFIRMED = 5
_STATES_BETWEEN_LOOKS = 64


def explore(program: Program, can_block: Callable[[Event], bool], limits: Limits) -> PlantGraph:
    """Return a plant's graph, or raise `LimitReached`. A goal that fails raises `ProgramError`."""
    try:
        with activity("exploring the plant"), collecting_seldom(), StateSpace(program) as space:
            with contextlib.closing(Auditor(program, space.monitor, FINITE)) as auditor:
                graph = _Explorer(space, can_block, limits).graph()
                space.monitor.raise_suspicion()
                for doubt in (*space.monitor.reach.files, *space.monitor.all_doubts()):
                    raise Refusal(doubt)
                for violation in _first_failures(graph):
                    auditor.confirm(violation)
            return graph
    except Refusal as refusal:
        raise LimitReached(f"the plant cannot be checked: {refusal}") from None


class _Explorer:
    def __init__(
        self, space: StateSpace, can_block: Callable[[Event], bool], limits: Limits
    ) -> None:
        self._space, self._can_block, self._limits = space, can_block, limits
        self._deadline = time.monotonic() + limits.seconds
        self._states: list[State] = []
        self._numbers: dict[State, int] = {}
        # Events that are equal are blocked as one, though the space tells 1 from True.
        self._events: dict[Event, int] = {}
        self._event_of: list[int] = []
        self._controllable: list[bool] = []
        self._faults: dict[tuple[str, str, str], int] = {}
        self._violations: list[Violation] = []
        self._failing: dict[int, int] = {}
        self._choices: dict[int, tuple[Picked, ...]] = {}
        self._level_state, self._move_level, self._move_event = array("i"), array("i"), array("i")
        self._edge_move, self._edge_target = array("i"), array("i")
        space.threads.goes_on = True

    def graph(self) -> PlantGraph:
        space = self._space
        starts = [(self._number(target), choices) for _, target, choices in space.start()]
        for number, state in enumerate(self._states):
            if not number % _STATES_BETWEEN_LOOKS:
                self._heed_limits()
            self._expand(number, state)
        self._note_events()
        snapshots = {state[0] >> 1: space.context(state) for state in self._states}
        places = {number: place for place, number in enumerate(snapshots)}
        numbers = partial(np.asarray, dtype=np.int32)
        return PlantGraph(
            list(self._events),
            np.array(self._controllable, bool),
            starts,
            level_state=numbers(self._level_state),
            move_level=numbers(self._move_level),
            move_event=numbers(self._move_event),
            edge_move=numbers(self._edge_move),
            edge_target=numbers(self._edge_target),
            choices=self._choices,
            faults=self._violations,
            failing=self._failing,
            markings=[self._marking(Goal(space, claim)) for claim in space.recipe.possibilities],
            scenes=[Scene(space.recipe, snapshot) for snapshot in snapshots.values()],
            state_scene=numbers([places[state[0] >> 1] for state in self._states]),
        )

    def _expand(self, number: int, state: State) -> None:
        space, levels = self._space, len(self._level_state)
        try:
            for events in space.offers(state):
                if not self._add_level(number, space.successors(state, events)):
                    break
        except ProgramError as error:  # A predicate fails as soon as this level is looked at.
            if len(self._level_state) == levels:
                self._failing[number] = self._error(error)
            return
        if len(self._level_state) == levels and (violation := self._inspect_end(state)):
            self._failing[number] = self._fault(violation)

    def _add_level(self, number: int, steps: list[Step]) -> bool:
        """Record a level, and return whether a controller could block all of it."""
        self._note_events()
        event_of, controllable = self._event_of, self._controllable
        forced = [step for step in steps if not controllable[event_of[step[0]]]]
        # No controller can keep a state with such a step, so nothing beyond it matters.
        steps = [step for step in forced if isinstance(step[1], ProgramError)][:1] or steps
        moves: dict[int, list[Step]] = {}
        for step in steps:
            moves.setdefault(event_of[step[0]], []).append(step)
        for event, own in moves.items():
            for _, target, choices in own:
                if choices:
                    self._choices[len(self._edge_move)] = choices
                self._edge_move.append(len(self._move_event))
                self._edge_target.append(self._number(target))
            self._move_level.append(len(self._level_state))
            self._move_event.append(event)
        self._level_state.append(number)
        return not forced

    def _note_events(self) -> None:
        for event in self._space.events[len(self._event_of) :]:
            if event not in self._events:
                self._events[event] = len(self._events)
                self._controllable.append(self._can_block(event))
            self._event_of.append(self._events[event])

    def _number(self, target: State | ProgramError) -> int:
        if isinstance(target, ProgramError):
            return ~self._error(target)
        number = self._numbers.get(target)
        if number is None:
            if len(self._states) >= self._limits.states:
                raise LimitReached(f"stopped at the limit of {self._limits.states:,} states")
            number = self._numbers[target] = len(self._states)
            self._states.append(target)
        return number

    def _error(self, error: ProgramError) -> int:
        return self._fault(failure(error, Trace(outcome="failed")))

    def _fault(self, violation: Violation) -> int:
        cause = violation.kind, violation.message, violation.trace.outcome
        if cause not in self._faults:
            self._faults[cause] = len(self._violations)
            self._violations.append(violation)
        return self._faults[cause]

    def _inspect_end(self, state: State) -> Violation | None:
        return self._space.inspect_end(state, FINITE, lambda outcome: Trace(outcome=outcome))

    def _marking(self, goal: Goal) -> Marking:
        events = np.zeros(len(self._events), bool)
        events[[own for n, own in enumerate(self._event_of) if goal.is_met_by(n)]] = True
        states = []
        for number, state in enumerate(self._states):
            if not number % _STATES_BETWEEN_LOOKS:
                self._heed_limits()
            states.append(goal.is_met_in(state))
        return Marking(goal.name, np.array(states, bool), events)

    def _heed_limits(self) -> None:
        note_progress(len(self._states), "states")
        ask_to_go_on()
        if time.monotonic() > self._deadline:
            raise LimitReached(self._limits.too_slow)
        if self._limits.memory and (reason := self._limits.memory.exceeded()):
            raise LimitReached(reason)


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
