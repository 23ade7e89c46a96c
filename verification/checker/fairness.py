"""Loops that a fair scheduler could follow for ever.

Weak fairness: an event that is selectable in every state of the loop is selected on it.
Strong fairness: so is one that is selectable in any state of the loop.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import numpy as np

from verification.checker.exploration import Exploration
from verification.checker.space import Step
from verification.checker.transitions import UNSEEN, Transitions, components


class FairLoops:
    """Finds them among given states. What is selectable counts wherever its step leads."""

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
            offers = labels[sources] * width + events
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
