"""The audit: holding a search against the plain runtime, and saying what its verdict rests on.

It is differential testing. `Routes` picks paths through the search's graph: all if they are few,
and otherwise a seeded sample. Each is run again without caches, and compared state by state. A
violation is confirmed by running its trace. If the search is refused, `hunt` still looks for a
counterexample in plain runs.
"""

from __future__ import annotations

import contextlib
import heapq
import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from random import Random
from typing import Any

from bp import Context, Program, Trace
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
from verification.checker.graph import START, Exploration
from verification.checker.purity.monitor import Monitor
from verification.checker.refusal import Refusal
from verification.checker.space.stepping import NO_EVENT, Step
from verification.checker.violations import Inspections, Violation

_EdgeId = tuple[int, int]
"""A state's number, or `START`, and the index of one of its steps."""

_TAIL = 20
"""A transition counts as audited when so many steps follow it: a wrong merge shows only later."""
_LONG_RUN = 1000
_LEAST_RUNS, _FEWEST_RUNS = 16, 4
_STATES_DRAWN = 5000
# In units of one b-thread or entity that is compared once.
_STEP_COST, _LEAST_WORK, _MOST_WORK = 10, 40_000, 3_000_000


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
        progress: Callable[[], object] = bool,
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

    def audit(self, seen: Exploration) -> list[str]:
        """Return what a whole search's verdict rests on, or raise `Refusal` or `LimitReached`."""
        self._monitor.raise_suspicion()
        self._monitor.require_no_chance()
        if problems := self._monitor.reach.files:
            raise Refusal(next(iter(problems)))
        routes, doubts = Routes(seen), self._monitor.all_doubts()
        if doubts:
            paths = routes.every_path(MAX_UNCACHED_RUNS, math.inf)
            if paths is None or not isinstance(self._executor, Forked):
                self._try_out([routes.script(path) for path in routes.sample()], _PROCESSES)
                raise Refusal(
                    f"{doubts[0]}, so no step can be cached, and its runs are too many to make "
                    "each in a process of its own"
                )
        else:
            paths = routes.every_path(_FEW_RUNS, routes.steps_allowed)
        scripts = [routes.script(path) for path in paths or routes.sample()]
        self._try_out(scripts, len(scripts) if doubts else _PROCESSES)
        runs = counted(len(scripts), "run")
        covered = routes.transitions_covered()
        extent = f"{runs} through {covered:,} of {len(seen.targets):,} transitions"
        if paths:
            extent = f"all {runs}" if len(paths) > 1 else "the only run"
        manner = f"repeated without the checker's shortcuts, {self._executor.description}"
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
        if not self._is_confirmed(violation, bool(doubts)):
            cause = doubts[0] if doubts else f"a plain run does not repeat: {violation.message}"
            raise Refusal(cause)

    def _is_confirmed(self, violation: Violation, has_doubts: bool) -> bool:
        kind = violation.kind
        if kind == "unreachable" or str(violation.source).startswith("property "):
            return not has_doubts  # A run never asks about a goal.
        # A violation that was found in time is worth a moment beyond the limit.
        deviation = self._follow([[script_of(violation.trace)]], math.inf)
        if deviation is None:  # The run took the whole trace, and saw nothing wrong.
            if kind in ("hang", "no-return"):  # No one run shows a circular wait or a lost goal.
                return not has_doubts
            return kind == "hot-cycle"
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
        shares = [scripts[offset::processes] for offset in range(processes)]
        batches = [shares]
        if self._monitor.all_doubts():  # Runs of which nothing is known might disturb each other.
            batches = [[share] for share in shares]
        for batch in batches:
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
            if isinstance(self._executor, Forked):
                return next(filter(None, self._executor.run_at_once(jobs, limit)), None)
            (job,) = jobs
            return self._executor.run(job, limit)
        except Unavailable as fault:
            if time.monotonic() >= deadline:
                raise out_of_time(THE_AUDIT) from None
            if isinstance(self._executor, Spawned) and time.monotonic() < patience:
                self._executor = Here(self._program)
                return self._follow(shares, deadline - time.monotonic())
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


