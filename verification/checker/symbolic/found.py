"""The states that the symbolic engine has found, as the space's own: for traces, and the audit."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from random import Random

from bp import Trace
from verification.checker.audit.searched import Arrival
from verification.checker.refusal import Refusal
from verification.checker.space.state_space import StateSpace
from verification.checker.space.stepping import NO_EVENT, State, Step
from verification.checker.symbolic.entries import Entries
from verification.checker.symbolic.model import Stage
from verification.checker.symbolic.relations import Rings, System

_SAMPLES = 5000


def trace_along(space: StateSpace, states: Sequence[State], *last: Step, outcome: str) -> Trace:
    """Return the trace through some states from the start, followed by any further step."""
    steps = []
    for index, state in enumerate(states):
        offered = space.successors(states[index - 1]) if index else space.start()
        step = next((step for step in offered if step[1] == state), None)
        if step is None:
            raise Refusal("the symbolic search took a step that the program does not have")
        steps.append(step)
    return space.trace([*steps, *last], outcome)


class Found(ABC):
    """The states that a search on diagrams has `reached`, as the audit's `Searched`.

    `rings` give the paths to some or all of them. A subclass says what a vector stands for.
    """

    def __init__(self, space: StateSpace, system: System, rings: Rings) -> None:
        self.space, self.system, self.rings = space, system, rings
        self.reached = rings.all
        self.transitions = 0

    @property
    def size(self) -> int:
        """How many states are reached."""
        return self.system.encoding.count(self.reached)

    def close(self) -> None:
        """Let go of the diagrams, which the audit's garbage would keep for a while."""
        del self.system, self.rings, self.reached

    def has(self, state: State) -> bool:
        """Return whether a state was found."""
        encoding = self.system.encoding
        try:
            vector = self._vector(state)
        except ValueError:
            return False
        fits = all(encoding.fits(slot, value) for slot, value in enumerate(vector))
        return fits and encoding.contains(self.reached, vector)

    def arrivals_from(self, state: State) -> set[Arrival]:
        """Return where the relations lead from a state."""
        vector = self._vector(state)
        return {
            (self._number(event), self._state(target))
            for event in self._events_from(vector)
            for target in self.system.relations[event].targets(vector)
        }

    def samples(self, random: Random) -> Iterator[State]:
        """Yield states of the rings at random."""
        for _ in range(min(_SAMPLES, 4 * self.size)):
            yield self._state(self.system.encoding.pick(self.rings.all, random))

    def way_to(self, state: State) -> list[Arrival]:
        """Return a path from the start."""
        if not self.has(state):
            raise Refusal("the symbolic search has missed a state")
        way: list[Arrival] = []
        for event, vector in self.rings.path_to(self._vector(state), self.system):
            target = self._state(vector)
            if not way:
                number = NO_EVENT
            elif event is None:  # A layer does not say which event led to it.
                number = min(e for e, after in self.arrivals_from(way[-1][1]) if after == target)
            else:
                number = self._number(event)
            way.append((number, target))
        return way

    def _events_from(self, vector: list[int]) -> Iterable[int]:
        """Return at least the system's events that have a step from a vector."""
        return self.system.relations

    def _number(self, event: int) -> int:
        """Return the space's number for one of the system's events."""
        return event

    @abstractmethod
    def _vector(self, state: State) -> list[int]:
        """Return a state's vector, or raise `ValueError` if one of its values has no code."""

    @abstractmethod
    def _state(self, vector: Sequence[int]) -> State:
        """Return the state that a vector stands for."""


class FoundInTables(Found):
    """All reachable states of a program's tables. `stage` must have every step from them."""

    def __init__(self, entries: Entries, stage: Stage, rings: Rings) -> None:
        super().__init__(entries.tables.space, stage.system, rings)
        self.transitions = stage.system.count(rings.all)
        self._tables, self._costly = entries.tables, entries.costly
        self._selectable = stage.selectable

    def close(self) -> None:
        super().close()
        del self._selectable

    def samples(self, random: Random) -> Iterator[State]:
        """Yield the states that taught entries, in a random order, and then any."""
        yield from map(self._state, random.sample(self._costly, len(self._costly)))
        yield from super().samples(random)

    def _events_from(self, vector: list[int]) -> Iterable[int]:
        contains = self.system.encoding.contains
        return [e for e in self.system.relations if contains(self._selectable[e], vector)]

    def _vector(self, state: State) -> list[int]:
        return self._tables.encode(state)

    def _state(self, vector: Sequence[int]) -> State:
        return self._tables.decode(vector)
