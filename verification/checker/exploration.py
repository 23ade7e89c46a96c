"""The part of a state space that has been seen, and the traces through it."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from itertools import pairwise

from bp import Trace
from verification.checker.outcomes import trace_of
from verification.checker.space import NO_EVENT, State, StateSpace, Step

START = -1
_REPEATS_KEPT = 200


class Exploration:
    """States in the order found. Those of state `n` lead to `targets[offsets[n]:offsets[n + 1]]`.

    Events are not stored: for the few steps in a trace, the space is simply asked again.
    """

    def __init__(self, space: StateSpace) -> None:
        self.space = space
        self.states: list[State] = []
        self.numbers: dict[State, int] = {}
        self.parents = array("i")
        self.offsets = array("q", [0])
        self.targets = array("i")
        self.costly = array("i")
        """The states from which the program's code really ran, since no cache had the step."""

    @property
    def expanded(self) -> int:
        """How many states have had all their steps recorded."""
        return len(self.offsets) - 1

    def steps(self, number: int) -> list[Step]:
        """Return the steps from a state, or from `START`."""
        return self.space.start() if number == START else self.space.successors(self.states[number])

    def unmerged_steps(self, number: int) -> tuple[list[Step], bool]:
        """Like `steps`, with the choices that lead to the same state too, and whether all fit."""
        state = None if number == START else self.states[number]
        return self.space.unmerged_steps(state, _REPEATS_KEPT)

    def path_to(self, number: int) -> list[int]:
        """Return a shortest path from `START` to a state."""
        path = [number]
        while path[-1] != START:
            path.append(self.parents[path[-1]])
        return path[::-1]

    def steps_along(self, path: Sequence[int]) -> list[Step]:
        """Return a step from each state of a path to the next."""
        return [
            next(step for step in self.steps(source) if step[1] == self.states[target])
            for source, target in pairwise(path)
        ]

    def trace(self, path: Sequence[int], *last: Step, outcome: str = "running") -> Trace:
        """Return the trace along a path, followed by any further step."""
        events, steps = self.space.events, (*self.steps_along(path), *last)
        return trace_of(
            [(None if n == NO_EVENT else events[n], picked) for n, _, picked in steps], outcome
        )
