"""Looking for a counterexample in plain runs, once the search has been refused.

Holding a finished search against the plain runtime, and saying what its verdict rests on.
"""

from __future__ import annotations

import contextlib
import heapq
import math
import time
from collections.abc import Callable, Sequence
from functools import partial

from bp import Program, Trace
from bpfiles import out_of_time, seconds_left
from verification.checker.audit.plain import (
    Cue,
    Deviation,
    decisions_of,
    follow,
    run_at_random,
    script_of,
)
from verification.checker.audit.processes import (
    Forked,
    Here,
    Place,
    Spawned,
    Unavailable,
    clean_place,
)
from verification.checker.audit.routes import Routes
from verification.checker.graph import Exploration
from verification.checker.properties.endings import Inspections
from verification.checker.purity.monitor import Monitor
from verification.checker.refusal import Refusal
from verification.checker.results import Violation

_RUNS = 200
_LONG_RUN, _TAIL = 2000, 40


def hunt(
    place: Place, inspections: Inspections, lead: list[int], depth: float, deadline: float
) -> Violation | None:
    """Return the shortest violation in a few runs, each in a process of its own.

    The first run begins with the decisions in `lead`. The others branch off as soon after them,
    or after the start, as they can.
    """
    best: Violation | None = None
    pending: list[tuple[int, int, list[int]]] = [(0, 0, list(lead))]
    with contextlib.suppress(Unavailable):
        for seed in range(_RUNS):
            if not pending:
                break
            _, decided, beginning = heapq.heappop(pending)
            length = len(beginning) + (_TAIL if seed else _LONG_RUN)
            if best:
                length = len(best.trace) + len(best.trace.choices)
            job = partial(run_at_random, beginning=beginning, length=length, seed=seed)
            decisions, widths, violation = place.run(
                partial(job, inspections=inspections), deadline
            )
            if violation and len(violation.trace) <= (len(best.trace) - 1 if best else depth):
                best = violation
            for index in range(decided, min(len(decisions), len(beginning) + _TAIL)):
                distance = index - len(lead) * (decisions[:index][: len(lead)] == lead)
                for other in range(min(widths[index], _RUNS)):
                    if other != decisions[index]:
                        heapq.heappush(pending, (distance, index + 1, [*decisions[:index], other]))
    return best


PURE_STEPS = (
    "each step depending only on its own variables and the context, as far as the checker can see"
)
THE_AUDIT = "the audit on the plain runtime"
MAX_UNCACHED_RUNS = 2000
_FEW_RUNS = 64
_PROCESSES = 3
_PATIENCE_SECONDS, _HUNT_SECONDS = 120, 5


