"""`always_possible`: the first state from which no path meets a goal any more."""

from __future__ import annotations

from collections.abc import Callable, Collection

import numpy as np

from bp import ProgramError
from verification.checker.graph import START, Exploration, can_reach, sources_of
from verification.checker.properties.endings import failure
from verification.checker.properties.goals import Goal
from verification.checker.results import Violation
from verification.checker.space.state_space import NO_EVENT


def find_no_return(
    seen: Exploration, goal: Goal, failing: Collection[int], heed_limits: Callable[[], object]
) -> Violation | None:
    """Judge a search that no limit has cut short. `failing` are the states with a step that fails.

    Those get the benefit of the doubt: their failure is reported, and may hide other outcomes.
    """
    hopeful = [number for number in failing if number != START]
    for number, state in enumerate(seen.states):
        heed_limits()
        last = []
        try:
            is_met = goal.is_met_in(state)
            for step in seen.steps(number) if goal.is_event else ():
                last = [step]
                is_met |= step[0] != NO_EVENT and goal.is_met_by(step[0])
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
