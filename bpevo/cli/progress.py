"""Standard error: notices, and a status line that moves even while a step reports nothing."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TextIO

QUIET_SECONDS = 2.0
"""The longest that a command works without a sign of life."""
_ERASE = "\r\x1b[K"

_writing = threading.Lock()
if hasattr(os, "register_at_fork"):
    # A process forked in the middle of a line would find the stream locked for ever.
    os.register_at_fork(
        before=_writing.acquire, after_in_parent=_writing.release, after_in_child=_writing.release
    )


def say(message: object) -> None:
    """Write a line to standard error."""
    from bpevo.report.terminal.output import printable

    _write(f"{_ERASE if _Status.showing else ''}{printable(message)}\n")


def discard(stream: TextIO) -> None:
    """Drop all further output, which Python would otherwise retry as it exits, and fail."""
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


@contextlib.contextmanager
def working(name: str) -> Iterator[Callable[[str], None]]:
    """Show that work goes on, and give a function by which it can say more.

    What a user's code prints meanwhile goes to standard error, so that the result stands alone.
    """
    status = _Status(name)
    ticker = threading.Thread(target=status.tick, daemon=True)
    ticker.start()
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield status.update
    finally:
        status.ended.set()
        ticker.join()
        if _Status.showing:
            _write(_ERASE)
            _Status.showing = False


class _Status:
    """One line: in place on a terminal, and now and then in a log."""

    showing = False

    def __init__(self, name: str) -> None:
        from bpevo.report.terminal.output import console_for, printable
        from bpfiles import activities

        console = console_for(sys.stderr)
        self.ended = threading.Event()
        self._name, self._activities, self._printable = name, activities, printable
        self._stream, self._width = sys.stderr, console.width
        self._in_place = sys.stderr.isatty() and not (
            console.is_dumb_terminal or console.legacy_windows
        )
        self._began = self._heard = time.monotonic()
        self._due = 0.0

    def update(self, line: str) -> None:
        if self._heard == self._began:  # The first is shown even right after a sign of life.
            self._due = 0.0
        self._name, self._heard = line, time.monotonic()
        self._show(line)

    def tick(self) -> None:
        while not self.ended.wait(QUIET_SECONDS / 10):
            if time.monotonic() - self._heard >= QUIET_SECONDS * 0.9:
                step = [self._name, *self._activities][-1]
                self._show(f"{step} ({time.monotonic() - self._began:.0f} s in all)")

    def _show(self, line: str) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + (0.1 if self._in_place else QUIET_SECONDS)
            line, _Status.showing = self._printable(line), self._in_place
            _write(
                _ERASE + line[: self._width - 1] if self._in_place else f"{line}\n", self._stream
            )


def _write(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stderr
    with _writing:
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:  # A run should outlive whatever was reading its progress.
            discard(stream)
