"""A child process that answers lines with lines, with time limits that work on every system."""

from __future__ import annotations

import contextlib
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import IO, TypeVar

import psutil

from bpfiles import ask_to_go_on

_LONGEST_ANSWER = 65_536
_MOST_UNREAD_LINES = 100
# On Windows before Python 3.14, Ctrl-C takes effect only when a wait returns.
_LONGEST_SLEEP = 0.2

_Item = TypeVar("_Item")


class LineProcess:
    """Each pipe has a thread, since Windows has no time limits for reading or writing one."""

    def __init__(self, command: Sequence[str]) -> None:
        self._process = process = subprocess.Popen(
            # Left to itself, Windows finds no .cmd file, and looks beside Python before the PATH.
            [shutil.which(command[0]) or command[0], *command[1:]],
            0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Either keeps our Ctrl-C from it, and each system ignores the other's.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._questions: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._delivered: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._write, args=(process.stdin,), daemon=True).start()
        threading.Thread(target=self._read, args=(process.stdout,), daemon=True).start()

    def ask(self, question: bytes, seconds: float) -> bytes:
        """Return the next line, or `b""` if the program has ended; or raise `TimeoutError`."""
        deadline = time.monotonic() + seconds
        # Lines beyond its last answer would otherwise be taken for the next one.
        for _ in range(self._answers.qsize()):
            if not self._answers.get():
                return b""
        self._questions.put(question)
        return _take(self._answers, deadline) if _take(self._delivered, deadline) else b""

    def close(self, patience: float) -> None:
        """End the program: first by closing its input, and after `patience` seconds by force."""
        self._questions.put(b"")
        try:
            self._process.wait(patience)
        except subprocess.TimeoutExpired:
            self._kill_descendants()  # The command may only be a wrapper around the real program.
            self._process.kill()
            self._process.wait()

    def _kill_descendants(self) -> None:
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self._process.pid).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    child.kill()
        if sys.platform != "win32":  # A group also holds those whose parent has ended.
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _write(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:
            while question := self._questions.get():
                while question:
                    question = question[pipe.write(question) :]
                self._delivered.put(True)
        self._delivered.put(False)

    def _read(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:
            while line := pipe.readline(_LONGEST_ANSWER):
                if self._answers.qsize() < _MOST_UNREAD_LINES:
                    self._answers.put(line)
        self._answers.put(b"")


def _take(items: queue.SimpleQueue[_Item], deadline: float) -> _Item:
    while (left := deadline - time.monotonic()) > 0:
        ask_to_go_on()
        with contextlib.suppress(queue.Empty):
            return items.get(timeout=min(left, _LONGEST_SLEEP))
    raise TimeoutError
