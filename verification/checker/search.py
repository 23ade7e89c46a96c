"""The breadth-first search, which finds a shortest violation of safety.

`Search` goes layer by layer, and tests the `sometimes` goals on the way. Once its graph is packed,
compiled code expands the states at which nothing of note happens, and leaves it the others.
"""

from __future__ import annotations

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import NamedTuple

from bp import ProgramError, Trace
from bpfiles.budget import Budget, LimitReached, ask_to_go_on, reason_to_stop
from verification.checker.edges import START
from verification.checker.explicit.errands import Errand
from verification.checker.graph import Exploration
from verification.checker.opaque_loops import OpaqueLoops
from verification.checker.properties.hangs import UnfinishedRuns
from verification.checker.refusal import Refusal
from verification.checker.space.state_space import Goal, inspections_at_stop
from verification.checker.space.stepping import NO_EVENT, State, Step
from verification.checker.violations import Inspections, Violation, cause_of, failure, hang

MAX_VIOLATIONS = 100


_LAYERS_AT_ONCE = 1000
_PROGRESS_SECONDS = 0.25
_TOO_MANY = f"stopped after {MAX_VIOLATIONS} distinct violations"


class Progress(NamedTuple):
    """How far a search has come."""

    states: int
    waiting: int
    depth: int
    seconds: float


class Reporter:
    """Hands a search's `Progress` to a caller who wants it, a few times a second at most."""

    def __init__(self, progress: Callable[[Progress], object] | None) -> None:
        self._progress = progress
        self._began = self._reported = time.monotonic()

    def report(self, standing: Callable[[], tuple[int, int, int]]) -> None:
        """Report if that is due. Only then is `standing` asked for states, waiting and depth."""
        if self._progress and time.monotonic() - self._reported > _PROGRESS_SECONDS:
            self._progress(Progress(*standing(), time.monotonic() - self._began))
            self._reported = time.monotonic()


