"""What long work shares with whoever started it: what it is doing, and whether it may go on."""

from __future__ import annotations

import contextlib
import gc
import inspect
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from numbers import Real

from bpfiles.errors import InputError, quoted
from bpfiles.memory import MemoryLimit
from bpfiles.stacks import outwards
from bpfiles.watchdog import Overrun, Watchdog

STEP_SECONDS = 20.0
"""Where there is no time limit, the longest that one step of a b-thread or a game may take."""

Guard = Callable[[int], str | None]
"""Given the bytes that are about to be taken, returns the reason to stop, if there is one."""

guard: ContextVar[Guard | None] = ContextVar("guard", default=None)


class LimitReached(Exception):
    """Work was cut short by a limit, so it has no result. The message says which limit."""


class _Clock:
    """Seconds that stand still while bpevo compiles, which it does once on each machine."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pauses = 0
        # The seconds left out so far, and the reading if it stands. One value, to need no lock.
        self._state: tuple[float, float | None] = (0.0, None)

    def __call__(self) -> float:
        left_out, standing_at = self._state
        return time.monotonic() - left_out if standing_at is None else standing_at

    @property
    def is_paused(self) -> bool:
        """Whether it stands still."""
        return bool(self._pauses)

    def pause(self) -> None:
        """Stand still until `resume` has been called as often as this."""
        with self._lock:
            self._pauses += 1
            self._state = (0.0, self())
        _tell_observers()

    def resume(self) -> None:
        """Undo one `pause`."""
        with self._lock:
            self._pauses -= 1
            if not self._pauses:
                self._state = (time.monotonic() - self(), None)
        _tell_observers()


clock = _Clock()
"""Call it for the time by which limits are measured."""

_budget: ContextVar[Budget | None] = ContextVar("budget", default=None)


observers: list[Callable[[float, float], None]] = []
"""Each is told the seconds left and the limit in megabytes, whenever other limits come in force."""


def _tell_observers() -> None:
    budget = _budget.get()
    seconds = math.inf if clock.is_paused else seconds_left()
    for observer in observers:
        observer(seconds, budget.megabytes if budget else math.inf)


class Budget:
    """The seconds and megabytes to which a `with` block is held. `limited` makes one."""

    def __init__(self, seconds: float | None, megabytes: float | None, too_slow: str) -> None:
        self._outer_guard, outer = guard.get(), _budget.get()
        self._own_deadline = math.inf if seconds is None else clock() + seconds
        self._too_slow = too_slow
        self.deadline: float = min(self._own_deadline, outer.deadline if outer else math.inf)
        """The `clock()` at which the time of this block, or of one around it, is over."""
        self.is_timed: bool = seconds is not None or bool(outer and outer.is_timed)
        self.megabytes: float = outer.megabytes if outer else math.inf
        """The least limit on memory that was asked for, here or around."""
        self.memory: MemoryLimit | None = None
        if megabytes is not None or not self._outer_guard:
            self.memory = MemoryLimit(megabytes)
        if megabytes is not None:
            self.megabytes = min(self.megabytes, float(megabytes))

    def reason_to_stop(self, more_bytes: int = 0) -> str | None:
        """Return why the work must stop, if it must, given the bytes that it is about to take."""
        if self._watchdog.reason:
            return self._watchdog.reason
        if clock() > self._own_deadline:
            return self._too_slow
        if self.memory and (reason := self.memory.exceeded(more_bytes)):
            return reason
        return self._outer_guard(more_bytes) if self._outer_guard else None

    def __enter__(self) -> Budget:
        # The function with the `with`, whatever context managers stand between.
        owner = next(
            frame
            for frame in outwards(sys._getframe(1))
            if frame.f_globals.get("__name__") != "contextlib"
            and not frame.f_code.co_flags & inspect.CO_GENERATOR
        )
        step_seconds = math.inf if self.is_timed else STEP_SECONDS
        self._watchdog: Watchdog = Watchdog(self.reason_to_stop, step_seconds, owner)
        self._watchdog.start()
        self._tokens = guard.set(self.reason_to_stop), _budget.set(self)
        _tell_observers()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self._watchdog.stop()
        finally:
            guard.reset(self._tokens[0])
            _budget.reset(self._tokens[1])
            _tell_observers()
        is_ctrl_c = isinstance(error, KeyboardInterrupt) and not isinstance(error, Overrun)
        # Code that caught the interruption went on as it never would, so its result is void.
        if self._watchdog.has_interrupted and not is_ctrl_c:
            raise LimitReached(self._watchdog.reason) from None


def limited(
    seconds: float | None = None, megabytes: float | None = None, too_slow: str | None = None
) -> Budget:
    """Hold all the work of a `with` block to a time, and the whole process to so much memory.

    Once either is over, `ask_to_go_on` raises `LimitReached`. Work that does not ask is
    interrupted, and the `with` statement raises it. The limits of outer blocks stay in force;
    where there are none, memory has its default limit. `too_slow` replaces the usual reason.
    """
    if seconds is not None:
        if not isinstance(seconds, Real) or not seconds >= 0:
            raise InputError(f"max_seconds: expected seconds from 0 up, not {quoted(seconds)}")
        seconds = float(seconds)
        too_slow = too_slow or f"stopped at the limit of {seconds:g} seconds"
    return Budget(seconds, megabytes, too_slow or "")


def seconds_left() -> float:
    """Return how long the present work may still take, which is `math.inf` without a limit."""
    budget = _budget.get()
    return max(budget.deadline - clock(), 0.0) if budget else math.inf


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
