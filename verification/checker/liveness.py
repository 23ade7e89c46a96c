"""Hot cycles, found through strongly connected components."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Container, Iterator
from typing import Any

from verification.checker.endings import Inspections
from verification.checker.exploration import Exploration
from verification.checker.results import Violation
from verification.checker.space import Step
from verification.checker.threads import is_waiting

_FAIR = ", even under {} fairness"


def fairness_of(cycle: Violation) -> str | None:
    """Return the fairness under which a hot cycle was found, which its message states."""
    for fairness in ("weak", "strong"):
        if cycle.message.endswith(_FAIR.format(fairness)):
            return fairness
    return None


def hot_cycles(
    seen: Exploration, inspections: Inspections, heed_limits: Callable[[], object]
) -> Iterator[Violation]:
    """Yield a lasso for each b-thread that can be hot all round a loop, shortest stem first.

    With `hot_program`, it is enough that in each state of the loop some b-thread is hot.
    """
    hot_states = _hot_states(seen, inspections.hot_program)
    if not hot_states:
        return
    graph = _matrix(seen)
    loops = {name: loop for name in hot_states if (loop := _first_loop(graph, hot_states[name]))}
    if loops and inspections.fairness:
        from verification.checker.fairness import FairLoops

        fair = FairLoops(seen, inspections.fairness == "strong", heed_limits)
        found = {name: way for name in loops if (way := fair.first(hot_states[name]))}
        for name in sorted(found, key=lambda name: (found[name][0], name)):
            yield _lasso(seen, name, *found[name], _FAIR.format(inspections.fairness))
        return
    for name in sorted(loops, key=lambda name: (loops[name][0], name)):
        start = loops[name][0]
        cycle = _shortest_cycle(seen, start, set(loops[name]))
        yield _lasso(seen, name, start, seen.steps_along([start, *cycle]))


def _lasso(seen: Exploration, name: str, start: int, loop: list[Step], note: str = "") -> Violation:
    stem = seen.path_to(start)
    message = f"{name or 'some b-thread'} can stay hot for ever{note}"
    return Violation("hot-cycle", message, name or None, seen.trace(stem, *loop), len(stem) - 2)


def _hot_states(seen: Exploration, whole_program: bool) -> dict[str, list[int]]:
    owners = {
        local.number: "" if whole_program else local.thread.name
        for local in seen.space.threads.locals[1:]
        if is_waiting(local) and local.statement.hot
    }
    if not owners:
        return {}
    hot_locals = set(owners)
    hot_states: dict[str, list[int]] = {}
    for number in range(seen.expanded):
        for name in {owners[local] for local in hot_locals.intersection(seen.states[number][1:])}:
            hot_states.setdefault(name, []).append(number)
    return hot_states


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
