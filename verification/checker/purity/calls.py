"""Seeing every call that a step makes, in whichever library, through `sys.setprofile`.

Running a step twice shows most reads of the outside world, but not `if time.time() > deadline`.
No profiler is told of a call from C to C, so those are found by name, before they can happen.
"""

from __future__ import annotations

import contextlib
import gc
import inspect
import io
import os
import signal
import sys
import types
import typing
from collections.abc import Callable, Container, Iterator, Mapping
from operator import is_
from threading import get_ident
from types import CodeType, FrameType
from typing import Any, TypeVar

from bp import ProgramError
from bp.lowlevel import Unsupported, raised_at
from verification.checker.identity.bytecode import resolve, uses_in
from verification.checker.identity.libraries import (
    OURS,
    Native,
    Trust,
    effect_of,
    module_of,
    trust_in,
    unseeded_twisters,
)
from verification.checker.purity.outputs import (
    HARMLESS,
    OutputStreams,
    reads_output,
    standard_streams,
)
from verification.checker.refusal import Refusal, Unrepeatable, asks_outside

_Result = TypeVar("_Result")

Handler = Callable[[FrameType], object]

# Most calls are to these, and no closer look would find anything.
_PLAIN_OWNERS = frozenset({list, tuple, dict, set, frozenset, str})
_PLAIN_FUNCTIONS = frozenset(map(id, (len, isinstance, min, max, abs, sum, any, all, sorted)))
_REDIRECT = contextlib.redirect_stdout.__enter__.__code__


class _Collector:
    """Keeps the garbage collector off for as long as any thread is in a step.

    It would run other people's callbacks and finalisers in the middle of the step.
    """

    def __init__(self) -> None:
        self._threads: set[int] = set()
        self._was_on = False

    def pause(self) -> None:
        self._threads.add(get_ident())
        if gc.isenabled():
            gc.disable()
            self._was_on = True

    def resume(self) -> None:
        self._threads.discard(get_ident())
        if self._was_on and not self._threads:
            self._was_on = False
            gc.enable()

    def forget_other_threads(self) -> None:
        self._threads.clear()
        self.resume()


_collector = _Collector()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_collector.forget_other_threads)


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
        self._outputs = OutputStreams()
        self._redirects = False

    def run(self, source: str, action: Callable[[], _Result]) -> _Result:
        """Return `action()`. A refusal goes ahead of any error, which it may have caused."""
        self.source = source
        previous: Any = sys.getprofile()
        if self._are_streams_others():
            self._outputs = OutputStreams()
        _collector.pause()
        try:
            sys.setprofile(self._notice)
            return action()
        except ProgramError as error:
            cause = error.__cause__
            while isinstance(cause, ProgramError):
                cause = cause.__cause__
            if isinstance(cause, Unsupported):
                raise Unrepeatable(error.summary) from None
            raise
        except SystemExit as error:
            # Let through, it would end the check with a status that reads as a verdict.
            problem = "calls sys.exit(); request an event, and declare it with program.end_on"
            raise Unrepeatable(ProgramError(source, problem, raised_at(error)).summary) from None
        finally:
            sys.setprofile(previous if callable(previous) else None)
            _collector.resume()
            if hasattr(previous, "enable"):  # cProfile cannot be put back through setprofile.
                previous.enable()
            refusal, self._refusal, self._sealed, self._open = self._refusal, None, None, []
            twisters, self._twisters = self._twisters, []
            if isinstance(sys.exception(), KeyboardInterrupt):
                pass  # Ctrl-C and a limit go ahead of everything.
            elif any(twister.seed_seq is not None for twister in twisters):
                raise asks_outside(source, "seeds a generator from the system")
            elif refusal:
                raise refusal
            elif self._redirects and self._are_streams_others():
                raise reads_output(source, "leaves the output redirected when it yields")

    def is_in_the_host(self) -> bool:
        """Return whether the code that runs now serves a stream, a log or a signal."""
        if self._sealed is None:
            return False
        is_logging = self._sealed.f_globals.get("__name__") == "logging"
        return is_logging or id(self._sealed.f_code) not in self._handlers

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
                    if self._is_the_hosts(frame):
                        self.seal(frame)
                        return
                    self._meet(frame)
                if handler := self._handlers[id(frame.f_code)]:
                    handler(frame)
            elif event == "c_call" and (trust := self._trust.get(id(frame.f_code))) is not None:
                if type(value.__self__) in _PLAIN_OWNERS or id(value) in _PLAIN_FUNCTIONS:
                    return
                if isinstance(value.__self__, io.IOBase):
                    self._refuse_reading(value)
                effect = effect_of(value)
                if value is os.urandom and (twisters := unseeded_twisters()):
                    self._twisters += twisters
                elif effect is Native.OUTSIDE or _seeds_from_the_system(frame, value):
                    raise asks_outside(self.source, f"calls {value.__qualname__}()")
                self.native_call(value, effect, trust)
        except Refusal as refusal:
            # Raised from here, it could be caught by the program's own code.
            self._refusal = self._refusal or refusal

    def _are_streams_others(self) -> bool:
        return not all(map(is_, standard_streams(), self._outputs.streams))

    def _is_the_hosts(self, frame: FrameType) -> bool:
        """Whether a call is no part of the program: a stream takes its text, or a signal came."""
        code = frame.f_code
        arguments = _arguments(frame)
        if self._outputs.is_writing(code, arguments) or _handles_signal(frame, arguments):
            return True
        if self._outputs.is_reading(code, arguments):
            raise reads_output(self.source, f"calls {code.co_qualname}()")
        self._redirects |= code is _REDIRECT
        return False

    def _refuse_reading(self, method: Any) -> None:
        if method.__name__ not in HARMLESS and self._outputs.keeps_text_in(method.__self__):
            raise reads_output(self.source, f"calls {method.__qualname__}()")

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


