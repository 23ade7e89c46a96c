"""Ctrl-C and SIGTERM during a run, and what the user is told of its folder."""

from __future__ import annotations

import _thread
import contextlib
import signal
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bpevo.experiments.folder import CHAMPION, CHECKPOINT

_REMINDER_SECONDS = 0.1


class Interrupted(KeyboardInterrupt):
    """A signal stopped a run. Its folder can be resumed, and `kept` says what it holds."""

    def __init__(self, number: int, folder: Path, kept: str | None = None) -> None:
        super().__init__(number, folder)
        self.number = number
        self.folder = folder
        self.kept = kept or what_is_kept(folder)


def what_is_kept(folder: Path) -> str:
    """Say what a stopped run has saved, and how to go on."""
    if (folder / CHECKPOINT).exists():
        return f"{folder} holds the best up to its last checkpoint; add --resume to continue."
    if (folder / CHAMPION).exists():
        return f"{folder / CHAMPION} holds the best so far, which has no verdict."
    return f"No generation was saved in {folder} yet."


@contextlib.contextmanager
def signals_noted(folder: Path, at_once: bool = False) -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM for the caller to act on. A second one interrupts at once."""
    received: list[int] = []

    raised: list[weakref.finalize[Any, Any]] = []
    reminders: list[threading.Timer] = []

    def note(number: int, frame: object) -> None:
        is_urgent = at_once or bool(received)
        received.append(number)
        if is_urgent:
            raise interruption(number)

    def interruption(number: int) -> Interrupted:
        # Python drops an exception that is raised in a finalizer. The signal then comes again.
        error = Interrupted(number, folder)
        raised.append(weakref.finalize(error, remind, number))
        return error

    def remind(number: int) -> None:
        reminder = threading.Timer(_REMINDER_SECONDS, _thread.interrupt_main, [number])
        reminders.append(reminder)
        reminder.start()

    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, note) for number in heeded}
    try:
        yield received
        if at_once and received:
            raise Interrupted(received[0], folder)
    finally:
        for finalizer in raised:
            finalizer.detach()
        for reminder in reminders:
            reminder.cancel()
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
