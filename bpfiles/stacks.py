"""Reading a thread's stack: which of the user's functions runs, and whether it may be stopped."""

from __future__ import annotations

import inspect
import os
import sysconfig
from collections.abc import Iterator
from types import FrameType
from typing import NamedTuple

_ROOT = os.path.dirname(os.path.dirname(__file__))
_PACKAGES = ("bp", "bpfiles", "games", "players", "verification", "gp", "bpevo")
_OUR_FOLDERS = tuple(os.path.join(_ROOT, package, "") for package in _PACKAGES)
_LIBRARY_FOLDERS = (os.path.dirname(os.__file__) + os.sep, sysconfig.get_path("purelib"))

# An exception in the middle of these would leave a file, a module or a limit half made.
_DELICATE = (
    "bpfiles.outputs",
    "bpfiles.storage",
    "bpfiles.watchdog",
    "bpfiles.work",
    "importlib._bootstrap",
    "_frozen_importlib",
    "numba.core",
)
_LOADERS = ("bpfiles.modules", "verification.loading")
# A step that waits at a breakpoint is not stuck.
_DEBUGGERS = ("bdb", "pydevd", "_pydevd")


class UsersCall(NamedTuple):
    """One call from bpevo into the user's code. Frames compare by identity."""

    caller: FrameType
    entry: FrameType
    """The user's function that was called, or the b-thread that was resumed."""
    innermost: FrameType
    """The user's function that runs now."""

    def continues(self, earlier: UsersCall | None) -> bool:
        """Return whether this is the very call that was seen earlier."""
        return earlier is not None and (self.caller, self.entry) == (earlier.caller, earlier.entry)

    @property
    def is_step(self) -> bool:
        """Whether it is a step of a program or a game, unlike loading a file or a plug-in."""
        package = _module_of(self.caller).partition(".")[0]
        return package not in ("gp", "bpevo") and _module_of(self.caller) not in _LOADERS

    def describe(self, seconds: float) -> str:
        """Say what runs, at which line, and for how long it has."""
        file = self.innermost.f_code.co_filename.removeprefix(os.getcwd() + os.sep)
        line = self.innermost.f_lineno or self.innermost.f_code.co_firstlineno
        code = self.entry.f_code
        if code.co_flags & inspect.CO_GENERATOR:
            what = f"b-thread {code.co_name} has run for {seconds:.1f} s without a yield"
        elif code.co_name == "<module>":
            what = f"the file has been loading for {seconds:.1f} s"
        else:
            what = f"{code.co_name} has run for {seconds:.1f} s without returning"
        return f"{file}:{line}: {what}"


def outwards(frame: FrameType | None) -> Iterator[FrameType]:
    """Yield a frame, its caller, and so on."""
    while frame is not None:
        yield frame
        frame = frame.f_back


def users_call(frames: list[FrameType]) -> UsersCall | None:
    """Return the innermost call into the user's code, given frames from the innermost outwards."""
    theirs: list[FrameType] = []
    for frame in frames:
        if _module_of(frame).startswith(_DEBUGGERS):
            return None
        if is_users(frame):
            theirs.append(frame)
        elif theirs and frame.f_code.co_filename.startswith(_OUR_FOLDERS):
            return UsersCall(frame, theirs[-1], theirs[0])
    return None


def is_delicate(frames: list[FrameType]) -> bool:
    """Return whether the work must go a little further before an exception may end it."""
    if _module_of(frames[0]) == "contextlib":  # It is about to begin a clean-up.
        return True
    for frame in frames:
        if is_users(frame):
            return False
        if _module_of(frame).startswith(_DELICATE):
            return True
    return False


def is_users(frame: FrameType) -> bool:
    """Return whether a frame runs code that is neither bpevo's nor a library's."""
    file = frame.f_code.co_filename
    if file.startswith("<"):  # Typed at a prompt, or generated, as a dataclass's methods are.
        return _module_of(frame) == "__main__"
    return not file.startswith(_OUR_FOLDERS + _LIBRARY_FOLDERS) and "site-packages" not in file


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
