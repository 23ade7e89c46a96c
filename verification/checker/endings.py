"""What is wrong, if anything, with the way in which a run stops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from bp import Event, ProgramError, Trace
from bp.lowlevel import BrokenInvariant, Sync
from verification.checker.results import Violation

_BLOCKED_SHOWN = 12


class Inspections(NamedTuple):
    """Which violations are looked for, beyond errors."""

    deadlocks: bool = False
    liveness: bool = False
    hot_program: bool = False
    fairness: str | None = None
    all_violations: bool = False
    only_finite: bool = False
    """Leave out what no finite trace shows: hot cycles, and goals."""


def failure(error: ProgramError, trace: Trace) -> Violation:
    """Return the violation for an error at the end of a trace."""
    kind = "assertion" if isinstance(error.__cause__, AssertionError) else "exception"
    if isinstance(error, BrokenInvariant):
        kind = "invariant"
    error.trace = trace
    return Violation(kind, error.summary, error.source, trace, error=error)


def inspect_end(
    bids: Mapping[str, Sync],
    ended: bool,
    inspections: Inspections,
    trace: Callable[[str], Trace],
    blockers: Callable[[Event], Iterable[str]],
    clean_up: Callable[[], ProgramError | None],
) -> Violation | None:
    """Judge a state in which nothing can be selected. `trace` is given the run's outcome."""
    stuck = not ended and any(bid.request for bid in bids.values())
    outcome = "ended" if ended else "deadlock" if stuck else "finished"
    if stuck and inspections.deadlocks:
        return Violation("deadlock", _describe_deadlock(bids, blockers), None, trace(outcome))
    hot = sorted(name for name, bid in bids.items() if bid.hot)
    if hot and inspections.liveness:
        message = f"the program stops while {', '.join(hot)} is still hot"
        return Violation("hot-termination", message, hot[0], trace(outcome))
    error = clean_up()
    return failure(error, trace(outcome)) if error else None


def _describe_deadlock(bids: Mapping[str, Sync], blockers: Callable[[Event], Iterable[str]]) -> str:
    requests = [(name, event) for name in sorted(bids) for event in bids[name].request]
    lines = ["every request is blocked"]
    for name, event in requests[:_BLOCKED_SHOWN]:
        lines.append(f"  {name} requests {event}, blocked by {', '.join(sorted(blockers(event)))}")
    if len(requests) > _BLOCKED_SHOWN:
        lines.append(f"  and {len(requests) - _BLOCKED_SHOWN} more")
    return "\n".join(lines)
