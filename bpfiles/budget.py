"""The budget of long work, in states, seconds and memory, and the progress that it reports.

Each search counts its own states, so it is handed a `Budget`. Time and memory are shared by all
the work inside a `with budget:` block, so any code can ask about them with `ask_to_go_on`. That
lets a search stop in good order. Work that never asks is interrupted by a `Watchdog`.
"""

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
from pathlib import Path
from types import FrameType

from bpfiles.errors import InputError, counted, quoted
from bpfiles.watchdog import Overrun, Watchdog, held_bytes, outwards

STEP_SECONDS = 20.0
"""Where there is no time limit, the longest that one step of a b-thread or a game may take."""
_MEGABYTE = 2**20
_SECONDS_BETWEEN_MEMORY_LOOKS = 0.02
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class LimitReached(Exception):
    """Work was cut short by a limit, so it has no result. The message says which limit."""

    def __str__(self) -> str:
        # A search is whole if it has no reason to give, so a reason must never be empty.
        return super().__str__() or "stopped at a limit"


class Budget:
    """How many states, seconds and megabytes some work may take. `None` sets no limit.

    `with budget:` holds the block to the seconds, and the whole process to the megabytes. The
    budgets of outer blocks stay in force. The outermost has `default_megabytes` unless it says.

    >>> with Budget(states=100, seconds=60) as budget:
    ...     for states in range(1000):
    ...         budget.spend(states)
    Traceback (most recent call last):
    bpfiles.budget.LimitReached: stopped at the limit of 100 states

    `depth` bounds the events on a path. `too_slow` replaces the usual reason for the time limit.
    `stop_if` returns any further reason to stop, and is also called from the watchdog's thread.
    With `all_or_nothing`, the block raises `LimitReached` if any work inside was told to stop,
    even work that then made do with less.
    """

    def __init__(
        self,
        states: float | None = None,
        seconds: float | None = None,
        megabytes: float | None = None,
        *,
        depth: float | None = None,
        too_slow: str | None = None,
        stop_if: Callable[[], str | None] | None = None,
        all_or_nothing: bool = False,
    ) -> None:
        self.states = _limit(states, "max_states", "a number")
        self.depth = _limit(depth, "max_depth", "a number")
        self.seconds = float(_limit(seconds, "max_seconds", "seconds"))
        self.is_timed = seconds is not None
        """Whether seconds were given, even infinitely many. If not, each step has a limit."""
        if megabytes is not None and not (isinstance(megabytes, Real) and megabytes > 0):
            raise InputError(f"max_memory: expected megabytes above 0, not {quoted(megabytes)}")
        self.megabytes = None if megabytes is None else float(megabytes)
        self.too_slow = too_slow or f"stopped at the limit of {self.seconds:g} seconds"
        self.stop_if = stop_if
        self.all_or_nothing = all_or_nothing

    @property
    def too_large(self) -> str:
        """The reason to give where the limit on states was in the way."""
        return f"stopped at the limit of {counted(self.states, 'state')}"

    @property
    def too_deep(self) -> str:
        """The reason to give where the depth limit was in the way."""
        return f"stopped at the depth limit of {self.depth:,} events"

    def spend(self, states: int) -> None:
        """Note how many states a search has seen, and raise `LimitReached` if it must stop."""
        if states > self.states:
            raise LimitReached(self.too_large)
        ask_to_go_on()
        note_progress(states, "states")

    def __enter__(self) -> Budget:
        block = _Block(self, _innermost.get(), _owner_of_with(sys._getframe(1)))
        block.watchdog.start()
        _innermost.set(block)
        _tell_observers()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # Ctrl-C can keep an inner block from closing, so the innermost need not be ours.
        block = next(block for block in _open_blocks() if block.budget is self)
        try:
            block.watchdog.stop()
        finally:
            _innermost.set(block.outer)
            _tell_observers()
        is_ctrl_c = isinstance(error, KeyboardInterrupt) and not isinstance(error, Overrun)
        # Code that caught the interruption went on as it never would, so its result is void.
        if block.watchdog.has_interrupted and not is_ctrl_c:
            raise LimitReached(block.watchdog.reason) from None
        if block.lasting_reason and error is None:
            raise LimitReached(block.lasting_reason)


def _limit(given: float | None, name: str, expected: str) -> float:
    if given is None:
        return math.inf
    if not (isinstance(given, Real) and given >= 0):
        raise InputError(f"{name}: expected {expected} from 0 up, not {quoted(given)}")
    return given


def reason_to_stop(more_bytes: int = 0) -> str | None:
    """Return why the present work must stop, if it must, given the bytes that it will now take."""
    block = _innermost.get()
    return block.reason_to_stop(more_bytes) if block else None


