"""Messages between a process and its copy, where no wait goes on past a deadline."""

from __future__ import annotations

import contextlib
import math
import socket
import time

_HEADER_BYTES = 8
_LONGEST_WAIT = 10**6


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
