"""Observing a run."""

from __future__ import annotations

from collections.abc import Callable

from bp.events import Event
from bp.trace import Trace


class Listener:
    """Override the calls that you need. A plain function of one event also works as a listener."""

    def thread_started(self, name: str) -> None:
        """A b-thread or live copy is about to run for the first time."""

    def thread_ended(self, name: str) -> None:
        """A b-thread returned, was interrupted or lost its context."""

    def selected(self, event: Event) -> None:
        """An event was selected. Its effects have not run yet."""

    def closed(self, trace: Trace) -> None:
        """The run is over."""


class _EventListener(Listener):
    def __init__(self, function: Callable[[Event], object]) -> None:
        self._function = function

    def selected(self, event: Event) -> None:
        self._function(event)


def as_listener(listener: Listener | Callable[[Event], object]) -> Listener:
    """Accept a listener, or a function to call with each selected event."""
    return listener if isinstance(listener, Listener) else _EventListener(listener)
