"""The streams and log handlers of the process, which a program may write to but not read.

What they do with the text is their own affair, so it is not watched, and the audit drops it. That
is sound only as long as nothing of it finds its way back into the program.
"""

from __future__ import annotations

import collections
import contextlib
import io
import logging
import sys
import types
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from bp.values import PLAIN_TYPES
from verification.checker.identity.libraries import is_installed
from verification.checker.refusal import Unrepeatable

WRITING = ("write", "writelines", "flush")
_QUESTIONS = ("isatty", "fileno", "writable", "closed", "line_buffering")
HARMLESS = frozenset((*WRITING, *_QUESTIONS, "buffer", "encoding", "errors", "mode", "name"))
"""The members of a stream that tell nothing of what was written to it."""
_HANDLER_SETTINGS = frozenset({*vars(logging.NullHandler()), "handle"})
_CAPTURE_READERS = ("CaptureFixture.readouterr", "LogCaptureFixture.")
_DEPTH = 3


def standard_streams() -> tuple[Any, ...]:
    """Return where `print` writes now, and where it did when the process began."""
    return sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__


def is_standard_stream(value: Any) -> bool:
    """Return whether an object is one of `standard_streams`."""
    return value is not None and any(value is stream for stream in standard_streams())


def log_handlers() -> list[logging.Handler]:
    """Return every log handler of the process, also those that only another handler knows."""
    references = list(logging._handlerList)  # type: ignore[attr-defined]
    return [handler for reference in references if (handler := reference()) is not None]


def reads_output(source: str, deed: str) -> Unrepeatable:
    """Return the refusal of a program that can see what it has printed or logged."""
    return Unrepeatable(
        f"{source} {deed}, so the program can read its own output back; "
        "keep shared state in the context"
    )


class OutputStreams:
    """The standard streams as they are now, the log handlers, and where they keep their text."""

    def __init__(self) -> None:
        self.streams = standard_streams()

    def is_writing(self, code: types.CodeType, arguments: list[Any]) -> bool:
        """Return whether a call hands text to a standard stream, or asks it what kind it is."""
        receiver = arguments[0] if arguments else None
        if name := self._looked_up(code, arguments):
            return name in HARMLESS or _member(receiver, name) is None
        return (id(code), id(receiver)) in self._writers or (id(code), None) in self._writers

    def is_reading(self, code: types.CodeType, arguments: list[Any]) -> bool:
        """Return whether a call that is not writing asks a stream or a handler what it holds."""
        if code.co_qualname.startswith(_CAPTURE_READERS):
            return code.co_name not in ("at_level", "set_level")
        if self._looked_up(code, arguments):
            return True
        receiver = arguments[0] if arguments else None
        if receiver is None or code.co_name in HARMLESS or code.co_name.startswith("__"):
            return False
        is_output = isinstance(receiver, logging.Handler) and code.co_filename != logging.__file__
        is_output = is_output or any(receiver is stream for stream in self.streams)
        return is_output and hasattr(type(receiver), code.co_name)

    def keeps_text_in(self, value: Any) -> bool:
        """Return whether writing or logging may change this object."""
        return id(value) in self._stores[0]

    def keeps_text_under(self, names: Any, name: str) -> bool:
        """Return whether writing or logging may bind this name of a module or an object anew."""
        return (id(names), name) in self._stores[1]

    def _looked_up(self, code: types.CodeType, arguments: list[Any]) -> str | None:
        """Return the name that a call looks up, if it is that of a stream's `__getattr__`."""
        if code.co_name == "__getattr__" and len(arguments) == 2:
            receiver, name = arguments
            return name if any(receiver is stream for stream in self.streams) else None
        return None

    @cached_property
    def _writers(self) -> dict[tuple[int, int | None], Any]:
        found: dict[tuple[int, int | None], Any] = {}
        for stream in self.streams:
            for name in HARMLESS:
                member = getattr(type(stream), name, None)
                if isinstance(member, property):
                    function, receiver = member.fget, stream
                else:
                    method = _member(stream, name)  # A proxy may hand out another's method.
                    if not isinstance(method, types.FunctionType | types.MethodType):
                        method = _member(method, "__call__")
                    function = getattr(method, "__func__", method)
                    receiver = getattr(method, "__self__", None)
                if isinstance(function, types.FunctionType):
                    key = id(function.__code__), None if receiver is None else id(receiver)
                    found[key] = function, receiver
        return found

    @cached_property
    def _stores(self) -> tuple[dict[int, Any], set[tuple[int, str]]]:
        objects: dict[int, Any] = {}
        bound: set[tuple[int, str]] = set()
        level = [*self.streams, *log_handlers()]
        for _ in range(_DEPTH + 1):
            found = []
            for value in level:
                if type(value) not in PLAIN_TYPES and id(value) not in objects:
                    objects[id(value)] = value
                    for names, name, part in _leads_to(value):
                        bound.add((id(names), name))
                        found.append(part)
            level = found
        return objects, bound


def _member(holder: Any, name: str) -> Any:
    with contextlib.suppress(Exception):
        return getattr(holder, name)
    return None


def _leads_to(value: Any) -> Iterator[tuple[Any, str, Any]]:
    """Yield what an object may pass text on to: the names that hold it, its name, and itself."""
    if isinstance(value, types.FunctionType):
        if not is_installed(value.__module__):
            names = value.__globals__
            yield from ((names, n, names[n]) for n in value.__code__.co_names if n in names)
            yield from ((None, "", cell) for cell in value.__closure__ or ())
    elif isinstance(value, types.CellType):
        yield None, "", _member(value, "cell_contents")
    elif isinstance(value, types.BuiltinFunctionType | types.MethodType):
        yield None, "", value.__self__
    elif isinstance(value, list | tuple | collections.deque):
        yield from ((None, "", item) for item in list(value) if hasattr(type(item), "write"))
    elif not isinstance(value, types.ModuleType | type | logging.Logger):
        names = _member(value, "__dict__") or {}
        for name, part in list(names.items()):
            if not (isinstance(value, logging.Handler) and name in _HANDLER_SETTINGS):
                yield names, name, part
        if isinstance(value, io.TextIOWrapper):
            yield None, "", _member(value, "buffer")
        for name in (*WRITING, "emit"):
            yield None, "", getattr(type(value), name, None)
