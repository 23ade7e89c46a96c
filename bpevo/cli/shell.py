"""What all commands share: common options, output, progress and exit statuses."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Annotated, Any, TextIO

import typer

VIOLATION, BAD_INPUT, NO_VERDICT = 1, 2, 3
_SECONDS_BETWEEN_LINES = 2

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
First = Annotated[
    str | None, typer.Option(metavar="X|O|both", help="Who opens. Default: the player's seat.")
]
GameOption = Annotated[
    str | None, typer.Option("--game", metavar="GAME", help="Use this game instead.")
]
PlayerArgument = Annotated[
    str,
    typer.Argument(metavar="PLAYER", help="A file, a built-in name, FILE.py:name or exec:COMMAND."),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override any key; may be repeated."),
]
Timeout = Annotated[
    float | None, typer.Option(metavar="S", help="Seconds for each answer of an outside program.")
]
MaxStates = Annotated[int | None, typer.Option(min=1, metavar="N", help="Give up after N states.")]


def _finite(seconds: float | None) -> float | None:
    if seconds is not None and not 0 <= seconds < float("inf"):
        raise typer.BadParameter("expected a number of seconds from 0 up")
    return seconds


MaxSeconds = Annotated[
    float | None, typer.Option(metavar="S", callback=_finite, help="Stop after S seconds.")
]


def run_app(app: typer.Typer) -> None:
    """Run a command, and turn bad input into one message and status 2."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The command was started with this stream closed.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
        if hasattr(stream := getattr(sys, name), "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    logging.getLogger("bpevo").handlers = [_Notices()]
    logging.getLogger("bpevo").setLevel(logging.INFO)
    try:
        app(prog_name="bpevo")
    except Exception as error:
        from bp import ProgramError
        from bpfiles import InputError

        if not isinstance(error, InputError | ProgramError):
            raise
        say(f"error: {error}")
        sys.exit(BAD_INPUT)


def say(message: object) -> None:
    """Write a line to standard error."""
    from bpevo.terminal.output import printable

    erase = "\r\x1b[K" if _Status.showing else ""
    try:
        print(erase + printable(message), file=sys.stderr, flush=True)
    except OSError:  # A run should outlive whatever was reading its progress.
        _discard(sys.stderr)


def emit(as_json: bool, data: Callable[[], Any], drawing: Callable[[], Any]) -> None:
    """Print a result on standard output, as JSON or as text."""
    if as_json:
        print_result(json.dumps(data(), indent=2))
        return
    from bpevo.terminal.output import console_for, plain

    if sys.stdout.isatty():
        console_for(sys.stdout).print(drawing())
    else:
        print_result(plain(drawing()))


def print_result(content: str) -> None:
    """Print on standard output. A reader that leaves early does not change the exit status."""
    try:
        print(content, flush=True)
    except OSError as error:
        from bpfiles import InputError

        _discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"standard output cannot be written: {error.strerror}") from None


def _discard(stream: TextIO) -> None:
    """Drop all further output, which Python would otherwise retry as it exits, and fail."""
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def users_prints_aside() -> contextlib.AbstractContextManager[Any]:
    """Send what a user's code prints to standard error, so that the result stands alone."""
    return contextlib.redirect_stdout(sys.stderr)


@contextlib.contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Give a function that shows progress: in place on a terminal, and now and then in a log."""
    status = _Status()
    try:
        yield status.update
    finally:
        if _Status.showing:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            _Status.showing = False


class _Status:
    showing = False

    def __init__(self) -> None:
        from bpevo.terminal.output import console_for

        console = console_for(sys.stderr)
        self._width = console.width
        self._in_place = sys.stderr.isatty() and not console.is_dumb_terminal
        self._due = 0.0

    def update(self, line: str) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + (0.1 if self._in_place else _SECONDS_BETWEEN_LINES)
        if self._in_place:
            _Status.showing = True
            print(f"\r\x1b[K{line[: self._width - 1]}", end="", file=sys.stderr, flush=True)
        else:
            say(line)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())
