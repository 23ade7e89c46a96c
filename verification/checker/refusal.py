"""The error with which the checker declines to give a verdict."""

from __future__ import annotations

ADVICE = "keep shared state in the context, or derive a fixed object from bp.Constant"
CANNOT_BE_CHECKED = "cannot be checked"
"""Marks a refusal in a reason or a warning. A stored verdict keeps no other sign of one."""


class Refusal(Exception):
    """The program does something under which the search's verdict could not be trusted."""


class Unrepeatable(Refusal):
    """Nor could a plain run be repeated, so there is no counterexample to look for."""


def asks_outside(source: str, deed: str) -> Unrepeatable:
    """Return the refusal of code that reads the clock, files or the like."""
    return Unrepeatable(
        f"{source} {deed}, so it may behave differently on replay; "
        "model the outside world with events or with: yield choose(...)"
    )


def differs_on_replay(source: str, cause: str = "") -> Refusal:
    """Return the refusal of code that did two different things in one state."""
    return Refusal(
        f"{source} behaves differently when it is replayed{cause}; it may depend "
        "only on its arguments, its events, the context and: yield choose(...)"
    )
