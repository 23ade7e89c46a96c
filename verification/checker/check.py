"""The checker's entry point."""

from __future__ import annotations

import math
from collections.abc import Callable

from bp import Program
from verification.checker.exploration import Exploration
from verification.checker.graph import StateGraph
from verification.checker.liveness import find_hot_cycle
from verification.checker.results import CheckResult, Violation
from verification.checker.search import Limits, Progress, Search
from verification.checker.space import StateSpace
from verification.checker.watch import Refusal

DEFAULT_MAX_STATES = 2_000_000


def check(
    program: Program,
    *,
    deadlocks: bool = True,
    liveness: bool = True,
    hot_program: bool = False,
    max_states: int | None = DEFAULT_MAX_STATES,
    max_depth: int | None = None,
    max_seconds: float | None = None,
    graph: bool = False,
    progress: Callable[[Progress], object] | None = None,
) -> CheckResult:
    """Walk every execution of a program, and return `holds` only if all of them were seen.

    `deadlocks` and `liveness` switch those inspections off. With `hot_program`, a cycle is also a
    violation if different b-threads take turns at being hot. `graph` keeps the state graph.
    """
    if not isinstance(program, Program):
        raise TypeError(f"check() takes a bp.Program, not {type(program).__name__}")
    limits = Limits(*(math.inf if n is None else n for n in (max_states, max_depth, max_seconds)))
    if not all(limit >= 0 for limit in limits):
        raise ValueError("a limit is a number from 0 up, or None")
    seen = None
    try:
        with StateSpace(program) as space:
            seen = Exploration(space)
            search = Search(seen, limits, deadlocks, liveness, progress)
            violation = search.run()
            if violation is None and liveness:
                violation = find_hot_cycle(seen, hot_program)
            unmet = [goal.name for goal in space.recipe.goals if goal.name not in search.witnesses]
            if violation is None and unmet and not search.cut_short:
                violation = Violation("unreachable", f"{unmet[0]!r} can never happen", unmet[0])
            return CheckResult(
                "violated" if violation else "incomplete" if search.cut_short else "holds",
                len(seen.states),
                len(seen.targets),
                violation,
                None if violation else search.cut_short,
                search.witnesses,
                tuple(space.threads.uncaptured),
                StateGraph(seen) if graph else None,
            )
    except Refusal as refusal:
        states, transitions = (len(seen.states), len(seen.targets)) if seen else (0, 0)
        return CheckResult(
            "incomplete", states, transitions, reason=f"cannot be checked: {refusal}"
        )
