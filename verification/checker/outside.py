"""The built-in functions whose answers come from the outside world."""

from __future__ import annotations

import types
from typing import Any

_MODULES = {"time", "posix", "nt", "_socket", "_posixsubprocess", "select"}
_CALLS = {
    "open",
    "input",
    "datetime.now",
    "datetime.utcnow",
    "datetime.today",
    "date.today",
    "TextIOWrapper.read",
    "TextIOWrapper.readline",
    "TextIOWrapper.readlines",
}
_HARMLESS = {"sleep", "fspath", "_path_normpath"}


def reads_outside(function: Any) -> bool:
    """Whether a value is a built-in function that reads the clock, files or the like."""
    if not isinstance(function, types.BuiltinFunctionType):
        return False
    name = function.__qualname__
    return name in _CALLS or (function.__module__ in _MODULES and name not in _HARMLESS)


def outside_reason(source: str, verb: str, function_name: str) -> str:
    """Return why code that calls such a function gets no verdict."""
    return (
        f"{source} {verb} {function_name}(), so it may behave differently on replay; "
        "model the outside world with events or with: yield choose(...)"
    )
