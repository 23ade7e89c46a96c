"""The checker's entry point."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable
from functools import partial

from bp import Program
from verification.checker.audit.auditor import Auditor
from verification.checker.audit.processes import OutOfTime
from verification.checker.endings import Inspections
from verification.checker.exploration import Exploration
from verification.checker.graph import StateGraph
from verification.checker.liveness import find_hot_cycle
from verification.checker.refusal import Refusal, Unrepeatable
from verification.checker.results import CheckResult, Violation
from verification.checker.search import Limits, Progress, Search
from verification.checker.self_test import broken_assumption
from verification.checker.space import StateSpace

DEFAULT_MAX_STATES = 2_000_000
_NOTHING_HAPPENED = (
    "this proves nothing, since no event was ever selected. If the program waits for events from "
    "outside, add a b-thread that requests them"
)


def check(
    program: Program,
    *,
    deadlocks: bool = True,
    liveness: bool = True,
    hot_program: bool = False,
    max_states: int | None = DEFAULT_MAX_STATES,
    max_depth: int | None = None,
    max_seconds: float | None = None,
    max_memory: float | None = None,
    graph: bool = False,
    progress: Callable[[Progress], object] | None = None,
) -> CheckResult:
    """Walk every execution of a program, and return `holds` only if all of them were seen.

    `deadlocks` and `liveness` switch those inspections off. With `hot_program`, a cycle is also a
    violation if different b-threads take turns at being hot. `graph` keeps the state graph.
    `max_memory` is in megabytes; by default the process may grow by half of the machine's memory.
    """
    from verification.memory import MemoryLimit  # The audit's processes start faster without it.

    if not isinstance(program, Program):
        raise TypeError(f"check() takes a bp.Program, not {type(program).__name__}")
    states, depth, seconds = (
        math.inf if limit is None else limit for limit in (max_states, max_depth, max_seconds)
    )
    if not (states >= 0 and depth >= 0 and seconds >= 0):
        raise ValueError("a limit is a number from 0 up, or None")
    limits = Limits(states, depth, seconds, MemoryLimit(max_memory))
    inspections = Inspections(deadlocks, liveness, hot_program)
    deadline = time.monotonic() + seconds
    with contextlib.ExitStack() as stack:
        try:
            space = stack.enter_context(StateSpace(program))
        except Refusal as refusal:
            return CheckResult("incomplete", 0, reason=f"cannot be checked: {refusal}")
        seen = Exploration(space)
        search = Search(seen, limits, inspections, progress)
        auditor = Auditor(program, space.monitor, inspections, deadline, search.report)
        stack.callback(auditor.close)
        try:
            result = _searched(seen, search, limits, inspections)
            if graph:
                result = dataclasses.replace(result, graph=StateGraph(seen, search.failed_steps))
            if result.violation:
                auditor.confirm(result.violation)
            elif result:
                recheck = partial(
                    _fault, limits=limits._replace(memory=None), inspections=inspections
                )
                result = dataclasses.replace(result, rests_on=tuple(auditor.audit(seen, recheck)))
            return result
        except OutOfTime:
            violation, reason = None, f"{limits.too_slow}, during the audit on the plain runtime"
        except Refusal as refusal:
            is_hopeless = isinstance(refusal, Unrepeatable)
            violation = None if is_hopeless else auditor.hunt(search.suspect_trace(), depth)
            lead = "Plain runs found this; the search was refused" if violation else None
            reason = f"{lead or 'cannot be checked'}: {refusal}"
    verdict = "violated" if violation else "incomplete"
    return CheckResult(verdict, len(seen.states), len(seen.targets), violation, reason)


def _searched(
    seen: Exploration, search: Search, limits: Limits, inspections: Inspections
) -> CheckResult:
    """Return the search's own verdict, which no plain run has tested yet."""
    violation, cut_short = search.run(), search.cut_short
    if violation is None and inspections.liveness:
        violation = find_hot_cycle(seen, inspections.hot_program)
        if violation and len(violation.trace) > limits.depth:
            violation, cut_short = None, limits.too_deep
    unmet = [goal.name for goal in seen.space.recipe.goals if goal.name not in search.witnesses]
    if violation is None and unmet and not cut_short:
        violation = Violation("unreachable", f"{unmet[0]!r} can never happen", unmet[0])
    warnings = [_NOTHING_HAPPENED] if not (violation or cut_short or seen.targets) else []
    if assumption := broken_assumption():
        warnings.append(f"no states were merged, as this Python fails the test that {assumption}")
    return CheckResult(
        "violated" if violation else "incomplete" if cut_short else "holds",
        len(seen.states),
        len(seen.targets),
        violation,
        None if violation else cut_short,
        search.witnesses,
        tuple(seen.space.threads.uncaptured),
        warnings=tuple(warnings),
    )


def _fault(program: Program, limits: Limits, inspections: Inspections) -> str | None:
    """Search again, in another process, and return why the program does not hold there."""
    try:
        with StateSpace(program) as space:
            seen = Exploration(space)
            result = _searched(seen, Search(seen, limits, inspections), limits, inspections)
    except Refusal as refusal:
        return str(refusal)
    return result.violation.message if result.violation else result.reason
