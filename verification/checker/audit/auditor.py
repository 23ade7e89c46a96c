"""The audit: holding a search against the plain runtime, and saying what its verdict rests on.

It is differential testing. `Routes` picks paths through the states that were found: all if they are
few, and otherwise a sample. Each is run again without caches, and compared state by state. A
violation is confirmed by running its trace. If the search is refused, `hunt` still looks for a
counterexample in plain runs.
"""

from __future__ import annotations

import contextlib
import dataclasses
import heapq
import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from bp import Program, Trace
from bp.context import EntityId
from bpfiles.budget import out_of_time, seconds_left
from bpfiles.errors import counted
from verification.checker.audit.plain import (
    Cue,
    Deviation,
    Speller,
    View,
    decisions_of,
    follow,
    run_at_random,
    script_of,
    shown_message,
    spelled_choices,
)
from verification.checker.audit.processes import (
    Executor,
    Forked,
    Here,
    Spawned,
    Unavailable,
    clean_executor,
)
from verification.checker.audit.routes import BEFORE_START, Routes, Steps
from verification.checker.audit.searched import Searched
from verification.checker.purity.monitor import Monitor
from verification.checker.refusal import Refusal
from verification.checker.space.contexts import LazyTable
from verification.checker.space.stepping import NO_EVENT, State, Step
from verification.checker.violations import Inspections, Violation

AuditJob = Callable[[Program], Deviation | None]
_Answer = TypeVar("_Answer")

_HUNT_RUNS = 200
_FIRST_HUNT, _HUNT_TAIL = 2000, 40


PURE_STEPS = (
    "each step depending only on its own variables and the context, as far as the checker can see"
)
THE_AUDIT = "the audit on the plain runtime"
MAX_UNCACHED_RUNS = 2000
_FEW_RUNS = 64
_PROCESSES = 3
_PATIENCE_SECONDS, _HUNT_SECONDS = 120, 5


