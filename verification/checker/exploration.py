"""The part of a state space that has been seen, and the traces through it."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from itertools import pairwise

from bp import Trace
from bp.trace import Choice
from verification.checker.space import NO_EVENT, State, StateSpace, Step

START = -1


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

    @property
    def expanded(self) -> int:
        """How many states have had all their steps recorded."""
        return len(self.offsets) - 1

    def steps(self, number: int) -> list[Step]:
        """Return the steps from a state, or from `START`."""
        return self.space.start() if number == START else self.space.successors(self.states[number])

    def path_to(self, number: int) -> list[int]:
        """Return a shortest path from `START` to a state."""
        path = [number]
        while path[-1] != START:
            path.append(self.parents[path[-1]])
        return path[::-1]

    def trace(self, path: Sequence[int], *last: Step, outcome: str = "running") -> Trace:
        """Return the trace along a path, followed by any further step."""
        steps = [
            next(step for step in self.steps(source) if step[1] == self.states[target])
            for source, target in pairwise(path)
        ]
        events, choices = [], []
        for event, _, picked in (*steps, *last):
            if event != NO_EVENT:
                events.append(self.space.events[event])
            choices += [Choice(len(events), *choice) for choice in picked]
        return Trace(events, choices, outcome=outcome)
