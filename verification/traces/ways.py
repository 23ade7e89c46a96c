"""The steps from a state, one for each way of choosing."""

from __future__ import annotations

from verification.checker.space import State, StateSpace, Step

MOST_REPEATS = 2000
"""How many of a b-thread's ways of choosing in one step may repeat another's result."""


def ways(space: StateSpace, state: State | None) -> tuple[list[Step], bool]:
    """Return the steps from a state, or from the start, and whether every way is among them.

    If not, each transition is still there.
    """
    steps = space.start() if state is None else space.successors(state)
    if not any(choices for _, _, choices in steps):
        return steps, True
    unmerged, is_whole = space.unmerged_steps(state, MOST_REPEATS)
    return unmerged if is_whole else steps, is_whole