class Routes:
    """Paths as lists of edges, and as scripts for plain runs. The same search gives the same."""

    def __init__(self, seen: Exploration) -> None:
        self._covered: set[_EdgeId] = set()
        self._seen = seen
        self._random = Random(0)
        self._has_every_choice = True
        self._spell = Speller()
        self._steps: dict[int, list[Step]] = {}
        self._views: dict[int, View] = {}
        self._cues: dict[_EdgeId, Cue] = {}
        self._alike: dict[Any, Any] = {}
        self._bid_of = cache(self._spelled_bid)
        first = seen.states[0]
        cost = _STEP_COST + len(first) + len(Context(seen.space.context(first)))
        self.steps_allowed = min(_LEAST_WORK // cost + len(seen.targets) // 30, _MOST_WORK // cost)

    def every_path(self, most: int, steps: float) -> list[list[_EdgeId]] | None:
        """Return all complete paths, unless there is a loop, or they pass either limit."""
        paths: list[list[_EdgeId]] = []
        path: list[_EdgeId] = []
        on_path: set[int] = set()
        pending = [(0, edge) for edge in self._edges(START)]
        while pending:
            depth, edge = pending.pop()
            on_path.difference_update(map(self._target, path[depth:]))
            path[depth:] = [edge]
            if (target := self._target(edge)) in on_path:
                return None
            on_path.add(target)
            pending += [(depth + 1, onward) for onward in self._edges(target)]
            if not self._edges(target):
                paths.append(path.copy())
                if len(paths) > 1:
                    steps -= len(path)
            if len(paths) + len(pending) > most or steps < 0:
                return None
        return paths if self._has_every_choice else None

    def sample(self) -> list[list[_EdgeId]]:
        """Return one long run, and then a run through each transition while steps are allowed.

        Those for which the program's code really ran go first: each filled an entry of a cache.
        """
        paths = [self._continued([], min(_LONG_RUN, self.steps_allowed // 4))]
        spent = len(paths[0])
        for edge in self._wanted():
            # A few runs are made whatever they cost, unless a single one is deeper than all that.
            if spent > self.steps_allowed * (1 if len(paths) >= _FEWEST_RUNS else _FEWEST_RUNS):
                break
            if edge not in self._covered:
                paths.append(self._continued([*self._way_to(edge[0]), edge], 2 * _TAIL))
                spent += len(paths[-1])
        while len(paths) < _LEAST_RUNS and spent < self.steps_allowed:
            paths.append(self._continued([], 2 * _TAIL))
            spent += len(paths[-1])
        return paths

    def transitions_covered(self) -> int:
        """Return how many of the search's transitions the sample has audited."""
        return len({(n, *self._steps[n][index][:2]) for n, index in self._covered if n != START})

    def script(self, path: list[_EdgeId]) -> list[Cue]:
        """Return what a plain run has to do, and to see."""
        return [self._cues.get(edge) or self._cue(edge) for edge in path]

    def _wanted(self) -> Iterator[_EdgeId]:
        yield from self._edges(START)
        for states in (self._seen.costly, range(len(self._seen.states))):
            for number in self._random.sample(states, min(len(states), _STATES_DRAWN)):
                yield from self._edges(number)

    def _way_to(self, number: int) -> list[_EdgeId]:
        path = self._seen.path_to(number) if number != START else [START]
        return [
            next(edge for edge in self._edges(source) if self._target(edge) == target)
            for source, target in pairwise(path)
        ]

    def _continued(self, path: list[_EdgeId], steps: int) -> list[_EdgeId]:
        for _ in range(steps):
            edges = self._edges(self._target(path[-1]) if path else START)
            if not edges:
                self._covered.update(path)
                break
            path.append(self._random.choice([e for e in edges if e not in self._covered] or edges))
        self._covered.update(path[:-_TAIL])
        return path

    def _edges(self, number: int) -> list[_EdgeId]:
        return [(number, index) for index in range(len(self._steps_of(number)))]

    def _steps_of(self, number: int) -> list[Step]:
        if number not in self._steps:
            self._steps[number], is_whole = self._seen.unmerged_steps(number)
            self._has_every_choice &= is_whole
        return self._steps[number]

    def _target(self, edge: _EdgeId) -> int:
        number, index = edge
        _, target, _ = self._steps[number][index]
        assert isinstance(target, tuple)  # Only a search in which no step fails is audited.
        return self._seen.numbers[target]

    def _cue(self, edge: _EdgeId) -> Cue:
        space, (event, _, picked) = self._seen.space, self._steps[edge[0]][edge[1]]
        choices = spelled_choices(picked)
        view, spelled, requester = self._view(self._target(edge)), None, None
        if event != NO_EVENT:
            spelled = self._spell(space.events[event])
            requester = space.requester(self._seen.states[edge[0]], event)
        # Cues that are one object are sent to the audit's process once.
        key = spelled, choices, requester, id(view)
        self._cues[edge] = self._alike.setdefault(key, Cue(spelled, choices, requester, view))
        return self._cues[edge]

    def _view(self, number: int) -> View:
        if number not in self._views:
            space, state = self._seen.space, self._seen.states[number]
            events = [step[0] for step in self._steps_of(number)]
            bids = [*map(self._bid_of, state[1:])]
            key = state[0], *events, *map(id, bids)
            if key not in self._alike:
                selectable = [space.events[event] for event in events]
                view = self._spell.view({}, Context(space.context(state)), selectable)
                self._alike[key] = view._replace(bids=dict(bids))
            self._views[number] = self._alike[key]
        return self._views[number]

    def _spelled_bid(self, number: int) -> Any:
        local = self._seen.space.threads.locals[number]
        bid = local.thread.name, self._spell(local.statement)
        return self._alike.setdefault(bid, bid)