def ask_to_go_on(more_bytes: int = 0) -> None:
    """Raise `LimitReached` if there is a `reason_to_stop`. It is cheap enough for every state."""
    if reason := reason_to_stop(more_bytes):
        raise LimitReached(reason)


def seconds_left() -> float:
    """Return how long the present work may still take, which is `math.inf` without a limit."""
    deadline = min((block.deadline for block in _open_blocks()), default=math.inf)
    return max(deadline - clock(), 0.0)


def out_of_time(during: str) -> LimitReached:
    """Return the error for a wait that took all the `seconds_left`, naming the nearest limit."""
    nearest = min(_open_blocks(), key=lambda block: block.deadline)
    return LimitReached(f"{nearest.budget.too_slow}, during {during}")


def default_megabytes() -> float:
    """Return the memory limit where none is given: what the process holds, and room to grow.

    The room is half of the machine's or the container's memory, or less if that much is not free.
    """
    import psutil  # The audit's processes start faster without it.

    machine = psutil.virtual_memory()
    rooms = [machine.total // 2, machine.available * 4 // 5]
    for file in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            rooms.append(int(Path(file).read_text()) // 2)
    return float((held_bytes() + min(rooms)) // _MEGABYTE)


class _Block:
    """One `with budget:` block that is under way."""

    def __init__(self, budget: Budget, outer: _Block | None, owner: FrameType) -> None:
        self.budget, self.outer = budget, outer
        self.deadline = clock() + budget.seconds
        self.is_timed: bool = budget.is_timed or (outer is not None and outer.is_timed)
        self.lasting_reason: str | None = None
        """Under `all_or_nothing`, the first reason that was given."""
        self._megabytes = budget.megabytes
        if self._megabytes is None and outer is None:
            self._megabytes = default_megabytes()
        self._next_memory_look = -math.inf
        step_seconds = math.inf if self.is_timed else STEP_SECONDS
        self.watchdog: Watchdog = Watchdog(self.reason_to_stop, step_seconds, owner)

    def reason_to_stop(self, more_bytes: int = 0) -> str | None:
        """Return this block's reason, or else that of a block around it."""
        reason = self.lasting_reason or self._own_reason(more_bytes)
        if not reason and self.outer:
            reason = self.outer.reason_to_stop(more_bytes)
        if reason and self.budget.all_or_nothing:
            self.lasting_reason = reason
        return reason

    def _own_reason(self, more_bytes: int) -> str | None:
        if self.watchdog.reason:
            return self.watchdog.reason
        if clock() > self.deadline:
            return self.budget.too_slow
        if self._is_memory_full(more_bytes):
            return f"stopped at the memory limit of {self._megabytes:,.0f} MB"
        return self.budget.stop_if() if self.budget.stop_if else None

    def _is_memory_full(self, more_bytes: int) -> bool:
        if self._megabytes is None:
            return False
        # Asking the system is slow, so without a request it is asked only now and then.
        if not more_bytes and time.monotonic() < self._next_memory_look:
            return False
        if held_bytes() + more_bytes > self._megabytes * _MEGABYTE:
            return True
        self._next_memory_look = time.monotonic() + _SECONDS_BETWEEN_MEMORY_LOOKS
        return False


_innermost: ContextVar[_Block | None] = ContextVar("budget", default=None)


def _open_blocks() -> Iterator[_Block]:
    block = _innermost.get()
    while block:
        yield block
        block = block.outer


def _owner_of_with(caller: FrameType) -> FrameType:
    """Return the function with the `with` statement, whatever context managers stand between."""
    return next(
        frame
        for frame in outwards(caller)
        if frame.f_globals.get("__name__") != "contextlib"
        and not frame.f_code.co_flags & inspect.CO_GENERATOR
    )


observers: list[Callable[[float, float], None]] = []
"""Each is told the seconds left and the limit in megabytes, whenever other limits come in force."""


def _tell_observers() -> None:
    seconds = math.inf if clock.is_paused else seconds_left()
    limits = [block.budget.megabytes or math.inf for block in _open_blocks()]
    for observer in observers:
        observer(seconds, min(limits, default=math.inf))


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
        if not self.count:
            return self.name
        # A unit is a plural such as `states`, or a phrase such as `of 200 games`.
        unit = self.unit
        if self.count == 1 and unit.isalpha():
            unit = unit.removesuffix("s")
        return f"{self.name}: {self.count:,} {unit}"


activities: list[Activity] = []
"""The steps that are under way, the innermost last. The command line shows them."""


@contextlib.contextmanager
def activity(name: str) -> Iterator[None]:
    """Announce a step for as long as it lasts."""
    step = Activity(name)
    activities.append(step)
    try:
        yield
    finally:
        activities.remove(step)


def note_progress(count: int, unit: str) -> None:
    """Say how far the innermost step has come."""
    for step in activities[-1:]:  # A slice, since another thread may end the last step.
        step.count, step.unit = count, unit
