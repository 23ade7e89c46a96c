"""A search's own verdict, which no plain run has tested yet.

The checker's entry point.
"""

from __future__ import annotations

import contextlib
import dataclasses
import gc
from collections.abc import Callable, Iterator

from bp import Program
from bpfiles import Budget, LimitReached
from verification.checker.audit.auditor import Auditor
from verification.checker.graph import Exploration, StateGraph
from verification.checker.properties.endings import Inspections
from verification.checker.properties.goals import Goal
from verification.checker.properties.hangs import circular_hangs
from verification.checker.properties.liveness import hot_cycles
from verification.checker.purity.self_test import broken_assumption
from verification.checker.refusal import CANNOT_BE_CHECKED, Refusal, Unrepeatable
from verification.checker.results import CheckResult, Violation
from verification.checker.search import Progress, Search, distinct
from verification.checker.space.outcomes import POINTS_AFTER_FAILURE
from verification.checker.space.state_space import StateSpace

_NOTHING_HAPPENED = (
    "this proves nothing, since no event was ever selected. If the program waits for events from "
    "outside, add a b-thread that requests them"
)


def judge(
    seen: Exploration, search: Search, budget: Budget, inspections: Inspections
) -> CheckResult:
    """Run the search, and ask of its graph what no single path can answer."""
    found: list[Violation] = []
    try:
        for violation in _violations(seen, search, budget, inspections):
            found.append(violation)
            if not inspections.all_violations:
                break
    except LimitReached as limit:
        search.cut_short = str(limit)
    except Refusal as refusal:
        # Only a search that goes on has any by now. One that stops would have reported the first.
        if not (found := found or search.violations()):
            raise
        search.cut_short = f"the rest {CANNOT_BE_CHECKED}: {refusal}"
    cut_short = search.cut_short
    warnings = [_NOTHING_HAPPENED] if not (found or cut_short or seen.targets) else []
    if found and cut_short and inspections.all_violations:
        warnings.append(f"there may be more violations: {cut_short}")
    if found and (source := seen.space.threads.left_unfollowed):
        warnings.append(
            f"there may be more violations: in a step that fails, the choices of {source} "
            f"were followed only up to {POINTS_AFTER_FAILURE:,} points"
        )
    if assumption := broken_assumption():
        warnings.append(f"no states were merged, as this Python fails the test that {assumption}")
    return CheckResult(
        "violated" if found else "incomplete" if cut_short else "holds",
        len(seen.states),
        len(seen.targets),
        found[0] if found else None,
        None if found else cut_short,
        search.witnesses,
        tuple(seen.space.threads.uncaptured),
        warnings=tuple(warnings),
        violations=tuple(distinct(found)),
        can_stop=None if found or cut_short else bool(search.stops),
        still_waiting=() if found or cut_short else _left_at(search.stops, seen),
    )


def _left_at(stops: list[int], seen: Exploration) -> tuple[str, ...]:
    """Return the b-threads that are left in any of these states."""
    left = {local for number in stops for local in seen.states[number][1:]}
    return tuple(sorted({seen.space.threads.locals[local].thread.name for local in left}))


def _violations(
    seen: Exploration, search: Search, budget: Budget, inspections: Inspections
) -> Iterator[Violation]:
    if first := search.run():
        yield first
        yield from search.violations()
    is_whole, recipe = not search.cut_short, seen.space.recipe
    if is_whole:
        yield from circular_hangs(seen, list(search.idle), search.heed_limits)
    if inspections.only_finite:
        return
    for cycle in hot_cycles(seen, inspections, search.heed_limits) if inspections.liveness else ():
        if len(cycle.trace) > budget.depth:
            search.cut_short = budget.too_deep
        else:
            yield cycle
    if not is_whole:
        return
    # A step that fails may have been the one to meet a goal.
    for goal in () if search.failed_steps else recipe.goals:
        if goal.name not in search.witnesses:
            yield Violation("unreachable", f"{goal.name!r} can never happen", goal.name)
    for claim in recipe.possibilities:
        from verification.checker.properties.possibility import find_no_return

        failing = {source for source, _, _ in search.failed_steps}
        if lost := find_no_return(seen, Goal(seen.space, claim), failing, search.heed_limits):
            yield lost


DEFAULT_MAX_STATES = 2_000_000
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def check(
    program: Program,
    *,
    deadlocks: bool = True,
    liveness: bool = True,
    hot_program: bool = False,
    fairness: str | None = None,
    probabilities: bool = False,
    all_violations: bool = False,
    max_states: int | None = DEFAULT_MAX_STATES,
    max_depth: int | None = None,
    max_seconds: float | None = None,
    max_memory: float | None = None,
    graph: bool = False,
    progress: Callable[[Progress], object] | None = None,
) -> CheckResult:
    """Walk every execution of a program, and return `holds` only if all of them were seen.

    `deadlocks=False` leaves out deadlocks and hangs, and `liveness=False` all about hot b-threads.
    With `hot_program`, a cycle is also a violation if different b-threads take turns at being hot.
    With `fairness`, "weak" or "strong", only a cycle that is fair to every event is one.
    `probabilities` works out the chance of each `sometimes`. `all_violations` goes on after the
    first. `graph` keeps the state graph.
    `max_memory` is in megabytes; by default the process may grow by half of the machine's memory.
    """
    require_program(program, "check")
    budget = Budget(max_states, max_seconds, max_memory, depth=max_depth)
    if fairness not in (None, "weak", "strong"):
        raise ValueError(f'fairness is "weak", "strong" or None, not {fairness!r}')
    if not liveness and (hot_program or fairness):
        keyword = "hot_program" if hot_program else "fairness"
        raise ValueError(f"{keyword} is about hot cycles, which liveness=False leaves out")

    def add_extras(result: CheckResult, seen: Exploration, search: Search) -> CheckResult:
        if probabilities:
            result = _with_probabilities(result, seen, search)
        if graph:
            result = dataclasses.replace(result, graph=StateGraph(seen, search.failed_steps))
        return result

    inspections = Inspections(
        deadlocks, liveness, hot_program, fairness, all_violations, hangs=deadlocks
    )
    return search_and_audit(program, budget, inspections, progress, add_extras)


