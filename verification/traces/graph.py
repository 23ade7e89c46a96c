"""A state graph seen as a program's runs, and the counting of those runs.

Unlike a check, it goes on past failures, and has an edge for each way of choosing. `Counts` works
out by dynamic programming how many runs go on from each node. That gives every run a number, so
that one can be listed or drawn without the others.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from bp import ProgramError, Trace
from bp.statements import Choose
from bpfiles.budget import Budget, ask_to_go_on
from verification.checker import edges as numbering
from verification.checker.graph import Exploration
from verification.checker.refusal import Refusal
from verification.checker.space.contexts import LazyTable
from verification.checker.space.outcomes import Picked
from verification.checker.space.state_space import StateSpace
from verification.checker.space.stepping import NO_EVENT, State
from verification.checker.violations import outcome_of_stop
from verification.traces.files import detailed_form

MOST_REPEATS = 2000
"""How many of a b-thread's ways of choosing in one step may repeat another's result."""
STATES_AT_ONCE = 500
"""How many states are expanded between two looks at the limit on their number."""

START, FAILED = 0, 1
"""The nodes that are no states: before the first bids, and after any step that fails."""
FIRST_STATE = 2
"""The node of the state with the number 0."""

Way = tuple[int, int | ProgramError, tuple[Picked, ...]]
"""A `Step` that leads to a state's number."""


def ways(seen: Exploration, number: int) -> tuple[list[Way], bool]:
    """Return the steps from a state or the graph's `START`, and whether every way is among them.

    If not, each transition is still there. New states get numbers.
    """
    steps, is_whole = seen.steps(number), True
    if any(choices for _, _, choices in steps):
        state = None if number == numbering.START else seen.states[number]
        unmerged, is_whole = seen.space.unmerged_steps(state, MOST_REPEATS)
        steps = unmerged if is_whole else steps
    found: list[Way] = []
    for event, target, choices in steps:
        if isinstance(target, ProgramError):
            found.append((event, target, choices))
        else:
            known = seen.numbers.get(target)
            found.append((event, seen.add(target, number) if known is None else known, choices))
    return found, is_whole


class OutEdge(NamedTuple):
    """An event's number (`NO_EVENT` from `START`), the node that it leads to, and the choices."""

    event: int
    target: int
    choices: tuple[Picked, ...] = ()


