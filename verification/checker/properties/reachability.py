"""Which states can reach which, and with that `always_possible`, which is AG EF in CTL.

A graph is given as two arrays, of its transitions' sources and targets. One breadth-first search
backwards from the states that meet a goal finds all from which it can still be met.

SciPy is imported at first use, since commands that only name a plant would start slower with it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bp import ProgramError
from verification.checker.graph import START, Exploration
from verification.checker.space.state_space import Goal
from verification.checker.space.stepping import NO_EVENT
from verification.checker.violations import Violation, failure


def sources_of(offsets: ArrayLike) -> NDArray[np.intp]:
    """Return each transition's source, given where those of each state start."""
    counts = np.diff(offsets)
    return np.repeat(np.arange(len(counts)), counts)


def components(size: int, sources: Any, targets: Any) -> Any:
    """Return a label for each state, the same for those that can reach each other."""
    from scipy.sparse.csgraph import connected_components

    return connected_components(_matrix(size, sources, targets), connection="strong")[1]


def can_reach(size: int, sources: Any, targets: Any, goals: Any) -> Any:
    """Return for each state whether it is one of `goals`, or a path leads from it to one."""
    from scipy.sparse.csgraph import breadth_first_order

    backwards = _matrix(size + 1, np.r_[targets, np.full(len(goals), size)], np.r_[sources, goals])
    found = np.zeros(size + 1, bool)
    found[breadth_first_order(backwards, size, return_predecessors=False)] = True
    return found[:size]


def _matrix(size: int, sources: Any, targets: Any) -> Any:
    from scipy.sparse import csr_array

    # This form sums repeated edges, on which SciPy's search could loop for ever.
    ends = np.asarray(sources, np.int32), np.asarray(targets, np.int32)
    return csr_array((np.ones(len(sources)), ends), shape=(size, size))


def find_no_return(
    seen: Exploration, goal: Goal, failing: Collection[int], heed_limits: Callable[[], object]
) -> Violation | None:
    """Return a nearest state from which the goal is out of reach, given a whole search.

    `failing` are the states with a step that fails. They get the benefit of the doubt: their
    failure is reported, and may hide other outcomes.
    """
    hopeful = [number for number in failing if number != START]
    for number, state in enumerate(seen.states):
        heed_limits()
        last = []
        try:
            is_met = goal.is_met_in(state)
            if goal.is_event:
                for step in seen.steps(number):
                    last = [step]
                    if step[0] != NO_EVENT and goal.is_met_by(step[0]):
                        is_met = True
        except ProgramError as error:
            return failure(error, seen.trace(seen.path_to(number), *last, outcome="failed"))
        if is_met:
            hopeful.append(number)
    possible = can_reach(len(seen.states), sources_of(seen.offsets), seen.targets, hopeful)
    if possible.all():
        return None
    # States are numbered breadth first, so the lowest is a nearest.
    trace = seen.trace(seen.path_to(int(np.argmin(possible))))
    return Violation("no-return", f"{goal.name!r} can no longer happen", goal.name, trace)
