"""The violations that only plants have, in the same words for listed states and for diagrams."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence

from bp import Event, Trace
from verification.checker.violations import Violation

_EVENTS_SHOWN = 6


def goal_out_of_reach(goal: str) -> Violation:
    """Return the violation for a state from which only unsafe ways lead to a goal."""
    message = f"from here, no way that a controller can keep safe leads to {goal!r}"
    return Violation("no-return", message, goal)


def no_way_out(offered: Sequence[Event]) -> Violation:
    """Return the violation for a state in which each event that is offered must be blocked."""
    events = ", ".join(map(str, offered[:_EVENTS_SHOWN]))
    if len(offered) > _EVENTS_SHOWN:
        events += ", ..."
    message = (
        f"whichever event comes next ({events}), a failure or a dead end can follow that no "
        "controller can prevent, and to block them all is a deadlock"
    )
    return Violation("no-way-out", message)


def obstacle_of(violation: Violation, trace: Trace, hopeless: int, starts: int) -> Violation:
    """Return why no controller exists, where `hopeless` of the initial states cannot be saved."""
    message = violation.message
    if hopeless < starts:
        message += (
            f"\n  Control is impossible from {hopeless:,} of the {starts:,} initial states, such "
            "as the one below.\n  It is possible from the others, but no rule can pick the start. "
            "Let the plant start only in those."
        )
    return dataclasses.replace(violation, message=message, trace=trace)


def needless_block_of(event: Event, blockers: Iterable[str], trace: Trace) -> Violation:
    """Return the violation for rules that block an event which the best controller allows."""
    names = sorted(blockers)
    message = f"after this trace, {event} is blocked by {', '.join(names)}, without need"
    return Violation("needless-block", message, names[0], trace)
