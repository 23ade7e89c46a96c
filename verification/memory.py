"""The memory limit alone."""

from bpfiles import MemoryLimit, limited
from bpfiles.work import Budget

__all__ = ["MemoryLimit", "memory_limited"]


def memory_limited(megabytes: float | None) -> Budget:
    """Hold the work inside to a limit. `None` is a limit that is in force, or else the default."""
    return limited(None, megabytes)