class Search:
    """One breadth-first search, into an `Exploration`. `cut_short` says why it is not whole."""

    def __init__(
        self,
        seen: Exploration,
        budget: Budget,
        inspections: Inspections,
        progress: Callable[[Progress], object] | None = None,
    ) -> None:
        self.cut_short: str | None = None
        self.witnesses: dict[str, Trace] = {}
        self.failed_steps: list[tuple[int, Step, ProgramError]] = []
        self.stops: list[int] = []
        """The states in which nothing can be selected."""
        self.idle: dict[int, None] = {}
        """Those in which b-threads wait for ever, and which are not known to be violations."""
        self._seen = seen
        self._space = seen.space
        self._budget = budget
        self._inspections = inspections
        self._reporter = Reporter(progress)
        claims = () if inspections.only_finite else seen.space.recipe.goals
        self._goals = [Goal(seen.space, claim) for claim in claims]
        self._tested: set[tuple[str, int]] = set()
        self._failure: Violation | None = None
        self._first: Violation | None = None
        self._distinct: dict[Hashable, Violation] = {}
        seen.space.threads.goes_on = inspections.all_violations
        self._depth = self._layer_end = 0
        self._loops = OpaqueLoops(seen, budget)
        self._pause_at = math.inf
        self._pauses = self._search()

    def run(self) -> Violation | None:
        """Search until a limit or the last state, or the first violation unless all are wanted.

        Either way, the first is returned.
        """
        self.advance(math.inf)
        return self._first or self._failure

    def advance(self, states: float) -> bool:
        """Search until about so many states are found, and return whether the search is over.

        If it is not, `advance` and `run` go on from there. A search that has only to finish the
        layer of its violation does not pause.
        """
        self._pause_at = states
        return next(self._pauses, True)

    def _search(self) -> Iterator[bool]:
        """Search, and yield false at each pause."""
        seen, budget = self._seen, self._budget
        self._record(START, self._space.start(), 0)
        seen.transitions = 0
        unfinished = UnfinishedRuns(seen, self.heed_limits)
        self._layer_end = len(seen.states)
        while seen.expanded < len(seen.states):
            while len(seen.states) >= self._pause_at and not self._is_ending():
                yield False
            if seen.expanded == self._layer_end:
                self._note_hangs(unfinished, self._depth)
                self._depth, self._layer_end = self._depth + 1, len(seen.states)
                # A failed step is one event longer than a deadlock in the layer that it left.
                self._first = self._first or self._failure
                if self._first and not self._goes_on():
                    break
            if reason := reason_to_stop():
                self.cut_short = reason
                break
            self.report()
            try:
                if seen.is_packed and self._skim(unfinished):
                    continue
            except LimitReached as limit:
                self.cut_short = str(limit)
                break
            number = seen.expanded
            steps = seen.take_steps(number)
            if not steps and self._note_end(number) and not self._goes_on():
                break
            if number in self.idle:
                unfinished.suspect(number)
            self._record(number, steps, self._depth + 1)
            seen.expanded += 1
        else:
            self._note_hangs(unfinished, self._depth)
            self._first = self._first or self._failure
            if not self._first or self._goes_on():
                self._note_hangs(unfinished, budget.depth)
                if unfinished.is_undecided:
                    self.cut_short = self.cut_short or budget.too_deep

    def violations(self) -> list[Violation]:
        """Return what a search that goes on has found: the first, and then the others by length."""
        first = self._first or self._failure
        if not (first and self._inspections.all_violations):
            return []
        return [first, *sorted(self._distinct.values(), key=lambda found: len(found.trace))]

    def heed_limits(self) -> None:
        """Raise `LimitReached` if time or memory has run out."""
        ask_to_go_on()
        self.report()

    def suspect_trace(self) -> Trace:
        """After a refusal, return the way to the state in which a step was first not pure."""
        seen = self._seen
        number = seen.expanded if seen.first_doubted is None else seen.first_doubted
        with contextlib.suppress(Refusal):
            if number < len(seen.states):
                return seen.trace(seen.path_to(number))
        return Trace()

    def report(self) -> None:
        """Tell how far the search has come, unless that was told a moment ago."""
        self._reporter.report(self._standing)

    def _standing(self) -> tuple[int, int, int]:
        states = len(self._seen.states)
        return states, states - self._seen.expanded, self._depth

    def _skim(self, unfinished: UnfinishedRuns) -> bool:
        """Let compiled code expand some states. Return false if the next needs a closer look."""
        budget, is_too_deep = self._budget, self._depth + 1 > self._budget.depth
        most_states, goals = (0, []) if is_too_deep else (budget.states, self._goals)
        layers = int(max(min(budget.depth - self._depth - 1, _LAYERS_AT_ONCE), 0))
        if self._first or self._failure or unfinished.is_undecided:
            layers = 0  # There is something to decide at the end of this one.
        errand = Errand(self._layer_end, layers, most_states, self._inspections, goals)
        skimmed = self._seen.skim(errand, self.heed_limits)
        self._depth, self._layer_end = self._depth + skimmed.layers_begun, skimmed.layer_end
        if is_too_deep and (skimmed.kept_out or (self._goals and skimmed.transitions)):
            self.cut_short = budget.too_deep
        elif skimmed.kept_out:
            self.cut_short = self._loops.reason or budget.too_large
        self.stops += skimmed.stops
        for number in skimmed.idle if self._inspections.hangs else ():
            self.idle[number] = None
            unfinished.suspect(number)
        return not skimmed.needs_python

    def _record(self, source: int, steps: list[Step], depth: int) -> None:
        seen = self._seen
        numbers, states = seen.numbers, seen.states
        for step in steps:
            target = step[1]
            if not isinstance(target, tuple):
                # A predicate fails before any event is selected.
                events = depth - 1 if step[0] == NO_EVENT else depth
                if events > self._budget.depth:
                    self.cut_short = self._budget.too_deep
                else:
                    self._fail(source, step, target)
                continue
            if target not in numbers:
                if depth > self._budget.depth:
                    self.cut_short = self._budget.too_deep
                    continue
                if self._space.threads.uncaptured and self._loops.leaves_out(source, step, target):
                    self.cut_short = self._loops.reason
                    continue
                if len(states) >= self._budget.states:
                    self.cut_short = self._loops.reason or self._budget.too_large
                    continue
                seen.add(target, source)
            seen.transitions += 1
            if self._goals and depth > self._budget.depth:
                self.cut_short = self._budget.too_deep
            elif self._goals:
                self._test_goals(source, step, target)

    def _fail(self, source: int, step: Step, error: ProgramError) -> None:
        self.failed_steps.append((source, step, error))
        cause = cause_of(error)
        is_new = self._inspections.all_violations and self._has_room_for(cause)
        if self._failure is None or is_new or step[0] == NO_EVENT:
            trace = self._seen.trace(self._seen.path_to(source), step, outcome="failed")
            known = self._distinct.get(cause)
            if is_new or (known and len(trace) < len(known.trace)):
                self._distinct[cause] = failure(error, trace)
            if self._failure is None or len(trace) < len(self._failure.trace):
                self._failure = failure(error, trace)

    def _is_ending(self) -> bool:
        return bool(self._first or self._failure) and not self._goes_on()

    def _goes_on(self) -> bool:
        return self._inspections.all_violations and self.cut_short != _TOO_MANY

    def _has_room_for(self, cause: Hashable) -> bool:
        if cause in self._distinct:
            return False
        if len(self._distinct) >= MAX_VIOLATIONS:
            self.cut_short = _TOO_MANY
        return len(self._distinct) < MAX_VIOLATIONS

    def _note_end(self, number: int) -> bool:
        """Return whether a state in which nothing can be selected is a violation."""
        space, state = self._space, self._seen.states[number]
        self.stops.append(number)
        inspections = inspections_at_stop(space, state, self._inspections)
        violation = space.inspect_end(state, inspections, lambda outcome: Trace(outcome=outcome))
        if violation:
            self._note(violation, partial(self._seen.path_to, number))
            return True
        has_waiters = len(state) > 1 and not space.has_ended(state)
        if inspections.hangs and has_waiters and not space.requested(state):
            self.idle[number] = None
        return False

    def _note_hangs(self, unfinished: UnfinishedRuns, depth: float) -> None:
        try:
            for number, path in unfinished.hangs(depth):
                del self.idle[number]
                bids = self._space.bids(self._seen.states[number])
                self._note(hang(bids, Trace(outcome="finished")), path.copy)
                if not self._goes_on():
                    return
        except LimitReached as limit:
            self.cut_short = str(limit)

    def _note(self, violation: Violation, path: Callable[[], list[int]]) -> None:
        """Keep a bad ending. Many states may end in one way, and only the first needs a trace."""
        cause = cause_of(violation)
        if self._has_room_for(cause) or not self._first:
            trace = self._seen.trace(path(), outcome=violation.trace.outcome)
            violation = dataclasses.replace(violation, trace=trace)
            self._distinct[cause] = violation
            self._first = self._first or violation
        if violation.error:
            violation.error.trace = self._distinct.get(cause, violation).trace

    def _test_goals(self, source: int, step: Step, target: State) -> None:
        for goal in list(self._goals):
            subject = step[0] if goal.is_event else self._space.context(target).number
            if subject == NO_EVENT or (goal.name, subject) in self._tested:
                continue
            self._tested.add((goal.name, subject))
            try:
                met = goal.is_met_by(subject) if goal.is_event else goal.is_met_in(target)
            except ProgramError as error:
                self._fail(source, step, error)
                continue
            if met:
                self._goals.remove(goal)
                self.witnesses[goal.name] = self._seen.trace(self._seen.path_to(source), step)
