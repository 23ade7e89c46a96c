"""The steps from a state, one for each way of choosing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import partial

from verification.checker.outcomes import POINTS_AFTER_FAILURE
from verification.checker.refusal import Refusal
from verification.checker.space import State, StateSpace, Step
from verification.checker.threads import Threads, is_waiting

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


class Failures:
    """Makes a search try the other options after one has failed, which it does only so far."""

    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        threads.goes_on = True
        self._choosing: Counter[str] = Counter()
        self._counted = 0

    def require_whole(self, steps: list[Step]) -> None:
        """Refuse the steps from a state if a failure among them may have hidden others."""
        failing = [picked for _, target, picked in steps if not isinstance(target, tuple)]
        if not any(failing):
            return
        added = self._threads.locals[self._counted :]
        self._counted += len(added)
        self._choosing.update(one.thread.name for one in added if one and not is_waiting(one))
        for name in sorted({choice[0] for picked in failing for choice in picked}):
            if len(steps) + self._choosing[name] > POINTS_AFTER_FAILURE:
                raise Refusal(f"b-thread {name} has too many ways to choose in a step that fails")
