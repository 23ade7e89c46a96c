"""Hot cycles: runs on which a b-thread stays hot for ever.

The counterexample is a lasso: a stem from the start, and then a loop. One exists if the states in
which the b-thread is hot have a strongly connected component with a transition inside. SciPy finds
the components, by a variant of Tarjan's algorithm.

Under weak fairness, an event that is selectable in every state of the loop is selected on it.
Under strong fairness, so is one that is selectable in any state of the loop. There, as in the
emptiness test of a Streett automaton, the states that offer a neglected event are dropped, and
the components are found again.
"""

from __future__ import annotations

from array import array
from collections import deque
from collections.abc import Callable, Container, Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from bp import Event
from verification.checker.graph import Exploration
from verification.checker.properties.reachability import components, sources_of
from verification.checker.space.stepping import NO_EVENT, Step
from verification.checker.space.threads import is_waiting
from verification.checker.violations import UNDER_FAIRNESS, Inspections, Violation

UNSEEN = -1
"""The target of a step that fails, or whose state a limit has kept out."""


def hot_cycles(
    seen: Exploration, inspections: Inspections, heed_limits: Callable[[], object]
) -> Iterator[Violation]:
    """Yield a lasso for each b-thread that can be hot all round a loop, shortest stem first.

    With `hot_program`, it is enough that in each state of the loop some b-thread is hot.
    """
    hot_states = _hot_states(seen, inspections.hot_program)
    if not hot_states:
        return
    graph = _adjacency(seen)
    loops = {name: loop for name in hot_states if (loop := _first_loop(graph, hot_states[name]))}
    if loops and inspections.fairness:
        fair = FairLoops(seen, inspections.fairness == "strong", heed_limits)
        found = {name: way for name in loops if (way := fair.first(hot_states[name]))}
        for name in sorted(found, key=lambda name: (found[name][0], name)):
            yield _lasso(seen, name, *found[name], UNDER_FAIRNESS.format(inspections.fairness))
        return
    for name in sorted(loops, key=lambda name: (loops[name][0], name)):
        start = loops[name][0]
        cycle = _shortest_cycle(seen, start, set(loops[name]))
        yield _lasso(seen, name, start, seen.steps_along([start, *cycle]))


def _lasso(seen: Exploration, name: str, start: int, loop: list[Step], note: str = "") -> Violation:
    stem = seen.path_to(start)
    message = f"{name or 'some b-thread'} can stay hot for ever{note}"
    return Violation("hot-cycle", message, name or None, seen.trace(stem, *loop), len(stem) - 2)


def _hot_states(seen: Exploration, whole_program: bool) -> dict[str, list[int]]:
    owners = {
        local.number: "" if whole_program else local.thread.name
        for local in seen.space.threads.locals[1:]
        if is_waiting(local) and local.statement.hot
    }
    hot_locals = set(owners)
    hot_states: dict[str, list[int]] = {}
    for number in range(seen.expanded):
        for name in {owners[local] for local in hot_locals.intersection(seen.states[number][1:])}:
            hot_states.setdefault(name, []).append(number)
    return hot_states


def _adjacency(seen: Exploration) -> Any:
    offsets = np.full(len(seen.states) + 1, seen.offsets[-1])
    offsets[: len(seen.offsets)] = seen.offsets
    targets = np.array(seen.targets)[: offsets[-1]]
    return csr_array((np.ones(len(targets), bool), targets, offsets), shape=(len(seen.states),) * 2)


def _first_loop(graph: Any, states: list[int]) -> list[int]:
    """Return the looping component among `states` that the search reached first, in order."""
    numbers = np.array(states)
    part = graph[numbers][:, numbers]
    part.sum_duplicates()  # SciPy's search can loop for ever on repeated edges.
    _, labels = connected_components(part, connection="strong")
    looping = (np.bincount(labels)[labels] > 1) | part.diagonal()
    return numbers[labels == labels[looping.argmax()]].tolist() if looping.any() else []


def _shortest_cycle(seen: Exploration, start: int, inside: Container[int]) -> list[int]:
    """Return the states after `start` on a shortest way back to it."""
    parents: dict[int, int] = {}
    queue = deque([start])
    while start not in parents:
        number = queue.popleft()
        for target in seen.targets[seen.offsets[number] : seen.offsets[number + 1]]:
            if target in inside and target not in parents:
                parents[target] = number
                queue.append(target)
    cycle = [start]
    while parents[cycle[-1]] != start:
        cycle.append(parents[cycle[-1]])
    return cycle[::-1]


