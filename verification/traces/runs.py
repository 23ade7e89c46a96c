"""A program's runs: counted, listed, drawn, or picked to cover every transition.

They are the paths of a `RunGraph`. Some are first repeated on the plain runtime. That audit is
this module's own, since the checker's takes only a whole search in which nothing fails.
"""

from __future__ import annotations

import contextlib
import operator
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from random import Random
from typing import Any

from bp import Context, Program, Trace
from bpfiles.budget import Budget, LimitReached, ask_to_go_on, out_of_time, seconds_left
from bpfiles.errors import InputError, counted
from verification.checker.audit.auditor import PURE_STEPS, THE_AUDIT
from verification.checker.audit.plain import Cue, Deviation, Speller, View, follow, spelled_choices
from verification.checker.audit.processes import Executor, Unavailable, clean_executor
from verification.checker.check import DEFAULT_MAX_STATES, require_program
from verification.checker.refusal import Refusal
from verification.checker.space.state_space import StateSpace
from verification.checker.space.stepping import NO_EVENT
from verification.checker.violations import Inspections
from verification.traces.covering import cover
from verification.traces.files import parse_trace, trace_json
from verification.traces.graph import FAILED, START, Counts, Edge, RunGraph, loopless_order
from verification.traces.replaying import replay_trace

_TAIL, _LONG_RUN = 40, 1000
"""How far a run goes on after its edge, since a wrong merge shows only later; and the first run."""
_LEAST_STEPS, _MOST_STEPS, _LEAST_RUNS = 2000, 100_000, 16
_PATIENCE_SECONDS = 600


_INSTEAD = (
    "Runs are counted on the graph of states, which cannot be trusted then; "
    "program.run(seed) still makes one at a time, and save_trace saves it"
)


class Unbounded(InputError):
    """The program has a loop, so its runs can be counted only up to a bound on their length."""


class Runs:
    """The runs of a program, made by `runs_of`. Iterate over it to list them, one at a time.

    A run is its events and the option of every `choose`. All but `cover` need `max_steps` if the
    program has a loop, and raise `Unbounded` without it.

    >>> from bp import Event, Program, sync
    >>> def once(name):
    ...     yield sync(request=Event(name))
    >>> program = Program()
    >>> for name in "abc":
    ...     _ = program.add(once, name)
    >>> runs = runs_of(program)
    >>> runs.count, str(runs[0]), len(runs.cover())
    (6, 'a, b, c', 6)
    """

    def __init__(
        self,
        graph: RunGraph,
        max_steps: int | None,
        keep_cut: bool,
        budget: Budget,
        rests_on: tuple[str, ...],
    ) -> None:
        self.max_steps = max_steps
        self.states = len(graph.states) - 2
        self.transitions = sum(map(len, graph.edges)) - len(graph.edges[START])
        self.rests_on = rests_on
        self._graph, self._keep_cut, self._budget = graph, keep_cut, budget

    @property
    def count(self) -> int:
        """How many runs there are, exactly."""
        return self._counts.total

    @property
    def outcomes(self) -> dict[str, int]:
        """How many of them have each outcome."""
        counts = sorted(self._counts.by_outcome.items())
        return {outcome: n for outcome, n in counts if self._keep_cut or outcome != "limit"}

    @property
    def cut(self) -> int:
        """How many runs could go on after `max_steps` events. Only `keep_cut` lists them."""
        return self._counts.by_outcome["limit"]

    def __iter__(self) -> Iterator[Trace]:
        return map(self.__getitem__, range(self.count))

    def __getitem__(self, index: int) -> Trace:
        if not -self.count <= operator.index(index) < self.count:
            raise IndexError("there is no run with this number")
        return self._graph.trace(self._counts.path(operator.index(index) % self.count))

    def sample(self, size: int, seed: int | None = None) -> list[Trace]:
        """Draw runs independently, each as likely as any other, whatever the weights of choices."""
        if size < 0:
            raise ValueError("a sample's size is a number from 0 up")
        if size and not self.count:
            bound = counted(self.max_steps or 0, "event")
            raise InputError(f"there is no run to draw: none ends within {bound}")
        random = Random(None if seed is None else operator.index(seed))
        return [self[random.randrange(self.count)] for _ in range(size)]

    def cover(self) -> list[Trace]:
        """Return the fewest runs that together take every transition; under `max_steps`, a few.

        One that cannot end, or not within `max_steps`, stops with the outcome `limit`.
        """
        runs = []
        with self._budget:
            for path in cover(self._graph, self.max_steps):
                ask_to_go_on()
                runs.append(self._graph.trace(path))
        return runs

    @cached_property
    def _counts(self) -> Counts:
        graph, counts = self._graph, Counts(self._graph, self._keep_cut)
        if graph.uncounted is not None:
            lead = graph.trace(graph.path_to(graph.uncounted))
            where = f"after {lead}" if lead else "at the start"
            raise LimitReached(
                f"a step {where} has too many ways of "
                "choosing to count, as when choose() is called in a loop without a sync"
            )
        with self._budget:
            if self.max_steps is not None:
                counts.count_within(self.max_steps)
            elif order := loopless_order(graph):
                counts.count_all(order)
            else:
                raise Unbounded(
                    "the program has a loop, so its runs have no greatest length; "
                    "bound it with max_steps, or ask for a cover"
                )
        return counts


