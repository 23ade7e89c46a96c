"""Forking a process that is not ours, and talking to the copy.

The host may be a notebook, a debugger or a server with threads. So the copy leaves behind all that
is the host's: tracers, signal handlers, connections, output and held locks. It talks over a
`Channel`, on which no wait goes past a deadline.
"""

from __future__ import annotations

import _thread
import contextlib
import faulthandler
import gc
import importlib
import math
import os
import signal
import socket
import stat
import sys
import threading
import time
import warnings
from collections.abc import Callable
from typing import Any

from verification.checker.purity.outputs import WRITING, log_handlers, standard_streams

HARMLESS_THREADS = ("bpevo watchdog", "bpevo status")
"""The names of our own threads, which hold no lock at a fork but their own."""

_HEADER_BYTES = 8
_LONGEST_WAIT = 10**6

_MONITORING_TOOLS = 6
_FORK_WARNING = r"This process .* is multi-threaded, use of fork"
_forking = threading.Lock()
_kept_alive: list[Any] = []


class Channel:
    """One end of a connection. It raises `TimeoutError` at a deadline, and `OSError` once cut."""

    def __init__(self, end: socket.socket) -> None:
        import fcntl  # Windows has neither this nor forks.

        # If the host has closed a standard stream, a new socket gets its number, and its output.
        with end:
            self._socket = socket.socket(fileno=fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 3))

    @classmethod
    def pair(cls) -> tuple[Channel, Channel]:
        """Return both ends of a new connection."""
        first, second = socket.socketpair()
        return cls(first), cls(second)

    def fileno(self) -> int:
        """Return the descriptor, which is -1 after `close`."""
        return self._socket.fileno()

    def send(self, message: bytes, deadline: float = math.inf) -> None:
        """Send a message. If the other end is gone, that is an error, and never a SIGPIPE."""
        self._wait_until(deadline)
        self._socket.sendall(len(message).to_bytes(_HEADER_BYTES) + message, socket.MSG_NOSIGNAL)

    def receive(self, deadline: float = math.inf) -> bytes:
        """Return the next message."""
        size = int.from_bytes(self._read(_HEADER_BYTES, deadline))
        return self._read(size, deadline)

    def hang_up(self, deadline: float) -> None:
        """Say that nothing more will be sent, and wait for the other end to close."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            while True:
                self.receive(deadline)

    def close(self) -> None:
        """Close this end."""
        self._socket.close()

    def _read(self, size: int, deadline: float) -> bytes:
        found = bytearray()
        while len(found) < size:
            self._wait_until(deadline)
            if not (part := self._socket.recv(min(size - len(found), 2**20))):
                raise ConnectionError("the other end is closed")
            found += part
        return bytes(found)

    def _wait_until(self, deadline: float) -> None:
        seconds = seconds_until(deadline)
        if seconds == 0:
            raise TimeoutError
        self._socket.settimeout(seconds)


def seconds_until(deadline: float) -> float | None:
    """Return the time left until a `time.monotonic()`, in the form that a timeout takes."""
    if deadline == math.inf:
        return None
    return min(max(deadline - time.monotonic(), 0), _LONGEST_WAIT)


def fork(work: Callable[[], None]) -> int:
    """Do some work in a copy of this process, which begins with every signal blocked."""
    # Python warns of locks that other threads may hold, which `free_locks` sees to. The filter
    # stays, since `catch_warnings` would undo what other threads do to the filters meanwhile.
    is_filtered = any(
        getattr(entry[1], "pattern", "") == _FORK_WARNING for entry in warnings.filters
    )
    if sys.version_info >= (3, 12) and not is_filtered:
        warnings.filterwarnings("ignore", _FORK_WARNING, DeprecationWarning, __name__)
    parent, mask = os.getpid(), signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        with _forking:  # Some libraries' fork handlers, such as filelock's, refuse two at once.
            process = os.fork()
        if not process:
            work()
        return process
    finally:
        if os.getpid() != parent:
            os._exit(0)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def has_other_threads() -> bool:
    """Return whether any thread but this one may hold a lock that a program could need."""
    harmless = {thread.ident for thread in threading.enumerate() if thread.name in HARMLESS_THREADS}
    return bool(sys._current_frames().keys() - harmless - {threading.get_ident()})


def leave_host(own_descriptor: int) -> None:
    """In a new copy, drop the host's tracers, signal settings, pipes, sockets and output."""
    _stop_tracing()
    os.setpgid(0, 0)
    _reset_signals()
    nowhere = os.open(os.devnull, os.O_RDWR)
    # While a copy holds a pipe or a socket open, its other end is not told that it was closed.
    with contextlib.suppress(OSError):
        for descriptor in map(int, os.listdir("/proc/self/fd")):
            if descriptor != own_descriptor and _is_connection(descriptor):
                os.dup2(nowhere, descriptor)
    silence()


def silence() -> None:
    """Keep a program that runs once more from printing or logging again, and from taking input."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nowhere, descriptor)
    quiet = os.fdopen(nowhere, "w", errors="ignore")
    # The program may hold the old streams. Dropped, they would write out what they have buffered.
    _kept_alive.extend(standard_streams())
    for stream in standard_streams():
        for name in WRITING:
            with contextlib.suppress(AttributeError, TypeError):
                object.__setattr__(stream, name, getattr(quiet, name))
    sys.stdout = sys.stderr = quiet
    for handler in log_handlers():
        vars(handler).update(handle=lambda record: False, flush=lambda: None)


def free_locks(stays_held: Callable[[Any], bool]) -> None:
    """In a new copy, release the locks of the threads that a fork does not carry over.

    Plain locks do not know who holds them, so `stays_held` has to tell the program's own.
    """
    gc.unfreeze()  # Frozen objects are not listed.
    # An instance refers to its class. Listing all objects instead would write to each one's count
    # of references, and so make the system copy the whole heap.
    for lock in gc.get_referrers(_thread.LockType, _thread.RLock):
        if type(lock) is _thread.LockType:
            if lock.locked() and not stays_held(lock):
                lock.release()
        elif type(lock) is _thread.RLock and not lock._is_owned():  # type: ignore[attr-defined]
            lock._at_fork_reinit()  # type: ignore[attr-defined]
    # An import that another thread had begun would never end. Whoever needs it begins again.
    importing = importlib._bootstrap._module_locks  # type: ignore[attr-defined]
    for name, reference in list(importing.items()):
        if getattr(reference(), "owner", None) not in (None, threading.get_ident()):
            del importing[name]
            _kept_alive.append(sys.modules.pop(name, None))


def _stop_tracing() -> None:
    """A debugger would stop at its breakpoints here too, and wait for a user who is not there."""
    for install in (sys.settrace, sys.setprofile, threading.settrace, threading.setprofile):
        install(None)
    if sys.version_info >= (3, 12):
        events = [event for event in vars(sys.monitoring.events).values() if event]
        for tool in range(_MONITORING_TOOLS):
            for event in events:
                sys.monitoring.register_callback(tool, event, None)


def _reset_signals() -> None:
    signal.set_wakeup_fd(-1)
    faulthandler.disable()
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_IGN)  # This drops one that was meant for the host.
        if number != signal.SIGPIPE:
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())


def _is_connection(descriptor: int) -> bool:
    try:
        mode = os.fstat(descriptor).st_mode
    except OSError:
        return False
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
