"""How a command meets its process: the standard streams, errors and the exit status.

Standard output holds only the result. Standard error has notices, and a status line that moves even
while a step reports nothing.
"""

from __future__ import annotations

import contextlib
import errno
import gc
import json
import logging
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any, TextIO

import typer
from typer.core import TyperCommand

VIOLATION, BAD_INPUT, NO_VERDICT = 1, 2, 3
INTERRUPTED = 130
_HIDDEN_BY_TYPER = (EOFError, BrokenPipeError, KeyboardInterrupt)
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
    from bpevo.reports.blocks import printable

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
    ticker = threading.Thread(target=status.tick, name="bpevo status", daemon=True)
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
        from bpevo.reports.blocks import printable
        from bpevo.reports.media.terminal import console_for
        from bpfiles.budget import activities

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


class Command(TyperCommand):
    """A command that refuses a second value for a flag, where Typer would drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            takes_one_value = not (option.multiple or getattr(option, "is_flag", False))
            if takes_one_value and given.count(option) > 1:
                ctx.fail(f"{option.opts[0]} is repeated, but {ctx.command_path} takes only one.")
        return super().parse_args(ctx, args)


def run_app(app: typer.Typer) -> None:
    """Run a command. Whatever goes wrong ends in one message, and never in status 1."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The command was started with this stream closed.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
        if hasattr(stream := getattr(sys, name), "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    logging.getLogger("bpevo").handlers = [_Notices()]
    logging.getLogger("bpevo").setLevel(logging.INFO)
    try:
        with _last_resort_if_limited():
            # Left to itself, Typer would exit with 1 on an EOFError or a closed pipe.
            status = app(prog_name="bpevo", standalone_mode=False)
    except BaseException as error:
        if os.environ.get("BPEVO_TRACEBACK"):
            traceback.print_exception(error)
        status = _report(error)
    sys.exit(status or 0)


def _last_resort_if_limited() -> contextlib.AbstractContextManager[None]:
    if not any(word.startswith(("--max-seconds", "--max-memory")) for word in sys.argv):
        return contextlib.nullcontext()
    from bpevo.cli.last_resort import last_resort

    return last_resort()


def _report(error: BaseException) -> int:
    """Say what went wrong, and return the exit status."""
    hidden = error.__context__
    if isinstance(error, typer.Abort | SystemExit) and isinstance(hidden, _HIDDEN_BY_TYPER):
        error = hidden
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED
    if type(error).__module__.startswith(("click.", "typer.")) and hasattr(error, "show"):
        with contextlib.suppress(OSError):
            error.show()
        return BAD_INPUT
    from bp import ProgramError
    from bpevo.examples import names_a_missing_example
    from bpfiles.budget import LimitReached
    from bpfiles.errors import InputError, described
    from bpfiles.modules import users_error, users_file

    if isinstance(error, InputError | ProgramError):
        status, message = BAD_INPUT, f"error: {error}"
        if names_a_missing_example(sys.argv[1:]):
            message += "\nRun `bpevo examples` first, which copies the examples to this folder."
    elif isinstance(error, LimitReached):
        status, message = NO_VERDICT, f"no result: {error}"
    elif isinstance(error, MemoryError):
        status, message = NO_VERDICT, "no result: the memory ran out"
    elif file := users_file(error):
        status, message = BAD_INPUT, f"error: {users_error(error, file)}"
    elif isinstance(error, BrokenPipeError):
        discard(sys.stdout)
        status, message = BAD_INPUT, "error: the output was closed before its end"
    else:
        advice = "This is a fault in bpevo; set BPEVO_TRACEBACK=1 to see where."
        status, message = NO_VERDICT, f"internal error: {described(error)}\n{advice}"
    say(message)
    return status


@contextlib.contextmanager
def loading_libraries() -> Iterator[None]:
    """Keep the garbage collector away from what is imported inside, now and at exit."""
    is_first = "bpevo.subjects" not in sys.modules and gc.isenabled()
    if is_first:
        gc.disable()
    try:
        yield
    finally:
        if is_first:
            # Before any user's file is run, since a frozen file object might never be flushed.
            gc.freeze()
            gc.enable()


def emit(as_json: bool, data: Callable[[], Any], drawing: Callable[[], Any]) -> None:
    """Print a result on standard output, as JSON or as text."""
    if as_json:
        print_result(json.dumps(data(), indent=2))
        return
    from bpevo.reports.media.terminal import console_for, plain

    if sys.stdout.isatty():
        console_for(sys.stdout).print(drawing())
    else:
        print_result(plain(drawing()))


def print_result(content: str) -> None:
    """Print on standard output. A reader that leaves early does not change the exit status."""
    try:
        print(content, flush=True)
    except OSError as error:
        from bpfiles.errors import InputError

        discard(sys.stdout)
        # Windows reports a closed pipe as an invalid argument.
        if error.errno != errno.EPIPE and (sys.platform, error.errno) != ("win32", errno.EINVAL):
            raise InputError(f"standard output cannot be written: {error.strerror}") from None


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())
