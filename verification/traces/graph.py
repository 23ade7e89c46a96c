"""The graph whose paths are a program's runs, and the counting of those paths.

It is built breadth first. Unlike a check, it goes on past failures, and has an edge for each way
of choosing. `Counts` works out by dynamic programming how many runs go on from each node. That
gives every run a number, so that one can be listed or drawn without the others.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from bp import Trace
from bpfiles.budget import Budget, ask_to_go_on
from verification.checker.refusal import Refusal
from verification.checker.space.outcomes import Picked, trace_of
from verification.checker.space.state_space import StateSpace
from verification.checker.space.stepping import NO_EVENT, State, Step
from verification.checker.violations import outcome_of_stop
from verification.traces.files import event_spelling

MOST_REPEATS = 2000
"""How many of a b-thread's ways of choosing in one step may repeat another's result."""

START, FAILED = 0, 1
"""The nodes that are no states: before the first bids, and after any step that fails."""


def ways(space: StateSpace, state: State | None) -> tuple[list[Step], bool]:
    """Return the steps from a state, or from the start, and whether every way is among them.

    If not, each transition is still there.
    """
    steps = space.start() if state is None else space.successors(state)
    if not any(choices for _, _, choices in steps):
        return steps, True
    unmerged, is_whole = space.unmerged_steps(state, MOST_REPEATS)
    return unmerged if is_whole else steps, is_whole


class Edge(NamedTuple):
    """An event's number (`NO_EVENT` from `START`), the choices that follow it, and a node."""

    event: int
    choices: tuple[Picked, ...]
    target: int


class RunGraph:
    """A program's states, breadth first. One at the bound on length has no edges or outcome."""

    def __init__(
        self, space: StateSpace, budget: Budget, progress: Callable[[int], object]
    ) -> None:
        self.events = space.events
        self.states: list[State] = [(), ()]
        self.edges: list[list[Edge]] = [[], []]
        self.outcomes: list[str | None] = [None, "failed"]
        self.depths = [-1, -1]
        self.arrivals: list[tuple[int, Edge] | None] = [None, None]
        """The last step of a shortest path to each node."""
        self.selectable: list[set[int]] = [set(), set()]
        self.uncounted: int | None = None
        """The first node at which there were too many ways of choosing to keep them all."""
        self._numbers: dict[State, int] = {}
        self._spellings: dict[int, str] = {}
        space.threads.goes_on = True
        node = START
        while node < len(self.states):
            budget.spend(len(self._numbers))
            progress(len(self._numbers))
            if node != FAILED:
                self._expand(space, node, budget.depth)
            node += 1

    def path_to(self, node: int) -> list[Edge]:
        """Return a shortest path from `START`."""
        path = []
        while arrival := self.arrivals[node]:
            node = arrival[0]
            path.append(arrival[1])
        return path[::-1]

    def trace(self, path: Iterable[Edge]) -> Trace:
        """Return the run along a path from `START`."""
        steps, node = [], START
        for edge in path:
            steps.append(
                (None if edge.event == NO_EVENT else self.events[edge.event], edge.choices)
            )
            node = edge.target
        return trace_of(steps, self.outcomes[node] or "limit")

    def _expand(self, space: StateSpace, node: int, bound: float) -> None:
        state = self.states[node]
        if node == START:
            steps, is_whole = ways(space, None)
        elif self.depths[node] < bound:
            steps, is_whole = ways(space, state)
        else:
            steps, is_whole = space.successors(state), True
        if not steps:
            self.outcomes[node] = _outcome(space, state)
            return
        if node != START and steps[0][0] == NO_EVENT:  # A blocking predicate has raised.
            self.outcomes[node] = "failed"
            return
        self.selectable[node] = {event for event, _, _ in steps}
        if self.depths[node] >= bound:
            return
        if source := space.threads.left_unfollowed:
            raise Refusal(f"{source} has too many ways to choose in a step that fails")
        if not is_whole and self.uncounted is None:
            self.uncounted = node
        # The search's own order depends on how it numbers things, and a seed's runs must not.
        steps = sorted(steps, key=lambda s: (self._spelled(s[0]), sorted(c[:2] for c in s[2])))
        for event, target, choices in steps:
            if not isinstance(target, tuple):
                self.edges[node].append(Edge(event, choices, FAILED))
                continue
            edge = Edge(event, choices, self._numbers.setdefault(target, len(self.states)))
            self.edges[node].append(edge)
            if edge.target == len(self.states):
                self.states.append(target)
                self.edges.append([])
                self.outcomes.append(None)
                self.selectable.append(set())
                self.depths.append(self.depths[node] + 1)
                self.arrivals.append((node, edge))

    def _spelled(self, event: int) -> str:
        if event not in self._spellings:
            self._spellings[event] = "" if event == NO_EVENT else event_spelling(self.events[event])
        return self._spellings[event]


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
