"""A program's runs: counted, listed, drawn, or picked to cover every transition.

They are the paths of a `RunGraph`. The checker's audit first repeats some on the plain runtime.
"""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from random import Random
from typing import Any

from bp import Program, Trace
from bpfiles.budget import Budget, LimitReached, ask_to_go_on
from bpfiles.errors import InputError, counted
from verification.checker.audit.auditor import Auditor
from verification.checker.audit.plain import Deviation
from verification.checker.audit.routes import Routes, Steps
from verification.checker.audit.searched import Listed
from verification.checker.check import DEFAULT_MAX_STATES, require_program
from verification.checker.graph import Exploration
from verification.checker.refusal import Refusal
from verification.checker.space.state_space import StateSpace
from verification.checker.violations import Inspections
from verification.traces.covering import cover
from verification.traces.files import parse_trace, trace_json
from verification.traces.graph import FAILED, FIRST_STATE, Counts, OutEdge, RunGraph, loopless_order
from verification.traces.replaying import replay_trace

_FAILURES_AUDITED = 8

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
        self.states = len(graph.edges) - FIRST_STATE
        self.transitions = graph.transitions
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
            contextlib.closing(Auditor(program, space.monitor, Inspections())) as auditor,
        ):
            seen = Exploration(space)
            graph = RunGraph(seen, budget, progress)
            rests_on = _audit(auditor, seen, graph, budget.depth)
    except Refusal as refusal:
        raise LimitReached(f"cannot be searched: {refusal}. {_INSTEAD}") from None
    return Runs(graph, max_steps, keep_cut, budget, rests_on)


def _audit(auditor: Auditor, seen: Exploration, graph: RunGraph, depth: float) -> tuple[str, ...]:
    """Return what the runs rest on, or raise `Refusal` or `LimitReached`."""
    seen.space.monitor.require_no_doubts()
    searched = Listed(seen, graph.expanded, graph.transitions)
    routes = Routes(searched, depth, may_fail=True)
    # Failures first, since each is a claim about the program that its user will act on.
    failures = {
        edge.event: node - FIRST_STATE
        for node in reversed(range(FIRST_STATE, len(graph.edges)))
        for edge in graph.edges[node]
        if edge.target == FAILED
    }
    for event, number in islice(failures.items(), _FAILURES_AUDITED):
        routes.take_failure(searched.way_to(seen.states[number]), event)
    rests_on = auditor.audit_along(routes)
    files = [trace_json(graph.trace(list(_edges_along(seen, path)))) for path in routes.paths]
    auditor.require(partial(_replay_as_saved, files=files))
    return tuple(rests_on)


def _edges_along(seen: Exploration, path: Steps) -> Iterator[OutEdge]:
    for event, target, choices in path:
        node = seen.numbers[target] + FIRST_STATE if isinstance(target, tuple) else FAILED
        yield OutEdge(event, node, choices)


def _replay_as_saved(program: Program, files: Sequence[dict[str, Any]]) -> Deviation | None:
    """Return how the first run that does not replay from its file, with its outcome, deviates."""
    for data in files:
        saved = parse_trace(data, "a run")
        try:
            outcome = replay_trace(program, saved).trace.outcome
        except InputError as error:
            return Deviation(str(error), [])
        if outcome != saved.trace.outcome:
            return Deviation(f"after {saved.trace}, the outcome is {outcome!r}", [])
    return None