def _arguments(frame: FrameType) -> list[Any]:
    """Return the positional arguments of a call that has just begun."""
    code = frame.f_code
    # Asked for its locals, a generator would keep a copy of them.
    if code.co_flags & inspect.CO_GENERATOR or not code.co_flags & inspect.CO_OPTIMIZED:
        return []
    variables = frame.f_locals
    found = [variables.get(name) for name in code.co_varnames[: code.co_argcount]]
    if code.co_flags & inspect.CO_VARARGS:
        rest = variables.get(code.co_varnames[code.co_argcount + code.co_kwonlyargcount])
        found += rest if type(rest) is tuple else ()
    return found


def _handles_signal(frame: FrameType, arguments: list[Any]) -> bool:
    """Python calls a signal's handler with its number and the frame that it interrupts."""
    if len(arguments) < 2 or arguments[-1] is not frame.f_back:
        return False
    return type(arguments[-2]) is int and arguments[-2] in signal.valid_signals()


_INPUT = {"stdin", "__stdin__"}
_DATE_PARSERS = {"datetime64", "Timestamp", "to_datetime"}


def hidden_calls(
    code: types.CodeType, names: Mapping[str, Any], trust: Trust
) -> Iterator[tuple[str, Native]]:
    """Yield what a function might do unseen that is not known to be pure, and how bad that is."""
    called, passed = uses_in(code)
    for chain in sorted(called | passed):
        value = resolve(chain, names)
        if isinstance(value, types.BuiltinFunctionType):
            is_unseen = chain in passed and trust is Trust.OWN
        else:
            is_unseen = chain in called or not isinstance(value, type)
        if is_unseen and (effect := effect_of(value)) is not Native.PURE:
            unknown = ", of which the checker knows nothing" if effect is Native.UNKNOWN else ""
            yield f"can call {value.__qualname__}(){unknown}", effect
    # A loop over a file, or `next`, reads it without any call.
    if not _INPUT.isdisjoint(code.co_names):
        only_by_method = all(_INPUT.isdisjoint(chain) for chain in passed)
        if not (only_by_method and any(not _INPUT.isdisjoint(chain) for chain in called)):
            yield "can read standard input", Native.UNKNOWN if trust else Native.OUTSIDE
    if not _DATE_PARSERS.isdisjoint(code.co_names) and {"now", "today"} & set(code.co_consts):
        yield "can read the clock", Native.OUTSIDE


def default_factories(model: Any, given: Container[str] = ()) -> Iterator[Any]:
    """Yield what pydantic may call from Rust to make a model, and the models inside it."""
    pending, seen = [model], set()
    while pending:
        kind = pending.pop()
        pending += typing.get_args(kind)
        if isinstance(kind, type) and hasattr(kind, "model_fields") and kind not in seen:
            seen.add(kind)
            for name, field in kind.model_fields.items():
                pending.append(field.annotation)
                if field.default_factory and not (kind is model and name in given):
                    yield field.default_factory
