"""A player in another process, asked through JSON lines on its standard input and output.

A `Connection` speaks the protocol and counts the program's faults. A `LineProcess` carries the
lines, with time limits that work on every system.
"""

from __future__ import annotations

import contextlib
import json
import os
import queue
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import IO, NoReturn, TypeVar

import psutil

from bp.values import real_number
from bpfiles.budget import ask_to_go_on
from bpfiles.errors import InputError
from games.arena import Action, Arena, State

PREFIX = "exec:"
PROTOCOL = 1
DEFAULT_TIMEOUT = 10.0
_LONGEST_TIMEOUT = 10**6
_LONGEST_ANSWER = 65_536
_MOST_UNREAD_LINES = 100
# On Windows before Python 3.14, Ctrl-C takes effect only when a wait returns.
_LONGEST_SLEEP = 0.2

_Item = TypeVar("_Item")
_Player = TypeVar("_Player")


class LineProcess:
    """A child process that answers each line with a line.

    Each pipe has a thread, since Windows has no time limits for reading or writing one.
    """

    def __init__(self, command: Sequence[str]) -> None:
        self._process = process = subprocess.Popen(
            # Left to itself, Windows finds no .cmd file, and looks beside Python before the PATH.
            [shutil.which(command[0]) or command[0], *command[1:]],
            bufsize=0,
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
        if not _take(self._delivered, deadline):
            return b""
        return _take(self._answers, deadline)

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


@dataclass(frozen=True)
class OutsidePlayer:
    """A player that is a command to start.

    Only the command line and the API make one, never a data file.
    """

    name: str
    game: Arena
    command: tuple[str, ...]
    timeout: float = DEFAULT_TIMEOUT
    first: str | None = None
    size: int | None = None

    basis = "assumed"
    """It gives one answer to each question, so its ties are unknown."""
    built_in = reads_a_board = False
    rules = ties = ()

    def program(self) -> NoReturn:
        """Refuse, since there is nothing to look into."""
        raise InputError(f"{self.name} is an outside program, so it has no b-threads to look at")

    def without(self, rule: int) -> NoReturn:
        """Refuse likewise."""
        self.program()


def outside_player(reference: str, game: Arena) -> OutsidePlayer:
    """Return the player for `exec:COMMAND`. The words are split as a shell would, but none runs."""
    text = reference.removeprefix(PREFIX).strip()
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if sys.platform == "win32":
        words.escape = ""  # A backslash is part of a path there.
    try:
        command = tuple(words)
    except ValueError as error:
        raise InputError(f"{reference}: {str(error).lower()}") from None
    if not command:
        raise InputError(f'{PREFIX} needs a command, as in "{PREFIX}python player.py"')
    return OutsidePlayer(text, game, command)


def with_timeout(players: Sequence[_Player], seconds: float | None) -> list[_Player]:
    """Return the players, the outside programs among them with another limit for each answer."""
    if seconds is None:
        return list(players)
    number = real_number(seconds)
    if number is None or not 0 < number < _LONGEST_TIMEOUT:
        raise InputError("a time-out is a number of seconds above 0")
    if not any(isinstance(player, OutsidePlayer) for player in players):
        raise InputError(
            f"--timeout is for an outside program, {PREFIX}COMMAND; "
            "to limit the whole of verify, give --max-seconds"
        )
    return [
        replace(player, timeout=number) if isinstance(player, OutsidePlayer) else player
        for player in players
    ]


class Connection:
    """Asks an outside program for moves, starts it again when it fails, and counts its faults."""

    def __init__(self, player: OutsidePlayer) -> None:
        self.faults = {"illegal_moves": 0, "timeouts": 0, "crashes": 0}
        self._player = player
        self._process: LineProcess | None = None

    def ask(self, position: State, line: Sequence[Action]) -> Action | None:
        """Return the program's move as O after a line of play, or `None` after a fault."""
        question = {
            "protocol": PROTOCOL,
            "game": position.game.name,
            "moves": [str(move) for move in line],
            "board": position.rows(),
            "legal": [str(move) for move in position.moves()],
        }
        self._process = self._process or self._start()
        try:
            answer = self._process.ask(json.dumps(question).encode() + b"\n", self._player.timeout)
        except TimeoutError:
            return self._fail("timeouts")
        if not answer:
            return self._fail("crashes")
        try:
            # Programs on Windows may begin their output with a byte order mark.
            return position.parse(answer.decode("utf-8-sig", "replace").strip().strip('"'))
        except InputError:
            self.faults["illegal_moves"] += 1
            return None

    def close(self, patience: float = 1) -> None:
        """End the program: first by closing its input, and then by force."""
        process, self._process = self._process, None
        if process is not None:
            process.close(patience)

    def _fail(self, fault: str) -> Action | None:
        self.faults[fault] += 1
        self.close(patience=0)
        return None

    def _start(self) -> LineProcess:
        try:
            return LineProcess(self._player.command)
        except (OSError, ValueError) as error:
            raise InputError(f"{self._player.name}: cannot be started: {error}") from None
