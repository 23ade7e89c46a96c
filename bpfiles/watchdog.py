"""Interrupting work that is over its limit and does not ask whether it may go on.

A thread looks at the work twenty times a second. The main thread is stopped by a signal, which
also ends a sleep or a wait. Any other gets an asynchronous exception, at its next Python step.
"""

from __future__ import annotations

import contextlib
import ctypes
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

from bpfiles.memory import held_bytes
from bpfiles.stacks import UsersCall, is_delicate, is_users, outwards, users_call

GRACE_SECONDS = 0.5
"""How long work that is over its limit has to stop by itself, which gives a fuller result."""
GRACE_BYTES = 32 * 2**20
"""How much more memory it may take meanwhile."""
NOTICE_SECONDS = 5.0
"""After so long in one call of the user's code, a notice says where the work is."""
_SECONDS_BETWEEN_LOOKS = 0.05
# Few programs use this signal, and by default it is ignored, so a late one does no harm.
_SIGNAL = getattr(signal, "SIGURG", None)

_innermost: dict[int, Watchdog] = {}
"""For each thread, the one watchdog that may interrupt it."""
if hasattr(os, "register_at_fork"):  # A fork does not carry the watchdogs' threads over.
    os.register_at_fork(after_in_child=_innermost.clear)


class Overrun(KeyboardInterrupt):
    """The interruption. Like Ctrl-C, it passes all that turns a user's error into a finding."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        if watchdog := _innermost.get(threading.get_ident()):
            watchdog.note_delivery()


class Watchdog:
    """Watches the thread that makes it, from `start` to `stop`, while `owner` is on its stack."""

    def __init__(
        self, reason_to_stop: Callable[[], str | None], step_seconds: float, owner: FrameType
    ) -> None:
        self.reason: str | None = None
        """Why the work is to be interrupted, and where it was."""
        self.has_interrupted = False
        self._reason_to_stop, self._step_seconds, self._owner = reason_to_stop, step_seconds, owner
        self._watched, self._process = threading.get_ident(), os.getpid()
        self._outer = _innermost.get(self._watched)
        self._thread = threading.Thread(target=self._watch, name="bpevo watchdog", daemon=True)
        self._stopped = threading.Event()
        self._uses_signal = _is_signal_free()
        self._handler_before: Any = None
        self._tracer_before = sys.gettrace()
        self._deliveries = 0
        self._call: UsersCall | None = None
        self._call_began = 0.0
        self._has_given_notice = False
        self._first_over: tuple[float, int] | None = None

    def start(self) -> None:
        """Begin to watch. An outer watchdog of this thread rests meanwhile."""
        _innermost[self._watched] = self
        if _SIGNAL and self._uses_signal:
            self._handler_before = signal.signal(_SIGNAL, _on_signal)
        self._thread.start()

    def stop(self) -> None:
        """End the watch. No interruption comes after this."""
        if os.getpid() != self._process:
            return
        self._stopped.set()
        try:
            self._thread.join()
        finally:
            if self.reason and not self._uses_signal:
                _withdraw_interruption()
            if _SIGNAL and self._uses_signal and signal.getsignal(_SIGNAL) is _on_signal:
                signal.signal(_SIGNAL, self._handler_before)
            if self._deliveries > 1:
                sys.settrace(self._tracer_before)
            if self._outer:
                _innermost[self._watched] = self._outer
            else:
                del _innermost[self._watched]

    def may_interrupt(self, frame: FrameType | None) -> bool:
        """Return whether the work is due to be interrupted, and can be at this frame."""
        frames = self._frames_inside(frame)
        return bool(self.reason and frames and not is_delicate(frames))

    def note_delivery(self) -> None:
        """Count an interruption, in the watched thread. From the second on, let none be caught.

        A loop around a bare `except` would catch them all. A trace function raises the next one
        in the handler itself, which is outside the `try`.
        """
        self.has_interrupted = True
        self._deliveries += 1
        if self._deliveries > 1:
            for frame in filter(is_users, self._frames_inside(sys._getframe())[:-1]):
                frame.f_trace = _raise_at_next_line
            sys.settrace(lambda *_: None)

    def _watch(self) -> None:
        while not self._stopped.wait(_SECONDS_BETWEEN_LOOKS):
            if _innermost.get(self._watched) is not self:
                self._first_over = None
                continue
            self.reason = self.reason or self._look()
            if not self.reason:
                continue
            if _SIGNAL and self._uses_signal:
                signal.pthread_kill(self._watched, _SIGNAL)
            elif self.may_interrupt(sys._current_frames().get(self._watched)):
                _raise_in(self._watched, Overrun)

    def _look(self) -> str | None:
        """Return the reason to interrupt the work, if the time for that has come."""
        now = time.monotonic()
        call = users_call(self._frames_inside(sys._current_frames().get(self._watched)))
        if call is None or not call.continues(self._call):
            self._call_began = now
        self._call, lasted = call, now - self._call_began

        if reason := self._reason_to_stop():
            self._first_over = self._first_over or (now, held_bytes())
            since, held = self._first_over
            if now - since < GRACE_SECONDS and held_bytes() - held < GRACE_BYTES:
                return None
            return f"{reason}; {call.describe(lasted)}" if call else reason
        self._first_over = None
        if call and call.is_step and lasted > self._step_seconds:
            return f"{call.describe(lasted)}; if a step needs so long, give a limit in seconds"
        if call and lasted > NOTICE_SECONDS and not self._has_given_notice:
            self._has_given_notice = True
            logging.getLogger("bpevo").warning("%s.", call.describe(lasted))
        return None

    def _frames_inside(self, innermost: FrameType | None) -> list[FrameType]:
        """Return the frames out to the owner's, or none if the thread has left it."""
        frames = []
        for frame in outwards(innermost):
            frames.append(frame)
            if frame is self._owner:
                return frames
        return []


def _is_signal_free() -> bool:
    """Return whether this thread can take the signal without a change to its host's settings."""
    if _SIGNAL is None or threading.current_thread() is not threading.main_thread():
        return False
    is_blocked = _SIGNAL in signal.pthread_sigmask(signal.SIG_BLOCK, ())
    return not is_blocked and signal.getsignal(_SIGNAL) in (signal.SIG_DFL, _on_signal)


def _on_signal(number: int, frame: FrameType | None) -> None:
    watchdog = _innermost.get(threading.get_ident())
    if watchdog and watchdog.may_interrupt(frame):
        raise Overrun


def _raise_at_next_line(frame: FrameType, event: str, argument: object) -> Any:
    if event == "line":
        raise Overrun
    return _raise_at_next_line


def _raise_in(thread: int, kind: type[BaseException]) -> None:
    """Have a thread raise an exception, in place of any that it has not raised yet."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(kind))


def _withdraw_interruption() -> None:
    """Replace an interruption that is on its way to this thread by one that is caught here.

    CPython can also just clear it, but 3.11 then waits for it for ever in the next traced call.
    """
    with contextlib.suppress(InterruptedError):
        _raise_in(threading.get_ident(), InterruptedError)
        while True:
            time.sleep(0)