class Auditor:
    """The audit of one search. Make it first, so that it keeps the program as it was then."""

    def __init__(
        self,
        program: Program,
        monitor: Monitor,
        inspections: Inspections,
        progress: Callable[[], object] = lambda: None,
    ) -> None:
        self._program = program
        self._monitor = monitor
        self._inspections = inspections
        self._progress = progress
        self._began = time.monotonic()
        self._lead: list[int] = []
        self._executor = clean_executor(program, monitor.reach)

    def close(self) -> None:
        """End the processes."""
        self._executor.close()

    def audit(self, searched: Searched) -> list[str]:
        """Return what a whole search's verdict rests on, or raise `Refusal` or `LimitReached`."""
        return self.audit_along(Routes(searched))

    def audit_along(self, routes: Routes) -> list[str]:
        """Like `audit`, with routes that the caller has set up, and may then look at."""
        self._monitor.raise_suspicion()
        self._monitor.require_no_chance()
        if files := self._monitor.reach.files:
            raise Refusal(files[0])
        if doubts := self._monitor.all_doubts():
            can_fork = isinstance(self._executor, Forked)
            has_all = can_fork and routes.take_every_path(MAX_UNCACHED_RUNS, math.inf)
        else:
            has_all = routes.take_every_path(_FEW_RUNS, routes.steps_allowed)
        if not has_all:
            routes.take_sample()
        scripts = list(filter(None, map(_Scripter(routes).script, routes.paths)))
        self._try_out(scripts, len(scripts) if doubts and has_all else _PROCESSES)
        if doubts and not has_all:
            raise Refusal(
                f"{doubts[0]}, so no step can be cached, and its runs are too many to make "
                "each in a process of its own"
            )
        routes.require_agreement()
        runs = counted(len(routes.paths), "run")
        if has_all:
            extent = f"all {runs}" if len(routes.paths) > 1 else "the only run"
        else:
            covered, transitions = routes.transitions_covered, routes.searched.transitions
            extent = f"{runs} through {covered:,} of {transitions:,} transitions"
        manner = f"repeated without the checker's shortcuts, {self._executor.description}"
        grounds = [f"an audit of {extent}, {manner}"]
        if doubts:
            grounds.append(f"nothing being read from outside the process where {doubts[0]}")
        else:
            grounds.append(PURE_STEPS)
        return grounds

    def require(self, job: AuditJob) -> None:
        """Run a job in a process of its own, and raise `Refusal` if it finds a deviation."""
        self._refuse(self._run([job], seconds_left()))

    def confirm(self, violation: Violation) -> Violation:
        """Return a violation, to which a plain run may add reasons.

        Raise `Refusal` if it may only stem from what the search itself has changed.
        """
        doubts = self._monitor.all_doubts()
        if violation.kind in ("unreachable", "no-return"):
            self._monitor.require_no_chance()  # Another process may meet the goal.
        if violation.kind in ("hot-termination", "hot-cycle", "leads-to"):
            if message := self._shown_message(violation, bool(doubts)):
                return dataclasses.replace(violation, message=message)
        elif self._is_confirmed(violation, bool(doubts)):
            return violation
        cause = doubts[0] if doubts else f"a plain run does not repeat: {violation.message}"
        raise Refusal(cause)

    def _shown_message(self, violation: Violation, has_doubts: bool) -> str | None:
        """Return the message of a violation of liveness, if a plain run bears it out."""
        if has_doubts and violation.kind == "leads-to" and violation.cycle_start is not None:
            return None  # Only the search shows that the loop is closed.
        # Its trace may not travel, and the script has all of it.
        claimed = dataclasses.replace(violation, trace=Trace(outcome=violation.trace.outcome))
        job = partial(shown_message, script=script_of(violation.trace), claimed=claimed)
        message: str | None = self._run([job], math.inf)[0]
        return message

    def _is_confirmed(self, violation: Violation, has_doubts: bool) -> bool:
        kind = violation.kind
        if kind == "unreachable" or str(violation.source).startswith("property "):
            return not has_doubts  # A run never asks about a goal.
        script = script_of(violation.trace)
        # A violation that was found in time is worth a moment beyond the limit.
        (deviation,) = self._run([self._following([script])], math.inf)
        if deviation is None:  # The run took the whole trace, and saw nothing wrong.
            # No one run shows a circular wait or a lost goal.
            return kind in ("hang", "no-return") and not has_doubts
        if kind == "no-return":  # Its last state may be a deadlock as well.
            return not has_doubts and deviation.kind is not None
        return deviation.kind == kind

    def hunt(self, suspect: Trace, depth: float) -> Violation | None:
        """Look for a violation in plain runs, from where the audit or the search went astray."""
        if not isinstance(self._executor, Forked):
            return None  # Nowhere else are so many clean processes cheap.
        deadline = time.monotonic() + min(seconds_left(), _HUNT_SECONDS)
        with contextlib.suppress(Unavailable):
            job = partial(decisions_of, script=script_of(suspect))
            self._lead = self._lead or self._executor.run(job, deadline)
        return hunt(self._executor, self._inspections, self._lead, depth, deadline)

    def _try_out(self, scripts: Sequence[list[Cue]], processes: int) -> None:
        """Share the scripts among so many processes, and raise `Refusal` if a run deviates."""
        processes = min(processes, len(scripts)) if isinstance(self._executor, Forked) else 1
        jobs = [self._following(scripts[offset::processes]) for offset in range(processes)]
        if self._monitor.all_doubts():  # Runs of which nothing is known might disturb each other.
            for job in jobs:
                self.require(job)
        elif jobs:
            self._refuse(self._run(jobs, seconds_left()))

    def _following(self, scripts: Sequence[list[Cue]]) -> AuditJob:
        return partial(follow, scripts=scripts, inspections=self._inspections)

    def _refuse(self, deviations: list[Deviation | None]) -> None:
        if deviation := next(filter(None, deviations), None):
            self._lead = deviation.decisions
            cause = "".join(f"; {doubt}" for doubt in self._monitor.all_doubts()[:1])
            raise Refusal(f"a plain run differs from the search: {deviation.what}{cause}")

    def _run(self, jobs: Sequence[Callable[[Program], _Answer]], seconds: float) -> list[_Answer]:
        """Run each job in a process of its own, within the budget's `seconds`."""
        self._progress()
        now = time.monotonic()
        deadline = now + seconds
        patience = now + _PATIENCE_SECONDS + 10 * (now - self._began)
        limit = min(deadline, patience)
        try:
            if isinstance(self._executor, Forked):
                return self._executor.run_at_once(jobs, limit)
            return [self._executor.run(job, limit) for job in jobs]
        except Unavailable as fault:
            if time.monotonic() >= deadline:
                raise out_of_time(THE_AUDIT) from None
            if isinstance(self._executor, Spawned) and time.monotonic() < patience:
                self._executor = Here(self._program)
                return self._run(jobs, deadline - time.monotonic())
            raise Refusal(f"{THE_AUDIT} failed: {fault}") from None


