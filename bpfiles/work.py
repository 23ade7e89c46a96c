"""What long work shares with whoever started it: what it is doing, and whether it may go on."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass

Guard = Callable[[int], str | None]
"""Given the bytes that are about to be taken, returns the reason to stop, if there is one."""

guard: ContextVar[Guard | None] = ContextVar("guard", default=None)


class LimitReached(Exception):
    """Work was cut short by a limit, so it has no result. The message says which limit."""


@contextlib.contextmanager
def guarded(reason_to_stop: Guard) -> Iterator[None]:
    """Let the work inside go on only while `reason_to_stop` gives none."""
    token = guard.set(reason_to_stop)
    try:
        yield
    finally:
        guard.reset(token)


@contextlib.contextmanager
def whole_or_not_at_all() -> Iterator[None]:
    """Raise `LimitReached` if the guard stopped any work inside, even work that then made do."""
    outer, reasons = guard.get(), list[str]()

    def reason_to_stop(more_bytes: int) -> str | None:
        if not reasons and outer and (reason := outer(more_bytes)):
            reasons.append(reason)
        return reasons[0] if reasons else None

    with guarded(reason_to_stop):
        yield
    if reasons:
        raise LimitReached(reasons[0])


def ask_to_go_on(more_bytes: int = 0) -> None:
    """Raise `LimitReached` if the present guard says to stop."""
    if (reason_to_stop := guard.get()) and (reason := reason_to_stop(more_bytes)):
        raise LimitReached(reason)


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Look for no garbage during work that makes many objects and drops few cycles."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@dataclass(eq=False)
class Activity:
    """A step of the work, and how many of its `unit` it has done."""

    name: str
    count: int = 0
    unit: str = ""

    def __str__(self) -> str:
        # A unit is a plural such as `states`, or a phrase such as `of 200 games`.
        unit = self.unit.removesuffix("s") if self.count == 1 and self.unit.isalpha() else self.unit
        return f"{self.name}: {self.count:,} {unit}" if self.count else self.name


activities: list[Activity] = []
"""The steps that are under way, the innermost last. The command line shows them."""


@contextlib.contextmanager
def activity(name: str) -> Iterator[None]:
    """Announce a step for as long as it lasts."""
    activities.append(step := Activity(name))
    try:
        yield
    finally:
        activities.remove(step)


def note_progress(count: int, unit: str) -> None:
    """Say how far the innermost step has come."""
    for step in activities[-1:]:
        step.count, step.unit = count, unit
