"""A player in another process, asked through JSON lines on its standard input and output."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import shlex
import signal
import subprocess
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import IO, TypeVar

from bpfiles import InputError
from games import Game, Move, Position
from games.position import parse_move

PREFIX = "exec:"
PROTOCOL = 1
DEFAULT_TIMEOUT = 10.0
_LONGEST_ANSWER = 65_536

_Player = TypeVar("_Player")


@dataclass(frozen=True)
class OutsidePlayer:
    """A command to start. Only the command line and the API make one, never a data file."""

    name: str
    game: Game
    command: tuple[str, ...]
    timeout: float = DEFAULT_TIMEOUT
    first: str | None = None
    size: int | None = None


def outside_player(reference: str, game: Game) -> OutsidePlayer:
    """Return the player for `exec:COMMAND`. The words are split as a shell would, but none runs."""
    text = reference.removeprefix(PREFIX).strip()
    try:
        command = tuple(shlex.split(text))
    except ValueError as error:
        raise InputError(f"{reference}: {str(error).lower()}") from None
    if not command:
        raise InputError(f'{PREFIX} needs a command, as in "{PREFIX}python player.py"')
    return OutsidePlayer(text, game, command)


def with_timeout(player: _Player, seconds: float | None) -> _Player:
    """Return the player with another time limit for each answer, if it is an outside program."""
    if seconds is not None and not 0 < seconds < 10**6:
        raise InputError("a time-out is a number of seconds above 0")
    if seconds is None or not isinstance(player, OutsidePlayer):
        return player
    return replace(player, timeout=seconds)


class Connection:
    """Asks an outside program for moves, starts it again when it fails, and counts its faults."""

    def __init__(self, player: OutsidePlayer) -> None:
        self.faults = {"illegal_moves": 0, "timeouts": 0, "crashes": 0}
        self._player = player
        self._process: subprocess.Popen[bytes] | None = None
        self._answers: queue.Queue[bytes] = queue.Queue()

    def ask(self, position: Position, line: Sequence[Move]) -> Move | None:
        """Return the program's move as O after a line of play, or `None` after a fault."""
        question = {
            "protocol": PROTOCOL,
            "game": position.game.name,
            "moves": [str(move) for move in line],
            "board": position.rows(),
            "legal": [str(move) for move in position.moves()],
        }
        try:
            answer = self._exchange(json.dumps(question).encode() + b"\n")
        except (queue.Empty, BlockingIOError):
            return self._fail("timeouts")
        except OSError:
            answer = b""
        if not answer:
            return self._fail("crashes")
        try:
            return parse_move(answer.decode(errors="replace").strip().strip('"'), position)
        except InputError:
            self.faults["illegal_moves"] += 1
            return None

    def close(self, patience: float = 1) -> None:
        """End the program: first by closing its input, and then by force."""
        process, self._process = self._process, None
        if process is None:
            return
        assert process.stdin is not None
        process.stdin.close()
        try:
            process.wait(patience)
        except subprocess.TimeoutExpired:
            # With its group, since the command may only be a wrapper around the real program.
            with contextlib.suppress(AttributeError, OSError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()

    def _fail(self, fault: str) -> Move | None:
        self.faults[fault] += 1
        self.close(patience=0)
        return None

    def _exchange(self, question: bytes) -> bytes:
        if self._process is None:
            self._start()
        assert self._process is not None and self._process.stdin is not None
        # Lines beyond its last answer would otherwise be taken for the next one.
        for _ in range(self._answers.qsize()):
            if not self._answers.get():
                return b""
        if self._process.stdin.write(question) != len(question):
            raise BlockingIOError
        return self._answers.get(timeout=self._player.timeout)

    def _start(self) -> None:
        try:
            self._process = process = subprocess.Popen(
                self._player.command,
                0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise InputError(f"{self._player.name}: cannot be started: {error}") from None
        assert process.stdin is not None
        os.set_blocking(process.stdin.fileno(), False)
        self._answers = queue.Queue()
        threading.Thread(target=_listen, args=(process.stdout, self._answers), daemon=True).start()


def _listen(output: IO[bytes], answers: queue.Queue[bytes]) -> None:
    with output:
        while line := output.readline(_LONGEST_ANSWER):
            if answers.qsize() < 100:
                answers.put(line)
    answers.put(b"")