class Auditor:
    """Repeats paths of a search. Make it first, so that it keeps the program as it was then."""

    def __init__(
        self,
        program: Program,
        monitor: Monitor,
        inspections: Inspections,
        progress: Callable[[], object] = bool,
    ) -> None:
        self._program = program
        self._monitor = monitor
        self._inspections = inspections
        self._progress = progress
        self._began = time.monotonic()
        self._lead: list[int] = []
        self._place = clean_place(program, monitor.reach)

    def close(self) -> None:
        """End the processes."""
        self._place.close()

    def audit(self, seen: Exploration) -> list[str]:
        """Return what a whole search's verdict rests on, or raise `Refusal` or `LimitReached`."""
        self._monitor.raise_suspicion()
        self._monitor.require_no_chance()
        for problem in self._monitor.reach.files:
            raise Refusal(problem)
        routes, doubts = Routes(seen), self._monitor.all_doubts()
        if doubts:
            paths = routes.every_path(MAX_UNCACHED_RUNS, math.inf)
            if paths is None or not isinstance(self._place, Forked):
                self._try_out([routes.script(path) for path in routes.sample()], _PROCESSES)
                raise Refusal(
                    f"{doubts[0]}, so no step can be cached, and its runs are too many to make "
                    "each in a process of its own"
                )
        else:
            paths = routes.every_path(_FEW_RUNS, routes.steps_allowed)
        scripts = [routes.script(path) for path in paths or routes.sample()]
        self._try_out(scripts, len(scripts) if doubts else _PROCESSES)
        runs = f"{len(scripts):,} run{'s' * (len(scripts) > 1)}"
        covered = routes.transitions_covered()
        extent = f"{runs} through {covered:,} of {len(seen.targets):,} transitions"
        if paths:
            extent = f"all {runs}" if len(paths) > 1 else "the only run"
        manner = f"repeated without the checker's shortcuts, {self._place.description}"
        grounds = [f"an audit of {extent}, {manner}"]
        if doubts:
            grounds.append(f"nothing being read from outside the process where {doubts[0]}")
        else:
            grounds.append(PURE_STEPS)
        return grounds

    def confirm(self, violation: Violation) -> None:
        """Raise `Refusal` if a violation may only stem from what the search itself has changed."""
        doubts = self._monitor.all_doubts()
        if violation.kind in ("unreachable", "no-return"):
            self._monitor.require_no_chance()  # Another process may meet the goal.
        if violation.kind == "unreachable" or str(violation.source).startswith("property "):
            is_confirmed = not doubts  # A run never asks about a goal.
        else:
            # A violation that was found in time is worth a moment beyond the limit.
            deviation = self._follow([[script_of(violation.trace)]], math.inf)
            expected = None if violation.kind == "hot-cycle" else violation.kind
            is_confirmed = (deviation.kind or "another" if deviation else None) == expected
            if violation.kind == "hang" and deviation is None:
                is_confirmed = not doubts  # One run does not show that a wait is circular.
            if violation.kind == "no-return":  # Its last state may be a deadlock as well.
                is_confirmed = not doubts and (deviation is None or deviation.kind is not None)
        if not is_confirmed:
            raise Refusal([*doubts, f"a plain run does not repeat: {violation.message}"][0])

    def hunt(self, suspect: Trace, depth: float) -> Violation | None:
        """Look for a violation in plain runs, from where the audit or the search went astray."""
        if not isinstance(self._place, Forked):
            return None  # Nowhere else are so many clean processes cheap.
        deadline = time.monotonic() + min(seconds_left(), _HUNT_SECONDS)
        with contextlib.suppress(Unavailable):
            job = partial(decisions_of, script=script_of(suspect))
            self._lead = self._lead or self._place.run(job, deadline)
        return hunt(self._place, self._inspections, self._lead, depth, deadline)

    def _try_out(self, scripts: Sequence[list[Cue]], processes: int) -> None:
        processes = min(processes, len(scripts)) if isinstance(self._place, Forked) else 1
        shares = [scripts[offset::processes] for offset in range(processes)]
        # Runs of which nothing is known might get in each other's way.
        for batch in [[share] for share in shares] if self._monitor.all_doubts() else [shares]:
            if deviation := self._follow(batch, seconds_left()):
                self._lead = deviation.decisions
                cause = "".join(f"; {doubt}" for doubt in self._monitor.all_doubts()[:1])
                raise Refusal(f"a plain run differs from the search: {deviation.what}{cause}")

    def _follow(self, shares: Sequence[Sequence[list[Cue]]], seconds: float) -> Deviation | None:
        """Run each share of the scripts in a process of its own, within the budget's `seconds`."""
        self._progress()
        now = time.monotonic()
        deadline = now + seconds
        patience = now + _PATIENCE_SECONDS + 10 * (now - self._began)
        limit = min(deadline, patience)
        jobs = [partial(follow, scripts=share, inspections=self._inspections) for share in shares]
        try:
            if isinstance(self._place, Forked):
                return next(filter(None, self._place.run_at_once(jobs, limit)), None)
            (job,) = jobs
            return self._place.run(job, limit)
        except Unavailable as fault:
            if time.monotonic() >= deadline:
                raise out_of_time(THE_AUDIT) from None
            if isinstance(self._place, Spawned) and time.monotonic() < patience:
                self._place = Here(self._program)
                return self._follow(shares, deadline - time.monotonic())
            raise Refusal(f"{THE_AUDIT} failed: {fault}") from None
