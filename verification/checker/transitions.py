"""The transitions of an exploration with their events, and ways to walk them in bulk."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from bp import Event
from verification.checker.exploration import Exploration
from verification.checker.space import NO_EVENT

UNSEEN = -1
"""The target of a step that fails, or whose state a limit has kept out."""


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
                is_state = isinstance(target, tuple)
                targets.append(seen.numbers.get(target, UNSEEN) if is_state else UNSEEN)  # type: ignore[arg-type]
            offsets.append(len(targets))
        self.offsets = offsets
        self.sources = sources_of(offsets)
        self.events = np.array(events, np.int64)
        self.targets = np.array(targets, np.int64)
        first: dict[Event, int] = {}
        alike = [first.setdefault(event, n) for n, event in enumerate(seen.space.events)]
        self.classes = np.where(self.events == NO_EVENT, len(alike), np.array([*alike, 0])[events])
        """One number for events that are equal, as with data 1 and True: to a run they are one."""


def sources_of(offsets: Any) -> Any:
    """Return each transition's source, given where those of each state start."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def components(size: int, sources: Any, targets: Any) -> Any:
    """Return a label for each state, the same for those that can reach each other."""
    return connected_components(_matrix(size, sources, targets), connection="strong")[1]


def can_reach(size: int, sources: Any, targets: Any, goals: Any) -> Any:
    """Return for each state whether it is one of `goals`, or a path leads from it to one."""
    backwards = _matrix(size + 1, np.r_[targets, np.full(len(goals), size)], np.r_[sources, goals])
    found = np.zeros(size + 1, bool)
    found[breadth_first_order(backwards, size, return_predecessors=False)] = True
    return found[:size]


def _matrix(size: int, sources: Any, targets: Any) -> Any:
    # This form sums repeated edges, on which SciPy's search could loop for ever.
    ends = np.asarray(sources, np.int32), np.asarray(targets, np.int32)
    return csr_array((np.ones(len(sources)), ends), shape=(size, size))
