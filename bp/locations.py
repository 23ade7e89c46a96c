"""Finding the line of the user's code at which something happened, as `file.py:12`."""

from __future__ import annotations

import contextlib
import enum
import gc
import inspect
import os
import traceback
from collections.abc import Iterator
from functools import partial
from types import CodeType, CoroutineType, FrameType, FunctionType, GeneratorType
from typing import Any

_HOME = os.path.dirname(os.path.dirname(__file__))
PACKAGES = ("bp", "bpevo", "bpfiles", "games", "gp", "players", "verification")
OUR_FOLDERS = tuple(os.path.join(_HOME, package, "") for package in PACKAGES)
_STANDARD = (os.path.join(os.path.dirname(os.__file__), ""), "<frozen ")

_Line = tuple[CodeType, int]


def is_installed_file(path: str) -> bool:
    """Return whether a file lies where libraries are installed."""
    return "site-packages" in path or "dist-packages" in path


class _Author(enum.IntEnum):
    """Who wrote some code. Of several lines, the one with the highest is reported."""

    NOT_THE_USER = 0
    INSTALLED = 1
    """A library, or a program that was installed like one."""
    NO_FILE = 2
    """Typed at a prompt, or generated, as a dataclass's methods are."""
    USER = 3


def raised_at(error: BaseException) -> str:
    """Return the last line of the user's that an exception passed through.

    If there is none, as when a function is given too few arguments, return that function's first.
    """
    passed = list(traceback.walk_tb(error.__traceback__))
    # Python replaces a StopIteration that leaves a generator, and starts the traceback afresh.
    if isinstance(error.__cause__, StopIteration):
        passed += traceback.walk_tb(error.__cause__.__traceback__)
    lines = [(frame.f_code, line) for frame, line in passed]
    if not passed or any(_author(code) > _Author.INSTALLED for code, _ in lines):
        return _best(lines)
    frames = [frame for frame, _ in reversed(passed)] + [passed[0][0].f_back]
    given = [code for frame in frames if frame is not None for code in _functions_in(frame)]
    best = max(given, key=_author, default=None)
    if best is not None and all(_author(best) > _author(code) for code, _ in lines):
        return _best([(best, best.co_firstlineno)])
    return _best(lines)


def paused_at(generator: Any) -> str:
    """Return the innermost `yield` of the user's at which a generator waits."""
    lines = []
    while (frame := getattr(generator, "gi_frame", None)) is not None:
        lines.append((frame.f_code, frame.f_lineno))
        generator = generator.gi_yieldfrom
    return _best(lines)


def defined_at(function: object) -> str:
    """Return the first line of a function, or of the one that made a generator or a coroutine."""
    code = _code_of(function)
    return _best([(code, code.co_firstlineno)]) if code else ""


def _author(code: CodeType) -> _Author:
    file = code.co_filename
    if file.startswith(OUR_FOLDERS):
        return _Author.NOT_THE_USER
    if is_installed_file(file):
        return _Author.INSTALLED
    if file.startswith(_STANDARD) or code.co_qualname.startswith("__create_fn__"):
        return _Author.NOT_THE_USER
    if file.startswith("<") and not file.startswith(("<ipython-", "<python-input-")):
        return _Author.NO_FILE
    return _Author.USER


def _best(lines: list[_Line]) -> str:
    """Choose among lines, of which the outermost is first."""
    author = max((_author(code) for code, _ in lines), default=_Author.NOT_THE_USER)
    if author is _Author.NOT_THE_USER:
        return ""
    lines = [(code, line) for code, line in lines if _author(code) is author]
    if author is not _Author.USER:
        # The outermost file is the program's own. Those further in are libraries that it calls.
        home = lines[0][0].co_filename
        lines = [(code, line) for code, line in lines if code.co_filename == home]
    code, line = lines[-1]
    file = code.co_filename
    with contextlib.suppress(OSError):  # The working folder may have been deleted.
        file = file.removeprefix(os.getcwd() + os.sep)
    return f"{file}:{line}"


def _functions_in(frame: FrameType) -> Iterator[CodeType]:
    """Yield the code of the functions that a frame was given, alone or as a field of a value."""
    variables = frame.f_locals
    for name in frame.f_code.co_varnames[: frame.f_code.co_argcount]:
        value = variables.get(name)
        if code := _code_of(value):
            yield code
            continue
        fields = gc.get_referents(value) if not isinstance(value, tuple) else list(value)
        fields += [part for field in fields if type(field) is dict for part in field.values()]
        for field in fields:
            if not isinstance(field, type) and (code := _code_of(field)):
                yield code


def _code_of(function: Any) -> CodeType | None:
    if isinstance(function, GeneratorType):
        return function.gi_code
    if isinstance(function, CoroutineType):
        return function.cr_code
    if isinstance(function, partial):
        return _code_of(function.func)
    if not callable(function):
        return None
    special = function.__init__ if isinstance(function, type) else type(function).__call__  # type: ignore[misc]
    for candidate in (inspect.unwrap(function), special):
        if isinstance(plain := getattr(candidate, "__func__", candidate), FunctionType):
            return plain.__code__
    return None
