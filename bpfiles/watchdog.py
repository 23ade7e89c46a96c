"""Interrupting work that is over its limit and does not ask whether it may go on.

A thread looks at the work twenty times a second. The main thread is stopped by a signal, which
also ends a sleep or a wait. Any other gets an asynchronous exception, at its next Python step.
The watched thread's stack shows which of the user's functions runs, and whether it may be stopped.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import gc
import inspect
import logging
import os
import signal
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple

from bp.locations import OUR_FOLDERS

if TYPE_CHECKING:
    import psutil

GRACE_SECONDS = 0.5
"""How long work that is over its limit has to stop by itself, which gives a fuller result."""
GRACE_BYTES = 32 * 2**20
"""How much more memory it may take meanwhile."""
NOTICE_SECONDS = 5.0
"""After so long in one call of the user's code, a notice says where the work is."""
_SECONDS_BETWEEN_LOOKS = 0.05
# Few programs use this signal, and by default it is ignored, so a late one does no harm.
_SIGNAL = getattr(signal, "SIGURG", None)

_LIBRARY_FOLDERS = (os.path.dirname(os.__file__) + os.sep, sysconfig.get_path("purelib"))

# An exception in the middle of these would leave a file, a module or a limit half made.
_DELICATE = (
    "bpfiles.budget",
    "bpfiles.writing",
    "bpfiles.watchdog",
    "importlib._bootstrap",
    "_frozen_importlib",
    "numba.core",
)
_LOADERS = ("bpfiles.modules", "verification.loading")
# A step that waits at a breakpoint is not stuck.
_DEBUGGERS = ("bdb", "pydevd", "_pydevd")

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
        return self._is_due(self._frames_inside(frame))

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
            elif self._is_due(self._watched_frames()):
                _raise_in(self._watched, Overrun)

    def _look(self) -> str | None:
        """Return the reason to interrupt the work, if the time for that has come."""
        now = time.monotonic()
        call = users_call(self._watched_frames())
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

    def _is_due(self, frames: list[FrameType]) -> bool:
        return bool(self.reason and frames and not is_delicate(frames))

    def _watched_frames(self) -> list[FrameType]:
        """Return the watched thread's frames, from the watchdog's own thread.

        Python 3.11 may collect garbage while it makes a frame's object. A finalizer can then let
        the other thread leave that frame, and the process crashes.
        """
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return self._frames_inside(sys._current_frames().get(self._watched))
        finally:
            if was_collecting:
                gc.enable()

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


def held_bytes() -> int:
    """Return how much memory this process holds."""
    return int(_process(os.getpid()).memory_info().rss)


@functools.lru_cache(maxsize=1)
def _process(number: int) -> psutil.Process:
    import psutil  # The audit's processes start faster without it.

    return psutil.Process(number)


class UsersCall(NamedTuple):
    """One call from bpevo into the user's code. Frames compare by identity."""

    caller: FrameType
    entry: FrameType
    """The user's function that was called, or the b-thread that was resumed."""
    innermost: FrameType
    """The user's function that runs now."""

    def continues(self, earlier: UsersCall | None) -> bool:
        """Return whether this is the very call that was seen earlier."""
        return earlier is not None and (self.caller, self.entry) == (earlier.caller, earlier.entry)

    @property
    def is_step(self) -> bool:
        """Whether it is a step of a program or a game, unlike loading a file or a plug-in."""
        package = _module_of(self.caller).partition(".")[0]
        return package not in ("gp", "bpevo") and _module_of(self.caller) not in _LOADERS

    def describe(self, seconds: float) -> str:
        """Say what runs, at which line, and for how long it has."""
        file = self.innermost.f_code.co_filename.removeprefix(os.getcwd() + os.sep)
        line = self.innermost.f_lineno or self.innermost.f_code.co_firstlineno
        code = self.entry.f_code
        if code.co_flags & inspect.CO_GENERATOR:
            what = f"b-thread {code.co_name} has run for {seconds:.1f} s without a yield"
        elif code.co_name == "<module>":
            what = f"the file has been loading for {seconds:.1f} s"
        else:
            what = f"{code.co_name} has run for {seconds:.1f} s without returning"
        return f"{file}:{line}: {what}"


def outwards(frame: FrameType | None) -> Iterator[FrameType]:
    """Yield a frame, its caller, and so on."""
    while frame is not None:
        yield frame
        frame = frame.f_back


def users_call(frames: list[FrameType]) -> UsersCall | None:
    """Return the innermost call into the user's code, given frames from the innermost outwards."""
    theirs: list[FrameType] = []
    for frame in frames:
        if _module_of(frame).startswith(_DEBUGGERS):
            return None
        if is_users(frame):
            theirs.append(frame)
        elif theirs and frame.f_code.co_filename.startswith(OUR_FOLDERS):
            return UsersCall(frame, theirs[-1], theirs[0])
    return None


def is_delicate(frames: list[FrameType]) -> bool:
    """Return whether the work must go a little further before an exception may end it."""
    if _module_of(frames[0]) == "contextlib":  # It is about to begin a clean-up.
        return True
    for frame in frames:
        if is_users(frame):
            return False
        if _module_of(frame).startswith(_DELICATE):
            return True
    return False


def is_users(frame: FrameType) -> bool:
    """Return whether a frame runs code that is neither bpevo's nor a library's."""
    file = frame.f_code.co_filename
    if file.startswith("<"):  # Typed at a prompt, or generated, as a dataclass's methods are.
        return _module_of(frame) == "__main__"
    return not file.startswith(OUR_FOLDERS + _LIBRARY_FOLDERS) and "site-packages" not in file


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
