"""The steps from a state, one for each way of choosing.

The graph whose paths are a program's runs. Unlike a check, it goes on past failures.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from bp import Trace
from bpfiles import Budget
from verification.checker.refusal import Refusal
from verification.checker.space.outcomes import Picked, trace_of
from verification.checker.space.state_space import NO_EVENT, State, StateSpace, Step
from verification.traces.files import event_spelling

MOST_REPEATS = 2000
"""How many of a b-thread's ways of choosing in one step may repeat another's result."""


def ways(space: StateSpace, state: State | None) -> tuple[list[Step], bool]:
    """Return the steps from a state, or from the start, and whether every way is among them.

    If not, each transition is still there.
    """
    steps = space.start() if state is None else space.successors(state)
    if not any(choices for _, _, choices in steps):
        return steps, True
    unmerged, is_whole = space.unmerged_steps(state, MOST_REPEATS)
    return unmerged if is_whole else steps, is_whole


START, FAILED = 0, 1
"""The nodes that are no states: before the first bids, and after any step that fails."""


class Edge(NamedTuple):
    """An event's number (`NO_EVENT` from `START`), the choices that follow it, and a node."""

    event: int
    choices: tuple[Picked, ...]
    target: int


class RunGraph:
    """Nodes in breadth-first order. A node at the bound on length has no edges, and no outcome."""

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
    if space.has_ended(state):
        return "ended"
    return "deadlock" if any(bid.request for bid in space.bids(state).values()) else "finished"
