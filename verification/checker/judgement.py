"""A search's own verdict, which no plain run has tested yet."""

from __future__ import annotations

from collections.abc import Iterator

from verification.checker.endings import Inspections
from verification.checker.exploration import Exploration
from verification.checker.findings import distinct
from verification.checker.goals import Goal
from verification.checker.hangs import circular_hangs
from verification.checker.limits import CutShort, Limits
from verification.checker.liveness import hot_cycles
from verification.checker.outcomes import POINTS_AFTER_FAILURE
from verification.checker.refusal import CANNOT_BE_CHECKED, Refusal
from verification.checker.results import CheckResult, Violation
from verification.checker.search import Search
from verification.checker.self_test import broken_assumption

_NOTHING_HAPPENED = (
    "this proves nothing, since no event was ever selected. If the program waits for events from "
    "outside, add a b-thread that requests them"
)


def judge(
    seen: Exploration, search: Search, limits: Limits, inspections: Inspections
) -> CheckResult:
    """Run the search, and ask of its graph what no single path can answer."""
    found: list[Violation] = []
    try:
        for violation in _violations(seen, search, limits, inspections):
            found.append(violation)
            if not inspections.all_violations:
                break
    except CutShort as limit:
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
    seen: Exploration, search: Search, limits: Limits, inspections: Inspections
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
        if len(cycle.trace) > limits.depth:
            search.cut_short = limits.too_deep
        else:
            yield cycle
    if not is_whole:
        return
    # A step that fails may have been the one to meet a goal.
    for goal in () if search.failed_steps else recipe.goals:
        if goal.name not in search.witnesses:
            yield Violation("unreachable", f"{goal.name!r} can never happen", goal.name)
    for claim in recipe.possibilities:
        from verification.checker.possibility import find_no_return  # It loads SciPy.

        failing = {source for source, _, _ in search.failed_steps}
        if lost := find_no_return(seen, Goal(seen.space, claim), failing, search.heed_limits):
            yield lost
