"""The steps from a state, one for each way of choosing."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from verification.checker.refusal import Refusal
from verification.checker.space import State, StateSpace, Step

MOST_REPEATS = 2000
"""How many of a b-thread's ways through one step may lead where another way has led."""


def ways(space: StateSpace, state: State | None) -> tuple[list[Step], bool]:
    """Return the steps from a state, or from the start, and whether every way is among them.

    If not, each transition is still there.
    """
    steps = space.start() if state is None else space.successors(state)
    if not any(choices for _, _, choices in steps):
        return steps, True
    again: Callable[[], list[Step]] = (
        space.begin if state is None else partial(space.successors, state)
    )
    threads = space.threads
    threads.repeats_kept, threads.repeats_dropped = MOST_REPEATS, 0
    try:
        unmerged = again()
    except Refusal:  # Too many, once they are combined with other b-threads' choices.
        return steps, False
    finally:
        threads.repeats_kept = 0
    return (steps, False) if threads.repeats_dropped else (unmerged, True)
