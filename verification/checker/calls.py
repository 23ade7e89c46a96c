"""Seeing every call that a step makes, in whichever library.

Running a step twice shows most reads of the outside world, but not `if time.time() > deadline`.
"""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, TypeVar

from bp import ProgramError
from bp.lowlevel import Unsupported
from verification.checker.libraries import OURS, Native, Trust, effect_of, module_of, trust_in
from verification.checker.refusal import Refusal, Unrepeatable, asks_outside
from verification.checker.settings import unseeded_twisters

_Result = TypeVar("_Result")

Handler = Callable[[FrameType], object]

# Most calls are to these, and no closer look would find anything.
_PLAIN_OWNERS = frozenset({list, tuple, dict, set, frozenset, str})
_PLAIN_FUNCTIONS = frozenset(map(id, (len, isinstance, min, max, abs, sum, any, all, sorted)))


class Calls:
    """Runs code, and refuses it if it asks the outside world. A subclass can look closer."""

    def __init__(self) -> None:
        self.source = ""
        self._handlers: dict[int, Handler | None] = {}
        self._trust: dict[int, Trust | None] = {}
        self._codes: list[CodeType] = []
        self._open: list[tuple[FrameType, Callable[[Any], object]]] = []
        self._sealed: FrameType | None = None
        self._refusal: Refusal | None = None
        self._twisters: list[Any] = []

    def run(self, source: str, action: Callable[[], _Result]) -> _Result:
        """Return `action()`. A refusal goes ahead of any error, which it may have caused."""
        self.source = source
        previous: Any = sys.getprofile()
        # The collector would run other people's callbacks and finalisers in the middle of the step.
        collecting = gc.isenabled()
        gc.disable()
        sys.setprofile(self._notice)
        try:
            return action()
        except ProgramError as error:
            cause = error.__cause__
            while isinstance(cause, ProgramError):
                cause = cause.__cause__
            if isinstance(cause, Unsupported):
                raise Unrepeatable(error.summary) from None
            raise
        except SystemExit:
            # Let through, it would end the check with a status that reads as a verdict.
            raise Unrepeatable(
                f"{source} calls sys.exit(); request an event, and declare it with program.end_on"
            ) from None
        finally:
            sys.setprofile(previous if callable(previous) else None)
            if collecting:
                gc.enable()
            if hasattr(previous, "enable"):  # cProfile cannot be put back through setprofile.
                previous.enable()
            refusal, self._refusal, self._sealed, self._open = self._refusal, None, None, []
            twisters, self._twisters = self._twisters, []
            if any(twister.seed_seq is not None for twister in twisters):
                raise asks_outside(source, "seeds a generator from the system")
            if refusal:
                raise refusal

    def has_run(self, code: CodeType) -> bool:
        """Return whether a function, or one inside it, has been called under watch."""
        inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        return id(code) in self._trust or any(map(self.has_run, inner))

    def on_return(self, frame: FrameType, action: Callable[[Any], object]) -> None:
        """Call `action` with the result when a frame ends."""
        self._open.append((frame, action))

    def seal(self, frame: FrameType) -> None:
        """Look at nothing until a frame ends."""
        self._sealed = frame

    def first_call(self, frame: FrameType, trust: Trust) -> Handler | None:
        """Code is about to run for the first time. Return what to do at each call of it."""
        return self.seal if trust is Trust.SEALED else None

    def native_call(self, function: Any, effect: Native, trust: Trust) -> None:
        """A function in C is about to be called, and it is not known to ask the outside world."""

    def returned_set(self, members: set[Any], to: Trust | None) -> None:
        """A library has returned a set to code that is trusted so far."""

    def _notice(self, frame: FrameType, event: str, value: Any) -> None:
        if event == "c_return":
            return
        try:
            if event == "return":
                if frame is self._sealed:
                    self._sealed = None
                if type(value) is set and frame.f_back and self._trust.get(id(frame.f_code)):
                    self.returned_set(value, self._trust.get(id(frame.f_back.f_code)))
                while self._open and self._open[-1][0] is frame:
                    self._open.pop()[1](value)
            elif self._sealed is not None:
                return
            elif event == "call":
                if id(frame.f_code) not in self._handlers:
                    self._meet(frame)
                if handler := self._handlers[id(frame.f_code)]:
                    handler(frame)
            elif event == "c_call" and (trust := self._trust.get(id(frame.f_code))) is not None:
                if type(value.__self__) in _PLAIN_OWNERS or id(value) in _PLAIN_FUNCTIONS:
                    return
                effect = effect_of(value)
                if value is os.urandom and (twisters := unseeded_twisters()):
                    self._twisters += twisters
                elif effect is Native.OUTSIDE or _seeds_from_the_system(frame, value):
                    raise asks_outside(self.source, f"calls {value.__qualname__}()")
                self.native_call(value, effect, trust)
        except Refusal as refusal:
            # Raised from here, it could be caught by the program's own code.
            self._refusal = self._refusal or refusal

    def _meet(self, frame: FrameType) -> None:
        code, module = frame.f_code, module_of(frame.f_code, frame.f_globals)
        trust = trust_in(module)
        self._codes.append(code)
        self._trust[id(code)] = None if trust and module.partition(".")[0] in OURS else trust
        self._handlers[id(code)] = None
        try:
            self._handlers[id(code)] = self.first_call(frame, trust)
        except RecursionError:
            del self._handlers[id(code)]
            raise


def _seeds_from_the_system(frame: FrameType, function: Any) -> bool:
    is_seed = function.__name__ == "seed" and function.__qualname__.endswith("Random.seed")
    return is_seed and frame.f_locals.get("a", 0) is None
