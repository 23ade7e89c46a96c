"""Shortest paths through sets of states, by a breadth-first search that goes on as needed."""

from __future__ import annotations

import math
from bisect import bisect_left

from verification.checker.symbolic.encoding import Diagram
from verification.checker.symbolic.relations import System
from verification.plants.symbolic.system import SymbolicPath


class TooFar(Exception):
    """A breadth-first search would need larger diagrams than it was allowed."""


class Paths:
    """The paths by some steps from some `first` states, `within` a set."""

    def __init__(self, system: System, first: Diagram, within: Diagram) -> None:
        self._system, self._encoding, self._within = system, system.encoding, within
        self._rings = [first]
        """The states within no step, within one step, and so on."""
        self._last = first
        self._nodes = 0
        self._entries: dict[tuple[int, ...], tuple[int, list[int]]] = {}
        """For a state on a path, the event that leads there and the state before. Paths merge."""

    def to(self, states: Diagram, most_nodes: float = math.inf) -> SymbolicPath:
        """Return a shortest path to any of some states, of which one must be reachable.

        It raises `TooFar` if the search's diagrams, all together, pass `most_nodes` before that.
        """
        encoding, depth = self._encoding, self._distance(states, most_nodes)
        path = SymbolicPath([encoding.pick(self._rings[depth] & states)], [])
        for ring in reversed(self._rings[:depth]):
            event, before = self._entry(path.states[-1], ring)
            path.states.append(before)
            path.events.append(event)
        return SymbolicPath(path.states[::-1], path.events[::-1])

    def nearest(self, states: Diagram) -> Diagram:
        """Return those of some states to which the path is shortest."""
        return self._rings[self._distance(states, math.inf)] & states

    def _distance(self, states: Diagram, most_nodes: float) -> int:
        def meets(ring: Diagram) -> bool:
            self._encoding.nodes.heed_limits()
            return (ring & states).satisfiable()

        if meets(self._rings[-1]):
            return bisect_left(self._rings, True, key=meets)
        while not meets(self._last):
            if self._nodes > most_nodes:
                raise TooFar
            self._last = self._system.image(self._last) & self._within & ~self._rings[-1]
            assert self._last.satisfiable(), "no path leads to these states"
            self._rings.append(self._rings[-1] | self._last)
            self._nodes += self._last.node_count()
        return len(self._rings) - 1

    def _entry(self, vector: list[int], ring: Diagram) -> tuple[int, list[int]]:
        encoding, key = self._encoding, tuple(vector)
        if key not in self._entries:
            before = encoding.pick(self._system.preimage(encoding.single(vector)) & ring)
            changed = {slot for slot, value in enumerate(vector) if before[slot] != value}
            event = min(
                event
                for event, relation in self._system.relations.items()
                if changed <= relation.writes and vector in relation.targets(before)
            )
            self._entries[key] = event, before
        return self._entries[key]
