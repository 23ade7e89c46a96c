"""Events posted to a run from other threads and from asyncio."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import NamedTuple

from bp.events import Event


class Posted(NamedTuple):
    """An external event that waits its turn."""

    event: Event
    priority: float


class Inbox:
    """A queue that any thread may add to, and that only the run takes from."""

    def __init__(self) -> None:
        self.waiting: list[Posted] = []
        self.stopping = False
        self.wake: Callable[[], object] = lambda: None
        self._lock = threading.Lock()

    def put(self, event: Event, priority: float) -> None:
        """Queue an event and wake the run."""
        with self._lock:
            self.waiting.append(Posted(event, priority))
        self.wake()

    def stop(self) -> None:
        """Ask the run to return once it has nothing left to do."""
        self.stopping = True
        self.wake()

    def take(self, is_blocked: Callable[[Event], bool], above: float | None) -> Event | None:
        """Remove the oldest unblocked event of the highest priority, if that is over `above`."""
        with self._lock:
            waiting = list(self.waiting)
        best: int | None = None
        for index, (event, priority) in enumerate(waiting):
            if (above is None or priority > above) and not is_blocked(event):
                best, above = index, priority
        if best is None:
            return None
        with self._lock:
            return self.waiting.pop(best).event
