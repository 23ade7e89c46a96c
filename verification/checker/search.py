"""The breadth-first search, which finds a shortest violation of safety."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bp import EventSet, ProgramError, Trace
from bp.parts import BrokenInvariant, holds_event, is_true
from verification.checker.exploration import START, Exploration
from verification.checker.results import Violation
from verification.checker.space import NO_EVENT, State, Step

_PROGRESS_SECONDS = 0.25
_BLOCKED_SHOWN = 12


class Limits(NamedTuple):
    """Where the search gives up."""

    states: float = math.inf
    depth: float = math.inf
    seconds: float = math.inf


class Progress(NamedTuple):
    """How far a search has come."""

    states: int
    waiting: int
    depth: int
    seconds: float


class Search:
    """Fills an `Exploration`. Afterwards `cut_short` says why it is not whole, if it is not."""

    def __init__(
        self,
        seen: Exploration,
        limits: Limits,
        deadlocks: bool,
        liveness: bool,
        progress: Callable[[Progress], object] | None,
    ) -> None:
        self.cut_short: str | None = None
        self.witnesses: dict[str, Trace] = {}
        self._seen = seen
        self._space = seen.space
        self._limits = limits
        self._deadlocks = deadlocks
        self._liveness = liveness
        self._progress = progress
        self._goals = list(seen.space.recipe.goals)
        self._tested: set[tuple[str, int]] = set()
        self._failure: Violation | None = None

    def run(self) -> Violation | None:
        """Search until the first violation, a limit or the last state."""
        seen, limits = self._seen, self._limits
        began = reported = time.monotonic()
        self._record(START, self._space.start(), 0)
        del seen.targets[:]
        number, depth, layer_end = 0, 0, len(seen.states)
        while number < len(seen.states):
            if number == layer_end:
                depth, layer_end = depth + 1, len(seen.states)
                # A failed step is one event longer than a deadlock in the layer that it left.
                if self._failure:
                    break
            now = time.monotonic()
            if now - began > limits.seconds:
                self.cut_short = f"stopped at the limit of {limits.seconds:g} seconds"
                break
            if self._progress and now - reported > _PROGRESS_SECONDS:
                reported = now
                self._progress(
                    Progress(len(seen.states), len(seen.states) - number, depth, now - began)
                )
            steps = self._space.successors(seen.states[number])
            if not steps and (violation := self._inspect_end(number)):
                return violation
            self._record(number, steps, depth + 1)
            seen.offsets.append(len(seen.targets))
            number += 1
        return self._failure

    def _record(self, source: int, steps: list[Step], depth: int) -> None:
        seen = self._seen
        numbers, states = seen.numbers, seen.states
        for step in steps:
            target = step[1]
            if not isinstance(target, tuple):
                self._fail(source, step, target)
                continue
            number = numbers.get(target)
            if number is None:
                if depth > self._limits.depth:
                    self.cut_short = f"stopped at the depth limit of {self._limits.depth:,} events"
                    continue
                if len(states) >= self._limits.states:
                    self.cut_short = f"stopped at the limit of {self._limits.states:,} states"
                    continue
                number = numbers[target] = len(states)
                states.append(target)
                seen.parents.append(source)
            seen.targets.append(number)
            if self._goals:
                self._test_goals(source, step, target)

    def _fail(self, source: int, step: Step, error: ProgramError) -> None:
        if self._failure is None or step[0] == NO_EVENT:
            trace = self._seen.trace(self._seen.path_to(source), step, outcome="failed")
            if self._failure is None or len(trace) < len(self._failure.trace):
                self._failure = _from_error(error, trace)

    def _test_goals(self, source: int, step: Step, target: State) -> None:
        for goal in list(self._goals):
            name, test = goal
            by_event = isinstance(test, EventSet)
            subject = step[0] if by_event else self._space.context(target).number
            if subject == NO_EVENT or (name, subject) in self._tested:
                continue
            self._tested.add((name, subject))
            label = f"property {name!r}"
            if isinstance(test, EventSet):
                action = partial(holds_event, test, self._space.events[subject], label)
            else:
                action = partial(is_true, self._space.context(target), label, test)
            try:
                met = self._space.sandbox.run(label, action)
            except ProgramError as error:
                self._fail(source, step, error)
                continue
            if met:
                self._goals.remove(goal)
                self.witnesses[name] = self._seen.trace(self._seen.path_to(source), step)

    def _inspect_end(self, number: int) -> Violation | None:
        state = self._seen.states[number]
        ended = self._space.has_ended(state)
        bids = self._space.bids(state) if not ended or self._space.is_hot(state) else {}
        stuck = not ended and any(bid.request for bid in bids.values())
        outcome = "ended" if ended else "deadlock" if stuck else "finished"
        trace = partial(self._seen.trace, self._seen.path_to(number), outcome=outcome)
        if stuck and self._deadlocks:
            return Violation("deadlock", self._describe_deadlock(state), None, trace())
        hot = sorted(name for name, bid in bids.items() if bid.hot)
        if hot and self._liveness:
            message = f"the program stops while {', '.join(hot)} is still hot"
            return Violation("hot-termination", message, hot[0], trace())
        error = self._space.clean_up_error(state)
        return _from_error(error, trace()) if error else None

    def _describe_deadlock(self, state: State) -> str:
        threads = self._space.threads
        waiting = [threads.locals[number] for number in state[1:]]
        waiting.sort(key=lambda local: local.thread.name)
        requests = [(local, event) for local in waiting for event in local.statement.request]
        lines = ["every request is blocked"]
        for local, event in requests[:_BLOCKED_SHOWN]:
            blockers = [
                other.thread.name for other in waiting if self._space.blocks(other.number, event)
            ]
            lines.append(
                f"  {local.thread.name} requests {event}, blocked by {', '.join(blockers)}"
            )
        if len(requests) > _BLOCKED_SHOWN:
            lines.append(f"  and {len(requests) - _BLOCKED_SHOWN} more")
        return "\n".join(lines)


def _from_error(error: ProgramError, trace: Trace) -> Violation:
    kind = "assertion" if isinstance(error.__cause__, AssertionError) else "exception"
    if isinstance(error, BrokenInvariant):
        kind = "invariant"
    error.trace = trace
    return Violation(kind, error.summary, error.source, trace, error=error)
