"""How a command meets its process: the standard streams, errors and the exit status."""

from __future__ import annotations

import contextlib
import errno
import gc
import json
import logging
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import typer

from bpevo.cli.progress import discard, say

VIOLATION, BAD_INPUT, NO_VERDICT = 1, 2, 3
INTERRUPTED = 130
_HIDDEN_BY_TYPER = (EOFError, BrokenPipeError, KeyboardInterrupt)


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
    from bpfiles import InputError, LimitReached, described, users_error, users_file

    if isinstance(error, InputError | ProgramError):
        status, message = BAD_INPUT, f"error: {error}"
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
    is_first = "bpevo.api" not in sys.modules and gc.isenabled()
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
    from bpevo.report.terminal.output import console_for, plain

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

        discard(sys.stdout)
        # Windows reports a closed pipe as an invalid argument.
        if error.errno != errno.EPIPE and (sys.platform, error.errno) != ("win32", errno.EINVAL):
            raise InputError(f"standard output cannot be written: {error.strerror}") from None


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())
