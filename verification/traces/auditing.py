"""Holding a graph of runs against the plain runtime.

The checker's auditor takes only a whole search in which nothing fails, and this graph is neither.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from functools import partial
from random import Random
from typing import Any

from bp import Context, Program
from bpfiles import InputError, counted, out_of_time, seconds_left
from verification.checker.audit.auditor import PURE_STEPS, THE_AUDIT
from verification.checker.audit.plain import Cue, Deviation, Speller, View, follow, spelled_choices
from verification.checker.audit.processes import Place, Unavailable
from verification.checker.properties.endings import Inspections
from verification.checker.refusal import Refusal
from verification.checker.space.state_space import NO_EVENT, StateSpace
from verification.traces.files import parse_trace, trace_json
from verification.traces.graph import FAILED, START, Edge, RunGraph
from verification.traces.replaying import replay_trace

_TAIL, _LONG_RUN = 40, 1000
"""How far a run goes on after its edge, since a wrong merge shows only later; and the first run."""
_LEAST_STEPS, _MOST_STEPS, _LEAST_RUNS = 2000, 100_000, 16
_PATIENCE_SECONDS = 600


def audit(program: Program, space: StateSpace, graph: RunGraph, place: Place) -> tuple[str, ...]:
    """Return what the runs rest on, or raise `Refusal` or `LimitReached`."""
    monitor = space.monitor
    monitor.require_no_doubts()
    paths, scripter = list(_paths(graph)), _Scripter(space, graph)
    scripts = [scripter.script(path) for path in paths]
    files = [trace_json(graph.trace(path)) for path in paths]
    deadline = time.monotonic() + seconds_left()
    limit = min(deadline, time.monotonic() + _PATIENCE_SECONDS)
    try:
        deviation = place.run(partial(_try_out, scripts=scripts, files=files), limit)
    except Unavailable as fault:
        if time.monotonic() >= deadline:
            raise out_of_time(THE_AUDIT) from None
        raise Refusal(f"the audit on the plain runtime failed: {fault}") from None
    if deviation:
        raise Refusal(f"a plain run differs from the search: {deviation.what}")
    return (
        f"an audit of {counted(len(paths), 'run')} on the plain runtime, {place.description}",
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
    """Yield one long run, and then runs through edges drawn at random while the budget lasts."""
    random = Random(0)
    places = [(n, index) for n, edges in enumerate(graph.edges) for index in range(len(edges))]
    budget, runs = min(_LEAST_STEPS + len(places) // 10, _MOST_STEPS), 0
    random.shuffle(places)
    # Failures first, since each is a claim about the program that its user will act on.
    failing = [p for p in places if graph.edges[p[0]][p[1]].target == FAILED][: _LEAST_RUNS // 2]
    audited: set[tuple[int, int]] = set()
    for node, index in [(START, 0), *failing, *places]:
        if budget < 0 and runs >= _LEAST_RUNS:
            return
        if (node, index) in audited:
            continue
        path = graph.path_to(node)
        for _ in range(_TAIL if runs else _LONG_RUN):
            if len(path) <= graph.depths[node] + 1:  # Later steps have too short a tail to count.
                audited.add((node, index))
            path.append(graph.edges[node][index])
            if not graph.edges[node := path[-1].target]:
                break
            index = random.randrange(len(graph.edges[node]))
        budget, runs = budget - len(path), runs + 1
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
                cue = cue._replace(event=self._spell(self._graph.events[event]))
                cue = cue._replace(requester=requester)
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
