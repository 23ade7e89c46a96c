"""Ctrl-C and SIGTERM during a run, and what the user is told of its folder."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator
from pathlib import Path

from bpevo.experiments.folder import CHECKPOINT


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
    return f"No generation was saved in {folder} yet."


@contextlib.contextmanager
def signals_noted(folder: Path, at_once: bool = False) -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM for the caller to act on. A second one interrupts at once."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        if received or at_once:
            raise Interrupted(number, folder)
        received.append(number)

    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, note) for number in heeded}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
