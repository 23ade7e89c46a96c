"""Which states can reach which, and with that `always_possible`, which is AG EF in CTL.

A graph is given as two arrays, of its transitions' sources and targets. One breadth-first search
backwards from the states that meet a goal finds all from which it can still be met.

SciPy is imported at first use, since commands that only name a plant would start slower with it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from bp import ProgramError
from verification.checker.graph import Exploration
from verification.checker.properties.answers import Answers
from verification.checker.properties.transitions import Transitions
from verification.checker.space.state_space import Goal
from verification.checker.violations import Violation, failure, no_return


def components(size: int, sources: Any, targets: Any) -> Any:
    """Return a label for each state, the same for those that can reach each other."""
    from scipy.sparse.csgraph import connected_components

    return connected_components(_matrix(size, sources, targets), connection="strong")[1]


def can_reach(size: int, sources: Any, targets: Any, goals: Any) -> Any:
    """Return for each state whether it is one of `goals`, or a path leads from it to one."""
    from scipy.sparse.csgraph import breadth_first_order

    tails = np.concatenate([targets, np.full(len(goals), size)], dtype=np.int32, casting="unsafe")
    heads = np.concatenate([sources, goals], dtype=np.int32, casting="unsafe")
    backwards = _matrix(size + 1, tails, heads)
    found = np.zeros(size + 1, bool)
    found[breadth_first_order(backwards, size, return_predecessors=False)] = True
    return found[:size]


def shortest_way(size: int, sources: Any, targets: Any, start: int, is_last: Any) -> list[int]:
    """Return the edges of a shortest way that ends with one for which `is_last`, or none.

    The edges must be in the order of their sources. Of equally short ways, the earliest is taken.

    >>> sources, targets = np.array([0, 0, 1, 2]), np.array([1, 2, 2, 0])
    >>> shortest_way(3, sources, targets, 0, targets == 0)
    [1, 3]
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order

    offsets = np.searchsorted(sources, np.arange(size + 1, dtype=sources.dtype)).astype(np.int32)
    graph = csr_array((np.ones(len(targets)), targets, offsets), shape=(size, size))
    order, parents = breadth_first_order(graph, start)
    can_end = np.zeros(size, bool)
    can_end[sources[is_last]] = True
    if not can_end[order].any():
        return []
    node = order.item(can_end[order].argmax())
    way = [int(offsets[node] + is_last[offsets[node] : offsets[node + 1]].argmax())]
    while node != start:
        child, node = node, parents.item(node)
        leads_there = targets[offsets[node] : offsets[node + 1]] == child
        way.append(int(offsets[node] + leads_there.argmax()))
    return way[::-1]


def _matrix(size: int, sources: Any, targets: Any) -> Any:
    from scipy.sparse import csr_array

    # This form sums repeated edges, on which SciPy's search could loop for ever.
    ends = np.asarray(sources, np.int32), np.asarray(targets, np.int32)
    return csr_array((np.ones(len(sources), bool), ends), shape=(size, size))


def find_no_return(
    seen: Exploration, goal: Goal, failing: Collection[int], heed_limits: Callable[[], object]
) -> Violation | None:
    """Return a nearest state from which the goal is out of reach, given a whole search.

    `failing` are the states with a step that fails. They get the benefit of the doubt: their
    failure is reported, and may hide other outcomes.
    """
    graph = Transitions(seen, heed_limits)
    answers = Answers(seen, goal, np.arange(graph.size), heed_limits)
    if broken := answers.first_error():
        return failure(broken[1], seen.trace(seen.path_to(broken[0]), outcome="failed"))
    try:
        is_hopeful = answers.meets | graph.with_an_edge(graph.selecting(goal))
    except ProgramError as error:
        assert error.trace is not None
        return failure(error, error.trace)
    is_hopeful[list(failing)] = True
    sources, targets = graph.sources[graph.targets >= 0], graph.targets[graph.targets >= 0]
    hopeful = np.flatnonzero(is_hopeful)
    possible = can_reach(graph.size, sources, targets, hopeful)
    if possible.all():
        if not answers.are_confirmed:
            answers.confirm(_one_in_each_trap(graph.size, sources, targets, hopeful))
        return None
    nearest = int(np.argmin(possible))  # States are numbered breadth first.
    answers.confirm(np.flatnonzero(can_reach(graph.size, targets, sources, [nearest])))
    return no_return(goal.name, seen.trace(seen.path_to(nearest)))


def _one_in_each_trap(size: int, sources: Any, targets: Any, states: Any) -> Any:
    """Return one of some states for each component that no edge leaves. All states reach those."""
    labels = components(size, sources, targets)
    is_left = np.zeros(size, bool)
    is_left[labels[sources[labels[sources] != labels[targets]]]] = True
    trapped = states[~is_left[labels[states]]]
    return trapped[np.unique(labels[trapped], return_index=True)[1]]
