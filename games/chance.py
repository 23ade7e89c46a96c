"""Noticing that a user's code draws a random number, however seldom that changes its answer."""

from __future__ import annotations

import pickle
import random
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

from games.contents import OUR_PACKAGES, Holdings

_Answer = TypeVar("_Answer")

_DRAWS = {"random", "getrandbits"}
_SEEDS = {"seed", "setstate"}
_ENTROPY = {"urandom", "getrandom"}
_CLOCKS = {"time", "time_ns", "perf_counter_ns", "monotonic_ns", "now", "utcnow"}
_WATCHED = frozenset(_DRAWS | _SEEDS | _ENTROPY | _CLOCKS)


class Chance(Exception):
    """A watched call used chance. The message says how."""


class ChanceWatch:
    """Sees the calls of Python's generators, and the movement of NumPy's, which make no calls.

    A generator that is given a seed within the call is no chance: it is a kind of hash.
    """

    def __init__(self, holdings: Holdings) -> None:
        self._generators = _numpy_generators(holdings)
        self._watches_numpy = False
        self._seeded: list[Any] = []
        self._found: str | None = None

    def run(self, questions: Callable[[], object]) -> None:
        """Run a function that asks each of its questions through `call`."""
        before, previous = self._numpy_states(), sys.getprofile()
        sys.setprofile(self._notice)
        try:
            questions()
        finally:
            sys.setprofile(previous if callable(previous) else None)
            if previous is not None and hasattr(previous, "enable"):
                previous.enable()  # cProfile cannot be put back through setprofile.
        # Reading NumPy's generators is slow, so single questions are looked at only if one moved.
        if self._numpy_states() != before:
            self._watches_numpy = True
            try:
                questions()
            finally:
                self._watches_numpy = False

    def call(self, function: Callable[..., _Answer], *arguments: Any) -> _Answer:
        """Return a function's answer, or raise `Chance`."""
        self._found = None
        self._seeded.clear()
        answer = function(*arguments)
        if self._found:
            raise Chance(self._found)
        # Several times, since another thread may be drawing too.
        if self._watches_numpy and all(self._moves_numpy(function, arguments) for _ in range(5)):
            raise Chance("draws a random number from NumPy")
        return answer

    def _notice(self, frame: FrameType, event: str, function: Any) -> None:
        if event != "c_call" or (name := function.__name__) not in _WATCHED:
            return
        owner = getattr(function, "__self__", None)
        if isinstance(owner, random.Random):
            if name == "setstate" or (name == "seed" and frame.f_locals.get("a") is not None):
                self._seeded.append(owner)
            elif name == "seed" or owner not in self._seeded:
                self._note("draws a random number", frame)
        elif name in _ENTROPY:
            self._note("draws a random number", frame)
        elif name in _CLOCKS and _is_users(frame):  # Logging reads the clock too.
            self._note("reads the clock", frame)

    def _note(self, what: str, frame: FrameType) -> None:
        while frame.f_back and not _is_users(frame):
            frame = frame.f_back
        self._found = self._found or f"{what} at {frame.f_code.co_filename}:{frame.f_lineno}"

    def _moves_numpy(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> bool:
        before = self._numpy_states()
        function(*arguments)
        return self._numpy_states() != before

    def _numpy_states(self) -> list[bytes]:
        # Only as a way to compare nested dictionaries of arrays.
        return [pickle.dumps(generator.state) for generator in self._generators]


def _numpy_generators(holdings: Holdings) -> list[Any]:
    if (numpy_random := sys.modules.get("numpy.random")) is None:
        return []
    held = [one for one in holdings.objects.values() if isinstance(one, numpy_random.BitGenerator)]
    return [numpy_random.get_bit_generator(), *held]


def _is_users(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    is_installed = "site-packages" in frame.f_code.co_filename
    return not (is_installed or package in sys.stdlib_module_names or package in OUR_PACKAGES)