class Transitions:
    """Every step of every expanded state. Those of `n` start at `offsets[n]`, as `steps` has them.

    The search stores no events, to stay cheap, so they are asked for again here.
    """

    def __init__(self, seen: Exploration, heed_limits: Callable[[], object]) -> None:
        offsets, events, targets = array("q", [0]), array("i"), array("i")
        for number in range(seen.expanded):
            heed_limits()
            for event, target, _ in seen.steps(number):
                events.append(event)
                if isinstance(target, tuple):
                    targets.append(seen.numbers.get(target, UNSEEN))
                else:
                    targets.append(UNSEEN)
            offsets.append(len(targets))
        self.offsets = offsets
        self.sources = sources_of(offsets)
        self.events = np.array(events, np.int64)
        self.targets = np.array(targets, np.int64)
        first: dict[Event, int] = {}
        alike = [first.setdefault(event, n) for n, event in enumerate(seen.space.events)]
        self.classes = np.where(self.events == NO_EVENT, len(alike), np.array([*alike, 0])[events])
        """One number for events that are equal, as with data 1 and True: to a run they are one."""


class FairLoops:
    """The search for fair loops among given states. An event counts wherever its step leads."""

    def __init__(
        self, seen: Exploration, is_strong: bool, heed_limits: Callable[[], object]
    ) -> None:
        self._seen = seen
        self._is_strong = is_strong
        self._heed_limits = heed_limits
        self._edges = Transitions(seen, heed_limits)

    def first(self, states: list[int]) -> tuple[int, list[Step]] | None:
        """Return the earliest state on a fair loop within `states`, and the steps of the loop."""
        component = self._first_component(states)
        if not component:
            return None
        edges = self._edges
        loop = [(int(edges.sources[edge]), edge) for edge in self._loop(component)]
        return component[0], [self._seen.steps(n)[edge - edges.offsets[n]] for n, edge in loop]

    def _first_component(self, states: list[int]) -> list[int]:
        """Return the earliest strongly connected set of these states that holds a fair loop."""
        edges, size = self._edges, len(self._seen.states)
        width = len(self._seen.space.events) + 1
        kept = np.zeros(size, bool)
        kept[states] = True
        while True:
            self._heed_limits()
            leaving = kept[edges.sources]
            sources, targets = edges.sources[leaving], edges.targets[leaving]
            events = edges.classes[leaving]
            inner = (targets != UNSEEN) & kept[targets]
            labels = components(size, sources[inner], targets[inner]).astype(np.int64)
            inner &= labels[sources] == labels[targets]
            offers = labels[sources] * width + events  # A component and an event, as one number.
            neglected = ~np.isin(offers, offers[inner])
            kept[:] = False
            kept[sources[inner]] = True
            if not self._is_strong:
                # No smaller loop escapes an event that every state of the component offers.
                pairs = np.unique(sources[neglected] * width + events[neglected])
                offers = labels[pairs // width] * width + pairs % width
                offers, counts = np.unique(offers, return_counts=True)
                owners = offers // width
                kept &= ~np.isin(labels, owners[counts == np.bincount(labels)[owners]])
                break
            if not kept[sources[neglected]].any():
                break
            # A smaller loop may still be fair, if it avoids the states that offer those events.
            kept[sources[neglected]] = False
        return np.flatnonzero(labels == labels[kept.argmax()]).tolist() if kept.any() else []

    def _loop(self, component: list[int]) -> list[int]:
        """Walk to the nearest step that settles a debt, until there is none and the loop closes."""
        edges, inside, start = self._edges, set(component), component[0]
        loop: list[int] = []
        here, due = start, self._selectable(start)
        selected: set[int] = set()

        def is_wanted(edge: int) -> bool:
            if not owed:
                return bool(edges.targets[edge] == start)
            if edges.classes[edge] in owed:
                return True
            return not self._is_strong and not owed <= self._selectable(edges.targets[edge])

        while (owed := due - selected) or here != start:
            self._heed_limits()
            for edge in self._way(here, inside, is_wanted):
                loop.append(edge)
                here = int(edges.targets[edge])
                selected.add(int(edges.classes[edge]))
                offered = self._selectable(here)
                due = due | offered if self._is_strong else due & offered
        return loop

    def _selectable(self, number: int) -> set[int]:
        offsets = self._edges.offsets
        return set(self._edges.classes[offsets[number] : offsets[number + 1]].tolist())

    def _way(self, start: int, inside: set[int], is_wanted: Callable[[int], bool]) -> list[int]:
        """Return the edges of a shortest way that stays inside, and ends with a wanted edge."""
        edges = self._edges
        arrivals: dict[int, int] = {}
        queue = deque([start])
        while True:
            number = queue.popleft()
            for edge in range(edges.offsets[number], edges.offsets[number + 1]):
                if (target := int(edges.targets[edge])) not in inside:
                    continue
                if is_wanted(edge):
                    way = [edge]
                    while (source := int(edges.sources[way[-1]])) != start:
                        way.append(arrivals[source])
                    return way[::-1]
                if target not in arrivals and target != start:
                    arrivals[target] = edge
                    queue.append(target)
