"""Hangs: runs that stop, with nothing requested and no end declared, before the work is done.

Nothing in a program says when its work is done, so there are two signs that it is not. Either no
b-thread has finished on the way, or some of those that are left wait only for each other.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise, repeat

from bp import Event, ProgramError
from verification.checker.edges import START, Edges
from verification.checker.graph import Exploration
from verification.checker.space.contexts import LazyTable
from verification.checker.space.state_space import StateSpace
from verification.checker.space.stepping import State
from verification.checker.space.threads import is_waiting
from verification.checker.violations import Violation, hang

_NOT_REACHED = -1
_WIDE_LAYER = 5000
"""From so many edges on, a layer is worth the use of NumPy."""


class UnfinishedRuns:
    """A breadth-first search along the steps in which no b-thread ends.

    A state does not say whether one has ended on the way, since children and live copies leave no
    mark, and the checker's own path to it is only one of many. So this search follows behind the
    checker's, through the same graph. It does no work until some stop could be such a hang.
    """

    def __init__(self, seen: Exploration, heed_limits: Callable[[], object]) -> None:
        self._seen = seen
        self._heed_limits = heed_limits
        self._layer = list(dict.fromkeys(n for n in seen.expand([START], 0).targets if n >= 0))
        self._first_threads = {self._threads(number) for number in self._layer}
        self._depth = 0
        # A first state gets a parent too, if events lead back to it.
        self._parents = array("i")
        self._suspects: set[int] = set()

    @property
    def is_undecided(self) -> bool:
        """Whether a longer path might still show a stop to be a hang."""
        return bool(self._suspects and self._layer)

    def suspect(self, number: int) -> None:
        """Note a state in which nothing is requested."""
        threads = self._threads(number)
        if any(first <= threads for first in self._first_threads):
            self._suspects.add(number)

    def hangs(self, depth: float) -> Iterator[tuple[int, list[int]]]:
        """Yield each further hang within `depth` events, as its state and the path to it."""
        while self.is_undecided and self._depth < depth:
            self._advance()
            for number in filter(self._suspects.__contains__, self._layer):
                self._suspects.remove(number)
                yield number, self._path_to(number)

    def _advance(self) -> None:
        seen = self._seen
        self._parents.extend(repeat(_NOT_REACHED, len(seen.states) - len(self._parents)))
        sources = list(filter(seen.expanded.__gt__, self._layer))
        edges = seen.expand(sources, 0, self._heed_limits)
        if len(edges.targets) < _WIDE_LAYER:
            self._layer = self._after_few(sources, edges)
        else:
            self._layer = self._after_many(sources, edges)
        self._depth += 1

    def _after_few(self, sources: list[int], edges: Edges) -> list[int]:
        """Return the new states that these edges lead to with no b-thread ending, in order."""
        layer = []
        for source, (first, last) in zip(sources, pairwise(edges.offsets), strict=True):
            threads = self._threads(source)
            for target in edges.targets[first:last]:
                is_new = target >= 0 and self._parents[target] == _NOT_REACHED
                if is_new and threads <= self._threads(target):
                    self._parents[target] = source
                    layer.append(target)
        return layer

    def _after_many(self, sources: list[int], edges: Edges) -> list[int]:
        """Do what `_after_few` does, on arrays. A small check must not wait for NumPy's import."""
        import numpy as np

        seen, parents = self._seen, np.asarray(self._parents)
        tails, heads = np.repeat(sources, np.diff(edges.offsets)), np.asarray(edges.targets)
        is_kept = (heads >= 0) & (parents[np.maximum(heads, 0)] == _NOT_REACHED)
        tails, heads = tails[is_kept], heads[is_kept]
        involved = np.union1d(sources, heads)
        for name in {local.thread.name for local in seen.space.threads.locals[1:]}:
            self._heed_limits()
            is_alive = np.zeros(len(parents), bool)
            is_alive[involved] = seen.thread_column(name, involved) != 0
            is_kept = is_alive[heads] | ~is_alive[tails]
            tails, heads = tails[is_kept], heads[is_kept]
        arrivals = np.sort(np.unique(heads, return_index=True)[1])
        parents[heads[arrivals]] = tails[arrivals]
        layer: list[int] = heads[arrivals].tolist()
        return layer

    def _path_to(self, number: int) -> list[int]:
        path = [number]
        for _ in range(self._depth):
            path.append(self._parents[path[-1]])
        return [START, *reversed(path)]

    def _threads(self, number: int) -> frozenset[str]:
        states = self._seen.space.threads.locals
        return frozenset([states[local].thread.name for local in self._seen.threads_in(number)])


class CircularWaits:
    """Finds a knot in the wait-for graph of a stop. It needs a search that has seen every state.

    A b-thread waits for each other one that, anywhere in the program, requests an event that it
    waits for. One that waits for a b-thread that has ended is idle: its work has run out.
    """

    def __init__(self, space: StateSpace, heed_limits: Callable[[], object]) -> None:
        self._space = space
        self._heed_limits = heed_limits
        self._requesters: dict[Event, set[str]] = {}
        for local in filter(is_waiting, space.threads.locals[1:]):
            for event in local.statement.request:
                self._requesters.setdefault(event, set()).add(local.thread.name)
        self.active = set().union(*self._requesters.values())
        """The b-threads that request anything."""
        self.awaited = LazyTable(self._awaited_by)
        """For each b-thread's state, the b-threads that it waits for."""

    def knot(self, state: State) -> set[str]:
        """Return the b-threads that wait for each other, and for no others."""
        return self.knot_among(state[1:])

    def knot_among(self, numbers: Iterable[int]) -> set[str]:
        """Like `knot`, for any b-threads' states. Those of several stops give all their knots."""
        states = self._space.threads.locals
        # A monitor requests nothing, so nobody waits for it.
        left = sorted(number for number in numbers if states[number].thread.name in self.active)
        while len(knot := {states[number].thread.name for number in left}) > 1:
            bound = [n for n in left if self.awaited[n] and self.awaited[n] <= knot]
            if bound == left:
                return knot
            left = bound
        return set()

    def _awaited_by(self, number: int) -> set[str]:
        local = self._space.threads.locals[number]
        events = local.statement.wait_for
        if not isinstance(events, tuple):
            events = [event for event in self._requesters if self._waits_for(number, event)]
        names = {name for event in events for name in self._requesters.get(event, ())}
        return names - {local.thread.name}

    def _waits_for(self, number: int, event: Event) -> bool:
        self._heed_limits()
        threads = self._space.threads
        try:
            return threads.bid_holds(threads.locals[number], "wait_for", event)
        except ProgramError:  # No run asks the predicate about this event here.
            return False


def circular_hangs(
    seen: Exploration, stops: list[int], heed_limits: Callable[[], object]
) -> Iterator[Violation]:
    """Yield a hang for each distinct circular wait in these states, in their order."""
    if not stops:
        return
    waits, reported = CircularWaits(seen.space, heed_limits), set()
    if not waits.knot_among(seen.threads_among(stops)):  # That spares a look at each stop.
        return
    for number in stops:
        heed_limits()
        knot = frozenset(waits.knot_among(seen.threads_in(number)))
        if knot and knot not in reported and seen.parents[number] != START:
            reported.add(knot)
            bids = seen.space.bids(seen.states[number])
            trace = seen.trace(seen.path_to(number), outcome="finished")
            yield hang({name: bids[name] for name in knot}, trace, is_circular=True)
