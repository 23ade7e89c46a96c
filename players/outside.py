"""A player in another process, asked through JSON lines on its standard input and output."""

from __future__ import annotations

import json
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn, TypeVar

from bp.lowlevel import real_number
from bpfiles import InputError
from games import Action, Arena, State
from players.processes import LineProcess

PREFIX = "exec:"
PROTOCOL = 1
DEFAULT_TIMEOUT = 10.0

_Player = TypeVar("_Player")


@dataclass(frozen=True)
class OutsidePlayer:
    """A command to start. Only the command line and the API make one, never a data file."""

    name: str
    game: Any
    command: tuple[str, ...]
    timeout: float = DEFAULT_TIMEOUT
    first: str | None = None
    size: int | None = None

    basis = "assumed"
    """It gives one answer to each question, so its ties are unknown."""
    built_in = has_threads = is_compilable = reads_a_board = False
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
    if (number := real_number(seconds)) is None or not 0 < number < 10**6:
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