def hunt(
    executor: Executor, inspections: Inspections, lead: list[int], depth: float, deadline: float
) -> Violation | None:
    """Return the shortest violation in a few runs, each in a process of its own.

    The first run begins with the decisions in `lead`. The others branch off as soon after them,
    or after the start, as they can.
    """
    best: Violation | None = None
    pending: list[tuple[int, int, list[int]]] = [(0, 0, list(lead))]
    with contextlib.suppress(Unavailable):
        for seed in range(_HUNT_RUNS):
            if not pending:
                break
            _, decided, beginning = heapq.heappop(pending)
            length = len(beginning) + (_HUNT_TAIL if seed else _FIRST_HUNT)
            if best:
                length = len(best.trace) + len(best.trace.choices)
            job = partial(run_at_random, beginning=beginning, length=length, seed=seed)
            decisions, widths, violation = executor.run(
                partial(job, inspections=inspections), deadline
            )
            if violation and len(violation.trace) <= (len(best.trace) - 1 if best else depth):
                best = violation
            for index in range(decided, min(len(decisions), len(beginning) + _HUNT_TAIL)):
                distance = index
                if index >= len(lead) and decisions[: len(lead)] == lead:
                    distance -= len(lead)
                for other in range(min(widths[index], _HUNT_RUNS)):
                    if other != decisions[index]:
                        heapq.heappush(pending, (distance, index + 1, [*decisions[:index], other]))
    return best


class _Scripter:
    """Turns paths into what a plain run has to do, and to see."""

    def __init__(self, routes: Routes) -> None:
        self._routes, self._space = routes, routes.searched.space
        self._spell = Speller()
        # Cues that are one object are sent to the audit's process once.
        self._cues: dict[int, Cue | None] = {}
        self._events = LazyTable(lambda event: self._spell(self._space.events[event]))

    def script(self, path: Steps) -> list[Cue]:
        """Return the cues for a path of the routes, up to any failure."""
        cues, source = [], BEFORE_START
        for step in path:
            if not isinstance(target := step[1], tuple):
                break
            if id(step) not in self._cues:  # The routes keep one object for each step of a state.
                is_failure = self._routes.fails_in(target)
                self._cues[id(step)] = None if is_failure else self._cue(source, step, target)
            if not (cue := self._cues[id(step)]):
                break
            cues.append(cue)
            source = target
        return cues

    def _cue(self, source: State, step: Step, target: State) -> Cue:
        event, _, picked = step
        selectable = frozenset(map(self._events.__getitem__, self._routes.selectable[target]))
        view = View(self._bids(source, target), self._entities(source, target), selectable)
        if event == NO_EVENT:
            return Cue(None, spelled_choices(picked), None, view)
        spelled, requester = self._events[event], None
        if list(map(self._events.__getitem__, self._routes.selectable[source])).count(spelled) > 1:
            requester = self._space.requester(source, event)
        return Cue(spelled, spelled_choices(picked), requester, view)

    def _bids(self, source: State, target: State) -> dict[str, Any]:
        locals, before, after = self._space.threads.locals, set(source[1:]), set(target[1:])
        bids = {locals[number].thread.name: None for number in before - after}
        for number in after - before:
            bids[locals[number].thread.name] = self._spell(locals[number].statement)
        return bids

    def _entities(self, source: State, target: State) -> dict[EntityId, str | None]:
        after = self._space.context(target)
        if not source:
            ids = after.ids()
        else:
            differing = self._space.context(source).changes.items() ^ after.changes.items()
            ids = [id for id, _ in differing]
        entities = {id: after.read(id) for id in ids}
        return {id: self._spell(entity) if entity else None for id, entity in entities.items()}
