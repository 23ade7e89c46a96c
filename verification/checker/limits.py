"""The limits of a search, and the reasons that are given when one is reached."""

from __future__ import annotations

import math
import time
from typing import NamedTuple

from bpfiles import MemoryLimit, counted, guard, limited
from bpfiles.work import Budget


class Limits(NamedTuple):
    """Where the search gives up."""

    states: float = math.inf
    depth: float = math.inf
    seconds: float = math.inf
    memory: MemoryLimit | None = None
    is_timed: bool = False
    """Whether the user gave seconds, even infinitely many. If not, each step has a limit."""

    @property
    def too_deep(self) -> str:
        """The reason to give where the depth limit was in the way."""
        return f"stopped at the depth limit of {self.depth:,} events"

    @property
    def too_slow(self) -> str:
        """The reason to give where the time limit was in the way."""
        return f"stopped at the limit of {self.seconds:g} seconds"

    @property
    def too_large(self) -> str:
        """The reason to give where the limit on states was in the way."""
        return f"stopped at the limit of {counted(self.states, 'state')}"

    def enforced(self) -> Budget:
        """Return a `with` block that holds even a single step to the time and the memory."""
        seconds = self.seconds if self.is_timed else None
        is_given = self.memory is not None and not self.memory.is_default
        return limited(seconds, self.memory.megabytes if self.memory and is_given else None)

    def overrun(self, began: float) -> str | None:
        """Return the reason to stop, if memory or the time since `began` has run out."""
        if time.monotonic() - began > self.seconds:
            return self.too_slow
        if self.memory and (reason := self.memory.exceeded()):
            return reason
        reason_to_stop = guard.get()
        return reason_to_stop(0) if reason_to_stop else None


class CutShort(Exception):
    """Time or memory ran out in the work that follows the search. The text is the reason."""


def limits_of(
    max_states: int | None,
    max_depth: int | None,
    max_seconds: float | None,
    max_memory: float | None,
) -> Limits:
    """Return the limits that a user gave."""
    states, depth, seconds = (
        math.inf if limit is None else limit for limit in (max_states, max_depth, max_seconds)
    )
    if not (states >= 0 and depth >= 0 and seconds >= 0):
        raise ValueError("a limit is a number from 0 up, or None")
    # A limit that is in force already takes the place of the default.
    memory = None if max_memory is None and guard.get() else MemoryLimit(max_memory)
    return Limits(states, depth, seconds, memory, max_seconds is not None)
