"""Hot cycles, found through strongly connected components. No fairness is assumed."""

from __future__ import annotations

from collections import deque
from collections.abc import Container
from typing import Any

from verification.checker.exploration import Exploration
from verification.checker.results import Violation
from verification.checker.threads import is_waiting


def find_hot_cycle(seen: Exploration, whole_program: bool) -> Violation | None:
    """Return a lasso on whose loop one b-thread is always hot, with the shortest stem.

    With `whole_program`, it is enough that in each state of the loop some b-thread is hot.
    """
    owners = {
        local.number: "" if whole_program else local.thread.name
        for local in seen.space.threads.locals[1:]
        if is_waiting(local) and local.statement.hot
    }
    if not owners:
        return None
    hot_locals = set(owners)
    hot_states: dict[str, list[int]] = {}
    for number in range(seen.expanded):
        for name in {owners[local] for local in hot_locals.intersection(seen.states[number][1:])}:
            hot_states.setdefault(name, []).append(number)
    graph = _matrix(seen)
    loops = [(loop, name) for name in hot_states if (loop := _first_loop(graph, hot_states[name]))]
    if not loops:
        return None
    component, name = min(loops, key=lambda found: (found[0][0], found[1]))
    stem = seen.path_to(component[0])
    trace = seen.trace(stem + _shortest_cycle(seen, component[0], set(component)))
    message = f"{name or 'some b-thread'} can stay hot for ever"
    return Violation("hot-cycle", message, name or None, trace, cycle_start=len(stem) - 2)


def _matrix(seen: Exploration) -> Any:
    import numpy as np  # Loaded only for programs that have hot states.
    from scipy.sparse import csr_array

    offsets = np.full(len(seen.states) + 1, seen.offsets[-1])
    offsets[: len(seen.offsets)] = seen.offsets
    targets = np.array(seen.targets)[: offsets[-1]]
    return csr_array((np.ones(len(targets), bool), targets, offsets), shape=(len(seen.states),) * 2)


def _first_loop(graph: Any, states: list[int]) -> list[int]:
    """Return the looping component among `states` that the search reached first, in order."""
    import numpy as np
    from scipy.sparse.csgraph import connected_components

    numbers = np.array(states)
    part = graph[numbers][:, numbers]
    part.sum_duplicates()  # SciPy's search can loop for ever on repeated edges.
    _, labels = connected_components(part, connection="strong")
    looping = (np.bincount(labels)[labels] > 1) | part.diagonal()
    return numbers[labels == labels[looping.argmax()]].tolist() if looping.any() else []


def _shortest_cycle(seen: Exploration, start: int, inside: Container[int]) -> list[int]:
    """Return the states after `start` on a shortest way back to it."""
    parents: dict[int, int] = {}
    queue = deque([start])
    while start not in parents:
        number = queue.popleft()
        for target in seen.targets[seen.offsets[number] : seen.offsets[number + 1]]:
            if target in inside and target not in parents:
                parents[target] = number
                queue.append(target)
    cycle = [start]
    while parents[cycle[-1]] != start:
        cycle.append(parents[cycle[-1]])
    return cycle[::-1]