def runs_of(
    program: Program,
    *,
    max_steps: int | None = None,
    keep_cut: bool = False,
    max_states: int | None = DEFAULT_MAX_STATES,
    max_seconds: float | None = None,
    max_memory: float | None = None,
    progress: Callable[[int], object] | None = None,
) -> Runs:
    """Search a program for all its complete runs, or for those of at most `max_steps` events.

    With `keep_cut`, those that could go on after `max_steps` are runs too. `progress` is given the
    number of states. A search that is cut short or refused raises `LimitReached`.
    """
    require_program(program, "runs_of")
    max_steps = None if max_steps is None else operator.index(max_steps)
    budget = Budget(max_states, max_seconds, max_memory, depth=max_steps)
    try:
        with (
            budget,
            StateSpace(program) as space,
            contextlib.closing(clean_executor(program, space.monitor.reach)) as executor,
        ):
            graph = RunGraph(space, budget, progress or bool)
            rests_on = _audit(program, space, graph, executor)
    except Refusal as refusal:
        raise LimitReached(f"cannot be searched: {refusal}. {_INSTEAD}") from None
    return Runs(graph, max_steps, keep_cut, budget, rests_on)


def _audit(
    program: Program, space: StateSpace, graph: RunGraph, executor: Executor
) -> tuple[str, ...]:
    """Return what the runs rest on, or raise `Refusal` or `LimitReached`."""
    monitor = space.monitor
    monitor.require_no_doubts()
    paths, scripter = list(_paths(graph)), _Scripter(space, graph)
    scripts = [scripter.script(path) for path in paths]
    files = [trace_json(graph.trace(path)) for path in paths]
    deadline = time.monotonic() + seconds_left()
    limit = min(deadline, time.monotonic() + _PATIENCE_SECONDS)
    try:
        deviation = executor.run(partial(_try_out, scripts=scripts, files=files), limit)
    except Unavailable as fault:
        if time.monotonic() >= deadline:
            raise out_of_time(THE_AUDIT) from None
        raise Refusal(f"{THE_AUDIT} failed: {fault}") from None
    if deviation:
        raise Refusal(f"a plain run differs from the search: {deviation.what}")
    return (
        f"an audit of {counted(len(paths), 'run')} on the plain runtime, {executor.description}",
        PURE_STEPS,
    )


def _try_out(
    program: Program, scripts: Sequence[Sequence[Cue]], files: Sequence[dict[str, Any]]
) -> Deviation | None:
    """Compare each state on the way, and then replay each run as it would be saved."""
    if deviation := follow(program, [script for script in scripts if script], Inspections()):
        return deviation
    for data in files:
        saved = parse_trace(data, "a run")
        try:
            outcome = replay_trace(program, saved).trace.outcome
        except InputError as error:
            return Deviation(str(error), [])
        if outcome != saved.trace.outcome:
            return Deviation(f"after {saved.trace}, the outcome is {outcome!r}", [])
    return None


def _paths(graph: RunGraph) -> Iterator[list[Edge]]:
    """Yield one long run, and then runs through edges drawn at random while steps are left."""
    random = Random(0)
    all_edges = [(n, index) for n, edges in enumerate(graph.edges) for index in range(len(edges))]
    steps_left, runs = min(_LEAST_STEPS + len(all_edges) // 10, _MOST_STEPS), 0
    random.shuffle(all_edges)
    # Failures first, since each is a claim about the program that its user will act on.
    failing = [p for p in all_edges if graph.edges[p[0]][p[1]].target == FAILED][: _LEAST_RUNS // 2]
    audited: set[tuple[int, int]] = set()
    for node, index in [(START, 0), *failing, *all_edges]:
        if steps_left < 0 and runs >= _LEAST_RUNS:
            return
        if (node, index) in audited:
            continue
        path = graph.path_to(node)
        for _ in range(_TAIL if runs else _LONG_RUN):
            if len(path) <= graph.depths[node] + 1:  # Later steps have too short a tail to count.
                audited.add((node, index))
            path.append(graph.edges[node][index])
            node = path[-1].target
            if not graph.edges[node]:
                break
            index = random.randrange(len(graph.edges[node]))
        steps_left -= len(path)
        runs += 1
        yield path


class _Scripter:
    def __init__(self, space: StateSpace, graph: RunGraph) -> None:
        self._space, self._graph, self._spell = space, graph, Speller()
        self._views: dict[int, View] = {}

    def script(self, path: list[Edge]) -> list[Cue]:
        """Return what a plain run has to do and to see, up to any failure."""
        cues, source = [], START
        for event, picked, target in path:
            if self._graph.outcomes[target] == "failed":
                break
            choices = spelled_choices(picked)
            cue = Cue(None, choices, None, self._view(target))
            if event != NO_EVENT:
                requester = self._space.requester(self._graph.states[source], event)
                cue = cue._replace(
                    event=self._spell(self._graph.events[event]), requester=requester
                )
            cues.append(cue)
            source = target
        return cues

    def _view(self, node: int) -> View:
        if node not in self._views:
            space, state = self._space, self._graph.states[node]
            events = [space.events[event] for event in self._graph.selectable[node]]
            context = Context(space.context(state))
            self._views[node] = self._spell.view(space.bids(state), context, events)
        return self._views[node]
