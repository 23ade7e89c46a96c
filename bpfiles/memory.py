"""A limit on this process's memory, so that a search stops before the system stops it."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import time
from numbers import Real
from pathlib import Path
from typing import Any

from bpfiles.errors import InputError, quoted

_MEGABYTE = 2**20
_SECONDS_BETWEEN_LOOKS = 0.02
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class MemoryLimit:
    """The most that the whole process may hold. By default, it may grow by half of the memory."""

    def __init__(self, megabytes: float | None = None) -> None:
        self.is_default = megabytes is None
        if megabytes is None:
            megabytes = (held_bytes() + _allowance()) // _MEGABYTE
        elif not isinstance(megabytes, Real) or not megabytes > 0:
            raise InputError(f"max_memory: expected megabytes above 0, not {quoted(megabytes)}")
        self.megabytes = float(megabytes)
        self._next_look = -math.inf

    def exceeded(self, more_bytes: int = 0) -> str | None:
        """Return the reason to stop, if the process is over the limit or `more_bytes` would be.

        Without `more_bytes` it looks only now and then, so it can be asked at every step.
        """
        if not more_bytes and time.monotonic() < self._next_look:
            return None
        if held_bytes() + more_bytes > self.megabytes * _MEGABYTE:
            return f"stopped at the memory limit of {self.megabytes:,.0f} MB"
        self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
        return None


def held_bytes() -> int:
    """Return how much memory this process holds."""
    return int(_process(os.getpid()).memory_info().rss)


@functools.lru_cache(maxsize=1)
def _process(number: int) -> Any:
    import psutil  # The audit's processes start faster without it.

    return psutil.Process(number)


def _allowance() -> int:
    """Return half of the machine's or the container's memory, or less if that much is not free."""
    import psutil

    machine = psutil.virtual_memory()
    sizes = [machine.total // 2, machine.available * 4 // 5]
    for file in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            sizes.append(int(Path(file).read_text()) // 2)
    return min(sizes)
