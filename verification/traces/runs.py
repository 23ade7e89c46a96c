"""Numbering a graph's runs, so that one can be counted, listed or drawn without the others.

A program's runs: counted, listed, drawn, or picked to cover every transition.
"""

from __future__ import annotations

import contextlib
import operator
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from random import Random

from bp import Program, Trace
from bpfiles import Budget, InputError, LimitReached, ask_to_go_on
from verification.checker.audit.processes import clean_place
from verification.checker.check import DEFAULT_MAX_STATES, require_program
from verification.checker.refusal import Refusal
from verification.checker.space.state_space import StateSpace
from verification.traces.auditing import audit
from verification.traces.covering import cover
from verification.traces.graph import START, Edge, RunGraph


def loopless_order(graph: RunGraph) -> list[int] | None:
    """Return the nodes so that every edge leads forward, or `None` if there is a loop."""
    waiting = Counter(edge.target for edges in graph.edges for edge in edges)
    order = [node for node in range(len(graph.edges)) if not waiting[node]]
    for node in order:
        for edge in graph.edges[node]:
            waiting[edge.target] -= 1
            if not waiting[edge.target]:
                order.append(edge.target)
    return order if len(order) == len(graph.edges) else None


class Counts:
    """How many runs go on from each node. With a bound, that depends on the steps taken so far."""

    def __init__(self, graph: RunGraph, keep_cut: bool) -> None:
        self.by_outcome: Counter[str] = Counter()
        """The runs that the bound cuts are here too, under `limit`."""
        self._graph = graph
        self._keep_cut = keep_cut
        self._layers: list[dict[int, int]] = []

    @property
    def total(self) -> int:
        """How many runs are numbered."""
        return self._layers[0][START]

    def count_all(self, order: list[int]) -> None:
        """Count in a graph without loops, where one layer serves for every length."""
        graph, onward, arriving = self._graph, dict[int, int](), Counter({START: 1})
        for node in order:
            for edge in graph.edges[node]:
                arriving[edge.target] += arriving[node]
            if (outcome := graph.outcomes[node]) and arriving[node]:
                self.by_outcome[outcome] += arriving[node]
        for node in reversed(order):
            ends = graph.outcomes[node] is not None
            onward[node] = ends + sum(onward[edge.target] for edge in graph.edges[node])
        self._layers = [onward]

    def count_within(self, bound: int, ask_to_go_on: Callable[[], None]) -> None:
        """Count the runs of at most `bound` events."""
        graph, layers, arriving = self._graph, self._layers, Counter({START: 1})
        while arriving:
            ask_to_go_on()
            layers.append(dict.fromkeys(arriving, 0))
            is_last, following = len(layers) == bound + 2, Counter[int]()
            for node, paths in arriving.items():
                if (outcome := graph.outcomes[node]) or is_last:
                    self.by_outcome[outcome or "limit"] += paths
                    layers[-1][node] = int(bool(outcome) or self._keep_cut)
                else:
                    for edge in graph.edges[node]:
                        following[edge.target] += paths
            arriving = following
        for depth in reversed(range(len(layers) - 1)):
            ask_to_go_on()
            for node in layers[depth]:
                layers[depth][node] += sum(layers[depth + 1][e.target] for e in graph.edges[node])

    def path(self, index: int) -> list[Edge]:
        """Return the run with this number."""
        path: list[Edge] = []
        node, last = START, len(self._layers) - 1
        while self._graph.edges[node] and (not last or len(path) < last):
            onward = self._layers[min(len(path) + 1, last)]
            for edge in self._graph.edges[node]:
                if index < onward[edge.target]:
                    break
                index -= onward[edge.target]
            path.append(edge)
            node = edge.target
        return path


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
            bound = f"{self.max_steps} event{'s' * (self.max_steps != 1)}"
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
            where = graph.trace(graph.path_to(graph.uncounted))
            raise LimitReached(
                f"a step {f'after {where}' if where else 'at the start'} has too many ways of "
                "choosing to count, as when choose() is called in a loop without a sync"
            )
        with self._budget:
            if self.max_steps is not None:
                counts.count_within(self.max_steps, ask_to_go_on)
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
            contextlib.closing(clean_place(program, space.monitor.reach)) as place,
        ):
            graph = RunGraph(space, budget, progress or bool)
            rests_on = audit(program, space, graph, place)
    except Refusal as refusal:
        raise LimitReached(f"cannot be searched: {refusal}. {_INSTEAD}") from None
    return Runs(graph, max_steps, keep_cut, budget, rests_on)
