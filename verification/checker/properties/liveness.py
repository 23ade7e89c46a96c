"""Hot b-threads that never get on: in a loop, or where only the environment can act.

The counterexample of a hot cycle is a lasso: a stem from the start, and then a loop. A hot
b-thread in a run that has to stop is found by the search itself.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from verification.checker.graph import Exploration
from verification.checker.properties.loops import FairLoops
from verification.checker.properties.transitions import Mask, Transitions
from verification.checker.space.threads import is_waiting
from verification.checker.violations import Inspections, Violation, hot_at_rest, hot_cycle


def hot_rests(graph: Transitions) -> Iterator[Violation]:
    """Yield for each b-thread a nearest state in which it is hot, and a run may end."""
    seen = graph.seen
    if not graph.is_at_rest.any():
        return
    found = (hot & graph.is_at_rest for _, hot in _hot_states(seen))
    # States are numbered breadth first, so the lowest is a nearest.
    for number in sorted({int(rests.argmax()) for rests in found if rests.any()}):
        hot = [name for name, bid in seen.space.bids(seen.states[number]).items() if bid.hot]
        yield hot_at_rest(hot, seen.trace(seen.path_to(number), outcome="stopped"))


def hot_cycles(graph: Transitions, inspections: Inspections) -> Iterator[Violation]:
    """Yield a lasso for each b-thread that can be hot all round a loop, shortest stem first.

    With `hot_program`, it is enough that in each state of the loop some b-thread is hot.
    """
    seen, fairness = graph.seen, inspections.fairness
    hot_states = dict(_hot_states(seen))
    if inspections.hot_program and hot_states:
        hot_states = {"": np.logical_or.reduce(list(hot_states.values()))}

    def loops_of(name: str) -> FairLoops:
        # A state in which the b-thread is not hot then has no way on, so no loop passes it.
        return FairLoops(graph, hot_states[name][graph.sources], fairness)

    # Only the first state of each is kept, since the edges of all would take much memory.
    starts = {}
    for name in hot_states:
        if len(edges := loops_of(name).edges):
            starts[name] = graph.sources.item(edges[0])
    for name in sorted(starts, key=lambda name: (starts[name], name)):
        stem, loop = seen.path_to(starts[name]), loops_of(name).loop(starts[name])
        trace = seen.trace(stem, *graph.steps(loop))
        yield hot_cycle(name or None, trace, len(stem) - 2, fairness)


def _hot_states(seen: Exploration) -> Iterator[tuple[str, Mask]]:
    """Yield each b-thread that has a hot bid, with the states in which it makes one."""
    states = seen.space.threads.locals
    hot = [local for local in states[1:] if is_waiting(local) and local.statement.hot]
    is_hot = np.zeros(len(states), bool)
    is_hot[[local.number for local in hot]] = True
    for name in sorted({local.thread.name for local in hot}):
        yield name, is_hot[seen.thread_column(name)]