@contextlib.contextmanager
def collecting_seldom() -> Iterator[None]:
    """Collect garbage less often: a search keeps nearly all that it makes."""
    usual = gc.get_threshold()
    if usual[0] == _OBJECTS_BETWEEN_COLLECTIONS:  # Another check has set it, and will put it back.
        yield
        return
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def search_and_audit(
    program: Program,
    budget: Budget,
    inspections: Inspections,
    progress: Callable[[Progress], object] | None,
    study: Callable[[CheckResult, Exploration, Search], CheckResult],
) -> CheckResult:
    """Check a program. `study` sees the search before the audit does, and may add to its result."""
    explorations: list[Exploration] = []
    try:
        with budget:
            return _checked(program, budget, inspections, progress, study, explorations)
    except LimitReached as limit:
        states = sum(len(seen.states) for seen in explorations)
        transitions = sum(len(seen.targets) for seen in explorations)
        return CheckResult("incomplete", states, transitions, reason=str(limit))


def _checked(
    program: Program,
    budget: Budget,
    inspections: Inspections,
    progress: Callable[[Progress], object] | None,
    study: Callable[[CheckResult, Exploration, Search], CheckResult],
    explorations: list[Exploration],
) -> CheckResult:
    """Return the verdict. The search is left in `explorations`, in case a limit interrupts it."""
    with collecting_seldom(), contextlib.ExitStack() as stack:
        try:
            space = stack.enter_context(StateSpace(program))
        except Refusal as refusal:
            return CheckResult("incomplete", 0, reason=f"{CANNOT_BE_CHECKED}: {refusal}")
        seen = Exploration(space)
        explorations.append(seen)
        search = Search(seen, budget, inspections, progress)
        auditor = Auditor(program, space.monitor, inspections, search.report)
        stack.callback(auditor.close)
        try:
            result = study(judge(seen, search, budget, inspections), seen, search)
            if result.violation:
                result = _confirmed(result, auditor)
            elif result:
                if space.recipe.possibilities and (doubts := space.monitor.all_doubts()):
                    # Plain runs of every path would settle the rest, but never ask about a goal.
                    raise Refusal(f"{doubts[0]}, so always_possible cannot be decided")
                result = dataclasses.replace(result, rests_on=tuple(auditor.audit(seen)))
            return result
        except Refusal as refusal:
            is_hopeless = isinstance(refusal, Unrepeatable)
            violation = None if is_hopeless else auditor.hunt(search.suspect_trace(), budget.depth)
            lead = "Plain runs found this; the search was refused" if violation else None
            reason = f"{lead or CANNOT_BE_CHECKED}: {refusal}"
    verdict = "violated" if violation else "incomplete"
    found = (violation,) if violation else ()
    return CheckResult(
        verdict, len(seen.states), len(seen.targets), violation, reason, violations=found
    )


def require_program(program: object, caller: str) -> None:
    """Raise a `TypeError` for anything but a `Program`, with advice for one of BPpy's."""
    if not isinstance(program, Program):
        kind = type(program).__name__
        advice = f"; for BPpy, write: {caller}(bpevo.from_bppy(function))"
        advice *= callable(program) or kind == "BProgram"
        raise TypeError(f"{caller}() takes a bp.Program, not {kind}{advice}")


def _confirmed(result: CheckResult, auditor: Auditor) -> CheckResult:
    """Keep the violations that the auditor confirms. Without the first, there is no verdict."""
    first, *others = result.violations
    auditor.confirm(first)
    kept, warnings = [first], list(result.warnings)
    for violation in others:
        try:
            auditor.confirm(violation)
            kept.append(violation)
        except Refusal as refusal:
            warnings.append(f"one {violation.kind} is left out, as it is not confirmed: {refusal}")
    return dataclasses.replace(result, violations=tuple(kept), warnings=tuple(warnings))


def _with_probabilities(result: CheckResult, seen: Exploration, search: Search) -> CheckResult:
    """Add the probabilities, or a warning that says why there are none."""
    from verification.checker.properties.probabilities import NoProbabilities, find_probabilities

    monitor = seen.space.monitor
    try:
        if search.cut_short or search.failed_steps or seen.expanded < len(seen.states):
            raise NoProbabilities(search.cut_short or "a violation kept the search from its end")
        found = find_probabilities(seen, search.heed_limits)
        for doubt in monitor.all_doubts():  # The audit compares neither weights nor goals.
            raise NoProbabilities(doubt)
        if finding := monitor.left_to_chance():
            raise NoProbabilities(finding)
        warnings: list[str] = []
    except (NoProbabilities, LimitReached) as obstacle:
        found, warnings = {}, [f"there are no probabilities: {obstacle}"]
        if result and isinstance(obstacle, LimitReached):
            result = dataclasses.replace(result, verdict="incomplete", reason=str(obstacle))
    return dataclasses.replace(result, probabilities=found, warnings=(*result.warnings, *warnings))