class RunGraph:
    """A state graph's edges in an order of their own, by the saved form of events and by options.

    So a seed's runs do not depend on how a search numbers things. A state at the bound on length
    has no edges or outcome.
    """

    def __init__(
        self, seen: Exploration, budget: Budget, progress: Callable[[int], object] | None
    ) -> None:
        self.edges: list[list[OutEdge]] = [[], []]
        self.outcomes: list[str | None] = [None, "failed"]
        self.expanded = 0
        """How many states lie within the bound. They are the first."""
        self.uncounted: int | None = None
        """The first node at which there were too many ways of choosing to keep them all."""
        self._seen = seen
        self._keys = LazyTable(lambda event: detailed_form(seen.space.events[event]))
        self._keys[NO_EVENT] = ""
        self._locals_seen, self._has_choices = 1, False
        seen.space.threads.goes_on = True
        self.edges[START] = self._each_way(START)
        layer, depth = range(len(seen.states)), 0
        while layer:
            for first in layer[::STATES_AT_ONCE]:
                budget.spend(len(seen.states))
                if progress:
                    progress(len(seen.states))
                numbers = range(first, min(first + STATES_AT_ONCE, layer.stop))
                self._expand(numbers, is_at_bound=depth >= budget.depth)
            layer, depth = range(layer.stop, len(seen.states)), depth + 1

    @property
    def transitions(self) -> int:
        """How many edges leave a state."""
        return sum(map(len, self.edges[FIRST_STATE:]))

    def path_to(self, node: int) -> list[OutEdge]:
        """Return a shortest path from `START`."""
        numbers = self._seen.path_to(node - FIRST_STATE)[1:] if node != START else []
        return [
            next(edge for edge in self.edges[source] if edge.target == target)
            for source, target in pairwise([START, *[n + FIRST_STATE for n in numbers]])
        ]

    def trace(self, path: Sequence[OutEdge]) -> Trace:
        """Return the run along a path from `START`."""
        end = path[-1].target if path else START
        return self._seen.space.trace(path, self.outcomes[end] or "limit")

    def _expand(self, numbers: range, is_at_bound: bool) -> None:
        seen, offers = self._seen, self._seen.offers(numbers)
        sources: list[int] = []
        events: list[int] = []
        for number, (first, last) in zip(numbers, pairwise(offers.offsets), strict=True):
            offered, outcome = offers.events[first:last], None
            if not offered:
                outcome = _outcome(seen.space, seen.states[number])
            elif NO_EVENT in offered:  # A blocking predicate has raised.
                outcome = "failed"
            elif not is_at_bound:
                sources += [number] * len(offered)
                events += sorted(offered, key=self._keys.__getitem__)
            self.outcomes.append(outcome)
            self.edges.append([])
        if is_at_bound:
            return
        self.expanded = numbers.stop
        if not self._may_choose():
            offsets, _, targets = seen.follow(sources, events)
            for source, event, index in zip(sources, events, offsets, strict=False):
                target = targets[index] + FIRST_STATE if targets[index] >= 0 else FAILED
                self.edges[source + FIRST_STATE].append(OutEdge(event, target))
        # Perhaps for the first time, in those very steps. The graph's edges do not list choices.
        if self._may_choose():
            for source in dict.fromkeys(sources):
                self.edges[source + FIRST_STATE] = self._each_way(source + FIRST_STATE)

    def _may_choose(self) -> bool:
        """Return whether any b-thread has come to a `choose` so far."""
        locals = self._seen.space.threads.locals
        if any(type(local.statement) is Choose for local in locals[self._locals_seen :]):
            self._has_choices = True
        self._locals_seen = len(locals)
        return self._has_choices

    def _each_way(self, node: int) -> list[OutEdge]:
        ask_to_go_on()
        found, is_whole = ways(self._seen, numbering.START if node == START else node - FIRST_STATE)
        if source := self._seen.space.threads.left_unfollowed:
            raise Refusal(f"{source} has too many ways to choose in a step that fails")
        if not is_whole and self.uncounted is None:
            self.uncounted = node
        found.sort(key=lambda way: (self._keys[way[0]], self._choices_key(way[2])))
        return [
            OutEdge(event, target + FIRST_STATE if isinstance(target, int) else FAILED, choices)
            for event, target, choices in found
        ]

    def _choices_key(self, choices: Sequence[Picked]) -> list[tuple[tuple[str, str], int]]:
        sort_key = self._seen.space.threads.sort_key
        return sorted((sort_key(thread), option) for thread, option, _ in choices)


def _outcome(space: StateSpace, state: State) -> str:
    if space.clean_up_error(state):
        return "failed"
    has_requests = any(bid.request for bid in space.bids(state).values())
    return outcome_of_stop(space.has_ended(state), has_requests)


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
            onward[node] = sum(onward[edge.target] for edge in graph.edges[node])
            if graph.outcomes[node] is not None:
                onward[node] += 1
        self._layers = [onward]

    def count_within(self, bound: int) -> None:
        """Count the runs of at most `bound` events."""
        graph, layers, arriving = self._graph, self._layers, Counter({START: 1})
        while arriving:
            ask_to_go_on()
            layers.append(dict.fromkeys(arriving, 0))
            is_last = len(layers) == bound + 2  # `START` and the first states take no event.
            following = Counter[int]()
            for node, paths in arriving.items():
                if (outcome := graph.outcomes[node]) or is_last:
                    self.by_outcome[outcome or "limit"] += paths
                    layers[-1][node] = 1 if outcome or self._keep_cut else 0
                else:
                    for edge in graph.edges[node]:
                        following[edge.target] += paths
            arriving = following
        for depth in reversed(range(len(layers) - 1)):
            ask_to_go_on()
            for node in layers[depth]:
                layers[depth][node] += sum(layers[depth + 1][e.target] for e in graph.edges[node])

    def path(self, index: int) -> list[OutEdge]:
        """Return the run with this number."""
        path: list[OutEdge] = []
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
