"""What the audit has to know of a finished search, whichever engine made it."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import pairwise
from random import Random
from typing import Protocol, TypeAlias

from verification.checker.edges import START
from verification.checker.graph import Exploration
from verification.checker.space.state_space import StateSpace
from verification.checker.space.stepping import State

Arrival: TypeAlias = tuple[int, State]
"""An event's number, or `NO_EVENT` for the start, and a state to which it leads."""

_STATES_DRAWN = 5000
_DEEPEST_DRAWN = 1000
"""A state from which no code ran is not worth a longer way."""


class Searched(Protocol):
    """The states that an engine has found. They need not be numbered, or even listed."""

    @property
    def space(self) -> StateSpace:
        """The watched steps from which the engine has learned."""

    @property
    def transitions(self) -> int:
        """How many transitions there are."""

    def has(self, state: State) -> bool:
        """Return whether the engine has found a state."""

    def arrivals_from(self, state: State) -> set[Arrival] | None:
        """Return where the engine itself goes from a state, or `None` if it cannot say."""

    def samples(self, random: Random) -> Iterator[State]:
        """Yield states in a random order, first those from which the program's code really ran.

        The audit takes as many as it can afford, which is a few thousand at most.
        """

    def way_to(self, state: State) -> Sequence[Arrival]:
        """Return a short path from the start to one of the `samples`."""


class Listed:
    """A state graph as `Searched`. Unless a `Search` has made it, say how much was expanded."""

    def __init__(
        self, seen: Exploration, expanded: int | None = None, transitions: int | None = None
    ) -> None:
        self.space = seen.space
        self.transitions = seen.transitions if transitions is None else transitions
        self._expanded = seen.expanded if expanded is None else expanded
        self._seen = seen
        self._arrivals: dict[int, Arrival] = {}
        """For a state, the step from its parent."""
        self._targets: set[State] = set()
        """Those of the last `arrivals_from`. Looking a state up in a packed graph is slow."""

    def has(self, state: State) -> bool:
        return state in self._targets or state in self._seen.numbers

    def arrivals_from(self, state: State) -> set[Arrival] | None:
        seen = self._seen
        if (number := seen.numbers.get(state)) is None:
            return set()
        _, events, targets = seen.expand([number], 0)
        arrivals = {(e, seen.states[n]) for e, n in zip(events, targets, strict=True) if n >= 0}
        self._targets = {target for _, target in arrivals}
        return arrivals

    def samples(self, random: Random) -> Iterator[State]:
        # States are numbered breadth first, so the near ones are the first.
        near = bisect(range(self._expanded), False, key=self._is_far)
        for numbers in (self._seen.costly, range(near)):
            for index in random.sample(range(len(numbers)), min(len(numbers), _STATES_DRAWN)):
                yield self._seen.states[numbers[index]]

    def way_to(self, state: State) -> Sequence[Arrival]:
        seen = self._seen
        path = seen.path_to(seen.numbers[state])
        for source, target in pairwise(path):
            if target not in self._arrivals:
                _, events, targets = seen.expand([source], 0)
                self._arrivals[target] = events[targets.index(target)], seen.states[target]
        return [self._arrivals[number] for number in path if number != START]

    def _is_far(self, number: int) -> bool:
        parents = self._seen.parents
        for _ in range(_DEEPEST_DRAWN):
            number = parents[number]
            if number == START:
                return False
        return True
